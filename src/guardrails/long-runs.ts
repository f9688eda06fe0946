const TOKEN_CHARACTER = Uint8Array.from({ length: 256 }, (_, code) =>
  Number(/[\w.+/=%~-]/.test(String.fromCharCode(code))),
);
export const REUSED_BYTES = 128 * 1024;

/**
 * The low byte of each character of a text. Bytes are read twice as fast as a string. A wide character may pass for a
 * token's, so patterns must still run on the text.
 */
export interface LowBytes {
  /** Valid until the next call or, for a text of over `REUSED_BYTES`, until they are released. */
  of(text: string): Buffer;
  release(bytes: Buffer): void;
}

export function createLowBytes(): LowBytes {
  const reused = Buffer.allocUnsafeSlow(REUSED_BYTES);
  /** Long texts often come in a row, and V8 frees dropped buffers late. */
  let large: WeakRef<Buffer> | undefined;
  return {
    of(text) {
      let bytes: Buffer = reused;
      if (text.length > REUSED_BYTES) {
        const free = large?.deref();
        bytes = free && free.length >= text.length ? free : Buffer.allocUnsafeSlow(text.length * 2);
        large = undefined;
      }
      bytes.write(text, 'latin1');
      return bytes;
    },
    release(bytes) {
      if (bytes !== reused) large = new WeakRef(bytes);
    },
  };
}

/**
 * Where the next run of at least `shortest` characters that a token or key could be made of starts,
 * or -1. It looks at the far end of each possible run first, and so skips most of a text unread.
 */
export function nextLongRun(bytes: Buffer, from: number, to: number, shortest: number): number {
  // In the bundle a module's constant is a variable, which a loop would look up at every turn.
  const isToken = TOKEN_CHARACTER;
  for (let start = from; start + shortest <= to;) {
    let at = start + shortest - 1;
    while (at >= start && isToken[bytes[at]!] === 1) at--;
    if (at < start) return start;
    start = at + 1;
  }
  return -1;
}

export function runEnd(bytes: Buffer, from: number, to: number): number {
  const isToken = TOKEN_CHARACTER;
  let at = from;
  while (at < to && isToken[bytes[at]!] === 1) at++;
  return at;
}
