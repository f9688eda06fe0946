import fc from 'fast-check';
import { expect, test } from 'vitest';
import { protectedPathMatcher, writablePathMatcher } from '../../src/policy/globs.ts';

const word = (...units: string[]) =>
  fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 3 });

test('a glob matches what the equivalent regular expression does', () => {
  const glob = fc.array(fc.oneof(fc.constant('**'), word('a', 'b', '*', '?')), {
    minLength: 1,
    maxLength: 4,
  });
  const path = fc.array(word('a', 'b'), { minLength: 1, maxLength: 4 });
  const property = fc.property(glob, path, (globSegments, pathSegments) => {
    fc.pre(/[*?]/.test(globSegments.join()));
    const source = globSegments.map((segment) =>
      segment === '**' ? '([^/]+/)*' : `${segment.replaceAll('*', '[^/]*').replaceAll('?', '[^/]')}/`,
    );
    const expected = new RegExp(`^${source.join('').replace(/\*$/, '+')}$`).test(
      `${pathSegments.join('/')}/`,
    );
    expect(writablePathMatcher([globSegments.join('/')])(pathSegments.join('/')) !== undefined).toBe(
      expected,
    );
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});

test('names that would stall a regular expression are answered', () => {
  const matches = protectedPathMatcher([`${'*a'.repeat(12)}*b`, `${'**/a/'.repeat(12)}b`]);
  expect([matches('a'.repeat(4000)), matches(`${'a/'.repeat(2000)}a`)]).toEqual([undefined, undefined]);
});
