// Another client, in a process of its own so that a busy stand-in cannot delay it.
// It pings the server until told to stop, then reports its longest wait.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Headers, HttpClient } from './client.ts';

const [{ origin, callers }] = (await once(process, 'message')) as [{ origin: string; callers: Headers[] }];
const client = new HttpClient(origin, callers);

async function ping(): Promise<number> {
  const start = performance.now();
  const { error } = await client.request('ping', {});
  if (error) throw new Error(error.message);
  return performance.now() - start;
}

for (let warmUp = 0; warmUp < 100; warmUp++) await ping();
const stop = new AbortController();
process.once('message', () => stop.abort());
process.send?.('ready');
let longest = 0;
do {
  longest = Math.max(longest, await ping());
  await sleep(5);
} while (process.connected && !stop.signal.aborted);
process.send?.(longest);
await client.close();
