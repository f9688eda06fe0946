import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { diagnose } from '../../src/commands/doctor/doctor.ts';
import { checkProduction } from '../../src/commands/doctor/production.ts';
import { parseSettings } from '../../src/config/config.ts';
import { openPolicy } from '../../src/policy/policy.ts';
import { gitlabMode, logIn } from '../support/login.ts';
import { newRepository } from '../support/repositories.ts';
import { useStack } from '../support/stack.ts';
import { createAuthority } from '../support/tls.ts';
import { folderWith, run } from './support.ts';

const stack = useStack();
const working = () => ({
  ...stack.sandbox.settings,
  MCP_PUBLIC_URL: stack.server.url,
  GITLAB_WRITE_ENABLED: 'true',
});

async function serving(handler, tls?) {
  const server = tls ? createTlsServer(tls, handler) : createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
}

async function closedPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return `127.0.0.1:${port}`;
}

/** A reverse proxy with one flaw. */
const proxyTo = (target, { path = (url) => url, incoming = {}, outgoing = {} }) => {
  const without = (headers, drop) =>
    Object.fromEntries(Object.entries(headers).filter(([name]) => !drop[name]));
  return serving((request, response) => {
    if (!path(request.url)) return response.writeHead(404).end('<html>Not found</html>');
    const options = { method: request.method, headers: without(request.headers, incoming) };
    request.pipe(
      forward(target + path(request.url), options, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, without(answer.headers, outgoing))),
      ),
    );
  });
};
const ingress = async (flaw) => ({ MCP_PUBLIC_URL: await proxyTo(stack.server.app.url, flaw) });

async function gitlabToken(username, scopes, more = {}) {
  const [{ id }] = await stack.gitlab.api('GET', `/users?username=${username}`);
  return (
    await stack.gitlab.api('POST', `/users/${id}/personal_access_tokens`, { name: 'test', scopes, ...more })
  ).token;
}

async function issuerWith(metadata) {
  const issuer = await serving((_, response) =>
    response.end(JSON.stringify({ issuer, jwks_uri: stack.sandbox.identity.jwksUri, ...metadata })),
  );
  return { MCP_OAUTH_ISSUER: issuer };
}

const application = (fields) => {
  const { clientId, clientSecret } = stack.gitlab.oauth.addApplication(fields);
  return {
    MCP_AUTH_MODE: 'gitlab',
    GITLAB_OAUTH_CLIENT_ID: clientId,
    GITLAB_OAUTH_CLIENT_SECRET: clientSecret,
  };
};
const unwritable = () => ({ STATE_DIR: join(folderWith({ file: '' }), 'file', 'state') });

const withToken = async (claims, settings = {}) => ({ ...settings, token: await stack.server.token(claims) });

