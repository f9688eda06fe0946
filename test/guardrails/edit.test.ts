import { describe, expect, test } from 'vitest';
import { armour, gitlabToken, guard, keyLines, rejection } from './samples.ts';

const M = '[masked:gitlab-token]';
const [one, two] = [gitlabToken('1'), gitlabToken('2')];
const key = keyLines().join('\n');
const edit = (text: string, old: string, next: string, prose = false) =>
  guard.edit(text, { old, new: next }, { what: 'a.txt', prose });

describe('edit', () => {
  test.each([
    ['keeps a BOM and $&', '\ufeffa\nb', 'a', '$& $1', '\ufeff$& $1\nb'],
    ['LF against CRLF', 'a\r\nb\r\n', 'a\nb', 'a\nx\nb', 'a\r\nx\r\nb\r\n'],
    ['CRLF against LF', 'a\nb\n', 'a\r\nb', 'x\r\ny\r\nz', 'x\ny\nz\n'],
    ['a CR copied with its line', 'a\r\nb', 'a\r', 'x\r', 'x\r\nb'],
    ['a match that starts at a line break', 'a\r\nb\r\n', '\nb', '', 'a\r\n'],
    ['mixed endings', 'a\r\nb\nc\r\n', 'a\nb\nc\n', 'a\nx\nb\nc\n', 'a\r\nx\r\nb\nc\r\n'],
    ['adds to a last line', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
    ['fills an empty text', '', '', 'a', 'a'],
    ['renames a secret', `A=${one}\n`, `A=${M}`, `B="${M}"`, `B="${one}"\n`],
    ['removes a secret', `A=${one}\n`, M, '$A', 'A=$A\n'],
    ['swaps two secrets', `A=${one}\nB=${two}`, `A=${M}\nB=${M}`, `B=${M}\nA=${M}`, `B=${two}\nA=${one}`],
    ['drops one of two', `A=${one}\nB=${two}`, `A=${M}\nB=${M}`, `B=${M}`, `B=${two}`],
    ['moves a key', `a\n${key}`, guard.mask(`a\n${key}`), guard.mask(`${key}\na`), `${key}\na`],
    ['beside a literal marker', `a ${M} b ${one}`, `a ${M} b ${M}`, `c ${M} b ${M}`, `c ${M} b ${one}`],
    ['inside a literal marker', `a ${M}`, 'gitlab-token]', 'x', 'a [masked:x'],
    ['keeps a hidden character', 'a\u202eb', 'a[hidden:U+202E]', 'c[hidden:U+202E]', 'c\u202eb'],
  ])('%s', (_name, text, old, next, result) => expect(edit(text, old, next)).resolves.toBe(result));

  test('edits in and around a comment in prose', async () => {
    const shown = guard.maskProse('a <!-- b --> c <!-- d -->');
    expect(await edit('a <!-- b --> c <!-- d -->', shown, shown.replace(' b ', ' x '), true)).toBe(
      'a <!-- x --> c <!-- d -->',
    );
  });

  test.each([
    ['a\nb\na', 'a', 'x', /^invalid_argument: .*2 times.*lines 1, 3/],
    ['aaa', 'aa', 'x', /^invalid_argument: .*2 times/],
    ['a', 'b', 'x', /^invalid_argument: .*not found.*Read it again/],
    ['\tif (a)', '  if (a)', 'x', /^invalid_argument: .*different white space/],
    ['a', '', 'x', /^invalid_argument: .*empty/],
    [`A=${one}`, 'A=[masked', 'x', /^guardrail: .*cuts through/],
    [`A=${one}`, 'gitlab', 'x', /^guardrail: .*cuts through/],
    [`A=${one}`, M, `${M} ${M}`, /^guardrail: .*copy the secret/],
    [`A=${one}\nb`, '\nb', `\n${M}`, /^guardrail: Line 2 .*marker/],
    [`A=${one} b`, ' b', 'b', /^guardrail: .*alter or unmask/],
    ['https://u:' + 'h4nter2@h', 'https://', '', /^guardrail: .*alter or unmask/],
    [key, armour('BEGIN'), '', /^guardrail: .*alter or unmask/],
    [
      `a:\n t: ${one}\nb:\n t: ${two}`,
      `a:\n t: ${M}\nb:\n t: ${M}`,
      `b:\n t: ${M}\na:\n t: ${M}`,
      /^guardrail: .*which is which/,
    ],
    ['a', 'a', two, /^guardrail: .*add a secret/],
  ])('refuses %#', async (text, old, next, message) => {
    expect(await rejection(edit(text, old, next))).toMatch(message);
  });

  test('a right guess at a secret fares as a wrong one', async () => {
    const attempts = (guess: string) =>
      Promise.all(
        [
          [guess, 'x'],
          [guess.slice(0, 9), 'x'],
          [`A = ${guess}`, 'x'],
          [M, guess],
          ['\nb', `\n${guess}`],
        ].map(([old, next]) => rejection(edit(`A=${one}\nb`, old!, next!))),
      );
    expect(await attempts(one)).toEqual(await attempts(two));
    expect(await attempts(one)).not.toContain('no error');
  });
});

describe('checkWrite', () => {
  const check = (next: string, previous?: string) => rejection(guard.checkWrite(next, previous, 'a.txt'));

  test('names the kind and line of an added secret, never its text', async () => {
    const message = await check(`${one}\n${two}`, one);
    expect(message).toMatch(/^guardrail: Line 2 of a.txt .*gitlab-token/);
    expect(message).not.toContain(two.slice(6));
    expect(await check(`${one} ${one}`, one)).toMatch(/^guardrail/);
  });

  test.each([M, '[hidden:U+202E]', '[hidden-comment:'])('refuses to add %s', async (marker) => {
    expect(await check(marker)).toMatch(/^guardrail: .*marker/);
  });

  test('allows what was already there', async () => {
    expect(await check(`b ${M}\n${one}`, `${one} a ${M}`)).toBe('no error');
  });
});
