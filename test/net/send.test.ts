import { getEventListeners, once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test, vi } from 'vitest';
import { netFor, redirectTo, serve, toLoopback } from './harness.ts';

const endless = (_, response) => {
  const timer = setInterval(() => response.write('x'.repeat(300)), 1);
  response.on('close', () => clearInterval(timer));
};

describe('send', () => {
  test('passes the path, headers and body unchanged, and keeps the connection', async () => {
    const { origin, seen } = await serve(async (request, response) => {
      response.writeEarlyHints({ link: '</a>; rel=preload' });
      response.writeHead(201, { 'X-Twice': ['a', 'b'] }).end(await buffer(request));
    });
    const { send } = netFor(origin);
    const { signal } = new AbortController();
    const path = '/a%2Fb/../c?x=%20';
    for (let i = 0; i < 10; i++) {
      const reply = await send({ method: 'POST', path, headers: { 'x-a': '1' }, body: 'żółw', signal });
      expect(reply).toMatchObject({ status: 201, headers: { 'x-twice': 'a, b' }, body: Buffer.from('żółw') });
    }
    expect(seen.requests[0]).toMatchObject({
      url: path,
      headers: { 'x-a': '1', host: new URL(origin).host },
    });
    expect(seen.connections).toBeLessThanOrEqual(2);
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });

  test('refuses a long reply by its announced or its real length, but not the answer to a HEAD', async () => {
    const announced = netFor(
      (await serve((_, r) => r.writeHead(200, { 'content-length': 1001 }).flushHeaders())).origin,
    );
    expect(await announced.failure()).toMatchObject({ code: 'too_large', status: 200, sent: true });
    expect((await announced.send({ method: 'HEAD' })).status).toBe(200);
    const { failure } = netFor((await serve(endless)).origin);
    expect((await failure()).code).toBe('too_large');
    expect((await failure({ onChunk: () => true })).code).toBe('too_large');
    expect(await netFor((await serve()).origin).text({ maxBytes: 2 })).toBe('ok');
  });

  test('onChunk can stop the transfer or fail it', async () => {
    const { origin, seen } = await serve(endless);
    const { send } = netFor(origin);
    const onChunk = vi.fn(() => false);
    expect(await send({ onChunk, maxBytes: 1e9 })).toMatchObject({ status: 200, body: Buffer.alloc(0) });
    await expect.poll(() => seen.requests[0].socket.destroyed, { timeout: 30_000 }).toBe(true);
    expect(onChunk).toHaveBeenCalledOnce();
    const error = new Error('mine');
    await expect(
      send({
        maxBytes: 1e9,
        onChunk: () => {
          throw error;
        },
      }),
    ).rejects.toBe(error);
  });

  test('a reply that is cut short is an error', async () => {
    const { origin } = await serve((q, r) =>
      r.writeHead(200, { 'content-length': 9 }).write('half', () => q.socket.end()),
    );
    expect(await netFor(origin).failure()).toMatchObject({ code: 'network', sent: true });
  });

  test('an error page goes to the body, even past a small limit', async () => {
    const { text } = netFor((await serve((_, r) => r.writeHead(404).end('no such file'))).origin);
    expect(await text({ maxBytes: 3, onChunk: () => false })).toBe('no such file');
  });

  test('the deadline covers a reply that trickles', async () => {
    const { failure } = netFor((await serve(endless)).origin);
    expect((await failure({ timeoutMs: 100, maxBytes: 1e9 })).code).toBe('timeout');
  });

  test('a request reported as unsent stays unsent when its connection arrives late', async () => {
    const { origin, server, seen } = await serve();
    let answer;
    const { failure } = netFor(origin, { resolve: () => new Promise((resolve) => (answer = resolve)) });
    expect(await failure({ method: 'POST', body: 'x', timeoutMs: 20 })).toMatchObject({
      code: 'timeout',
      sent: false,
    });
    answer(await toLoopback());
    const [socket] = await once(server, 'connection');
    await once(socket, 'close');
    expect([socket.bytesRead, seen.requests]).toEqual([0, []]);
  });

  test('cancelling says whether the request had left', async () => {
    const controller = new AbortController();
    const { origin, seen } = await serve(() => controller.abort());
    const { failure } = netFor(origin);
    expect(await failure({ signal: controller.signal })).toMatchObject({ code: 'cancelled', sent: true });
    expect(await failure({ signal: controller.signal })).toMatchObject({ code: 'cancelled', sent: false });
    expect(seen.requests).toHaveLength(1);
  });

  test('a write whose connection drops is sent once and may have landed', async () => {
    const { origin, seen } = await serve((request) => request.socket.destroy());
    const error = await netFor(origin).failure({ method: 'POST', path: '/?token=hunter2', body: 'x' });
    expect(error).toMatchObject({ code: 'network', sent: true });
    expect(error.message).not.toContain('hunter2');
    expect(seen.requests).toHaveLength(1);
  });

  test('a header that HTTP forbids is not sent or repeated', async () => {
    const { origin } = await serve();
    const { failure, net, text } = netFor(origin);
    const headers = { authorization: 'hunter2\r\nx: y' };
    expect(await failure({ headers })).toMatchObject({
      sent: false,
      message: expect.not.stringContaining('hunter2'),
    });
    await expect(net.fetch(origin, { headers })).rejects.toMatchObject({
      message: expect.not.stringContaining('hunter2'),
    });
    expect(await text()).toBe('ok');
  });
});

