import { isPausePoint, type Steps } from '../common/turns.ts';
import { type Finding, secretAt } from './findings.ts';

// The lookbehind leaves the letter of an escape such as `\n` out of the run.
const RUN = /(?:(?<!\\)[A-Za-z0-9]|[+/])[A-Za-z0-9+/]*={0,2}/g;
/** What stands between the lines of a key that is written on one line. */
const JOINT = /^(?:\\+[rn]|[\s"'`,+\\])*$/;
/** What may follow a line of a key: an escaped line break, quotes, an operator, a colour code. */
const LINE_TAIL = /^(?:\\+[rn]|\x1b\[[\d;]*[mK]|[\s"'`,;+.)\]\\-])*$/;
const MAX_JOINT = 12;
const MAX_TAIL = 20;

export const SHORTEST_FULL_LINE = 16;

export function keyAt(start: number, end: number): Finding {
  return secretAt(start, end, 'private-key');
}

/** The next base64 run. Lines of a key have an even width, so an odd one's leading `+` is a diff's. */
function nextRun(text: string, from: number): { run: string; start: number; end: number } | undefined {
  RUN.lastIndex = from;
  const match = RUN.exec(text);
  if (!match) return undefined;
  const { 0: run, index } = match;
  const prefix = run.length % 2 === 1 && run.startsWith('+') ? 1 : 0;
  return { run: run.slice(prefix), start: index + prefix, end: index + run.length };
}

export function eachBase64Run(text: string, visit: (run: string, start: number) => void): void {
  for (let next = nextRun(text, 0); next; next = nextRun(text, next.end))
    if (next.run) visit(next.run, next.start);
}

export function endsLine(line: string, offset: number): boolean {
  return line.length - offset <= MAX_TAIL && LINE_TAIL.test(line.slice(offset));
}

function looksEncoded(run: string): boolean {
  if (run.length < SHORTEST_FULL_LINE) return false;
  if (run.length >= 40) return /[A-Z]/.test(run);
  return run.replace(/[^A-Z]/g, '').length >= run.length * 0.3;
}

/**
 * The key material in one line of a key, or in a whole key written on one line. A key's short last
 * line looks like any word, so it is known by `column`, where the line above had its material.
 */
export function* materialIn(line: string, offset: number, column: number): Steps<Finding[]> {
  const found: Finding[] = [];
  for (let next = nextRun(line, 0), round = 0; next; next = nextRun(line, next.end)) {
    if (isPausePoint(round++)) yield;
    const { run, start, end } = next;
    if (!run) continue;
    const last = found.at(-1);
    const gap = last && line.slice(last.end - offset, start);
    if (last && gap!.length <= MAX_JOINT && JOINT.test(gap!)) last.end = offset + end;
    else if (looksEncoded(run) || (start === column && run.length % 2 === 0 && endsLine(line, end))) {
      found.push(keyAt(offset + start, offset + end));
    }
  }
  return found;
}
