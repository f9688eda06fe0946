const NEWLINE = 0x0a;
/** The rest of a longer line is dropped, so that memory stays bounded. */
export const MAX_LINE_BYTES = 2 * 1024 * 1024;
/** A longer line is handed over apart from those that follow it. */
const JOINED_BYTES = 128 * 1024;
/** More than the line that opens a private key. */
const ENDING_BYTES = 200;
/** More than the start of a secret that is too short to be recognised. */
export const UNSAFE_CHARACTERS = 4096;
const NOTHING = Buffer.alloc(0);

/**
 * A line that was cut comes alone, with its `ending`, which is only for a masker to see: a private key may
 * open there. The bytes are valid during the call. It returns false when it wants no more.
 */
type OnLines = (lines: Buffer, ending?: string) => boolean;

export type CountMemory = (bytes: number) => void;

/** Regroups a stream's chunks into runs of whole lines, so that no character or secret is split. */
export class LineSplitter {
  readonly #onLines: OnLines;
  readonly #countMemory: CountMemory | undefined;
  /** Holds the unfinished line. It is reused, because chunks that are kept for a while are freed late. */
  #buffer = NOTHING;
  #length = 0;
  #ending: string | undefined;

  constructor(onLines: OnLines, countMemory?: CountMemory) {
    this.#onLines = onLines;
    this.#countMemory = countMemory;
  }

  push(chunk: Buffer): boolean {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    let start = 0;
    if (this.#length > 0) start = this.#length + end <= JOINED_BYTES ? end : chunk.indexOf(NEWLINE) + 1;
    if (start > 0) {
      this.#keep(chunk.subarray(0, start));
      if (!this.#handOver()) return false;
    }
    if (start < end && !this.#onLines(chunk.subarray(start, end))) return false;
    if (end < chunk.length) this.#keep(chunk.subarray(end));
    return true;
  }

  /** Hands over a last line that has no line break. */
  end(): void {
    if (this.#length > 0) this.#handOver();
    this.discard();
  }

  discard(): void {
    this.#buffer = NOTHING;
    this.#length = 0;
  }

  #keep(piece: Buffer): void {
    const wanted = this.#length + piece.length;
    if (wanted > this.#buffer.length && this.#buffer.length < MAX_LINE_BYTES) {
      const size = Math.min(wanted * 4, MAX_LINE_BYTES);
      this.#countMemory?.(size - this.#buffer.length);
      const larger = Buffer.allocUnsafe(size);
      this.#buffer.copy(larger, 0, 0, this.#length);
      this.#buffer = larger;
    }
    if (wanted > MAX_LINE_BYTES) {
      this.#ending ??= this.#buffer.toString('latin1', this.#length - ENDING_BYTES, this.#length);
      // All of it becomes a string: while nothing is put on its heap, V8 lets dropped chunks pile up.
      this.#ending = (this.#ending + piece.toString('latin1')).slice(-ENDING_BYTES);
    }
    this.#length += piece.copy(this.#buffer, this.#length);
  }

  #handOver(): boolean {
    const [buffer, ending] = [this.#buffer, this.#ending];
    let end = this.#length;
    this.#length = 0;
    this.#ending = undefined;
    if (ending !== undefined) {
      // Ends before a character's first byte.
      for (end--; end > 0 && buffer[end]! >> 6 === 0b10;) end--;
      if (ending.endsWith('\n')) buffer[end++] = NEWLINE;
    }
    return this.#onLines(buffer.subarray(0, end), ending);
  }
}

/** For masked text whose last line was cut, and so may end in a part of a secret. */
export function withoutCutEnd(masked: string): string {
  return masked.slice(0, Math.max(masked.lastIndexOf('\n') + 1, masked.length - UNSAFE_CHARACTERS));
}

export function countLines(text: string): number {
  let lines = text === '' || text.endsWith('\n') ? 0 : 1;
  for (let index = text.indexOf('\n'); index !== -1; index = text.indexOf('\n', index + 1)) lines++;
  return lines;
}

/** The place after so many lines, counted from `start`. */
export function afterLines(text: string, lines: number, start = 0): number {
  let index = start;
  for (let passed = 0; passed < lines && index < text.length; passed++)
    index = text.indexOf('\n', index) + 1 || text.length;
  return index;
}

/** It jumps from line end to line end, and so looks at little of the text. */
export function hasLineOver(text: string, length: number): boolean {
  for (let start = 0; start + length < text.length;) {
    const end = text.lastIndexOf('\n', start + length);
    if (end < start) return true;
    start = end + 1;
  }
  return false;
}
