import fc from 'fast-check';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { isSafeRedirect, matchesRedirect } from '../../src/account/oauth/redirects.ts';
import { createSealer } from '../../src/auth/sealing.ts';
import { csrfOf, newBrowser, textOf } from '../support/browser.ts';
import { consent, oauthClient, postTo, REDIRECT, registerClient, useGitLabLogin } from '../support/login.ts';
import { toolCall, useStack } from '../support/stack.ts';

const stack = useStack();
const login = useGitLabLogin(stack);
const SEEDED = { seed: 15 };
let server, base;
beforeAll(async () => {
  server = await login.serve();
  base = server.app.url;
});
const browserOf = (username = 'bob', at = base) => newBrowser(username, [at, stack.gitlab.url]);
const codeFor = async (oauth, fields?) =>
  (await consent(browserOf(), oauth.authorizationUrl(fields))).searchParams.get('code');
function expectPlainPage(page, cause) {
  expect([page.status >= 400 && page.status < 500, page.headers.get('location')]).toEqual([true, null]);
  expect(textOf(page)).toMatch(cause);
}

test('the metadata leads from the first 401 to S256, public clients, documents, iss and offline_access', async () => {
  const challenge = (await fetch(server.url, { method: 'HEAD' })).headers.get('www-authenticate');
  expect(challenge).toContain('scope="gitlab.read gitlab.write"');
  const get = async (url) => (await fetch(url)).json();
  const resource = await get(/resource_metadata="([^"]+)"/.exec(challenge)[1]);
  expect(resource).toMatchObject({ resource: server.url, authorization_servers: [base] });
  expect(await get(`${base}/.well-known/oauth-authorization-server`)).toMatchObject({
    issuer: base,
    code_challenge_methods_supported: ['S256'],
    token_endpoint_auth_methods_supported: ['none'],
    client_id_metadata_document_supported: true,
    authorization_response_iss_parameter_supported: true,
    scopes_supported: expect.arrayContaining(['offline_access']),
  });
});

test('a second client meets our consent page, though GitLab skips its own', async () => {
  const { browser } = await login.as(server, 'bob');
  const other = await registerClient(base, {
    client_name: 'Other',
    redirect_uris: ['https://other.example/cb'],
  });
  browser.cookies.delete('gitlab-mcp-consent');
  const before = [...browser.cookies.keys()];
  stack.gitlab.requests.length = 0;
  const page = await browser.open(other.authorizationUrl({ redirect_uri: 'https://other.example/cb' }));
  expect(textOf(page)).toMatch(/Let Other work in GitLab as you.*goes to other\.example\./);
  expect(page.headers.get('content-security-policy')).toContain("frame-ancestors 'none'");
  expect(stack.gitlab.requests).toEqual([]);
  expect([...browser.cookies.keys()]).toEqual([...before, 'gitlab-mcp-consent']);
});

test('the page offers what the switches allow, and never preselects destructive', async () => {
  const choices = async (at, fields) => {
    const { html } = await browserOf('bob', at).open((await registerClient(at)).authorizationUrl(fields));
    return [...html.matchAll(/name="access" value="(\w+)" (checked)?/g)].map(([, name, on]) =>
      on ? `[${name}]` : name,
    );
  };
  expect(await choices(base, {})).toEqual(['read', '[write]', 'destructive']);
  expect(await choices(base, { scope: 'gitlab.read gitlab.write gitlab.destructive' })).toEqual([
    'read',
    '[write]',
    'destructive',
  ]);
  expect(await choices(base, { scope: 'gitlab.read' })).toEqual(['[read]', 'write', 'destructive']);
  const readOnly = (await login.serve({ GITLAB_WRITE_ENABLED: 'false' })).app.url;
  expect(await choices(readOnly, { scope: 'gitlab.write' })).toEqual(['[read]']);
  const url = (await registerClient(readOnly)).authorizationUrl();
  expect((await browserOf('bob', readOnly).open(url)).html).toContain('This server only allows reading');
  await expect(consent(browserOf('bob', readOnly), url, 'write')).rejects.toThrow(/400.*choose what/);
});

