import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { bodyOf } from './content.ts';
import type { Content } from './types.ts';

/** Version 2.0 is needed, names are UTF-8, nothing is compressed, and every file dates from 1980-01-01. */
const FILE_FLAGS = Buffer.from('14000008000000002100', 'hex');

/** Little-endian. Two neighbouring 16-bit fields, the second of them zero, are one such word. */
const words = (...values: number[]): Buffer => Buffer.from(Uint32Array.from(values).buffer);

export async function zip(files: Map<string, Content>): Promise<Buffer> {
  const entries: Buffer[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const [path, content] of files) {
    const [name, body] = [Buffer.from(path), bodyOf(content)];
    const data = Buffer.isBuffer(body) ? body : await buffer(body);
    const header = Buffer.concat([FILE_FLAGS, words(crc32(data), data.length, data.length, name.length)]);
    const entry = Buffer.concat([words(0x04034b50), header, name, data]);
    entries.push(entry);
    directory.push(words(0x02014b50), Buffer.of(20, 0), header, Buffer.alloc(10), words(offset), name);
    offset += entry.length;
  }
  const listing = Buffer.concat(directory);
  // The number of files is given twice, in 16 bits each.
  const end = words(0x06054b50, 0, files.size * 0x10001, listing.length, offset);
  return Buffer.concat([...entries, listing, end, Buffer.alloc(2)]);
}
