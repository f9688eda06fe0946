import { expect, test } from 'vitest';
import { z } from 'zod';
import { createGuardrails } from '../../src/guardrails/guardrails.ts';
import { guardrailRulesSchema } from '../../src/guardrails/rules.ts';
import { failure, rejection } from './samples.ts';

const guardrails = createGuardrails(
  guardrailRulesSchema.parse([
    { mask: [{ name: 'staff-id', pattern: 'E\\d{4}$|staff|z*' }], redact: ['Email'] },
    { tools: ['comment'], deny: [{ pattern: '(?i)drop table', message: 'Ask the DBA.' }] },
    { tools: ['commit'], deny: [{ pattern: '^vendor/', arguments: ['path'] }] },
  ]),
  ['our own.secret', 'tiny', '', 'first-line\nsecond-line'],
);
const comment = guardrails.forTool('comment');
const commit = guardrails.forTool('commit');

test('a bad pattern or an unknown key is an issue at its path', () => {
  const { error } = guardrailRulesSchema.safeParse([{ deny: [{ pattern: '(a' }] }, { tool: [] }]);
  expect(error?.issues.map(({ path }) => path.join('.'))).toEqual(['0.deny.0.pattern', '1']);
  expect(z.toJSONSchema(guardrailRulesSchema, { io: 'input' })).toMatchObject({ type: 'array' });
});

test('deny rules reach any depth, for their tools and arguments only', () => {
  const args = { a: [{ b: 'DROP TABLE x' }], c: null };
  expect(failure(() => comment.checkInput(args))).toMatch(/^guardrail: .*`a.0.b`.*Ask the DBA/);
  expect(failure(() => commit.checkInput(args))).toBe('no error');
  expect(failure(() => commit.checkInput({ changes: [{ path: 'vendor/a' }] }))).toMatch(/^guardrail/);
  expect(failure(() => commit.checkInput({ message: 'vendor/a' }))).toBe('no error');
});

test("an operator's pattern masks within lines, and spares markers", async () => {
  const shown = comment.mask('😀 E1234\r\nE1234 b');
  expect(shown).toBe('😀 [masked:staff-id]\r\nE1234 b');
  expect(comment.mask(shown)).toBe(shown);
  expect(await rejection(comment.checkWrite('E1234', '', 'a'))).toContain('(staff-id)');
});

test("the server's own secrets are masked literally", () => {
  expect(comment.mask('our own.secret, our own secret, tiny, second-line')).toBe(
    '[masked:server-secret], our own secret, tiny, [masked:server-secret]',
  );
});

test('fields are redacted by name in any letter case', async () => {
  expect(['email', 'name'].map((field) => comment.redacts(field))).toEqual([true, false]);
  expect(await rejection(comment.checkWrite(comment.redactionMarker, '', 'a'))).toMatch(/^guardrail/);
});