test('consent counts only from this browser’s own page', async () => {
  const url = (await registerClient(base)).authorizationUrl();
  const [mine, theirs] = [browserOf(), browserOf('carol')];
  const [page, theirPage] = [await mine.open(url), await theirs.open(url)];
  const form = { access: 'write', csrf: csrfOf(page) };
  expectPlainPage(await mine.request(url, { ...form, csrf: csrfOf(theirPage) }), /did not come from/);
  expectPlainPage(await mine.request(url, form, { origin: 'https://other.example' }), /did not come from/);
  expectPlainPage(await browserOf().request(url, form), /did not come from/);
  expect((await mine.request(url, form, { origin: base })).status).toBe(303);
});

test('declining here or at GitLab tells the client, with its state and our issuer', async () => {
  const url = (await registerClient(base)).authorizationUrl();
  const browser = browserOf();
  const page = await browser.open(url);
  const here = await browser.submit(page, url, { decision: 'deny' });
  const atGitLab = await consent(browser, url, 'write', /oauth\/authorize/);
  const there = await browser.open(
    `${base}/oauth/callback?error=access_denied&state=${atGitLab.searchParams.get('state')}`,
  );
  for (const { url: back } of [here, there])
    expect(Object.fromEntries(back.searchParams)).toEqual({
      error: 'access_denied',
      state: 'the state',
      iss: base,
    });
});

