import { eachMatch, lineEnd, secretAt, type Finding } from './findings.ts';

/** Where a scan stands at the end of a piece of text. */
export interface KeyState {
  /** How many more lines without key material may pass before the key counts as over. */
  patience: number;
  /** Where the key material began on the line before; -1 if it held none. */
  column: number;
}

const KIND = 'private-key';
// Enough for the headers and the blank line of an encrypted or PGP key.
const PATIENCE = 8;
const BEGIN = /BEGIN (?:[A-Z0-9]{1,12} ){0,3}PRIVATE KEY(?: BLOCK)? ?----|Private-Lines: \d/g;
const END = /----? ?END |Private-MAC:/;
// The lookbehind leaves the letter of an escape such as `\n` out of the run.
const RUN = /(?<!\\)[A-Za-z0-9+/]+={0,2}/g;
const LINE_TAIL = /^(?:\\+[rn]|[\s"'`,;+.)\\-])*$/;

type Span = [start: number, end: number];

export function outsideKey(): KeyState {
  return { patience: 0, column: -1 };
}

/** Base64 runs. Lines of a key have an even width, so an odd one's leading `+` is a diff's. */
function eachRun(text: string, visit: (run: string, start: number) => void): void {
  eachMatch(RUN, text, ({ 0: run, index }) => {
    const prefix = run.length % 2 === 1 && run.startsWith('+') ? 1 : 0;
    if (run.length > prefix) visit(run.slice(prefix), index + prefix);
  });
}

function looksEncoded(run: string): boolean {
  if (run.length < 16) return false;
  if (run.length >= 40) return /[A-Z]/.test(run);
  return run.replace(/[^A-Z]/g, '').length >= run.length * 0.3;
}

/** The key material in one line of a key, or in a whole key written on one line. */
function materialIn(line: string, column: number): Span | undefined {
  let span: Span | undefined;
  eachRun(line, (run, start) => {
    const end = start + run.length;
    // A key's short last line looks like any word: it is known by where it stands.
    const continues = span
      ? start - span[1] <= 6 && /^(?:\\+[rn]|\\| )+$/.test(line.slice(span[1], start))
      : start === column && run.length % 2 === 0 && LINE_TAIL.test(line.slice(end, end + 20));
    if (continues || looksEncoded(run)) span = [span?.[0] ?? start, end];
  });
  return span;
}

/** Reads lines from `from` until the open key is over, and returns where it stopped. */
function readKey(text: string, from: number, state: KeyState, findings: Finding[]): number {
  const boundary = new RegExp(`\\n|${END.source}|${BEGIN.source}`, 'g');
  while (state.patience > 0 && from < text.length) {
    boundary.lastIndex = from;
    const stop = boundary.exec(text);
    const end = stop?.index ?? text.length;
    const span = materialIn(text.slice(from, end), state.column);
    if (span) findings.push(secretAt(from + span[0], from + span[1], KIND));
    state.column = span && span[1] - span[0] >= 16 ? span[0] : -1;
    state.patience = span ? PATIENCE : state.patience - 1;
    if (stop && stop[0] !== '\n') {
      Object.assign(state, outsideKey());
      return end;
    }
    from = end + 1;
  }
  return from;
}

/** Finds the bodies of private keys. The BEGIN and END lines, and any prefix, stay visible. */
export function findPrivateKeys(text: string, state: KeyState, findings: Finding[]): void {
  let from = state.patience > 0 ? readKey(text, 0, state, findings) : 0;
  for (;;) {
    BEGIN.lastIndex = from;
    if (!BEGIN.test(text)) return;
    Object.assign(state, { patience: PATIENCE, column: -1 });
    from = readKey(text, BEGIN.lastIndex, state, findings);
  }
}

const SECTION = /-----(BEGIN|END) ([A-Z0-9 ]{1,40})-----|^@@ /gm;
const FULL_LINE =
  /(?<![A-Za-z0-9+/\\])(?<!sha384-)(?:\\n|\+)??((?:[A-Za-z0-9+/]{6}){0,2}[A-Za-z0-9+/]{62}[A-Za-z0-9+/=]{2})(?=\\+[rn]|["'`,;\\ \t\r]{0,4}(?: [+.\\]\r?)?$)/gm;
const LAST_LINE =
  /(?:^[^\w\n]{0,40}?|\\n)([A-Za-z0-9+/]{2,76}={0,2})(?:\\[rn]|[^\w\n]){0,20}\n?[^\w\n]{0,40}$/;

function findLooseLines(section: string, offset: number, findings: Finding[]): void {
  eachMatch(FULL_LINE, section, ({ 0: whole, 1: run = '', index }) => {
    if (!/[G-Z]/.test(run) || !/[g-z]/.test(run) || /[a-z]{20}/.test(run)) return;
    const end = offset + index + whole.length;
    findings.push(secretAt(end - run.length, end, KIND));
    const next = lineEnd(section, index) + 1;
    if (next - index > 100) return;
    const column = end - offset - run.length - (section.lastIndexOf('\n', index) + 1);
    const tail = materialIn(section.slice(next, lineEnd(section, next)), column);
    if (tail) findings.push(secretAt(offset + next + tail[0], offset + next + tail[1], KIND));
  });
}

/** The short line just before an END line, when the lines above it are out of sight. */
function findLastLine(section: string, offset: number, findings: Finding[]): void {
  const ending = section.slice(-200);
  const match = new RegExp(LAST_LINE.source.replace('^', '(?:^|\\n)'), 'd').exec(ending);
  const span = match?.indices?.[1];
  if (!span) return;
  const base = offset + section.length - ending.length;
  const prefix = ending[span[0]] === '+' ? (span[1] - span[0]) % 2 : 0;
  findings.push(secretAt(base + span[0] + prefix, base + span[1], KIND));
}

/**
 * Finds what may be a key's body in a piece cut from a larger text: lines of base64 as wide as a
 * key's, unless the armour around them says that they are something public.
 */
export function findKeyFragments(text: string, findings: Finding[]): void {
  let from = 0;
  let opened: string | undefined;
  const readSection = (to: number, closed?: string): void => {
    const names = [opened, closed].filter((name) => name !== undefined);
    if (names.length > 0 && !names.some((name) => name.includes('PRIVATE'))) return;
    const section = text.slice(from, to);
    findLooseLines(section, from, findings);
    if (closed?.includes('PRIVATE')) findLastLine(section, from, findings);
  };
  eachMatch(SECTION, text, ({ 0: whole, 1: edge, 2: name, index }) => {
    readSection(index, edge === 'END' ? name : undefined);
    opened = edge === 'BEGIN' ? name : undefined;
    from = index + whole.length;
  });
  readSection(text.length);
}
