import type { IncomingMessage } from 'node:http';
import { ByteCollector } from '../common/bytes.ts';
import { SMALL_BYTES } from '../common/memory.ts';
import { takeTurn } from '../common/turns.ts';
import type { Backlog } from './backlog.ts';
import { HttpRefusal } from './refusal.ts';

/** What a chunk costs in memory besides its bytes, which matters for a body that is sent a byte at a time. */
const CHUNK_COST_BYTES = 256;

export function tooLarge(maxBytes: number): HttpRefusal {
  return new HttpRefusal(
    413,
    `The request is over the limit of ${maxBytes} bytes (MCP_MAX_BODY_BYTES). Nothing was changed. Send less at a time.`,
  );
}

/**
 * Reads a body. It counts in `backlog` while it is small and unfinished. Once it proves large, `admit` is asked,
 * with the most that it can come to, before any more is kept.
 */
export function readBody(
  request: IncomingMessage,
  maxBytes: number,
  backlog: Backlog<object>,
  admit: (bytes: number) => Promise<void>,
): Promise<Buffer> {
  return new Promise<Buffer>((resolve, reject) => {
    const declared = Number(request.headers['content-length'] ?? maxBytes);
    if (declared > maxBytes) return reject(tooLarge(maxBytes));
    const body = new ByteCollector();
    let bytes = 0;
    let refusal: unknown;
    let admitted: Promise<void> | undefined;
    const finish = (): void => (refusal ? reject(refusal) : resolve(body.take()));

    request.on('data', (chunk: Buffer) => {
      if ((bytes += chunk.length) > maxBytes) return reject(tooLarge(maxBytes));
      // A refused body is read to its end, or the client would see a reset in place of the answer.
      if (!refusal) body.push(chunk);
      if (admitted) return;
      if (bytes < declared) backlog.add(request, request.socket, chunk.length + CHUNK_COST_BYTES);
      if (bytes <= SMALL_BYTES) return;
      request.pause();
      admitted = admit(declared)
        .then(() => body.expect(declared))
        .catch((error: unknown) => {
          refusal = error;
          body.clear();
        })
        .then(() => {
          backlog.delete(request);
          request.resume();
        });
    });
    request.on('end', () => (admitted ? admitted.then(takeTurn).then(finish) : finish()));
    request.on('error', () => reject(new HttpRefusal(400, 'The request was cut short.')));
  }).finally(() => backlog.delete(request));
}
