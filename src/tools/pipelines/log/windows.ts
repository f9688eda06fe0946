import { clipped, costOfLine, type Line, Recent } from './line.ts';
import type { LineReader } from './read.ts';

const LINE_CHARACTERS = 2000;
const MATCH_CHARACTERS = 400;
/** More than a reply can hold. */
const MOST_LINES = 2000;

/** Lines from `from` to `to`, until the tokens are spent. */
export class Range implements LineReader {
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

  take(text: string, number: number): void {
    if (number < this.#from || number > this.#to || this.next !== undefined) return;
    const line = { number, text: clipped(text, LINE_CHARACTERS) };
    this.#tokens -= costOfLine(line);
    if (this.#tokens < 0) this.next = number;
    else this.lines.push(line);
  }
}

/** The lines that hold a text, in any letter case. */
export class Matches implements LineReader {
  count = 0;
  readonly #wanted: string;
  readonly #range: Range;

  constructor(wanted: string, range: Range) {
    this.#wanted = wanted.toLowerCase();
    this.#range = range;
  }

  take(text: string, number: number): void {
    const at = text.toLowerCase().indexOf(this.#wanted);
    if (at === -1) return;
    this.count++;
    this.#range.take(clipped(text, MATCH_CHARACTERS + this.#wanted.length, at), number);
  }
}

/** The `count` lines that end at `to`, or at the log's end. */
export class Tail implements LineReader {
  readonly #recent: Recent;
  readonly #to: number;

  constructor(count: number, to = Infinity) {
    this.#recent = new Recent(Math.min(count, MOST_LINES));
    this.#to = to;
  }

  take(text: string, number: number): void {
    if (number <= this.#to) this.#recent.add({ number, text: clipped(text, LINE_CHARACTERS) });
  }

  within(tokens: number): Line[] {
    const lines = this.#recent.last();
    let left = tokens;
    return lines.slice(lines.findLastIndex((line) => (left -= costOfLine(line)) < 0) + 1);
  }
}
