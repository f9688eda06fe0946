// With timestamps on, the runner starts each line with the time and a stream. "+" continues the line before.
const STAMP = String.raw`\n\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z [\da-f]{2}[OE]`;
const CONTINUED = new RegExp(`${STAMP}\\+`, 'g');
const STAMPED = new RegExp(`${STAMP} ?`, 'g');
const SECTION = /section_(?:start|end):\d+:[\w.-]+(?:\[[^\]\r\n]{0,200}\])?(?:\r|(?=[\n\x1b]))/g;
const CONTROL = String.raw`[\0-\x08\v\f\x0e-\x1f\x7f]`;
const TERMINAL_CODE = new RegExp(
  String.raw`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*|[ -/]*[0-~])?|${CONTROL}`,
  'g',
);
const REDRAW = /\r(?!\n)/;
const PROGRESS = /\d ?(?:%|\/ ?\d|[kKMG]i?B?\b)/;

function lettersOf(text: string): string {
  return text.replace(/[^a-z]+/gi, '');
}

/** A bare CR redraws the line. Only then can cleaning change the number of lines. */
export function redraws(text: string): boolean {
  return text.includes('\r') && REDRAW.test(text);
}

/** Earlier frames of a progress display go; any other text keeps a line. */
function withoutRedrawn(line: string): string {
  if (!line.includes('\r')) return line;
  const frames = line.split('\r').filter((frame) => frame.trim());
  const stays = (frame: string, index: number): boolean =>
    index === frames.length - 1 ||
    !(PROGRESS.test(frame) || lettersOf(frames[index + 1]!).startsWith(lettersOf(frame)));
  return frames.filter(stays).join('\n');
}

/** Whole lines as a person would read them. Mask afterwards: a colour code can sit inside a secret. */
export function plainText(lines: string): string {
  const text = lines.replace(SECTION, '').replace(TERMINAL_CODE, '').replaceAll('\r\n', '\n');
  return text.includes('\r') ? text.split('\n').map(withoutRedrawn).join('\n') : text;
}

/** The same for a log's lines, which may have timestamps. */
export function plainLog(lines: string): string {
  return plainText(lines.includes('Z ') ? `\n${lines}`.replace(STAMPED, '\n').slice(1) : lines);
}

/** Takes lines that each start with their line break, which a continuation removes. */
export function joinContinued(lines: string): string {
  return lines.includes('O+') || lines.includes('E+') ? lines.replace(CONTINUED, '') : lines;
}

/** Matches raw text that may hold one of the words once it is cleaned: the word, or a start that something interrupts. */
export function mayReadAs(words: readonly string[]): RegExp {
  const pattern = (word: string): string =>
    word.length === 1 ? `[${word}]` : `[${word[0]}](?:${pattern(word.slice(1))}|${CONTROL}|section_)`;
  return new RegExp(words.map(pattern).join('|'));
}