test.each([
  [{ client_id: 'nobody' }, /does not know the client/],
  [{ redirect_uri: 'https://other.example/callback' }, /not an address that it registered/],
  [{ redirect_uri: `${REDIRECT}/../other` }, /not an address that it registered/],
  [{ redirect_uri: 'http://localhost:9@other.example/callback' }, /not an address that it registered/],
  [{ response_type: 'token' }, /response_type=code/],
  [{ code_challenge: '' }, /PKCE/],
  [{ code_challenge_method: 'plain' }, /PKCE/],
  [{ resource: 'https://other.example/mcp' }, /this server's address is/],
  [{ state: 'x'.repeat(1600) }, /over 1500 characters/],
])('a request with %j gets a plain page and no redirect', async (fields, cause) => {
  expectPlainPage(await browserOf().request((await registerClient(base)).authorizationUrl(fields)), cause);
});

test('the longest state and redirect still fit the cookie, and a loopback port may change', async () => {
  const path = `/${'p'.repeat(470)}?a=b`;
  const oauth = await registerClient(base, {
    client_name: 'n'.repeat(500),
    redirect_uris: [`http://127.0.0.1:1${path}`],
  });
  const fields = {
    redirect_uri: `http://127.0.0.1:7${path}`,
    state: 's'.repeat(1490),
    resource: `${server.url}/`,
  };
  const back = await consent(browserOf(), oauth.authorizationUrl(fields));
  expect([back.port, back.searchParams.get('a'), back.searchParams.get('state')]).toEqual([
    '7',
    'b',
    fields.state,
  ]);
});

test('a callback works only in the browser that consented, and only once', async () => {
  const browser = browserOf();
  const callback = await consent(
    browser,
    (await registerClient(base)).authorizationUrl(),
    'write',
    /oauth\/callback/,
  );
  const cookie = [...browser.cookies.values()].join('; ');
  expectPlainPage(await browserOf('carol').request(callback), /not begun in this browser/);
  expectPlainPage(
    await browser.request(callback.href.replace(/(state=.{20})./, '$1~')),
    /not begun in this browser/,
  );
  expect((await browser.open(callback)).url.searchParams.has('code')).toBe(true);
  expectPlainPage(await browser.request(callback, undefined, { cookie }), /is already over/);
});

test('three logins can be under way in one browser, and older ones leave no cookie behind', async () => {
  const browser = browserOf();
  const callbacks = [];
  for (let n = 0; n < 5; n++)
    callbacks.push(
      await consent(browser, (await registerClient(base)).authorizationUrl(), 'write', /oauth\/callback/),
    );
  const statuses = [];
  for (const callback of callbacks) statuses.push((await browser.request(callback)).status);
  expect(statuses).toEqual([400, 400, 303, 303, 303]);
});

test('made-up codes reach GitLab once for each state, and at most thirty times a minute', async () => {
  const at = (await login.serve()).app.url;
  async function madeUpCallback() {
    const browser = browserOf('bob', at);
    const state = (await browser.open(`${at}/account`, /oauth\/authorize/)).url.searchParams.get('state');
    const cookie = [...browser.cookies.values()].join('; ');
    return () => browser.request(`${at}/oauth/callback?state=${state}&code=made-up`, undefined, { cookie });
  }
  const atGitLab = () => stack.gitlab.requests.filter(({ path }) => path === '/oauth/token').length;
  await Promise.all(Array.from({ length: 40 }, await madeUpCallback()));
  expect(atGitLab()).toBe(1);
  const callbacks = await Promise.all(Array.from({ length: 40 }, madeUpCallback));
  await Promise.all(callbacks.map((send) => send()));
  expect(atGitLab()).toBe(30);
});

test('declining forwards nobody to a web site by itself', async () => {
  const redirect_uri = 'https://other.example/cb';
  const url = (await registerClient(base, { redirect_uris: [redirect_uri] })).authorizationUrl({
    redirect_uri,
  });
  const browser = browserOf();
  const page = await browser.open(url);
  expect(textOf(page)).toContain(`sent to ${redirect_uri}`);
  const declined = await browser.submit(page, url, { decision: 'deny' });
  expect([declined.status, textOf(declined)]).toEqual([
    200,
    expect.stringContaining('Go on to other.example'),
  ]);
});

test('a code needs its own verifier, redirect, resource and client, and its reuse ends the login', async () => {
  const oauth = await registerClient(base);
  const code = await codeFor(oauth);
  const errorOf = async (fields) => (await oauth.redeem(code, fields)).json.error;
  expect(await errorOf({ code_verifier: 'v'.repeat(43) })).toBe('invalid_grant');
  expect(await errorOf({ code_verifier: '' })).toBe('invalid_grant');
  expect(await errorOf({ redirect_uri: 'http://localhost:10/callback' })).toBe('invalid_grant');
  expect(await errorOf({ client_id: (await registerClient(base)).client_id })).toBe('invalid_grant');
  expect(await errorOf({ resource: 'https://other.example/mcp' })).toBe('invalid_target');
  expect(await errorOf({ grant_type: 'password' })).toBe('unsupported_grant_type');
  expect((await oauth.refresh(code)).json.error).toBe('invalid_grant');
  expect((await oauth.refresh(code.replace('.0.', '.1.'))).json.error).toBe('invalid_grant');

  const { json: tokens, headers } = await oauth.redeem(code);
  expect(headers.get('cache-control')).toBe('no-store');
  expect((await oauthClient(base, 'another').refresh(tokens.refresh_token)).json.error).toBe('invalid_grant');
  const call = () => server.post(toolCall('whoami'), { authorization: `Bearer ${tokens.access_token}` });
  await postTo(`${base}/oauth/revoke`, new URLSearchParams({ token: code }));
  expect((await call()).status).toBe(200);
  expect(await errorOf({})).toBe('invalid_grant');
  expect((await call()).status).toBe(401);
});

test('a code lapses after five minutes', async () => {
  const oauth = await registerClient(base);
  const code = await codeFor(oauth);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 301_000 });
  onTestFinished(() => void vi.useRealTimers());
  expect((await oauth.redeem(code)).json.error).toBe('invalid_grant');
});

test('another server’s tokens, refresh tokens and GitLab’s tokens are no bearers', async () => {
  const STATE_SECRET = 's'.repeat(32);
  const [here, elsewhere] = [await login.serve({ STATE_SECRET }), await login.serve({ STATE_SECRET })];
  const [own, foreign] = [await login.as(here, 'bob'), await login.as(elsewhere, 'bob')];
  const fromGitLab = (await stack.gitlab.oauth.mint('bob')).access_token;
  for (const token of [foreign.tokens.access_token, own.tokens.refresh_token, fromGitLab, await here.token()])
    expect((await here.post(toolCall('whoami'), { authorization: `Bearer ${token}` })).status).toBe(401);
});

