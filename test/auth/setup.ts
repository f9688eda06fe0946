import { pino } from 'pino';
import { expect } from 'vitest';
import { createAuthenticator } from '../../src/auth/authenticator.ts';

export const RESOURCE = 'http://127.0.0.1:9/mcp';
export const SCOPES = { read: 'gitlab.read', write: 'gitlab.write', destructive: 'gitlab.destructive' };
export const GOOD = { aud: RESOURCE, scope: 'gitlab.read' };

export function authenticatorFor(issuer, oauth = {}, options = {}) {
  const authenticator = createAuthenticator({
    mode: 'oauth',
    staticAccess: ['read'],
    oauth: { issuer, resource: RESOURCE, audiences: [], scopes: SCOPES, groupsClaim: 'groups', ...oauth },
    apiKeys: () => [],
    fetch,
    onDiscovered() {},
    log: pino({ level: 'silent' }),
    ...options,
  });
  return { ...authenticator, check: async (token) => authenticator.authenticate(`Bearer ${await token}`) };
}

export const refusal = (code, message) => ({ code, message: expect.stringMatching(message) });
