import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { appendFileSync, copyFileSync, renameSync, truncateSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readAudit } from '../../src/audit/read.ts';
import { verifyAudit } from '../../src/audit/verify.ts';
import { event, linesIn, logPath, recordsIn, start, verify, write } from './support.ts';

const writer = (limit: string, ...args: string[]) =>
  promisify(execFile)(
    'bash',
    [
      '-c',
      `ulimit -f ${limit}; exec "$@"`,
      '-',
      process.execPath,
      '--import',
      'tsx',
      'test/audit/writer.ts',
      ...args,
    ],
    { maxBuffer: 10_000_000 },
  );

test('an intent is in the file, hashed as documented, before the write may start', async () => {
  const path = logPath();
  const audit = await start(path);
  const seq = await audit.intent(event('alice', { client: 'chatgpt' }));
  const [opening, { hash, ...intent }] = recordsIn(path);
  expect(intent).toMatchObject({
    prev_hash: opening.hash,
    detail: { kind: 'intent', seq, client: 'chatgpt' },
  });
  const { prev_hash, actor, action, target, detail, created_at } = intent;
  const hashed = JSON.stringify([prev_hash, actor, action, target, detail, created_at]);
  expect(hash).toBe(createHash('sha256').update(hashed).digest('hex'));
  expect(audit.status()).toMatchObject({ stored: true, head: hash });
  expect(audit.recent()[0].hash).toBe(hash);
  await audit.close();
  await expect(audit.intent(event())).rejects.toMatchObject({ code: 'audit_unavailable' });
});

test('hostile and huge values stay inside one bounded record', async () => {
  const path = logPath();
  const audit = await start(path);
  const paths = Array.from({ length: 5000 }, (_, i) => `file-${i}`);
  const detail = { seq: 99, sig: 'x', 7: NaN, paths, big: 'x'.repeat(1e6), fake: '{"prev_hash":"' };
  audit.refusal(event('a\nb\u2028\u001b[2J\ud800', detail));
  await audit.close();
  expect(linesIn(path)[1].length).toBeLessThan(2500);
  expect(recordsIn(path)[1]).toMatchObject({ actor: 'a�b��[2J�', detail: { seq: 1, x_seq: 99, x_7: 'NaN' } });
  expect(recordsIn(path)[1].detail.paths.at(-1)).toMatch(/^… \d+ more$/);
  expect(await verify(linesIn(path))).toMatchObject({ ok: true, records: 3 });
});

test("floods are counted, and do not hide another person's refusal", async () => {
  const path = logPath();
  const audit = await start(path);
  for (let i = 0; i < 5000; i++) {
    audit.refusal(event('flooder'));
    audit.countUnauthenticated();
  }
  audit.refusal(event('bob'));
  await audit.close();
  expect(recordsIn(path).slice(61)).toMatchObject([
    { actor: 'bob' },
    { actor: 'flooder', action: 'audit.refusals', detail: { count: 4940 } },
    { action: 'audit.unauthenticated', detail: { count: 5000 } },
    { action: 'audit.close' },
  ]);
});

test('a running server signs its tail by itself', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const path = logPath();
  const audit = await start(path);
  await audit.intent(event());
  const tail = async () => (await verify(linesIn(path))).chains[0].unsignedTail;
  expect(await tail()).toBe(1);
  vi.advanceTimersByTime(5000);
  await vi.waitFor(async () => expect(await tail()).toBe(0), 30_000);
  await audit.close();
});

test.each([
  ['a rename', renameSync],
  ['copytruncate', (path, old) => (copyFileSync(path, old), truncateSync(path))],
])('after %s under two replicas, the files verify alone and together', async (_, rotate) => {
  const path = logPath();
  const [busy, idle] = [await start(path), await start(path)];
  await Promise.all([busy.intent(event()), idle.intent(event())]);
  rotate(path, `${path}.1`);
  await write(busy, 10);
  await write(idle);
  await Promise.all([busy.close(), idle.close()]);

  const alone = await verify(linesIn(path));
  expect(alone).toMatchObject({ ok: true, chains: [{ firstSeq: 2 }, { firstSeq: 2 }] });
  expect((await verify(linesIn(`${path}.1`))).ok).toBe(true);
  const together = await verify(linesIn(`${path}.1`, path));
  expect(together).toMatchObject({ ok: true, chains: [{ closed: true }, { closed: true }] });
  expect((await verify(linesIn(path).slice(1))).problems.first).toMatchObject([{ kind: 'removed' }]);
});

