const NEWLINE = 0x0a;
/** The rest of a longer line is dropped, so that memory stays bounded. */
export const LONGEST_LINE_BYTES = 2 * 1024 * 1024;

/** Regroups a stream's chunks into runs of whole lines, so that no character or secret is split. */
export class LineSplitter {
  readonly #onLines: (lines: Buffer) => boolean;
  #pending: Buffer[] = [];
  #pendingBytes = 0;

  /** `onLines` returns false when it wants no more. */
  constructor(onLines: (lines: Buffer) => boolean) {
    this.#onLines = onLines;
  }

  push(chunk: Buffer): boolean {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    let wanted = true;
    if (end > 0) {
      const overlong = this.#pendingBytes >= LONGEST_LINE_BYTES;
      wanted = this.#onLines(this.#take(chunk.subarray(overlong ? chunk.indexOf(NEWLINE) : 0, end)));
    }
    if (end < chunk.length && this.#pendingBytes < LONGEST_LINE_BYTES) {
      this.#pending.push(chunk.subarray(end));
      this.#pendingBytes += chunk.length - end;
    }
    return wanted;
  }

  /** Hands over a last line that has no line break. */
  end(): void {
    if (this.#pendingBytes > 0) this.#onLines(this.#take(Buffer.alloc(0)));
  }

  #take(tail: Buffer): Buffer {
    if (this.#pendingBytes === 0) return tail;
    let head = Buffer.concat(this.#pending);
    if (this.#pendingBytes >= LONGEST_LINE_BYTES) {
      // Ends before a character's first byte, wherever the chunks happened to end.
      let end = LONGEST_LINE_BYTES - 1;
      while (end > 0 && head[end]! >> 6 === 0b10) end--;
      head = head.subarray(0, end);
    }
    this.#pending = [];
    this.#pendingBytes = 0;
    return Buffer.concat([head, tail]);
  }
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
