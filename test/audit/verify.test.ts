import { readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { hashOf, lineOf } from '../../src/audit/record.ts';
import { verifyAudit } from '../../src/audit/verify.ts';
import { auditVerify } from '../../src/commands/audit-verify.ts';
import { event, keyPair, linesIn, logPath, publicKey, start, verify, write } from './support.ts';

const FROZEN = 'test/audit/fixtures/version-1.jsonl';
const FROZEN_KEY = 'test/audit/fixtures/version-1.pub';

async function closedLog(writes = 4, path = logPath()) {
  const audit = await start(path);
  await write(audit, writes);
  await audit.close();
  return linesIn(path);
}

/** What someone with the file but not the key can do. */
function rechain(lines: string[]) {
  let prev_hash = '0'.repeat(64);
  return lines.map((line, seq) => {
    const record = { ...JSON.parse(line), prev_hash };
    record.detail.seq = seq;
    prev_hash = record.hash = hashOf(record);
    return lineOf(record);
  });
}

async function command(...args: string[]) {
  let output = '';
  const spies = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, 'write').mockImplementation((text) => Boolean((output += String(text)))),
  );
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  return { status: await auditVerify(args), output };
}

test('the frozen version 1 sample verifies', async () => {
  const { status, output } = await command(FROZEN, '--public-key', FROZEN_KEY);
  expect(status).toBe(0);
  expect(output).toMatchInlineSnapshot(`
    "OK: 10 records in 2 chains.
    Chain 3309bf786d8a3825204df1a5: records 0 to 7, 2027-01-01T07:46:23.445Z to 2027-01-01T07:46:23.516Z
      Head: ceaa0f45e8585e852c7e9fff8741aa92b72e91deaf57c140ef55a867c142112b
    Chain 0d22b500318678da35db6b32: records 0 to 1, 2027-01-01T07:46:23.518Z to 2027-01-01T07:46:23.519Z
      Head: e6b9f86d8ecda96b2b0e38d8872e806c53dad0ad4e4c13801a6b8cc2c330d180
    1 write with no known outcome. Look in GitLab:
      test/audit/fixtures/version-1.jsonl:4: 2027-01-01T07:46:23.482Z zoë create_issue acme/app
    Hashes and signatures were checked.
    A log whose end was cut off shows only against a head kept elsewhere, such as the sink.
    "
  `);
});

test('any one changed character is caught on its line', async () => {
  const lines = await closedLog();
  const property = fc.asyncProperty(
    fc.nat(lines.length - 1),
    fc.nat(),
    fc.constantFrom('0', 'a', '"', '{', '}', ':', 'x'),
    async (n, at, put) => {
      const line = lines[n];
      const edited = line.slice(0, at % line.length) + put + line.slice((at % line.length) + 1);
      fc.pre(edited !== line);
      const { problems, torn } = await verify(lines.with(n, edited));
      // A record whose end is broken looks torn. Then the gap shows on the next line, if there is one.
      if (torn.count > 0) expect(problems.first[0]?.line).toBe(n === lines.length - 1 ? undefined : n + 2);
      else expect(problems.first[0].line).toBe(n + 1);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 1500 });
});

test('every removal but the last, and every move, is named', async () => {
  const lines = await closedLog();
  for (const [from, line] of lines.entries()) {
    const without = lines.toSpliced(from, 1);
    const report = await verify(without);
    if (from === lines.length - 1) expect(report.chains).toMatchObject([{ closed: false, unsignedTail: 8 }]);
    else expect(report.problems.first[0]).toMatchObject({ kind: 'removed', seq: from });
    for (const to of lines.keys()) {
      if (to === from) continue;
      const moved = await verify(without.toSpliced(to, 0, line));
      expect(moved.problems.first[0].kind, `${from} to ${to}`).toBe('reordered');
    }
  }
});

test('an added or repeated field is an edit', async () => {
  const lines = await closedLog();
  for (const added of ['"actor":"bob"', '"note":1']) {
    const report = await verify(lines.with(2, lines[2].replace('"actor"', `${added},"actor"`)));
    expect(report.problems.first).toMatchObject([{ kind: 'edited', line: 3 }]);
  }
});

test('a rewritten chain passes on hashes alone, and fails with the key', async () => {
  const lines = await closedLog();
  const forged = rechain(lines.with(1, lines[1].replace('alice', 'bob')));
  expect(await verifyAudit(forged)).toMatchObject({ ok: true, signaturesChecked: false });
  expect((await verify(forged)).problems.first).toMatchObject([{ kind: 'signature', line: 10 }]);
  expect((await verify(lines.with(1, forged[1]))).problems.first).toMatchObject([
    { kind: 'edited', line: 2 },
  ]);
  expect((await verify(rechain(lines.slice(1, -1)))).ok).toBe(false);
  expect((await verify(rechain([...lines, lines[1]]))).problems.first).toMatchObject([
    { kind: 'edited', line: 11 },
  ]);

  const other = keyPair().publicKey;
  expect((await verifyAudit(lines, { publicKey: other })).ok).toBe(false);
  expect((await verifyAudit(lines, { publicKey: other + publicKey })).ok).toBe(true);
});