test('below a path, a login works whether or not the proxy strips it', async () => {
  const publicBase = 'https://mcp.example/tools/gitlab';
  const { url } = (await login.serve({ MCP_PUBLIC_URL: `${publicBase}/mcp` })).app;
  const metadata = await (await fetch(`${url}/.well-known/oauth-authorization-server/tools/gitlab`)).json();
  expect(metadata).toMatchObject({ issuer: publicBase, token_endpoint: `${publicBase}/oauth/token` });
  for (const at of [url, `${url}/tools/gitlab`]) {
    const browser = browserOf('bob', url);
    const page = await browser.open((await registerClient(at)).authorizationUrl());
    const { headers } = await browser.request(page.url, { csrf: csrfOf(page), access: 'read' });
    expect(new URL(headers.get('location')).searchParams.get('redirect_uri')).toBe(
      `${publicBase}/oauth/callback`,
    );
    expect(headers.getSetCookie()).toEqual([
      expect.stringMatching(/^__Host-.*HttpOnly; Secure; SameSite=Lax/),
    ]);
  }
});

test('registration keeps only safe redirects, and ignores what it does not support', async () => {
  const register = (body) => postTo(`${base}/oauth/register`, body);
  const safe = [
    'https://app.example/cb',
    'http://[::1]:3/cb',
    'cursor://anysphere.cursor-mcp/oauth/callback',
  ];
  const unsafe = [
    'http://app.example/cb',
    'JavaScript:alert(1)',
    'data:text/html,x',
    'microsoft-edge:https://a.example/cb',
    'web+app://x/cb',
    'https://a.example/#f',
    'https://u@a.example/',
    'http://localhost.example/',
    'https:a.example',
    '//a.example',
  ];
  const others = { scope: 'admin', grant_types: ['unknown'], token_endpoint_auth_method: 'private_key_jwt' };
  expect(await register({ redirect_uris: [...unsafe, ...safe], ...others })).toMatchObject({
    status: 201,
    json: { redirect_uris: safe, token_endpoint_auth_method: 'none' },
  });
  expect((await register({ redirect_uris: unsafe })).json.error).toBe('invalid_redirect_uri');
  expect((await register({ redirect_uris: Array(500).fill(safe[0]) })).json.error).toBe(
    'invalid_client_metadata',
  );
  expect((await register({ client_name: 'x'.repeat(40_000) })).status).toBe(413);
});

test('strangers write nothing to the store', async () => {
  const writes = [];
  const { store } = server.app.services.state;
  const real = store.collection.bind(store);
  const spy = vi.spyOn(store, 'collection').mockImplementation((name) => {
    const records = real(name);
    const noted =
      (method) =>
      (...args) => (writes.push(name), records[method](...args));
    return { ...records, set: noted('set'), swap: noted('swap') };
  });
  onTestFinished(() => spy.mockRestore());
  const [oauth, browser] = [await registerClient(base), browserOf()];
  await browser.request(`${base}/account`);
  const atGitLab = await consent(browser, oauth.authorizationUrl(), 'write', /oauth\/authorize/);
  await oauth.refresh(`1.id.1.${'A'.repeat(43)}`);
  expect(writes).toEqual([]);
  await browser.open(atGitLab);
  expect(writes).toHaveLength(1);
});

test('any client name stays text on both pages', async () => {
  const name = '<img src=x onerror=alert(1)>"\u202e\n&';
  const { browser } = await login.as(server, 'alice', 'read', name);
  const consentPage = await browser.open(
    (await registerClient(base, { client_name: name })).authorizationUrl(),
  );
  for (const page of [consentPage, await browser.open(`${base}/account`)]) {
    expect(page.html).not.toMatch(/<img|\u202e/);
    expect(textOf(page)).toContain('<img src=x onerror=alert(1)>" &');
  }
});

