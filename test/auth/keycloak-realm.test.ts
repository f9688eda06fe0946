import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { SETTINGS } from '../../src/config/settings.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack();
const text = readFileSync('examples/keycloak-realm.json', 'utf8');
const realm = JSON.parse(text);
const SCOPES = [
  SETTINGS.MCP_OAUTH_READ_SCOPE.default,
  SETTINGS.MCP_OAUTH_WRITE_SCOPE.default,
  SETTINGS.MCP_OAUTH_DESTRUCTIVE_SCOPE.default,
];
const scopeNamed = (name) => realm.clientScopes.find((scope) => scope.name === name);
const mapperOf = (scope, type) =>
  scopeNamed(scope).protocolMappers.find((each) => each.protocolMapper === type);
const anonymousPolicy = (id) =>
  Object.values(realm.components)
    .flat()
    .find(({ providerId, subType }) => providerId === id && subType === 'anonymous');

test('its placeholders are settings of the server, and it holds no user or secret', () => {
  const placeholders = [...new Set(text.match(/(?<=\$\{)[^}]+/g))];
  expect(placeholders).toEqual(['MCP_PUBLIC_URL', 'ADMIN_PUBLIC_URL']);
  expect(Object.keys(SETTINGS)).toEqual(expect.arrayContaining(placeholders));
  expect(text).not.toMatch(/"(users|secret|credentials|privateKey)"/);
});

test.each(SCOPES)('%s names the server as its audience, and needs a role', (name) => {
  expect(scopeNamed(name).attributes['include.in.token.scope']).toBe('true');
  expect(mapperOf(name, 'oidc-audience-mapper').config).toEqual({
    'included.custom.audience': '${MCP_PUBLIC_URL}',
    'access.token.claim': 'true',
    'id.token.claim': 'false',
  });
  // Anyone can register a client with a service account, which would otherwise get a token without a login.
  expect(realm.scopeMappings).toContainEqual({ clientScope: name, roles: ['mcp-user'] });
});

test('a client can register with every scope that the server advertises', async () => {
  const server = await stack.serve({ GITLAB_WRITE_ENABLED: 'true', GITLAB_DESTRUCTIVE_ENABLED: 'true' });
  const metadata = await fetch(new URL('/.well-known/oauth-protected-resource', server.url));
  const { scopes_supported: advertised } = await metadata.json();
  expect(realm.defaultOptionalClientScopes).toEqual(advertised);
  expect(advertised.filter((name) => !scopeNamed(name))).toEqual([]);
});

test('every client gets the subject, and groups under the default claim in both tokens', () => {
  expect(realm.defaultDefaultClientScopes).toContain('basic');
  expect(mapperOf('basic', 'oidc-sub-mapper').config['access.token.claim']).toBe('true');
  expect(mapperOf('basic', 'oidc-group-membership-mapper').config).toMatchObject({
    'claim.name': SETTINGS.MCP_OAUTH_GROUPS_CLAIM.default,
    'access.token.claim': 'true',
    'id.token.claim': 'true',
  });
});

test('a client that registered with our scopes alone still gets the name and email', () => {
  const claims = scopeNamed(SCOPES[0]).protocolMappers.filter(
    ({ config }) => config['access.token.claim'] === 'true',
  );
  expect(claims.map(({ name }) => name)).toEqual(expect.arrayContaining(['name', 'email', 'email_verified']));
});

test('a login outlasts a duplicate refresh and a weekend', () => {
  expect(realm.refreshTokenMaxReuse).toBeGreaterThan(0);
  expect(Math.min(realm.ssoSessionIdleTimeout, realm.ssoSessionMaxLifespan)).toBeGreaterThan(3 * 86_400);
});

test('a self-registered client needs a trusted redirect and consent, and cannot write its own claims', () => {
  const { config } = anonymousPolicy('trusted-hosts');
  expect(config['client-uris-must-match']).toEqual(['true']);
  const guide = readFileSync('docs/identity-providers.md', 'utf8');
  const redirects = guide.split('## Redirect URIs')[1].split('\n## ')[0];
  const hosts = redirects.match(/(?<=:\/\/)[^/:`]+/g);
  expect(config['trusted-hosts']).toEqual(expect.arrayContaining(hosts));
  expect(anonymousPolicy('consent-required')).toBeDefined();
  expect(anonymousPolicy('allowed-protocol-mappers').config['allowed-protocol-mapper-types']).toEqual([]);
});

test("the admin page's client returns to its callback, and cannot get a token for GitLab", () => {
  expect(realm.clients).toMatchObject([
    {
      redirectUris: ['${ADMIN_PUBLIC_URL}/callback'],
      defaultClientScopes: ['basic', 'profile', 'email'],
      optionalClientScopes: [],
    },
  ]);
});