test('taking the signatures out of a long chain fails', async () => {
  const path = logPath();
  const audit = await start(path);
  for (let i = 0; i < 250; i++) audit.refusal(event(`person ${i}`));
  await audit.close();
  expect((await verify(linesIn(path))).ok).toBe(true);
  const stripped = rechain(linesIn(path).filter((line, n) => n === 0 || !line.includes('"sig"')));
  expect((await verify(stripped)).problems.first).toMatchObject([{ kind: 'signature', seq: 101 }]);
});

test("a restart vouches for the earlier process's chain", async () => {
  const path = logPath();
  const first = await closedLog(1, path);
  const both = await closedLog(1, path);
  expect((await verify(both)).ok).toBe(true);
  expect((await verify(both.slice(first.length))).problems.first).toMatchObject([
    { kind: 'removed', seq: 0 },
  ]);
  expect((await verify(both.toSpliced(2, 2))).problems.first).toMatchObject([{ kind: 'removed', seq: 2 }]);
  expect((await verifyAudit(both.slice(first.length + 1), { publicKey, partial: true })).ok).toBe(true);
});

test("after a restart, the earlier chain's end cannot be swapped for an unsigned one", async () => {
  const path = logPath();
  const first = await closedLog(1, path);
  const second = (await closedLog(1, path)).slice(first.length);
  const [open, intent, outcome] = first.map((line) => line.replace('alice', 'bob'));
  for (const padding of [[outcome], [outcome, outcome]]) {
    const forged = rechain([open, intent, outcome, ...padding]);
    expect((await verify([...forged, ...second])).problems.first).toMatchObject([{ kind: 'edited', seq: 3 }]);
  }

  const killed = logPath();
  writeFileSync(killed, `${first.slice(0, -1).join('\n')}\n`);
  expect((await verify(await closedLog(1, killed))).ok).toBe(true);
});

test("accepts a SIEM's export: interleaved, repeated, reformatted, prefixed and mixed with other lines", async () => {
  const [one, two] = [await closedLog(), await closedLog()];
  const reverseKeys = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
  const exported = one.flatMap((line, n) => [
    `2027-01-01T00:00:00Z stdout F ${line}\r`,
    '{"level":30,"msg":"listening"}',
    JSON.stringify(JSON.parse(two[n]), reverseKeys, 1).replaceAll('\n', ''),
    line,
  ]);
  expect(await verify(exported)).toMatchObject({ ok: true, records: 20, duplicates: 10 });
});

test.each([[[]], [['', '{"level":30}']]])('a log with no records does not pass: %j', async (lines) => {
  expect(await verify(lines)).toMatchObject({ ok: false, problems: { first: [{ kind: 'empty' }] } });
});

test('the command orders rotated files and names file and line', async () => {
  const path = logPath();
  const lines = readFileSync(FROZEN, 'utf8').split('\n');
  writeFileSync(`${path}.1`, lines.slice(0, 4).join('\n'));
  writeFileSync(path, lines.slice(4).join('\n'));
  expect((await command(path, `${path}.1`)).output).toMatch(/^OK: .*Only hashes were checked/s);
  writeFileSync(path, lines.slice(4).join('\n').replace('bob', 'eve'));
  expect(await command(path, `${path}.1`)).toMatchObject({
    status: 1,
    output: expect.stringContaining(`${path}:2: edited`),
  });
});

test('the command checks a gzipped file, and does not pass over one that it cannot read', async () => {
  const path = logPath();
  const lines = readFileSync(FROZEN, 'utf8').split('\n');
  const older = lines.slice(0, 6).join('\n');
  writeFileSync(path, lines.slice(6).join('\n'));
  const check = (name, bytes) => {
    writeFileSync(`${path}.${name}`, bytes);
    return command(path, `${path}.${name}`, '--partial');
  };
  expect((await check('2.gz', gzipSync(older))).output).toMatch(`OK: ${lines.length - 1} records`);
  expect(await check('2.gz', gzipSync(older.replace('bob', 'eve')))).toMatchObject({
    status: 1,
    output: expect.stringContaining(`${path}.2.gz:6: edited`),
  });
  const unreadable = {
    '2.gz': gzipSync(older).subarray(0, 40),
    '2.zst': gzipSync(older),
    txt: Buffer.from(`\uFEFF${older}`, 'utf16le'),
  };
  for (const [name, bytes] of Object.entries(unreadable)) {
    expect(await check(name, bytes)).toMatchObject({
      status: 2,
      output: expect.stringContaining(`${path}.${name}`),
    });
  }
  expect((await check('1', '')).status).toBe(0);
});

test.each([[[]], [['no-such.log']], [[FROZEN, '--public-key', FROZEN]], [[FROZEN, '--wrong']]])(
  'the command cannot check %j',
  async (args) => {
    expect((await command(...args)).status).toBe(2);
  },
);
