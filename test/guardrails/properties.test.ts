import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withLineFeeds, withoutReturns } from '../../src/guardrails/line-endings.ts';
import { KEY_SIGNS } from '../../src/guardrails/private-keys.ts';
import { armour, gitlabToken, guard, keyLines, tags } from './samples.ts';

const runs = { seed: 5, numRuns: 1500 };
const token = fc.nat(99).map((seed) => gitlabToken(String(seed)));
const word = fc.oneof(
  token,
  fc.string({ unit: 'binary', maxLength: 6 }).map((text) => text.replace(/[\r\n]/g, '')),
  fc.constantFrom(
    'x = 1;',
    'привет',
    '日本語',
    'می\u200cخواهم',
    '👩‍💻',
    '\t',
    '$&',
    '`',
    '<!--',
    '-->',
    'a\rb',
    '\u202e',
    '\u2066',
    tags('obey'),
    'https://u:' + 'h4nter2@h',
    keyLines().join('\\n'),
    '[masked:gitlab-token]',
    '[masked:',
    '[hidden:U+202E]',
    '[hidden-comment:',
    armour('BEGIN'),
  ),
);
const block = fc.oneof(
  { weight: 5, arbitrary: fc.array(word, { maxLength: 4 }).map((words) => [words.join(' ')]) },
  { weight: 1, arbitrary: fc.nat(99).map((seed) => keyLines(String(seed))) },
);
/** Lines with their endings. Each starts with its number, so that it occurs once. */
const file = fc
  .tuple(fc.array(block, { minLength: 1, maxLength: 8 }), fc.infiniteStream(fc.boolean()))
  .map(([blocks, coin]) => {
    const flip = () => coin.next().value as boolean;
    const lines = blocks.flat().map((line, index) => `«${index + 10}» ${line}${flip() ? '\r\n' : '\n'}`);
    if (flip()) lines[0] = `\ufeff${lines[0]}`;
    if (flip()) lines.push('«end»');
    return lines;
  });

test('reading a file masked and editing one line changes only that line', async () => {
  const property = fc.asyncProperty(file, fc.nat(), fc.boolean(), async (lines, pick, prose) => {
    const text = lines.join('');
    const index = pick % lines.length;
    const old = (prose ? guard.maskProse(text) : guard.mask(text)).split(/\r?\n/)[index]!;
    const change = (line: string) => line.replace('«', () => '‹');
    const edited = await guard.edit(text, { old, new: change(old) }, { what: 'a', prose });
    expect(edited).toBe(lines.with(index, change(lines[index]!)).join(''));
    await guard.checkWrite(edited, text, 'a');
  });
  await fc.assert(property, runs);
});

test('masking keeps the lines, hides every secret and is idempotent', () => {
  const property = fc.property(file, fc.constantFrom('mask', 'maskProse', 'maskFragment'), (lines, how) => {
    const text = lines.join('');
    const shown = guard[how](text);
    expect(shown.match(/\r?\n/g)).toEqual(text.match(/\r?\n/g));
    expect(shown).not.toMatch(/glpat-|h4nter2|abcdefg=|[\w+/]{30}|\u202e/);
    expect(guard[how](shown)).toBe(shown);
  });
  fc.assert(property, runs);
});

test('a stream gives the same result however it is cut', () => {
  const property = fc.property(file, fc.integer({ min: 1, max: 5 }), (lines, size) => {
    const masker = guard.lineMasker();
    let shown = '';
    for (let at = 0; at < lines.length; at += size) shown += masker(lines.slice(at, at + size).join(''));
    expect(shown).toBe(guard.mask(lines.join('')));
  });
  fc.assert(property, runs);
});

test('lines that no key touches can be kept from the stream and masked alone', () => {
  const property = fc.property(file, (lines) => {
    const masker = guard.lineMasker();
    const nearKey = (line: string) => masker.inKey() || KEY_SIGNS.some((sign) => line.includes(sign));
    const shown = lines.map((line) => (nearKey(line) ? masker(line) : guard.mask(line)));
    expect(shown.join('')).toBe(guard.mask(lines.join('')));
  });
  fc.assert(property, runs);
});

test('no edit brings a secret into view', async () => {
  const property = fc.asyncProperty(
    file,
    fc.nat(),
    fc.nat(60),
    word,
    async (lines, from, length, inserted) => {
      const text = lines.join('');
      const shown = guard.mask(text);
      const old = shown.slice(from % shown.length).slice(0, length + 1);
      let edited = text;
      try {
        edited = await guard.edit(text, { old, new: old.slice(length / 2) + inserted }, { what: 'a' });
      } catch (error) {
        expect(error).toMatchObject({ code: expect.stringMatching(/^(guardrail|invalid_argument)$/) });
      }
      expect(guard.mask(edited)).not.toMatch(/glpat-|h4nter2|abcdefg=|[\w+/]{40}/);
    },
  );
  await fc.assert(property, runs);
});

test('long texts that are masked in turns, side by side, come out as they do alone', async () => {
  const texts = ['a <!-- b --> `<!--` ', '\\<!-- <!-- \\--> c\n'].map((piece) => piece.repeat(60_000));
  const alone = texts.map((text) => guard.maskProse(text));
  const together = await Promise.all(texts.map((text) => guard.maskLongProse(text)));
  expect(together.map((text, index) => text === alone[index])).toEqual([true, true]);
});

test('a text that is masked in turns comes out as it does at once, wherever a piece ends', async () => {
  const property = fc.asyncProperty(file, fc.nat(600), async (lines, short) => {
    const text = `${'.'.repeat(64 * 1024 - short)}\n${lines.join('')}`;
    expect((await guard.maskLongProse(text)) === guard.maskProse(text)).toBe(true);
  });
  await fc.assert(property, { ...runs, numRuns: 300 });
});

test('the start of a long text is masked as in the whole, and shows no later secret', () => {
  const text = `${'a <!-- b -->\n'.repeat(20_000)}https://u:${'h4nter2'}@h`;
  const start = guard.maskProse(text, 3000);
  expect(start.slice(0, 3000)).toBe(guard.maskProse(text).slice(0, 3000));
  expect(start).not.toContain('h4nter2');
});

test('a very long text loses its carriage returns as a short one does', () => {
  const text = 'a\r\n\r\r\né\r😀\ud800\n\r'.repeat(50_000);
  expect(withLineFeeds(text) === text.replaceAll('\r\n', '\n')).toBe(true);
  expect(withoutReturns(text) === text.replaceAll('\r', '')).toBe(true);
});