describe('the guard', () => {
  test.each(['gitlab.test', '127.0.0.1', '2130706433', '[::ffff:127.0.0.1]'])(
    'refuses %s at start and at connection',
    async (host) => {
      const { origin, seen } = await serve(undefined, undefined, host);
      const { net, failure } = netFor(origin, { allowedCidrs: [] });
      expect(await net.checkDestinations()).toEqual([
        expect.stringMatching(/^GITLAB_URL: .* EGRESS_ALLOWED_CIDRS=127\.0\.0\.1\/32 /),
      ]);
      expect(await failure()).toMatchObject({ code: 'egress_refused', sent: false });
      await expect(net.fetch(origin)).rejects.toMatchObject({ code: 'egress_refused' });
      expect(seen.connections).toBe(0);
    },
  );

  test('ALLOW_PRIVATE_IPS opens addresses, not other origins', async () => {
    const [gitlab, other] = [await serve(), await serve()];
    const { net, text, failure } = netFor(gitlab.origin, { allowedCidrs: [], allowPrivateIps: true });
    expect([await net.checkDestinations(), await text()]).toEqual([[], 'ok']);
    expect((await failure({ origin: other.origin, download: true })).code).toBe('egress_refused');
    expect((await failure({ path: other.origin })).code).toBe('egress_refused');
    expect(other.seen.connections).toBe(0);
    net.admit(`${other.origin}/keys`);
    expect(await text({ origin: other.origin })).toBe('ok');
  });

  test('each connection uses one fresh answer, and only its allowed addresses', async () => {
    const { origin, seen } = await serve((_, r) => r.writeHead(200, { connection: 'close' }).end('ok'));
    // The same server under two spellings, of which the rules allow one.
    const [allowed, barred] = [
      { address: '::ffff:127.0.0.1', family: 6 },
      { address: '127.0.0.1', family: 4 },
    ];
    const resolve = vi.fn().mockResolvedValueOnce([barred, allowed]).mockResolvedValue([barred]);
    const { text, failure } = netFor(origin, { allowedCidrs: ['::ffff:127.0.0.1/128'], resolve });
    expect(await text()).toBe('ok');
    expect(resolve).toHaveBeenCalledOnce();
    expect((await failure()).code).toBe('egress_refused');
    expect(seen.connections).toBe(1);
  });

  test('DNS being down is no start-up problem, and the server recovers', async () => {
    const resolve = vi.fn().mockRejectedValue(Object.assign(new Error('down'), { code: 'EAI_AGAIN' }));
    const { net, failure, text } = netFor((await serve()).origin, { resolve });
    expect(await net.checkDestinations()).toEqual([]);
    expect(await failure()).toMatchObject({ code: 'network', sent: false });
    resolve.mockResolvedValue([]);
    expect(await failure()).toMatchObject({ code: 'network', sent: false });
    resolve.mockImplementation(toLoopback);
    expect(await text()).toBe('ok');
  });
});

describe('redirects', () => {
  test('a download keeps its headers at home, and loses them for good abroad', async () => {
    const storage = await serve(
      (q, r) => redirectTo(`${gitlab.origin}/back`)(q, r),
      undefined,
      'storage.test',
    );
    const gitlab = await serve((q, r) => {
      const next = { '/': '/second', '/second': `${storage.origin}/file?sig=1` }[q.url];
      return next ? redirectTo(next)(q, r) : r.end('file');
    });
    const { text, failure } = netFor(gitlab.origin);
    expect(await text({ download: true, maxBytes: 4, headers: { 'private-token': 't' } })).toBe('file');
    expect(gitlab.seen.requests.map((q) => q.headers['private-token'])).toEqual(['t', 't', undefined]);
    expect(storage.seen.requests.map((q) => [q.url, Object.keys(q.headers)])).toEqual([
      ['/file?sig=1', ['host', 'connection']],
    ]);
    expect((await failure({ origin: storage.origin })).code).toBe('egress_refused');
  });

  test('nothing else follows one', async () => {
    const { origin, seen } = await serve(redirectTo('/next'));
    const { send, net } = netFor(origin);
    const replies = [await send(), await send({ method: 'POST', download: true }), await net.fetch(origin)];
    expect(replies.map(({ status }) => status)).toEqual([302, 302, 302]);
    expect(seen.requests).toHaveLength(3);
  });

  test('the new address is checked', async () => {
    const storage = await serve(undefined, undefined, '127.0.0.1');
    const gitlab = await serve(redirectTo(`${storage.origin}/?sig=hunter2`), undefined, '[::ffff:127.0.0.1]');
    const { failure } = netFor(gitlab.origin, { allowedCidrs: ['::ffff:127.0.0.1'] });
    expect(await failure({ download: true })).toMatchObject({
      code: 'egress_refused',
      sent: true,
      message: expect.not.stringContaining('hunter2'),
    });
    expect(storage.seen.connections).toBe(0);
  });

  test.each([
    ['/', 'network'],
    ['data:,x', 'egress_refused'],
    ['http://[', 'egress_refused'],
  ])('a redirect to %s ends in %s', async (location, code) => {
    expect((await netFor((await serve(redirectTo(location))).origin).failure({ download: true })).code).toBe(
      code,
    );
  });
});

test('fetch posts a form, takes an empty reply and bounds a long one', async () => {
  const { origin } = await serve(async (q, r) => {
    if (q.url === '/empty') return r.writeHead(204).end();
    r.end(
      q.url === '/long'
        ? Buffer.alloc(2 ** 21)
        : JSON.stringify([q.headers['content-type'], String(await buffer(q))]),
    );
  });
  const { fetch } = netFor(origin).net;
  const reply = await fetch(new URL(origin), { method: 'POST', body: new URLSearchParams({ a: 'b c' }) });
  expect(await reply.json()).toEqual(['application/x-www-form-urlencoded;charset=UTF-8', 'a=b+c']);
  expect((await fetch(`${origin}/empty`)).status).toBe(204);
  await expect(fetch(`${origin}/long`)).rejects.toMatchObject({ code: 'too_large' });
});
