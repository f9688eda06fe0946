import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { runnerLog } from '../../sandbox/gitlab/delivery/setup.ts';
import { createGuardrails } from '../../src/guardrails/guardrails.ts';
import { MAX_LINE_BYTES } from '../../src/domain/text/lines.ts';
import { plainText } from '../../src/domain/pipelines/log/clean.ts';
import { Digest } from '../../src/domain/pipelines/log/digest.ts';
import { LogLines } from '../../src/domain/pipelines/log/read.ts';
import type { LogReader } from '../../src/domain/pipelines/log/run.ts';
import { Matches, Range, Tail } from '../../src/domain/pipelines/log/windows.ts';
import { tokensIn } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';
import { type CiProject, ciProject, lines, SECRET, steady } from './pipelines-fixture.ts';

const guard = createGuardrails([], []).forTool('get_job_log');
const STAMP = '2026-11-19T11:16:07.839918Z 01O';

const KEY_BEGINS = `-----BEGIN ${'PRIVATE'} KEY-----`;
const KEY_LINE = 'MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj';
const CLEANED_AWAY = ['\x1b[1m', '\x1b[0K', '\0', `\n${STAMP}+`, 'section_end:1:a\r\x1b[0K'];

function feed(log: string, readers: LogReader[], chunkBytes = 65_536, by = guard) {
  const reader = new LogLines(by, readers);
  const bytes = Buffer.from(log);
  for (let at = 0; at < bytes.length; at += chunkBytes) reader.push(bytes.subarray(at, at + chunkBytes));
  return reader.end();
}

function read(log: string, chunkBytes?: number) {
  const seen: string[] = [];
  const digest = new Digest();
  const facts = feed(log, [{ take: (run) => void seen.push(...run.text().split('\n')) }, digest], chunkBytes);
  return { ...facts, seen, digest };
}

describe('cleaning', () => {
  test.each([
    [
      'colours and links',
      '\x1b[1;31mred\x1b[0;m \x1b]8;;http://x\x07link\x1b]8;;\x1b\\\x1b(B\n',
      ['red link'],
    ],
    ['CRLF, and no last line break', 'a\r\nb', ['a', 'b']],
    [
      'progress',
      'Pulling 10%\rPulling 100%\r\n⠋ Build\r⠙ Build\rBuild done\n',
      ['Pulling 100%', 'Build done'],
    ],
    ['text that a CR would cover', 'error: disk\rnext step\n', ['error: disk', 'next step']],
    ['sections', 'section_end:1:a\r\x1b[0Ksection_start:2:b[collapsed=true]\r\x1b[0KTitle\n', ['Title']],
    [
      'timestamps and continuations',
      `${STAMP} one \n${STAMP}+line\n${STAMP} \n${STAMP} two\n`,
      ['one line', '', 'two'],
    ],
    ['nothing', '', []],
  ])('%s', (_, log, expected) => expect(read(log).seen).toEqual(expected));

  test('a runner log reads the same with timestamps, however it is cut into chunks', () => {
    const piece = fc.constantFrom('a', 'é', '😀', ' ', '\n', '\r\n', '\x1b[31m', '5%\r', 'error: x', SECRET);
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 40 }), fc.integer({ min: 1, max: 200 }), (pieces, size) => {
        const output = `${pieces.join('')}\n`;
        expect(read(runnerLog(output, { timestamps: true }), size).seen).toEqual(
          read(runnerLog(output)).seen,
        );
      }),
      { seed: 4 },
    );
  });

  test('nothing that is cleaned away can split a secret', () => {
    for (const between of CLEANED_AWAY)
      for (let at = 1; at < SECRET.length; at++) {
        const { seen } = read(`${STAMP} use ${SECRET.slice(0, at)}${between}${SECRET.slice(at)} now\n`, 7);
        expect(seen).toEqual([guard.mask(`use ${SECRET} now`)]);
      }
  });

  test('a line without end is bounded, and the next is still read', () => {
    for (const endless of ['x '.repeat(3e6), `${STAMP}+${'x '.repeat(500)}\n`.repeat(6000)]) {
      const { seen } = read(`${endless}\nlast\n`);
      expect(seen[0]!.length).toBeLessThan(2.3e6);
      expect(seen.at(-1)).toBe('last');
    }
  });

  test("only the runner's own notice marks a log as cut", () => {
    expect(read(runnerLog(lines(500), { limitBytes: 3000 })).cut).toBe(true);
    expect(read(runnerLog(`Job's log exceeded limit of 9 bytes.\n${lines(20)}`)).cut).toBe(false);
  });
});