test.each([
  ['a private GitLab address', () => ({ EGRESS_ALLOWED_CIDRS: '' }), /GITLAB_URL.*EGRESS_ALLOWED_CIDRS=/],
  [
    'a GitLab that is not there',
    async () => ({ GITLAB_URL: `http://${await closedPort()}` }),
    /Check GITLAB_URL/,
  ],
  ["a project's URL as GITLAB_URL", () => ({ GITLAB_URL: `${stack.gitlab.url}/acme/shop` }), /GITLAB_URL/],
  [
    'a login page in front of GitLab',
    async () => ({
      GITLAB_URL: await serving((_, response) =>
        response.setHeader('content-type', 'text/html').end('<html>'),
      ),
    }),
    /HTML page/,
  ],
  [
    'a private CA',
    async () => ({
      GITLAB_URL: await serving(() => {}, await (await createAuthority()).issue(['127.0.0.1'])),
    }),
    /EXTRA_CA_FILE/,
  ],
  [
    'a proxy that decodes slashes',
    async () => ({
      GITLAB_URL: await proxyTo(stack.gitlab.url, { path: (url) => url.replaceAll('%2F', '/') }),
    }),
    /encoded slashes/,
  ],
  ['a revoked GitLab token', () => ({ GITLAB_TOKEN: 'revoked-token' }), /refuses GITLAB_TOKEN/],
  [
    'a read-only token with writes on',
    async () => ({ GITLAB_TOKEN: await gitlabToken('alice', ['read_api']) }),
    /lacks the scope api/,
  ],
  [
    'a token for git alone',
    async () => ({ GITLAB_TOKEN: await gitlabToken('alice', ['read_repository']) }),
    /api or read_api scope/,
  ],
  [
    'sudo without an administrator',
    async () => ({ GITLAB_TOKEN: await gitlabToken('alice', ['api']), GITLAB_SUDO_ENABLED: 'true' }),
    /administrator's token/,
  ],
  [
    'sudo under Admin Mode, without its scope',
    () => {
      const body = { message: '403 Forbidden - Must be admin to use sudo' };
      stack.gitlab.faults.add({ path: /^\/user$/, skip: 1, reply: { status: 403, body } });
      return { GITLAB_SUDO_ENABLED: 'true' };
    },
    /admin_mode/,
  ],
  [
    'a misspelt project',
    () => ({ GITLAB_ALLOWED_PROJECTS: 'acme/shpo' }),
    /acme\/shpo, which matches nothing/,
  ],
  [
    'a project listed as a namespace',
    () => ({ GITLAB_ALLOWED_NAMESPACES: 'acme/shop' }),
    /NAMESPACES lists acme\/shop, which matches nothing/,
  ],
  [
    'a renamed project',
    async () => {
      const { id, project } = await newRepository(stack.gitlab);
      await stack.gitlab.api('PUT', `/projects/${id}`, { path: 'renamed' });
      return { GITLAB_ALLOWED_PROJECTS: project };
    },
    /moved to acme\/renamed/,
  ],
  [
    'an issuer with a slash too many',
    () => ({ MCP_OAUTH_ISSUER: `${stack.sandbox.identity.issuer}/` }),
    /trailing slash/,
  ],
  [
    'an issuer with a wrong realm',
    () => ({ MCP_OAUTH_ISSUER: `${stack.sandbox.identity.issuer}/realms/none` }),
    /metadata was not found/,
  ],
  [
    'a wrong JWKS address',
    () => ({ MCP_OAUTH_JWKS_URI: `${stack.sandbox.identity.issuer}/certs` }),
    /MCP_OAUTH_JWKS_URI/,
  ],
  [
    'an issuer with plain PKCE only',
    () => issuerWith({ code_challenge_methods_supported: ['plain'] }),
    /lacks S256/,
  ],
  [
    'a client id as the resource',
    () => ({ MCP_OAUTH_RESOURCE: 'https://api.example.com' }),
    /MCP_OAUTH_AUDIENCE/,
  ],
  [
    'a public URL that leads nowhere',
    async () => ({ MCP_PUBLIC_URL: `http://${await closedPort()}` }),
    /MCP_PUBLIC_URL cannot be reached/,
  ],
  [
    'an ingress without the metadata path',
    () => ingress({ path: (url) => url === '/mcp' && url }),
    /Route \/\.well-known/,
  ],
  ['an ingress that rewrites the path', () => ingress({ path: () => '/' }), /answered 404/],
  [
    'an ingress that drops Authorization',
    () => ingress({ incoming: { authorization: true } }),
    /Authorization header does not reach/,
  ],
  [
    'an ingress that drops the challenge',
    () => ingress({ outgoing: { 'www-authenticate': true } }),
    /WWW-Authenticate/,
  ],
  ['a server that runs with another public URL', () => ingress({}), /another resource or issuer/],
  [
    'a Valkey that is down',
    async () => ({ VALKEY_URL: `redis://${await closedPort()}` }),
    /Valkey does not answer/,
  ],
  [
    'a wrong application secret',
    () => ({ ...application({}), GITLAB_OAUTH_CLIENT_SECRET: 'gloas-wrong' }),
    /check GITLAB_OAUTH_CLIENT_ID/,
  ],
  [
    'an application without our scopes',
    () => application({ scopes: ['api', 'openid'] }),
    /lacks the scope email, read_api\./,
  ],
  [
    'an application with another callback',
    () => application({ redirectUris: ['https://a.example/callback'] }),
    /lacks the redirect URI .*oauth\/callback/,
  ],
  [
    'an ingress without the login paths',
    () => application({}),
    /oauth\/callback answered 404.*Route \/oauth/,
  ],
  [
    'logins without a durable store',
    () => ({ ...application({}), ...unwritable() }),
    /GITLAB_OAUTH_CLIENT_ID needs a durable store/,
  ],
  ['a token with no audience', () => withToken({ aud: undefined }), /audience mapper/i],
  ['a token for another API', () => withToken({ aud: 'account' }), /account/],
  ['an expired token', () => withToken({ exp: 1000 }), /expired/],
  [
    'a token of another issuer',
    () => withToken({ iss: 'http://keycloak:8080/realms/acme' }),
    /keycloak:8080/,
  ],
  ['an opaque token', () => ({ token: 'c29tZS1vcGFxdWUtdG9rZW4' }), /opaque|not a JWT/],
  ['a token without our scopes', () => withToken({ scope: 'openid profile' }), /lacks the scope gitlab.read/],
  [
    'a person in no team',
    () => withToken({}, { MCP_POLICY_FILE: join(folderWith({ p: 'version: 1\nteams: {}\n' }), 'p') }),
    /no team/,
  ],
  ['a person with no GitLab user', () => withToken({}, { GITLAB_SUDO_ENABLED: 'true' }), /no verified email/],
])('doctor names %s', async (_, mistake, cause) => {
  const { token, ...settings } = await mistake();
  const { text, healthy } = await diagnose({ ...working(), ...settings }, Promise.resolve(token), false);
  expect(
    text
      .split('\n')
      .filter((line) => line.startsWith('  fail'))
      .join('\n'),
  ).toMatch(cause);
  expect(healthy).toBe(false);
  expect(text).not.toContain(token ?? stack.gitlab.adminToken);
  expect(stack.writes()).toEqual([]);
});

