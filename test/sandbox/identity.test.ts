import * as current from '@modelcontextprotocol/client';
import * as legacy from '@modelcontextprotocol/sdk/client/auth.js';
import * as openid from 'openid-client';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { startIdentityProvider } from '../../sandbox/identity/server.ts';
import { resourceMetadata } from '../../src/auth/metadata.ts';
import { authenticatorFor, RESOURCE, SCOPES } from '../auth/setup.ts';
import { oauthProvider } from '../support/oauth.ts';

const printed = [vi.spyOn(console, 'warn'), vi.spyOn(console, 'info')];
const idp = await startIdentityProvider();
afterAll(() => idp.close());
const authenticator = authenticatorFor(idp.issuer);

const fetchFn = async (url, init) =>
  String(url).startsWith(`${idp.issuer}/`)
    ? fetch(url, init)
    : Response.json(resourceMetadata({ resource: RESOURCE, issuer: idp.issuer, scopes: SCOPES }));

function oauthClient(sdk, name = 'Test') {
  const { provider, saved } = oauthProvider(name);
  const auth = (options) => sdk.auth(provider, { serverUrl: RESOURCE, fetchFn, ...options });
  async function logIn(scope) {
    saved.tokens = undefined;
    expect(await auth({ scope })).toBe('REDIRECT');
    const { searchParams } = await idp.logIn(saved.url, 'bob');
    expect(searchParams.get('error_description')).toBeNull();
    await auth({ authorizationCode: searchParams.get('code'), iss: searchParams.get('iss') });
    return authenticator.check(saved.tokens.access_token);
  }
  return { saved, auth, logIn };
}

describe.each([
  ['1.x', legacy],
  ['2.x', current],
])('the %s client', (_version, sdk) => {
  test.each(['', ' openid', ' offline_access', ' openid offline_access'])(
    'registers, logs in and comes back for more, also asking for "%s"',
    async (extra) => {
      const client = oauthClient(sdk);
      expect(await client.logIn(`gitlab.read${extra}`)).toEqual({
        kind: 'oauth',
        subject: 'bob',
        name: 'Bob Baptiste',
        verifiedEmail: 'bob@acme.example',
        client: client.saved.client.client_id,
        groups: ['shop-team'],
        access: new Set(['read']),
      });
      const { client_id: registered } = client.saved.client;
      expect(await client.logIn(`gitlab.read gitlab.write${extra}`)).toMatchObject({
        client: registered,
        access: new Set(['read', 'write']),
      });
    },
  );

  test('refreshes a token', async () => {
    const client = oauthClient(sdk);
    await client.logIn('gitlab.read offline_access');
    const first = client.saved.tokens.access_token;
    expect(await client.auth()).toBe('AUTHORIZED');
    expect(client.saved.tokens.access_token).not.toBe(first);
    expect((await authenticator.check(client.saved.tokens.access_token)).access).toEqual(new Set(['read']));
  });
});

test('the admin client gets groups in an ID token, which is no access token', async () => {
  const config = await openid.discovery(
    new URL(idp.issuer),
    idp.adminClient.id,
    idp.adminClient.secret,
    undefined,
    { execute: [openid.allowInsecureRequests] },
  );
  const pkceCodeVerifier = openid.randomPKCECodeVerifier();
  const url = openid.buildAuthorizationUrl(config, {
    redirect_uri: 'http://127.0.0.1:4321/callback',
    scope: 'openid',
    code_challenge: await openid.calculatePKCECodeChallenge(pkceCodeVerifier),
    code_challenge_method: 'S256',
  });
  const tokens = await openid.authorizationCodeGrant(config, await idp.logIn(url, 'alice'), {
    pkceCodeVerifier,
  });
  expect(tokens.claims().groups).toEqual(['shop-team', 'mcp-admins']);
  await expect(
    authenticatorFor(idp.issuer, { audiences: [idp.adminClient.id] }).check(tokens.id_token),
  ).rejects.toThrow(/ID token/);
});

test("the page shows a client's name as text, and knows only its people", async () => {
  const client = oauthClient(legacy, '<script>');
  await client.auth({ scope: 'gitlab.read' });
  await expect(idp.logIn(client.saved.url, 'mallory')).rejects.toThrow(/Sandbox[^]*&#60;script&#62;/);
});

test('a script gets a token for a loopback resource only', async () => {
  const ask = (form) =>
    fetch(`${idp.issuer}/sandbox/token`, { method: 'POST', body: new URLSearchParams(form) });
  const { access_token: token } = await (await ask({ username: 'carol', resource: RESOURCE })).json();
  expect((await authenticator.check(token)).groups).toEqual(['support']);
  expect((await ask({ resource: 'https://ai.example.com/mcp' })).status).toBe(400);
});

test('only local pages may call it from a browser', async () => {
  const allowed = async (origin) =>
    (await fetch(`${idp.issuer}/reg`, { method: 'OPTIONS', headers: { origin } })).headers.get(
      'access-control-allow-origin',
    );
  expect(await allowed('http://localhost:6274')).toBe('http://localhost:6274');
  expect(await allowed('https://other.example')).toBeNull();
});

test('it prints no warnings', () => {
  expect(printed.flatMap((spy) => spy.mock.calls)).toEqual([]);
});