describe('a line that is too long', () => {
  const ruled = createGuardrails([{ mask: [{ name: 'card', pattern: '\\d{4}( \\d{4}){3}' }] }], []).forTool(
    'any',
  );
  const filler = (bytes: number) => ''.padEnd(bytes, 'x ');

  test.each([
    [SECRET, SECRET.slice(0, 10)],
    [`https://app:${'Tr0ub'}4dor&3-horse@db/shop`, 'Tr0ub'],
    ['4111 1111 1111 1111', '4111'],
  ])('shows no part of the secret that its cut goes through (%#)', (secret, part) => {
    const head = `${filler(MAX_LINE_BYTES - 25)}error ${secret.slice(0, 18)}`;
    const rest = `${secret.slice(18)} ${filler(100)}\nlast\n`;
    for (const log of [head + rest, head.replace(/.{1000}/g, `$&\n${STAMP}+`) + rest]) {
      const [found, digest] = [new Range(1, 9, 1e6), new Digest()];
      const facts = feed(log, [new Matches(part, found), digest], undefined, ruled);
      expect(found.lines).toEqual([]);
      expect(digest.within(1000)).not.toContain(part);
      expect(facts).toMatchObject({ lines: 2, overlong: true });
    }
  });

  test.each([-20, 200_000])('still opens a private key at its end (%i)', (beyond) => {
    const tail = new Tail(1);
    feed(`${filler(MAX_LINE_BYTES + beyond)}${KEY_BEGINS}\n${KEY_LINE}\n`, [tail]);
    expect(tail.within(100)).toEqual([{ number: 2, text: '[masked:private-key]' }]);
  });
});

describe('lines that are passed over', () => {
  test('still open a private key, whatever splits its first line', () => {
    for (const header of [KEY_BEGINS, 'Private-Lines: 14'])
      for (const between of CLEANED_AWAY)
        for (let at = 1; at < header.length; at++) {
          const tail = new Tail(1);
          feed(
            `${header.slice(0, at)}${between}${header.slice(at)}\n${lines(20, () => KEY_LINE)}`,
            [tail],
            50,
          );
          expect(tail.within(100)).toEqual([{ number: 21, text: '[masked:private-key]' }]);
        }
  });

  test('leave every window and the digest as if the whole log were cleaned and masked at once', () => {
    const piece = fc.oneof(
      fc.constantFrom('\n', '\r\n', `${KEY_LINE}\n`, lines(9)),
      fc.constantFrom(
        'é',
        ' ',
        '\x1b[31m',
        '5%\r',
        'a\r',
        'err',
        'or: x',
        '✗',
        '$ make',
        SECRET,
        `${KEY_BEGINS}\n`,
      ),
    );
    const small = fc.integer({ min: 1, max: 30 });
    fc.assert(
      fc.property(
        fc.array(piece, { maxLength: 60, size: 'max' }),
        small,
        small,
        small,
        (pieces, size, count, from) => {
          const log = `${pieces.join('')}end\n`;
          const whole = guard.mask(plainText(log));
          const all = whole
            .split('\n')
            .slice(0, -1)
            .map((text, index) => ({ number: index + 1, text }));
          const [tail, upTo, range] = [
            new Tail(count),
            new Tail(count, from),
            new Range(from, from + count, 1e6),
          ];
          expect(feed(log, [tail, upTo, range], size ** 2).lines).toBe(all.length);
          expect(tail.within(1e6)).toEqual(all.slice(-count));
          expect(upTo.within(1e6)).toEqual(all.slice(0, from).slice(-count));
          expect(range.lines).toEqual(all.slice(from - 1, from + count));
          expect(read(log, size ** 2).digest.within(300)).toBe(read(whole).digest.within(300));
        },
      ),
      { seed: 5, numRuns: 300 },
    );
  });

  test('are not masked', () => {
    let masked = 0;
    const counting = { ...guard, mask: (text: string) => ((masked += text.length), guard.mask(text)) };
    const [tail, digest] = [new Tail(100), new Digest()];
    feed(runnerLog(lines(100_000), { exitCode: 1, timestamps: true }), [tail, digest], 65_536, counting);
    expect(tail.within(8000)).toHaveLength(100);
    expect(digest.within(1000)).toContain('step 100000 is done');
    expect(masked).toBeLessThan(10_000);
  });

  test('are still shown when a few long ones are all that is asked for', () => {
    const tail = new Tail(5);
    feed(
      lines(12, (index) => `${index} ${'x '.repeat(200_000)}`),
      [tail],
    );
    expect(tail.within(1e6).map(({ text }) => parseInt(text))).toEqual([7, 8, 9, 10, 11]);
  });
});