test.each([
  [
    'a token about to expire',
    async () => ({
      GITLAB_TOKEN: await gitlabToken('alice', ['api'], {
        expires_at: new Date(Date.now() + 3 * 86_400_000).toISOString().slice(0, 10),
      }),
    }),
    /warn.*expires on/,
  ],
  [
    'no client registration',
    () => issuerWith({ code_challenge_methods_supported: ['S256'] }),
    /warn.*no client registration/,
  ],
  ['an issuer that is silent on PKCE', () => issuerWith({}), /warn.*no code_challenge_methods_supported/],
  [
    'a token that is no personal access token',
    () => {
      const body = {
        message: '400 Bad request - This endpoint requires token type to be a personal access token',
      };
      stack.gitlab.faults.add({ path: '/personal_access_tokens/self', reply: { status: 400, body } });
      return {};
    },
    /warn.*does not tell the token's scopes/,
  ],
  ['a store that is not durable', unwritable, /warn.*not durable/],
  [
    'a class above the login’s',
    () => ({ GITLAB_DESTRUCTIVE_ENABLED: 'true' }),
    /warn.*MCP_OAUTH_LOGIN_ACCESS=destructive/,
  ],
  [
    'logins without a refresh token',
    () => issuerWith({ scopes_supported: ['offline_access'] }),
    /warn.*MCP_OAUTH_EXTRA_SCOPES=offline_access/,
  ],
  [
    'a fine-grained token, without failing it',
    async () => {
      const response = await fetch(`${stack.gitlab.url}/-/sandbox/fine-grained-tokens`, {
        method: 'POST',
        headers: { 'private-token': stack.gitlab.adminToken, 'content-type': 'application/json' },
        body: JSON.stringify({ username: 'alice', scopes: { acme: ['read_project'] } }),
      });
      return { GITLAB_TOKEN: (await response.json()).token, GITLAB_ALLOWED_PROJECTS: 'acme/shop' };
    },
    /warn.*fine-grained[^]*acme\/shop exists[^]*Failures: 0/,
  ],
  ['an unsigned audit log', () => ({}), /warn.*AUDIT_SIGNING_KEY/],
])('doctor warns of %s', async (_, risk, warning) => {
  expect(
    (await diagnose({ ...working(), ...(await Promise.resolve(risk())) }, Promise.resolve(undefined), false))
      .text,
  ).toMatch(warning);
});

test.each([
  ['17.11.2-ee', true],
  ['18.2.9', true],
  ['18.3.0-ee', false],
  ['18.10.1', false],
  ['19.0.0-pre', false],
])('doctor’s warning that GitLab %s is too old: %s', async (version, warns) => {
  stack.gitlab.faults.add({ path: /^\/version/, reply: { status: 200, body: { version } } });
  const { text } = await diagnose(working(), Promise.resolve(undefined), false);
  expect([text.includes(version), text.includes('older than 18.3')]).toEqual([true, warns]);
});