test('a truncation is noticed by a replica that has long been the only writer', async () => {
  const path = logPath();
  const audit = await start(path);
  await write(audit, 5);
  await audit.intent(event());
  truncateSync(path);
  await write(audit);
  await audit.close();

  expect(await verify(linesIn(path))).toMatchObject({ ok: true, chains: [{ firstSeq: 12 }] });
});

test('replicas that write at once, through renames, lose nothing', async () => {
  const path = logPath();
  const audits = await Promise.all([start(path), start(path), start(path)]);
  const writing = Promise.all(audits.flatMap((audit) => Array.from({ length: 30 }, () => write(audit, 8))));
  const files = [1, 2, 3].map((n) => `${path}.${n}`);
  for (const file of files) {
    await write(audits[0]);
    renameSync(path, file);
  }
  await writing;
  await Promise.all(audits.map((audit) => audit.close()));
  expect(recordsIn(...files, path).filter(({ detail }) => detail.result === 'done')).toHaveLength(723);
  expect(await verify(linesIn(...files, path))).toMatchObject({ ok: true, unfinished: { count: 0 } });
  for (const file of [...files, path]) expect((await verify(linesIn(file))).problems.first).toEqual([]);
});

test('after kill -9 and a torn line, a restarted log verifies and says what is unfinished', async () => {
  const path = logPath();
  await expect(writer('unlimited', 'killed', path)).rejects.toMatchObject({ signal: 'SIGKILL' });
  appendFileSync(path, linesIn(path)[1].slice(0, 120));
  await (await start(path)).close();
  expect(await verifyAudit(linesIn(path))).toMatchObject({
    ok: true,
    torn: { first: [3] },
    unfinished: { first: [{ line: 2, actor: 'alice' }] },
    chains: [{ closed: false }, { closed: true }],
  });
});

test('when the file cannot grow, writes are refused; afterwards the log says what was lost', async () => {
  const path = logPath();
  writeFileSync(path, `${'-'.repeat(5120 * 1024 - 3000)}\n`);
  const { stdout } = await writer('5120', 'full', path);
  expect(JSON.parse(stdout)).toEqual({ code: 'audit_unavailable', whileFull: false });
  const report = await verifyAudit(linesIn(`${path}.1`, path));
  expect(report).toMatchObject({ ok: true, unfinished: { count: 0 }, chains: [{ closed: true }] });
  const stored = recordsIn(path).filter(({ detail }) => detail.kind === 'refusal').length;
  expect(report.lost.unstored).toBeGreaterThan(0);
  expect(stored + report.lost.unstored).toBe(10_100);
});

test('without a path, records go to standard output', async () => {
  const { stdout } = await writer('unlimited', 'pipe');
  expect(await verifyAudit(stdout.split('\n'))).toMatchObject({
    ok: true,
    records: 2021,
    foreign: { count: 1 },
  });
});

test('a wrong path or key stops the start', async () => {
  await expect(start(`${logPath()}/no/folder`)).rejects.toMatchObject({ code: 'invalid_settings' });
  await expect(start(logPath(), { signingKey: 'secret' })).rejects.toMatchObject({
    code: 'invalid_settings',
  });
});

test('the reader pages through a file newest first', async () => {
  const path = logPath();
  writeFileSync(path, `\n${'x'.repeat(300_000)}\n`);
  const audit = await start(path);
  for (let i = 0; i < 1500; i++) audit.refusal(event(`é${i}`, { i }));
  await audit.close();
  const seen = [];
  let before;
  do {
    const page = await readAudit(path, {
      limit: 350,
      before,
      filter: ({ detail }) => detail.kind === 'refusal',
    });
    seen.push(...page.records.map(({ actor }) => actor));
    before = page.next;
  } while (before !== undefined);
  expect(seen).toEqual(Array.from({ length: 1500 }, (_, i) => `é${1499 - i}`));
  expect(await readAudit(`${path}.none`, { limit: 1 })).toEqual({ records: [] });
});
