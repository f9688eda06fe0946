import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { apiKeySchema, createApiKey, formatApiKey, parseApiKeys } from '../../src/auth/api-keys.ts';
import { authenticatorFor, refusal } from './setup.ts';

const ISSUER = 'https://login.example.com';
const staticToken = 'local-'.repeat(6);
const { secret, key } = createApiKey({ name: 'ci', scopes: ['write'], expires: new Date('2999-01-31') });

test('the static bearer passes however the scheme is typed, and only in static mode', async () => {
  const auth = authenticatorFor(ISSUER, {}, { mode: 'static', staticToken });
  for (const scheme of ['Bearer ', 'bearer\t', ' BEARER   ', 'Bearer Bearer ']) {
    expect(auth.authenticate(`${scheme}${staticToken} `)).toEqual({
      kind: 'static',
      subject: 'static',
      groups: [],
      access: new Set(['read']),
    });
  }
  for (const header of [undefined, '', 'Bearer', 'Bearer  ', 'Basic abc', staticToken]) {
    expect(() => auth.authenticate(header)).toThrow(expect.objectContaining({ code: 'unauthenticated' }));
  }
  await expect(auth.check(`${staticToken}x`)).rejects.toMatchObject(
    refusal('invalid_token', /MCP_AUTH_TOKEN/),
  );
  await expect(auth.ready()).resolves.toBeUndefined();
  await expect(authenticatorFor(ISSUER, {}, { staticToken }).check(staticToken)).rejects.toMatchObject({
    code: 'invalid_token',
  });
});

test.each(['static', 'oauth'])('a key works in %s mode until it expires or is removed', async (mode) => {
  let keys = [key];
  const auth = authenticatorFor(ISSUER, {}, { mode, staticToken, apiKeys: () => keys });
  expect(auth.authenticate(`Bearer ${secret}`)).toEqual({
    kind: 'key',
    subject: 'key:ci',
    keyName: 'ci',
    groups: [],
    access: new Set(['read', 'write']),
  });
  expect(await auth.check(secret)).toBe(await auth.check(secret));
  await expect(auth.check(key.hash)).rejects.toMatchObject({ code: 'invalid_token' });
  keys = [{ ...key, expires: new Date('2020-01-01') }];
  await expect(auth.check(secret)).rejects.toMatchObject(refusal('invalid_token', /"ci" expired at 2020/));
  keys = [];
  await expect(auth.check(secret)).rejects.toMatchObject(refusal('invalid_token', /revoked/));
});

test('keys survive the one-line form, and a pasted secret is not repeated', () => {
  const timed = { ...key, expires: new Date('2999-01-31T12:30:00Z') };
  expect(secret).toMatch(/^glmcp_[\w-]{43}$/);
  expect(formatApiKey(key)).toBe(`ci:read+write:${key.hash}:2999-01-31`);
  expect(parseApiKeys(` ${formatApiKey(key)},\r\n${formatApiKey(timed)}\n`)).toEqual([key, timed]);
  for (const text of [
    secret,
    `ci:read:sha256:${secret}:2999-01-31`,
    `ci:admin:${key.hash}:2999-01-31`,
    `ci:read:${key.hash}:2999-02-31`,
  ]) {
    expect(() => parseApiKeys(text)).toThrow(
      expect.objectContaining({ code: 'invalid_settings', message: expect.not.stringContaining(secret) }),
    );
  }
});

test('a policy entry is read as people type it, and has a JSON Schema', () => {
  for (const [version, scopes] of [
    ['1.1', '[GitLab.Read, WRITE]'],
    ['1.2', 'read, gitlab.write'],
  ]) {
    const yaml = `name: ci\nhash: ${key.hash.toUpperCase()}\nscopes: ${scopes}\nexpires: 2999-01-31`;
    expect(apiKeySchema.parse(parse(yaml, { version }))).toEqual(key);
  }
  expect(z.toJSONSchema(apiKeySchema, { io: 'input' }).properties.scopes.items.enum).toEqual([
    'read',
    'write',
    'destructive',
  ]);
});
