/** Lets so many go on at once, and the others in the order in which they came. */
export class Semaphore {
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(size: number) {
    this.#free = size;
  }

  /** Gives a promise only to a caller who must wait. */
  acquire(): Promise<void> | undefined {
    return this.#free-- > 0 ? undefined : new Promise((resolve) => this.#waiting.push(resolve));
  }

  async run<Result>(job: () => Promise<Result>): Promise<Result> {
    await this.acquire();
    try {
      return await job();
    } finally {
      this.release();
    }
  }

  release(): void {
    this.#free++;
    this.#waiting.shift()?.();
  }
}
