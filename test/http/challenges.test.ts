import { describe, expect, test } from 'vitest';
import { connect, toolCall, useStack } from '../support/stack.ts';

const stack = useStack();
const WRITE = ['create_branch', { project: 'acme/shop', branch: 'x' }] as const;
const LIST = { jsonrpc: '2.0', id: 1, method: 'tools/list' };
const challengeIn = ({ json }) => json.result._meta?.['mcp/www_authenticate']?.[0];

describe('a refusal carries the challenge in the header and in _meta', () => {
  test.each([
    ['no token', null, 401, /error="invalid_token"/],
    ['an expired token', { exp: Math.floor(Date.now() / 1000) - 3600 }, 401, /expired/],
    ["another API's token", { aud: 'https://other.example' }, 401, /invalid_token/],
    ['a token with no audience', { aud: undefined }, 401, /audience/],
    [
      'too few scopes',
      { scope: 'openid gitlab.read' },
      403,
      /scope="gitlab.read gitlab.write", error="insufficient_scope"/,
    ],
    ['the write scope alone', { scope: 'gitlab.write' }, 403, /scope="gitlab.read gitlab.write"/],
  ])('%s', async (_, claims, status, pattern) => {
    const response = await stack.server.postCall(...WRITE, claims);
    expect([response.status, response.json.result.isError]).toEqual([status, true]);
    expect(response.headers.get('www-authenticate')).toMatch(pattern);
    expect(challengeIn(response)).toBe(response.headers.get('www-authenticate'));
    const chatGpt = await stack.server.postCall(...WRITE, claims, { 'user-agent': 'openai-mcp/1.0.0' });
    expect([chatGpt.status, challengeIn(chatGpt)]).toEqual([200, challengeIn(response)]);
    expect(stack.gitlab.requests).toEqual([]);
  });
});

test('MCP_OAUTH_LOGIN_ACCESS makes the first login ask for more, within the switches', async () => {
  const server = await stack.serve({
    MCP_OAUTH_LOGIN_ACCESS: 'destructive',
    GITLAB_DESTRUCTIVE_ENABLED: 'false',
  });
  expect(challengeIn(await server.postCall('whoami', {}, null))).toContain(
    'scope="gitlab.read gitlab.write"',
  );
});

test('status 200 for ChatGPT can be turned off', async () => {
  const server = await stack.serve({ MCP_STATUS_200_AGENTS: 'none' });
  expect((await server.postCall('whoami', {}, null, { 'user-agent': 'openai-mcp/1.0.0' })).status).toBe(401);
});

test('a configured audience and prefixed scopes work, and are advertised', async () => {
  const server = await stack.serve({
    MCP_OAUTH_AUDIENCE: 'client-id',
    MCP_OAUTH_READ_SCOPE: 'api://shop/gitlab.read',
    MCP_OAUTH_WRITE_SCOPE: 'api://shop/gitlab.write',
  });
  const entra = { aud: 'client-id', scope: undefined, scp: ['gitlab.read'] };
  expect((await server.postCall('whoami', {}, entra)).json.result.isError).toBeUndefined();
  expect((await server.postCall('whoami', {}, { aud: ['x', server.app.publicUrl] })).status).toBe(200);
  expect(challengeIn(await server.postCall(...WRITE, entra))).toContain(
    'scope="api://shop/gitlab.read api://shop/gitlab.write"',
  );
  const [tool] = (await server.post(LIST)).json.result.tools;
  expect([tool.securitySchemes, tool._meta.securitySchemes]).toEqual(
    Array(2).fill([{ type: 'oauth2', scopes: ['api://shop/gitlab.read'] }]),
  );
});

