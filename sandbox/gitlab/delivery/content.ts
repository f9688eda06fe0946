import { Readable } from 'node:stream';
import type { Content } from './types.ts';

export function bodyOf(content: Content): Buffer | Readable {
  if (typeof content === 'function') return Readable.from(content(), { objectMode: false });
  return typeof content === 'string' ? Buffer.from(content) : content;
}

/** Generated content is not run just to be measured. */
export const sizeOf = (content: Content): number =>
  typeof content === 'function' ? 0 : Buffer.byteLength(content);