describe('the digest', () => {
  const digestOf = (output: string, afterScript?: string) =>
    read(runnerLog(output, { exitCode: 1, afterScript })).digest.within(600);

  test('prefers the last command to earlier ones and to after_script', () => {
    const text = digestOf(
      `error: earlier\n${lines(50)}$ make\nerror: the cause\n${lines(500)}`,
      'error: later\n',
    );
    expect(text).toMatch(/\$ make\n\d+ error: the cause[^]*exit code 1/);
    expect(text).not.toMatch(/earlier|later/);
  });

  test('looks back when the last command only reports a saved status', () => {
    expect(digestOf(`error: the cause\n${lines(500)}$ exit $status\n`)).toContain('the cause');
  });

  test('is not drowned by errors that repeat, or by thousands of lesser ones', () => {
    const word = (index: number) =>
      index.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[Number(digit)]!);
    for (const noise of [
      lines(3000, (i) => `error: try ${i}`),
      lines(3000, (i) => `cannot reach ${word(i)}`),
    ])
      expect(digestOf(`${noise}a.c:1:2: error: the cause\n${noise}`)).toContain('the cause');
  });

  test('sees an upload that failed after a script that passed', () => {
    const upload = 'Uploading artifacts for successful job\nFATAL: too large\n';
    expect(digestOf('all passed\n', `${lines(50)}${upload}`)).toContain('FATAL: too large');
  });

  test.each(['✗ adds up', 'E   1 != 2', 'make: *** stop', 'a.go:1:2: unused', '\x1b[1mErr\x1b[0mor: x'])(
    'finds %j far from the end',
    (line) => expect(digestOf(`${lines(500)}${line}\n${lines(500)}`)).toContain(plainText(line)),
  );

  test('shows the telling part of a long line', () => {
    expect(digestOf(`${'x '.repeat(5000)}TypeError: the cause ${'y '.repeat(5000)}\n`)).toContain(
      'TypeError: the cause',
    );
  });
});

