import { atOnce } from '../common/turns.ts';
import { eachMatch, type Finding, lineEnd } from './findings.ts';
import { eachBase64Run, endsLine, keyAt, materialIn } from './key-material.ts';
import { nextLongRun } from './long-runs.ts';

const ARMOUR_OR_HUNK = /-----(BEGIN|END) ([A-Z0-9 ]{1,40})-----|\n@@ /g;
/** The widths at which PEM, OpenSSH and PGP wrap. */
const WIDTHS = [64, 70, 76];
const NARROWEST = Math.min(...WIDTHS);
const MAX_KEY_LINE = 200;

function holdsFullKeyLine(line: string): boolean {
  let holds = false;
  eachBase64Run(line, (run, start) => {
    const end = start + run.length;
    holds ||=
      WIDTHS.includes(run.length) &&
      /[G-Z]/.test(run) &&
      /[g-z]/.test(run) &&
      !line.endsWith('sha384-', start) &&
      (endsLine(line, end) || /^\\+[rn]/.test(line.slice(end, end + 5)));
  });
  return holds;
}

/** Full lines of base64, and the short line after them. */
function findLooseLines(section: string, bytes: Buffer, offset: number, findings: Finding[]): void {
  let read = 0;
  for (let start; (start = nextLongRun(bytes, read, section.length, NARROWEST)) >= 0;) {
    const from = section.lastIndexOf('\n', start) + 1;
    read = lineEnd(section, start);
    const line = section.slice(from, read);
    if (!holdsFullKeyLine(line)) continue;
    const material = atOnce(materialIn(line, offset + from, -1));
    const below = section.slice(read + 1, lineEnd(section, read + 1));
    const column = material.at(-1)!.start - offset - from;
    for (const finding of material.concat(atOnce(materialIn(below, offset + read + 1, column)))) {
      findings.push(finding);
    }
  }
}

/** The line just before an END line, for when the lines above it are out of sight. */
function findLastLine(section: string, offset: number, findings: Finding[]): void {
  const from = Math.max(0, section.length - MAX_KEY_LINE);
  const ending = section.slice(from);
  let last = { run: '', start: 0 };
  eachBase64Run(ending, (run, start) => (last = { run, start }));
  const { run, start } = last;
  const before = ending.slice(ending.lastIndexOf('\n', start) + 1, start);
  if (run === '' || run.length % 2 === 1 || !/^\W*$|\\n$/.test(before)) return;
  findings.push(keyAt(offset + from + start, offset + from + start + run.length));
}

/**
 * Finds what may be a key's body in a piece cut from a larger text: lines of base64 as wide as a
 * key's, unless the armour around them says that they are something public.
 */
export function findKeyFragments(text: string, bytes: Buffer, findings: Finding[]): void {
  let from = 0;
  let opened: string | undefined;
  const readSection = (to: number, closed?: string): void => {
    const names = [opened, closed].filter((name) => name !== undefined);
    if (names.length > 0 && !names.some((name) => name.includes('PRIVATE'))) return;
    const section = text.slice(from, to);
    findLooseLines(section, bytes.subarray(from), from, findings);
    if (closed?.includes('PRIVATE')) findLastLine(section, from, findings);
  };
  eachMatch(ARMOUR_OR_HUNK, text, ({ 0: whole, 1: edge, 2: name, index }) => {
    readSection(index, edge === 'END' ? name : undefined);
    opened = edge === 'BEGIN' ? name : undefined;
    from = index + whole.length;
  });
  readSection(text.length);
}
