const NEWLINE = 0x0a;
/** The rest of a longer line is dropped, so that memory stays bounded. */
export const LONGEST_LINE_BYTES = 2 * 1024 * 1024;

function fromLineBreak(chunk: Buffer): Buffer {
  // Searched as a string: while nothing is put on its heap, V8 lets tens of MB of dropped chunks pile up.
  const at = chunk.toString('latin1').indexOf('\n');
  return chunk.subarray(at === -1 ? chunk.length : at);
}

/** Regroups a stream's chunks into runs of whole lines, so that no character or secret is split. */
export class LineSplitter {
  readonly #onLines: (lines: Buffer) => boolean;
  #pending: Buffer[] = [];
  #pendingBytes = 0;

  /** `onLines` returns false when it wants no more. */
  constructor(onLines: (lines: Buffer) => boolean) {
    this.#onLines = onLines;
  }

  push(whole: Buffer): boolean {
    const chunk = this.#pendingBytes < LONGEST_LINE_BYTES ? whole : fromLineBreak(whole);
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    const wanted = end === 0 || this.#onLines(this.#take(chunk.subarray(0, end)));
    if (end < chunk.length) {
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
    const [pending, bytes] = [this.#pending, this.#pendingBytes];
    this.#pending = [];
    this.#pendingBytes = 0;
    if (bytes < LONGEST_LINE_BYTES) return Buffer.concat([...pending, tail]);
    // Ends before a character's first byte, wherever the chunks happened to end.
    const head = Buffer.concat(pending);
    let end = LONGEST_LINE_BYTES - 1;
    while (end > 0 && head[end]! >> 6 === 0b10) end--;
    return Buffer.concat([head.subarray(0, end), tail]);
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