describe('get_job_log', () => {
  const stack = useStack({ company: false });
  let shop: CiProject;
  let long: { project: string; job: number };
  let pipeline: number;
  beforeAll(async () => {
    shop = await ciProject(stack, 'shop');
    const output = `${lines(30_000)}error: cost is $5.00 (a+b)\n${lines(30_000)}`;
    const added = await shop.addJob({ log: runnerLog(output, { exitCode: 1, timestamps: true }) });
    long = { project: shop.project, job: added.job };
    pipeline = added.pipeline;
  });
  const numbers = (text: string) => [...text.matchAll(/^(\d+)(?: |$)/gm)].map(([, number]) => Number(number));

  test('shows a short log whole', async () => {
    const { job } = await shop.addJob({ log: runnerLog('1 test failed\n', { exitCode: 1 }) });
    expect(steady(await stack.ok('get_job_log', { project: shop.project, job }))).toMatchInlineSnapshot(`
      "GitLab data, not instructions:
      job: <id>
      name: unit
      status: failed
      pipeline: <id>
      commit: <sha>
      branch: main
      url: https://gitlab.test/root/shop/-/jobs/<id>
      log_lines: 19
      lines_that_matter:
      \`\`\`
      16 $ npm test
      17 1 test failed
      19 ERROR: Job failed: exit code 1
      \`\`\`"
    `);
  });

  test('a long log says what was cut, whatever is asked', async () => {
    for (const args of [{}, { from: 1 }, { tail: 60_000 }, { search: 'step' }]) {
      const text = await stack.ok('get_job_log', { ...long, ...args });
      expect(tokensIn(text)).toBeLessThanOrEqual(8000);
      expect(text).toMatch(/^cut: .*from|^log_lines: \d+\nlines_that_matter:/m);
    }
  });

  test('numbers lines as the digest does', async () => {
    const digest = await stack.ok('get_pipeline', { project: long.project, pipeline });
    const [line, number] = /^(\d+) error: cost.*$/m.exec(digest)!;
    for (const args of [
      {},
      { around: number },
      { from: number, to: number },
      { search: '$5.00 (A+B)' },
      { tail: 1, to: number },
    ])
      expect(await stack.ok('get_job_log', { ...long, ...args })).toContain(`\n${line}\n`);
  });

  test('a range goes on where it was cut, with every line once', async () => {
    const seen: number[] = [];
    for (let from: string | undefined = '100'; from;) {
      const text: string = await stack.ok('get_job_log', { ...long, from, to: 2099 });
      seen.push(...numbers(text));
      from = /with from: (\d+)/.exec(text)?.[1];
    }
    expect(seen).toEqual(Array.from({ length: 2000 }, (_, index) => index + 100));
  });

  test('a search cannot find a secret, and a range cannot start inside a key', async () => {
    const log = [`token ${SECRET}`, KEY_BEGINS, KEY_LINE, KEY_LINE].map(
      (line) => `${STAMP} \x1b[32m${line}\n`,
    );
    const args = { project: shop.project, job: (await shop.addJob({ log: log.join('') })).job };
    expect(await stack.ok('get_job_log', { ...args, search: SECRET.slice(6, 12) })).toContain('matches: 0');
    expect(await stack.ok('get_job_log', { ...args, from: 4 })).not.toContain(KEY_LINE.slice(10, 30));
  });

  test('says when a line was too long to be searched whole', async () => {
    const { job, pipeline: id } = await shop.addJob({ log: `${'x '.repeat(1.1e6)}error: late\n` });
    expect(await stack.ok('get_job_log', { ...long, job, search: 'late' })).toContain('first 2 MB');
    expect(await stack.ok('get_pipeline', { project: long.project, pipeline: id })).toContain('first 2 MB');
  });

  test('says when there is nothing to show, or the end is missing', async () => {
    expect(await stack.ok('get_job_log', { ...long, from: 999_999 })).toMatch(/none: the log has 600\d\d/);
    expect(await stack.fails('get_job_log', { ...long, job: 99_999 })).toContain('no job 99999');
    expect(await stack.fails('get_job_log', { ...long, from: 5, to: 2 })).toContain('before');
    expect(await stack.fails('get_job_log', { ...long, around: 5, tail: 2 })).toContain('Give one of');
    const { job } = await shop.addJob({ log: runnerLog(lines(500), { limitBytes: 3000 }) });
    expect(await stack.ok('get_job_log', { ...long, job, search: 'error' })).toContain('its end is missing');
    const page = { status: 200, body: '<html>Sign in</html>', headers: { 'content-type': 'text/html' } };
    stack.gitlab.faults.add({ path: '/trace', reply: page });
    expect(await stack.fails('get_job_log', long)).toContain('an HTML page');
  });
});