const piece = fc.constantFrom(
  ...'http: https: // / \\ localhost 127.0.0.1 [::1] : 80 99999 @ # ? . .. %2f %00 a.example app: javascript:'.split(
    ' ',
  ),
  ' ',
  '\t',
  '\n',
);
const uri = fc
  .tuple(fc.constantFrom('', 'http://localhost', 'https://a.example'), fc.array(piece, { maxLength: 6 }))
  .map((parts) => parts.flat().join(''));

test('a redirect that is accepted leads where the registered one does, and never over plain HTTP to another host', () => {
  const where = (text) => Object.assign(new URL(text), text.startsWith('http:') && { port: '' }).href;
  fc.assert(
    fc.property(uri, uri, (registered, given) => {
      if (!isSafeRedirect(given)) return;
      const { protocol, hostname } = new URL(given);
      expect(protocol).not.toBe('javascript:');
      if (protocol === 'http:') expect(['localhost', '127.0.0.1', '[::1]']).toContain(hostname);
      if (isSafeRedirect(registered) && matchesRedirect(registered, given))
        expect(where(given)).toBe(where(registered));
    }),
    { ...SEEDED, numRuns: 20_000 },
  );
});

test('a sealed value opens only unchanged, with its key, purpose and label', () => {
  const [sealer, ...others] = [['new'], ['other'], ['new']].map((keys, n) =>
    createSealer(keys, n < 2 ? 'a' : 'b'),
  );
  fc.assert(
    fc.property(fc.jsonValue(), fc.nat(), fc.string(), (value, position, junk) => {
      const sealed = sealer.seal({ value }, 'label');
      const bytes = Buffer.from(sealed, 'base64url');
      bytes[position % bytes.length] ^= 1;
      expect(JSON.stringify(sealer.open(sealed, 'label'))).toBe(JSON.stringify({ value }));
      const wrong = [
        sealer.open(bytes.toString('base64url'), 'label'),
        sealer.open(sealed, 'other'),
        sealer.open(junk, 'label'),
      ];
      expect([...wrong, ...others.map((other) => other.open(sealed, 'label'))].filter(Boolean)).toEqual([]);
    }),
    SEEDED,
  );
});

test('arbitrary parameters, bodies and cookies never cause a fault, a token or a redirect away', async () => {
  const at = (await login.serve({ MCP_CLIENT_DOCUMENTS_ENABLED: 'false' })).app.url;
  const good = new URL((await registerClient(at)).authorizationUrl()).searchParams;
  const name = fc.constantFrom(
    ...good.keys(),
    'resource',
    'scope',
    'grant_type',
    'code',
    'refresh_token',
    'token',
    'csrf',
    'error',
    '__proto__',
  );
  const value = fc.oneof(
    uri,
    fc.string({ unit: 'binary' }),
    fc.constantFrom('refresh_token', 'authorization_code', '1.a.1.'.padEnd(49, 'A')),
  );
  const path = fc.constantFrom('authorize', 'callback', 'token', 'revoke', 'register');
  const json = fc.option(
    fc.oneof(fc.jsonValue(), fc.record({ client_name: fc.jsonValue(), redirect_uris: fc.array(uri) })),
  );
  await fc.assert(
    fc.asyncProperty(
      path,
      fc.boolean(),
      fc.array(fc.tuple(name, value), { maxLength: 4 }),
      json,
      fc.string(),
      async (end, posts, pairs, body, junk) => {
        const fields = new URLSearchParams(good);
        for (const [key, text] of pairs) fields.set(key, text);
        const asJson = body !== null && end === 'register';
        const response = await fetch(`${at}/oauth/${end}?${fields}`, {
          redirect: 'manual',
          headers: {
            cookie: `gitlab-mcp-consent=${junk}`,
            authorization: `Basic ${junk}`,
            ...(asJson && { 'content-type': 'application/json' }),
          },
          ...(posts && { method: 'POST', body: asJson ? JSON.stringify(body) : fields }),
        });
        expect(await response.text()).not.toContain('access_token');
        expect([response.status < 500, response.headers.get('location')]).toEqual([true, null]);
      },
    ),
    { ...SEEDED, numRuns: 400 },
  );
});
