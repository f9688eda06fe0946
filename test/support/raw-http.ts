import { request } from 'node:http';
import { text } from 'node:stream/consumers';

/** A request with exactly these headers, which `fetch` would add to or refuse. */
export function rawRequest(
  url: string,
  method: string,
  headers: Record<string, string> = {},
  body?: string | Buffer,
) {
  return new Promise<{ status: number; headers: Record<string, unknown>; text: string }>(
    (resolve, reject) => {
      request(url, { method, headers }, (response) => {
        text(response).then(
          (content) => resolve({ status: response.statusCode!, headers: response.headers, text: content }),
          reject,
        );
      })
        .on('error', reject)
        .end(body);
    },
  );
}