test('behind an ingress, only public URLs are named, and every metadata path answers', async () => {
  const server = await stack.serve({ MCP_PUBLIC_URL: 'https://ai.example.com/code/mcp/' });
  const { headers } = await server.postCall('whoami', {}, null, { 'x-forwarded-host': 'evil.example' });
  expect(headers.get('www-authenticate')).toContain(
    'resource_metadata="https://ai.example.com/.well-known/oauth-protected-resource/code/mcp"',
  );
  for (const suffix of ['', '/mcp', '/code/mcp']) {
    const metadata = await (
      await fetch(`${server.app.url}/.well-known/oauth-protected-resource${suffix}`)
    ).json();
    expect(metadata).toMatchObject({
      resource: 'https://ai.example.com/code/mcp',
      authorization_servers: [stack.sandbox.identity.issuer],
    });
  }
  const unstripped = await connect(`${server.app.url}/code/mcp`, await server.token());
  expect(await unstripped.ok('whoami')).toContain('alice');
  await unstripped.client.close();
});

test('the issuer may be only a name, and without keys the answer is 503', async () => {
  const settings = { MCP_OAUTH_ISSUER: 'https://login.example.com' };
  const claims = { iss: 'https://login.example.com' };
  const warm = await stack.serve(settings);
  expect((await warm.postCall('whoami', {}, claims)).status).toBe(200);
  stack.sandbox.identity.setKeysAvailable(false);
  try {
    expect((await warm.postCall('whoami', {}, { ...claims, sub: 'bob' })).status).toBe(200);
    const cold = await stack.serve(settings);
    const response = await cold.postCall('whoami', {}, claims);
    expect([
      response.status,
      response.headers.get('www-authenticate'),
      response.headers.has('retry-after'),
    ]).toEqual([503, null, true]);
    expect(response.text).not.toContain(stack.sandbox.identity.jwksUri);
    expect(await (await fetch(`${cold.app.url}/readyz`)).json()).toEqual({
      status: 'unready',
      checks: { gitlab: 'ok', jwks: 'identity_unavailable' },
    });
  } finally {
    stack.sandbox.identity.setKeysAvailable(true);
  }
});

test("when the server's own token fails, the client is not asked to log in", async () => {
  const server = await stack.serve({ GITLAB_TOKEN: 'revoked-token' });
  const response = await server.postCall('get_project', { project: 'acme/shop' });
  expect([response.status, response.headers.get('www-authenticate'), challengeIn(response)]).toEqual([
    200,
    null,
    undefined,
  ]);
  expect(response.json.result.content[0].text).toContain('GITLAB_TOKEN');
  expect((await fetch(`${server.app.url}/readyz`)).status).toBe(503);
});

test('MCP_CHALLENGE_ON_CONNECT makes the public methods ask for a token', async () => {
  const server = await stack.serve({ MCP_CHALLENGE_ON_CONNECT: 'true' });
  const refused = await server.post(LIST);
  expect([refused.status, (await fetch(server.url)).status]).toEqual([401, 401]);
  expect(refused.headers.get('www-authenticate')).toContain('resource_metadata');
  expect((await server.post(LIST, { authorization: `Bearer ${await server.token()}` })).status).toBe(200);
});

test('a static bearer holds what the switches allow', async () => {
  const bearer = 'b'.repeat(32);
  const server = await stack.serve({
    MCP_AUTH_MODE: 'static',
    MCP_AUTH_TOKEN: bearer,
    GITLAB_DESTRUCTIVE_ENABLED: 'false',
  });
  const call = (token) => server.post(toolCall('whoami'), { authorization: `bearer  ${token}` });
  expect((await call(bearer)).json.result.content[0].text).toContain('scopes: gitlab.read, gitlab.write\n');
  expect([(await call(`${bearer}b`)).status, (await server.postCall('whoami')).status]).toEqual([401, 401]);
  expect((await fetch(`${server.app.url}/.well-known/oauth-protected-resource`)).status).toBe(404);
});

test('the rate limit is for each subject, and counts each call of a batch', async () => {
  const server = await stack.serve({ MCP_RATE_LIMIT: '3' });
  const batch = await server.post(
    [1, 2, 3, 4].map((id) => toolCall('whoami', {}, id)),
    { authorization: `Bearer ${await server.token()}` },
  );
  expect([batch.status, batch.json.filter(({ result }) => result.isError).length]).toEqual([200, 1]);
  const limited = await server.postCall('whoami');
  expect([limited.status, Number(limited.headers.get('retry-after')) > 0]).toEqual([429, true]);
  expect((await server.postCall('whoami', {}, { sub: 'bob' })).status).toBe(200);
});
