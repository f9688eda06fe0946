import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { event, linesIn, logPath, start, verify, write } from './support.ts';

const patiently = { timeout: 60_000 };

async function collector(answer: (lines: string[]) => number | Promise<number>) {
  const authorizations = new Set();
  const server = createServer(async (request, response) => {
    authorizations.add(request.headers.authorization);
    response.statusCode = await answer((await text(request)).trimEnd().split('\n'));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { authorizations, sink: { url: `http://127.0.0.1:${server.address().port}`, token: 'abc', fetch } };
}

test('a batch whose answer was an error is sent again, and the export still verifies', async () => {
  const received = [];
  let requests = 0;
  const { sink, authorizations } = await collector((lines) => {
    received.push(...lines);
    return ++requests === 2 ? 503 : 204;
  });
  const path = logPath();
  const audit = await start(path, { sink });
  await write(audit, 5);
  await expect.poll(() => audit.status().sinkBacklog, patiently).toBe(0);
  await audit.close();
  expect([...new Set(received)]).toEqual(linesIn(path));
  const report = await verify(received);
  expect(report.ok).toBe(true);
  expect(report.duplicates).toBeGreaterThan(0);
  expect([...authorizations]).toEqual(['Bearer abc']);
});

test('a stalled sink holds no write up, and what overflows is reported in the chain', async () => {
  const received = [];
  let release;
  const stalled = new Promise((resolve) => (release = resolve));
  const { sink } = await collector(async (lines) => {
    await stalled;
    received.push(...lines);
    return 200;
  });
  const path = logPath();
  const audit = await start(path, { sink });
  const detail = Object.fromEntries(Array.from({ length: 20 }, (_, i) => [`f${i}`, 'x'.repeat(300)]));
  for (let i = 0; i < 2600; i++) audit.refusal(event(`person ${i}`, detail));
  await audit.intent(event());
  const { sinkLost } = audit.status();
  expect(sinkLost).toBeGreaterThan(0);
  release();
  await expect.poll(() => audit.status().sinkBacklog, patiently).toBe(0);
  await audit.close();
  expect(await verify(linesIn(path))).toMatchObject({ ok: true, lost: { unsent: sinkLost } });
  const exported = await verify(received);
  expect(exported).toMatchObject({
    ok: false,
    records: linesIn(path).length - sinkLost,
    lost: { unsent: sinkLost },
  });
});

test('closing does not wait for a sink that is down', async () => {
  const { sink } = await collector(() => 500);
  const audit = await start(logPath(), { sink });
  await audit.close();
  expect(audit.status()).toMatchObject({ sinkBacklog: 0, sinkLost: 2 });
});
