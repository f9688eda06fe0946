/** Gathers a stream's chunks into one buffer. */
export class ByteCollector {
  #chunks: Buffer[] = [];
  #whole: Buffer | undefined;
  #length = 0;

  /**
   * Makes room for a long stream, which must then be no longer than `size`. Its chunks are copied there and dropped,
   * because V8 frees a chunk quickly only if it was not kept, and the system's allocator seldom gives back what piled up.
   */
  expect(size: number): void {
    this.#whole = Buffer.allocUnsafeSlow(size);
    for (const chunk of this.#chunks.splice(0)) this.push(chunk);
  }

  push(chunk: Buffer): void {
    if (this.#whole) this.#length += chunk.copy(this.#whole, this.#length);
    else this.#chunks.push(chunk);
  }

  /** Gives the bytes, and keeps nothing. */
  take(): Buffer {
    const [chunks, whole, length] = [this.#chunks, this.#whole, this.#length];
    this.clear();
    return whole?.subarray(0, length) ?? (chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks));
  }

  clear(): void {
    this.#chunks = [];
    this.#whole = undefined;
    this.#length = 0;
  }
}
