import { boundedText } from './record.ts';
import type { ChainSummary, Sample, VerifyReport } from './report.ts';

function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
}

function each<Item>({ count: all, first }: Sample<Item>, describe: (item: Item) => string): string[] {
  const listed = first.map((item) => `  ${describe(item)}`);
  return all > first.length ? [...listed, `  and ${all - first.length} more`] : listed;
}

function describeChain(chain: ChainSummary): string[] {
  const { id, firstSeq, lastSeq, began, ended, head, closed, unsignedTail } = chain;
  return [
    `Chain ${id}: records ${firstSeq} to ${lastSeq}, ${began} to ${ended}`,
    firstSeq > 0 && `  It begins at record ${firstSeq}: the earlier ones are not in this input.`,
    !closed &&
      '  It is not closed: the server still runs, was killed or went on in another file, or the end was cut off.',
    unsignedTail && `  No signature covers its last ${count(unsignedTail, 'record')}.`,
    head && `  Head: ${head}`,
  ].filter((line) => typeof line === 'string' && line !== '') as string[];
}

/** The report in words, a line at a time. `place` turns a line's number into where it stands. */
export function describeReport(
  report: VerifyReport,
  place = (line: number): string => `line ${line}`,
): string[] {
  const { problems, unfinished, torn, foreign, duplicates, lost } = report;
  const scope = `${count(report.records, 'record')} in ${count(report.chains.length, 'chain')}`;
  const lines = [
    report.ok ? `OK: ${scope}.` : `FAILED: ${count(problems.count, 'problem')} in ${scope}.`,
    ...each(problems, ({ line, kind, chain, message }) =>
      kind === 'empty' ? message : `${place(line)}: ${kind}: ${message}${chain ? ` (chain ${chain})` : ''}`,
    ),
    ...report.chains.flatMap(describeChain),
  ];
  const note = (amount: number, noun: string, text: string, ...items: string[]): void => {
    if (amount > 0) lines.push(`${count(amount, noun)} ${text}`, ...items);
  };
  const writes = each(
    unfinished,
    (w) => `${place(w.line)}: ${w.created_at} ${w.actor} ${w.action} ${w.target}`,
  );
  note(unfinished.count, 'write', 'with no known outcome. Look in GitLab:', ...writes);
  note(torn.count, 'line', 'cut short, as by a crash or a full disk:', ...each(torn, place));
  note(foreign.count, 'line', `with other text, the first at ${place(foreign.first[0] ?? 0)}.`);
  note(duplicates, 'exact repeat', 'skipped.');
  note(lost.unstored, 'record', 'lost while the server could not write the log.');
  note(lost.unsent, 'record', "dropped from the sink's buffer. The server's own log has them.");
  lines.push(
    report.signaturesChecked
      ? 'Hashes and signatures were checked.'
      : 'Only hashes were checked: without the public key, a log that was rewritten and hashed again passes.',
    'A log whose end was cut off shows only against a head kept elsewhere, such as the sink.',
  );
  // The log under test may be hostile, and this goes to a terminal.
  return lines.map((line) => boundedText(line, 1000));
}
