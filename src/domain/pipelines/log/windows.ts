import { clipped, costOfLine, type Line, numbered } from './line.ts';
import type { LogReader, Run } from './run.ts';

const LINE_CHARACTERS = 2000;
const MATCH_CHARACTERS = 400;
/** A match is often a heading, whose value or cause comes on the next lines. */
const [MATCHES_FOLLOWED, LINES_AFTER] = [3, 2];
/** More than a reply can hold. */
const MAX_LINES = 2000;
const MAX_UNREAD_BYTES = 1024 * 1024;

function shortened({ number, text }: Line): Line {
  return { number, text: clipped(text, LINE_CHARACTERS) };
}

/** Lines from `from` to `to`, until the tokens are spent. */
export class Range implements LogReader {
  readonly lines: Line[] = [];
  /** The first wanted line that did not fit. */
  next: number | undefined;
  readonly #from: number;
  readonly #to: number;
  #tokens: number;

  constructor(from: number, to: number, tokens: number) {
    this.#from = from;
    this.#to = to;
    this.#tokens = tokens;
  }

  take(run: Run): void {
    if (this.next === undefined) for (const line of run.lines(this.#from, this.#to)) this.add(line);
  }

  add(whole: Line): void {
    if (whole.number < this.#from || whole.number > this.#to || this.next !== undefined) return;
    const line = shortened(whole);
    this.#tokens -= costOfLine(line);
    if (this.#tokens < 0) this.next = line.number;
    else this.lines.push(line);
  }
}

/** The lines that hold a text. All are masked first, so that a secret cannot be guessed. */
export class Matches implements LogReader {
  count = 0;
  readonly #wanted: string;
  readonly #range: Range;
  readonly #fold: (text: string) => string;
  #followUntil = 0;

  constructor(wanted: string, range: Range, exactCase = false) {
    this.#fold = exactCase ? (text) => text : (text) => text.toLowerCase();
    this.#wanted = this.#fold(wanted);
    this.#range = range;
  }

  take(run: Run): void {
    const whole = run.text();
    const folded = this.#fold(whole);
    if (run.first > this.#followUntil && !folded.includes(this.#wanted)) return;
    const searched = folded.split('\n');
    for (const { number, text } of numbered(whole, run.first)) {
      const at = searched[number - run.first]!.indexOf(this.#wanted);
      if (at !== -1 && ++this.count <= MATCHES_FOLLOWED) this.#followUntil = number + LINES_AFTER;
      if (at !== -1 || number <= this.#followUntil)
        this.#range.add({
          number,
          text: clipped(text, MATCH_CHARACTERS + this.#wanted.length, Math.max(0, at)),
        });
    }
  }
}

/** The `count` lines that end at `to`, or at the log's end. */
export class Tail implements LogReader {
  readonly #count: number;
  readonly #to: number;
  #from = 1;
  #lines: Line[] = [];
  /** They follow `#lines`. Most are pushed out by later ones before they are read. */
  #unread: Run[] = [];

  constructor(count: number, to = Infinity) {
    this.#count = Math.min(count, MAX_LINES);
    this.#to = to;
  }

  take(run: Run): void {
    if (run.first > this.#to) return;
    this.#unread.push(run);
    this.#from = Math.min(run.last, this.#to) - this.#count + 1;
    this.#unread = this.#unread.filter(({ last }) => last >= this.#from);
    if (this.#unread.reduce((bytes, { size }) => bytes + size, 0) > MAX_UNREAD_BYTES) this.#read();
  }

  #read(): void {
    const lines = this.#unread.splice(0).flatMap((run) => run.lines(this.#from, this.#to).map(shortened));
    this.#lines = [...this.#lines, ...lines].slice(-this.#count);
  }

  within(tokens: number): Line[] {
    this.#read();
    let left = tokens;
    return this.#lines.slice(this.#lines.findLastIndex((line) => (left -= costOfLine(line)) < 0) + 1);
  }
}
