import { expect, test } from 'vitest';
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