test('doctor passes a working login with GitLab, and its link opens GitLab’s consent page', async () => {
  const server = await stack.serve(gitlabMode(stack.sandbox));
  const settings = {
    ...working(),
    ...gitlabMode(stack.sandbox),
    MCP_PUBLIC_URL: server.url,
    STATE_DIR: folderWith(),
  };
  const { tokens } = await logIn(stack.sandbox, server.app.url, 'bob');
  const { text, healthy } = await diagnose(settings, Promise.resolve(tokens.access_token), false);
  expect(healthy, text).toBe(true);
  expect(text).toContain('accepts it');
  expect(stack.gitlab.oauth.approve(/close the page: (\S+)/.exec(text)[1], 'bob').pathname).toBe(
    '/oauth/callback',
  );
  expect((await diagnose(settings, Promise.resolve('wrong'), false)).text).toMatch(/fail.*answered 401/);
});

test.each([
  ['version: 1\nsuspended: { subjects: [] }', false],
  ['version: 1\nadmins: [{ role: operator, subjects: ["2"], teams: all }]', true],
])('with the policy %j, doctor asks for the admin page’s redirect URI: %s', async (policy, asks) => {
  const settings = {
    ...working(),
    ...gitlabMode(stack.sandbox),
    ADMIN_PORT: '9090',
    MCP_POLICY_FILE: join(folderWith({ 'policy.yaml': policy }), 'policy.yaml'),
  };
  const { text } = await diagnose(settings, Promise.resolve(undefined), false);
  expect(text).toContain('among its redirect URIs');
  expect(text.includes('http://127.0.0.1:9090/callback')).toBe(asks);
});

test('doctor --stdio checks the settings that stdio needs, and no others', async () => {
  const { GITLAB_URL, GITLAB_TOKEN, EGRESS_ALLOWED_CIDRS } = stack.sandbox.settings;
  const env = { GITLAB_URL, GITLAB_TOKEN, EGRESS_ALLOWED_CIDRS };
  const [good, bad] = await Promise.all([
    run(['doctor', '--stdio'], { env }),
    run(['doctor', '--stdio'], { env: { ...env, GITLAB_TOKEN: 'glpat-wrong' } }),
  ]);
  expect(good.status, good.out + good.err).toBe(0);
  expect(good.out.match(/^\w+( \w+)?$/gm)).toEqual(['Settings', 'GitLab', 'Store']);
  expect(bad).toMatchObject({ status: 1, out: expect.stringMatching(/fail.*GITLAB_TOKEN/) });
});

test('signing keys that come over plain HTTP are a risk for production', () => {
  const { settings } = parseSettings({ ...working(), MCP_OAUTH_JWKS_URI: 'http://login.example.com/keys' });
  expect(checkProduction(settings, openPolicy())).toContainEqual({
    level: 'warn',
    text: expect.stringMatching(/^MCP_OAUTH_JWKS_URI.*https/),
  });
});

test('doctor reads the metadata that clients read first', async () => {
  const issuer = await serving(({ url }, response) => {
    const pkce = url.includes('oauth-authorization-server') && { code_challenge_methods_supported: ['S256'] };
    response.end(JSON.stringify({ issuer, jwks_uri: stack.sandbox.identity.jwksUri, ...pkce }));
  });
  const { text } = await diagnose(
    { ...working(), MCP_OAUTH_ISSUER: issuer },
    Promise.resolve(undefined),
    false,
  );
  expect(text).toContain('It supports PKCE with S256');
});

test('the command passes a working set-up, reads a token from standard input, and is stricter for production', async () => {
  const env = working();
  const [valid, expired] = [await stack.server.token(), await stack.server.token({ exp: 1000 })];
  const [plain, good, bad, production] = await Promise.all([
    run(['doctor'], { env }),
    run(['doctor'], { env, input: `{"access_token": "${valid}"}` }),
    run(['doctor'], { env, input: `Authorization: Bearer ${expired}\r\n` }),
    run(['doctor', '--production'], { env }),
  ]);
  expect([plain, good, bad, production].map(({ status }) => status)).toEqual([0, 0, 1, 1]);
  expect([
    plain.out.includes('Access token'),
    good.out.includes('valid, for "alice"'),
    bad.out.includes('expired'),
  ]).toEqual([false, true, true]);
});
