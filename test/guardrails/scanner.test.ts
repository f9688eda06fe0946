import { expect, test } from 'vitest';
import { atOnce } from '../../src/common/turns.ts';
import { outsideKey } from '../../src/guardrails/private-keys.ts';
import { createScanner, scanning } from '../../src/guardrails/scanner.ts';
import { gitlabToken } from './samples.ts';

const scan = createScanner([], []);

test.each([
  ['tokens', `${gitlabToken('1')} `],
  ['passwords', 'https://a:Zq@b '],
  ['keys', 'BEGIN PRIVATE KEY----ABCDEFGHIJKLMNOP '],
])('the scan of one long line of %s pauses, and other scans meanwhile do not disturb it', (_, piece) => {
  const count = Math.ceil(400_000 / piece.length);
  const text = piece.repeat(count);
  const others = [`-${piece}`, ` ${text.slice(0, 140_000)}`.padStart(200_000)];
  const expected = JSON.stringify(scan(text, 'plain'));
  const steps = scanning(text, scan);
  let [step, pauses] = [steps.next(), 0];
  for (; !step.done; step = steps.next()) if (pauses++ < 12) for (const other of others) scan(other, 'plain');
  expect(step.value).toHaveLength(count);
  expect(JSON.stringify(step.value) === expected).toBe(true);
});

test.each(['sk-', '://a:pass@b ', 'BEGIN PRIVATE KEY----'])(
  'a line of %s pauses though nothing is found',
  (piece) => {
    const pauses = (count: number) => [...scanning(piece.repeat(count / piece.length), scan)].length;
    expect(pauses(700_000)).toBeGreaterThan(pauses(70_000) + 3);
  },
);

test.each([' ', '\n'])('a text may hold 200,000 secrets with %j between them, and no more', (gap) => {
  const found = (count: number) => atOnce(scanning(`://a:Zq@b${gap}`.repeat(count), scan));
  expect(found(200_000)).toHaveLength(200_000);
  expect(() => found(200_001)).toThrow('more than 200,000 secrets');
});

test('a line with too many secrets is refused before its end', () => {
  const line = '://a:Zq@b '.repeat(300_000);
  expect(() => atOnce(scan.inSteps(line, outsideKey()))).toThrow('more than 200,000 secrets');
});
