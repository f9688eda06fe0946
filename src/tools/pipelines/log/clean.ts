import { LineSplitter, LONGEST_LINE_BYTES } from '../../lines.ts';

// With timestamps on, the runner starts each line with the time and a stream. "+" continues the line before.
const STAMP = String.raw`\n\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z [\da-f]{2}[OE]`;
const CONTINUED = new RegExp(`${STAMP}\\+`, 'g');
const STAMPED = new RegExp(`${STAMP} ?`, 'g');
const SECTION = /section_(?:start|end):\d+:[\w.-]+(?:\[[^\]\r\n]{0,200}\])?(?:\r|(?=[\n\x1b]))/g;
const TERMINAL_CODE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*|[ -/]*[0-~])?|[\0-\x08\v\f\x0e-\x1f\x7f]/g;
const PROGRESS = /\d ?(?:%|\/ ?\d|[kKMG]i?B?\b)/;

function lettersOf(text: string): string {
  return text.replace(/[^a-z]+/gi, '');
}

/** A bare CR redraws the line. Earlier frames of a progress display go; any other text keeps a line. */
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
  const text = (lines.includes('section_') ? lines.replace(SECTION, '') : lines).replace(TERMINAL_CODE, '');
  if (!text.includes('\r')) return text;
  return text.replaceAll('\r\n', '\n').split('\n').map(withoutRedrawn).join('\n');
}

/** Turns a job's log, in chunks cut anywhere, into runs of plain lines that each end in a line break. */
export class LogCleaner {
  readonly #onLines: (lines: string) => void;
  readonly #splitter = new LineSplitter((lines) => this.#take(lines.toString()));
  /** The last line, held back because the next may continue it. */
  #open: string | undefined;

  constructor(onLines: (lines: string) => void) {
    this.#onLines = onLines;
  }

  readonly push = (chunk: Buffer): boolean => this.#splitter.push(chunk);

  end(): void {
    this.#splitter.end();
    const last = plainText(`${this.#open ?? ''}\n`);
    if (last !== '\n') this.#onLines(last);
  }

  #take(lines: string): boolean {
    // Here a line break comes before its line, so that a continuation can remove it.
    let text = `\n${lines.endsWith('\n') ? lines.slice(0, -1) : lines}`
      .replace(CONTINUED, '')
      .replace(STAMPED, '\n');
    if (this.#open === undefined) text = text.replace(/^\n/, '');
    const open = this.#open ?? '';
    if (open.length >= LONGEST_LINE_BYTES) text = text.replace(/^[^\n]+/, '');
    const end = text.lastIndexOf('\n') + 1;
    if (end > 0) this.#onLines(plainText(open + text.slice(0, end)));
    this.#open = end > 0 ? text.slice(end) : open + text;
    return true;
  }
}
