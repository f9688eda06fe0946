import { writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { roundTrips } from '../../bench/wide/round-trips.ts';
import { createApiKey, formatApiKey } from '../../src/auth/api-keys.ts';
import { allPages, field, rows } from '../support/replies.ts';
import { FAKE_TOKEN, newRepository } from '../support/repositories.ts';
import { toolCall, useStack } from '../support/stack.ts';

const stack = useStack();
const api = (...request) => stack.gitlab.api(...request);
const alice = async (settings, policy?) => (await stack.serve(settings, policy)).as();
const paths = async (assistant, args = {}) =>
  (await allPages(assistant, 'list_projects', args))
    .flatMap((page) => rows(page, 'projects').map(({ path }) => path))
    .toSorted((a, b) => a.localeCompare(b));
const commit = (project, branch, path) =>
  [
    'commit_changes',
    { project, branch, message: 'Add', changes: [{ action: 'create', path, content: 'x' }] },
  ] as const;
const tokenOf = async (username) => {
  const [{ id }] = await api('GET', `/users?username=${username}`);
  return (await api('POST', `/users/${id}/personal_access_tokens`, { name: 'test', scopes: ['api'] })).token;
};

describe('allowlists', () => {
  test('a closed project looks like a missing one, however it is named', async () => {
    const server = await stack.serve({ GITLAB_ALLOWED_PROJECTS: 'Acme/Shop' });
    const assistant = await server.as();
    const missing = (await assistant.fails('get_project', { project: 'acme/none' })).replace(
      'acme/none',
      'X',
    );
    for (const [typed, name] of [
      [2, '2'],
      ['acme/shop-admin'],
      ['acme%2Fshop-admin'],
      [`${stack.gitlab.url}/acme/shop-admin/-/tree/main`],
    ]) {
      expect(
        (await assistant.fails('get_project', { project: typed })).replace(name ?? 'acme/shop-admin', 'X'),
      ).toBe(missing);
    }
    expect(await paths(assistant, { search: 'shop' })).toEqual(['acme/shop']);
    expect((await server.postCall('get_project', { project: 2 })).status).toBe(200);
    await vi.waitFor(() =>
      expect(server.auditRecords().at(-1)).toMatchObject({
        target: 'acme/shop-admin',
        detail: { kind: 'refusal', code: 'not_allowed' },
      }),
    );
  });

  test('a move is decided by where the project is now, and a write looks afresh', async () => {
    await api('POST', '/groups', { name: 'acme-secret', path: 'acme-secret' });
    const assistant = await alice({ GITLAB_ALLOWED_NAMESPACES: 'acme' });
    const leaving = await newRepository(stack.gitlab, { a: '1' });
    const arriving = await newRepository(stack.gitlab, { a: '1' }, { namespace: 'acme-secret' });
    await assistant.ok('get_project', { project: leaving.id });
    await api('PUT', `/projects/${leaving.id}/transfer`, { namespace: 'acme-secret' });
    await api('PUT', `/projects/${arriving.id}/transfer`, { namespace: 'acme' });
    expect(await assistant.fails('get_project', { project: leaving.project })).toContain('not found');
    expect(await assistant.fails(...commit(leaving.id, 'main', 'n'))).toContain('not found');
    expect(await assistant.fails('create_project', { name: 'n', namespace: 'acme-secret' })).toContain(
      'not found',
    );
    expect(await assistant.fails('create_project', { name: 'n' })).toContain('not found');
    expect(stack.writes()).toEqual([]);
    await assistant.ok(...commit(arriving.project, 'main', 'n'));
    expect(rows(await assistant.ok('lookup', { kind: 'groups' }), 'groups').map(({ path }) => path)).toEqual([
      'acme',
      'acme/platform',
    ]);
  });

  test('a project is not shown under an open name that it has left', async () => {
    await api('POST', '/groups', { name: 'left', path: 'left' });
    const assistant = await alice({ GITLAB_ALLOWED_NAMESPACES: 'acme' });
    const leaving = await newRepository(stack.gitlab, { a: 'closed' });

    await api('PUT', `/projects/${leaving.id}/transfer`, { namespace: 'left' });
    // As a GitLab would that served the old path and did not redirect.
    stack.gitlab.faults.add({
      path: '/raw',
      reply: { status: 200, body: 'closed', headers: { 'x-gitlab-commit-id': leaving.base } },
    });
    expect(await assistant.fails('read_files', { project: leaving.project, paths: ['a'] })).toMatch(
      /^Project "[^"]+" was not found/,
    );

    stack.gitlab.requests.length = 0;
    await assistant.fails('read_files', { project: 'left/other', paths: ['a'] });
    expect(stack.gitlab.requests.map(({ path }) => path)).toEqual([
      '/projects/left%2Fother',
      '/groups/acme/projects',
    ]);
  });

  test('a call that waits for its lookup counts as running, and keeps its place when it starts again', async () => {
    const server = await stack.serve({ MCP_MAX_CALLS: '1' });
    let release;
    const held = new Promise((resolve) => (release = resolve));
    stack.gitlab.faults.add({ path: /^\/projects\/acme%2Fshop$/, before: () => held });
    const first = server.postCall('get_project', { project: 'acme/shop' });
    await vi.waitUntil(() => stack.gitlab.requests.length > 0, 10_000);
    const second = await server.postCall('whoami');
    release();
    expect([(await first).json.result.isError, second.status]).toEqual([undefined, 503]);
  });

  describe('a remembered project is looked up beside the first reads', () => {
    /** A project that the server has seen, and no longer trusts because it was written to. */
    async function remembered() {
      const assistant = await alice({ GITLAB_ALLOWED_NAMESPACES: 'acme' });
      const repository = await newRepository(stack.gitlab, { a: 'on main' });
      await assistant.ok('list_refs', { project: repository.id });
      await assistant.ok(...commit(repository.project, 'first', 'f'));
      return { assistant, ...repository };
    }
    /** GitLab answers the lookup only once another request has come. */
    function holdLookup(id) {
      stack.gitlab.requests.length = 0;
      let release;
      const asked = new Promise((resolve) => (release = resolve));
      stack.gitlab.faults.add({ path: new RegExp(`^/projects/${id}$`), before: () => asked, delayMs: 50 });
      stack.gitlab.faults.add({ path: `/projects/${id}/`, before: () => release() });
    }

    test('and nothing is shown or written if it has left the allowlist', async () => {
      await api('POST', '/groups', { name: 'closed', path: 'closed' });
      for (const [tool, args] of [
        ['read_files', { paths: ['a'] }],
        ['read_files', { paths: ['missing'] }],
        commit(undefined, 'main', 'n'),
      ]) {
        const { assistant, id } = await remembered();
        await api('PUT', `/projects/${id}/transfer`, { namespace: 'closed' });
        holdLookup(id);
        expect(await assistant.fails(tool, { ...args, project: id })).toMatch(/^Project "\d+" was not found/);
        expect(stack.writes()).toEqual([]);
      }
    });

    test('and a write to another project leaves it trusted, but only for five seconds', async () => {
      const { assistant, id } = await remembered();
      const lookups = async () => {
        stack.gitlab.requests.length = 0;
        await assistant.ok('list_refs', { project: id });
        return stack.gitlab.requests.filter(({ path }) => path === `/projects/${id}`).length;
      };
      // The clock stands still, so that a slow machine cannot use up the five seconds.
      const start = performance.now() + 1;
      const clock = vi.spyOn(performance, 'now').mockReturnValue(start);
      onTestFinished(() => clock.mockRestore());
      expect(await lookups()).toBe(1);
      await assistant.ok(...commit('acme/shop', `about-${id}`, 'f'));
      clock.mockReturnValue(start + 4900);
      expect(await lookups()).toBe(0);
      clock.mockReturnValue(start + 5100);
      expect(await lookups()).toBe(1);
    });

    test('and the tool starts again if anything about it has changed', async () => {
      const { assistant, id } = await remembered();
      const actions = [{ action: 'update', file_path: 'a', content: 'on next' }];
      const next = { branch: 'next', start_branch: 'main', commit_message: 'Next', actions };
      const { id: head } = await api('POST', `/projects/${id}/repository/commits`, next);
      await api('PUT', `/projects/${id}`, { default_branch: 'next' });
      holdLookup(id);
      await assistant.ok(...commit(id, 'b', 'n'));
      expect(stack.writes()).toHaveLength(1);
      expect(stack.gitlab.requests.filter(({ path }) => path === `/projects/${id}`)).toHaveLength(1);
      expect((await api('GET', `/projects/${id}/repository/branches/b`)).commit.parent_ids).toEqual([head]);
    });

    test('and a new count of issues is shown without starting again', async () => {
      const { assistant, id } = await remembered();
      await api('POST', `/projects/${id}/issues`, { title: 'New' });
      holdLookup(id);
      expect(field(await assistant.ok('get_project', { project: id }), 'open_issues')).toBe('1');
      expect(stack.gitlab.requests.filter(({ path }) => path.endsWith('/tree'))).toHaveLength(1);
    });

    test('and a lookup that fails lets nothing through', async () => {
      const { assistant, id } = await remembered();
      const reply = { status: 403, body: { message: '403 Forbidden' } };
      stack.gitlab.faults.add({ path: new RegExp(`^/projects/${id}$`), reply, delayMs: 50 });
      expect(await assistant.fails('read_files', { project: id, paths: ['a'] })).toContain('does not permit');
    });
  });

  test('many small namespaces are listed together, each once', async () => {
    const names = Array.from({ length: 10 }, (_, index) => `small${index}`);
    for (const path of names) {
      const { id } = await api('POST', '/groups', { name: path, path });
      for (const name of ['a', 'b']) await api('POST', '/projects', { name, namespace_id: id });
    }
    const assistant = await alice({ GITLAB_ALLOWED_NAMESPACES: names.join() });
    const all = names.flatMap((name) => [`${name}/a`, `${name}/b`]);
    const list = async () => expect(await paths(assistant, { limit: 50 })).toEqual(all);
    expect(await roundTrips(stack.gitlab, list)).toBe(3);
    expect(stack.gitlab.requests).toHaveLength(10);
    expect(await paths(assistant, { limit: 3 })).toEqual(all);

    // One that is asked for ahead fails the call only if the call gets that far.
    stack.gitlab.faults.add({ path: 'small5', times: 2, reply: { status: 403, body: { message: 'No' } } });
    await assistant.ok('list_projects', { limit: 3 });
    expect(await assistant.fails('list_projects')).toContain('does not permit');
  });

  test('a listing asks only for what is open, and gives each project once', async () => {
    const assistant = await alice({
      GITLAB_ALLOWED_NAMESPACES: 'acme/platform, gone',
      GITLAB_ALLOWED_PROJECTS: 'acme/shop acme/handbook acme/platform/infrastructure acme/gone',
    });
    expect(await paths(assistant, { limit: 1 })).toEqual([
      'acme/handbook',
      'acme/platform/infrastructure',
      'acme/shop',
    ]);
    expect(await paths(assistant, { namespace: 'acme/platform' })).toEqual(['acme/platform/infrastructure']);
    expect(stack.gitlab.requests.filter(({ path }) => path === '/projects')).toEqual([]);
  });

  test('a fork does not name a closed upstream', async () => {
    const fork = await api('POST', '/projects/acme%2Fshop-admin/fork', {
      namespace_path: 'acme/platform',
      path: 'copy',
      name: 'copy',
    });
    expect(field(await stack.ok('get_project', { project: fork.id }), 'fork_of')).toBe('acme/shop-admin');
    expect(
      field(
        await (
          await alice({ GITLAB_ALLOWED_NAMESPACES: 'acme/platform' })
        ).ok('get_project', { project: fork.id }),
        'fork_of',
      ),
    ).toBeUndefined();
  });

  test("without one, a stranger's public project can be read but not listed or written", async () => {
    await api('POST', '/groups', { name: 'Stranger', path: 'stranger', visibility: 'public' });
    const { project } = await newRepository(
      stack.gitlab,
      { a: '1' },
      { namespace: 'stranger', visibility: 'public' },
    );
    const server = await stack.serve({ GITLAB_TOKEN: await tokenOf('alice') });
    const assistant = await server.as();
    await assistant.ok('get_project', { project });
    expect(await paths(assistant)).not.toContain(project);
    expect(await assistant.fails('create_issue', { project, title: 'Private code' })).toContain(
      'not a member',
    );
    expect(stack.writes()).toEqual([]);
    expect(server.logs.join('')).toContain('No allowlist is set');
  });
});

describe('policy', () => {
  const TEAMS = `version: 1
teams:
  docs:
    groups: [writers]
    keys: [bot]
    namespaces: [acme]
    tools: all
    branches: ['ai/*']
    paths: ['docs/**']
`;

  test('branch and path rules hold, and whoami says why', async () => {
    const { project, base } = await newRepository(stack.gitlab, { 'docs/a.md': 'a', 'app.ts': 'b' });
    const server = await stack.serve({}, TEAMS);
    const writer = await server.as({ groups: ['writers'] });
    expect(await writer.fails(...commit(project, 'main', 'docs/b.md'))).toMatch(/docs.*branches/);
    expect(await writer.fails(...commit(project, 'ai/x', 'docs/../app2.ts'))).toContain('".."');
    expect(await writer.fails('create_branch', { project, branch: 'release' })).toContain('policy');
    expect(await writer.fails('update_project', { project, default_branch: 'ai/x' })).toContain('policy');
    for (const [path, to] of [
      ['app.ts', 'docs/app.ts'],
      ['docs/a.md', 'a.md'],
    ]) {
      expect(
        await writer.fails('commit_changes', {
          project,
          branch: 'ai/x',
          base,
          message: 'Move',
          changes: [{ action: 'move', path, to }],
        }),
      ).toContain('paths');
    }
    expect(stack.writes()).toEqual([]);
    await writer.ok(...commit(project, 'ai/x', 'docs/b.md'));
    expect(await writer.ok('whoami')).toContain('docs/**');

    const outsider = await server.as({ sub: 'mallory' });
    expect(await outsider.fails('list_projects')).toContain('no team');
    expect(field(await outsider.ok('whoami'), 'policy')).toContain('no team');
  });

  test("a team's suspension closes its projects alone, and a call that starts again still says so", async () => {
    const teams = `version: 1
teams:
  shop: { groups: [both], projects: [acme/shop], tools: all }
  books: { groups: [both], projects: [acme/handbook], tools: all }
`;
    const server = await stack.serve({}, teams);
    const assistant = await server.as({ groups: ['both'] });
    const suspension = {
      kind: 'person',
      name: 'alice',
      teams: ['shop'],
      reason: '',
      by: '',
      at: '',
    } as const;
    await server.app.services.state.suspend(suspension);
    // In another letter case, the project is not the one that was read ahead.
    expect(await assistant.ok('list_refs', { project: 'acme/Handbook' })).toContain('suspended this in shop');
    expect(await paths(assistant)).toEqual(['acme/handbook']);
    stack.gitlab.requests.length = 0;
    expect(await assistant.fails('list_refs', { project: 'acme/shop' })).toContain('suspended');
    expect(await assistant.fails(...commit('acme/shop', 'x', 'n'))).toContain('suspended');
    expect(stack.gitlab.requests.filter(({ path }) => path !== '/projects/acme%2Fshop')).toEqual([]);
  });

  test('a reload takes effect and is recorded', async () => {
    const server = await stack.serve({}, TEAMS);
    const writer = await server.as({ groups: ['writers'] });
    await writer.ok('list_projects');
    writeFileSync(server.policyPath, TEAMS.replace('writers', 'others'));
    await vi.waitUntil(async () => (await writer.call('list_projects')).isError, {
      timeout: 20_000,
      interval: 250,
    });
    await vi.waitFor(() =>
      expect(server.auditRecords().map(({ action }) => action)).toContain('admin.policy_reload'),
    );
  });

  test('an API key is held to its scopes and team, and a tool can be kept for it', async () => {
    const { secret, key } = createApiKey({
      name: 'bot',
      scopes: ['read'],
      expires: new Date(Date.now() + 86_400_000),
    });
    const server = await stack.serve(
      { MCP_API_KEYS: formatApiKey(key) },
      `${TEAMS}tool_keys:\n  list_refs: [bot]\n`,
    );
    const asKey = (...call) => server.post(toolCall(...call), { authorization: `Bearer ${secret}` });
    expect((await asKey('list_refs', { project: 'acme/shop' })).json.result.isError).toBeUndefined();
    expect((await asKey(...commit('acme/shop', 'ai/x', 'docs/a'))).status).toBe(403);
    expect(
      await (
        await server.as({ sub: 'key:bot', groups: ['writers'] })
      ).fails('list_refs', { project: 'acme/shop' }),
    ).toContain('named API keys');
  });

  test('guardrail rules deny input, mask text and redact fields', async () => {
    const rules =
      "version: 1\nguardrails:\n  - tools: [list_projects]\n    deny: [{ pattern: 'payroll', message: Not here. }]\n    mask: [{ name: word, pattern: 'storefront' }]\n    redact: [default_branch]\n";
    const assistant = await alice({}, rules);
    expect(await assistant.fails('list_projects', { search: 'payroll' })).toContain('Not here.');
    expect(stack.gitlab.requests).toEqual([]);
    expect(rows(await assistant.ok('list_projects', { search: 'catalogue' }), 'projects')).toMatchObject([
      { default_branch: '[masked:field]', description: expect.stringContaining('The [masked:word]') },
    ]);
    expect(await assistant.ok('get_project', { project: 'acme/shop' })).toContain('The storefront');
  });
});

test('a deny rule sees through base64 and the spelling of a path', async () => {
  const assistant = await alice({}, "version: 1\nguardrails:\n  - deny: [{ pattern: 'DROP TABLE|^db/' }]\n");
  for (const change of [
    { path: 'a.sql', content: btoa('DROP TABLE users'), encoding: 'base64' },
    { path: './db/a.sql', content: '' },
  ]) {
    const args = {
      project: 'acme/shop',
      branch: 'x',
      message: 'Add',
      changes: [{ action: 'create', ...change }],
    };
    expect(await assistant.fails('commit_changes', args)).toContain('A rule of this server');
  }
  expect(stack.writes()).toEqual([]);
});

test.each(['issues', 'merge_requests'])('a secret in %s cannot be guessed by searching', async (kind) => {
  const { id, project, push } = await newRepository(stack.gitlab, { a: '1' });
  await push({ a: '2' }, 'work');
  await api('POST', `/projects/${id}/${kind}`, {
    title: 'Leak',
    description: `Rotate ${FAKE_TOKEN}`,
    source_branch: 'work',
    target_branch: 'main',
  });
  const found = async (search) => rows(await stack.ok(`list_${kind}`, { project, search }), kind).length;
  expect([await found('rotate'), await found(FAKE_TOKEN.slice(0, 9))]).toEqual([1, 0]);
});

describe('acting as the person', () => {
  const BY_IDENTITY = { GITLAB_SUDO_ENABLED: 'true', GITLAB_SUDO_PROVIDER: 'openid_connect' };
  const asAdministrator = () =>
    stack.gitlab.requests.filter(({ path, headers }) => !headers.sudo && path !== '/users');

  test("a login that matches nobody is told of GitLab's uid_field, since signing in may not help", async () => {
    const { fails } = await (await stack.serve(BY_IDENTITY)).as({ sub: 'f81d4fae-7dec' });
    expect(await fails('get_project', { project: 'acme/shop' })).toContain('uid_field');
  });

  test("GitLab's own permissions and history apply", async () => {
    const { project, git } = await newRepository(stack.gitlab, { a: '1' });
    const server = await stack.serve(BY_IDENTITY);
    expect(await (await server.as({ sub: 'carol' })).fails(...commit(project, 'work', 'n'))).toContain(
      'does not permit',
    );
    await (await server.as({ sub: 'bob' })).ok(...commit(project, 'work', 'n'));
    expect(git('log', '-1', '--format=%ae %(trailers:key=Requested-by)', 'work')).toBe('bob@acme.example');
    expect(asAdministrator()).toEqual([]);
  });

  test('nothing cached crosses between people', async () => {
    await api('POST', '/groups', { name: 'Board', path: 'board' });
    const { project } = await newRepository(stack.gitlab, undefined, { namespace: 'board' });
    await api('POST', '/groups/board/members', {
      user_id: (await api('GET', '/users?username=alice'))[0].id,
      access_level: 30,
    });
    const server = await stack.serve(BY_IDENTITY);
    const [alice, bob] = await Promise.all([server.as(), server.as({ sub: 'bob' })]);
    await alice.ok('get_project', { project });
    expect(await bob.fails('get_project', { project })).toContain('not found');
  });

  test.each([
    [
      BY_IDENTITY,
      { sub: 'nobody', preferred_username: 'root', email: 'bob@acme.example', email_verified: true },
      false,
    ],
    [BY_IDENTITY, { sub: 'BOB' }, false],
    [{ GITLAB_SUDO_ENABLED: 'true' }, { sub: 'x', email: 'Bob@acme.example', email_verified: true }, true],
    [
      { GITLAB_SUDO_ENABLED: 'true' },
      { sub: 'bob', email: 'bob@acme.example', email_verified: false },
      false,
    ],
    [{ GITLAB_SUDO_ENABLED: 'true' }, { sub: 'x', email: 'ob@acme.example', email_verified: true }, false],
  ])('with %j, %j matches: %s', async (settings, claims, matches) => {
    const { text, isError } = await (await (await stack.serve(settings)).as(claims)).call('whoami');
    expect(isError).toBe(!matches);
    expect(text).toContain(matches ? 'gitlab_user: bob' : 'found none');
    expect(asAdministrator()).toEqual([]);
  });
});

describe('audit', () => {
  test('the intent is stored before the write, and the outcome names person, client, object and commit', async () => {
    const { project, git } = await newRepository(stack.gitlab, { a: '1' });
    const server = await stack.serve();
    let atWrite;
    stack.gitlab.faults.add({ method: 'POST', before: () => (atWrite = server.auditRecords().at(-1)) });
    await server.postCall('commit_changes', {
      project,
      branch: 'main',
      message: 'Private words',
      changes: [{ action: 'create', path: 'n', content: 'Private words' }],
    });
    await server.app.close();
    expect(atWrite).toMatchObject({
      actor: 'alice',
      action: 'commit_changes',
      target: project,
      detail: { kind: 'intent' },
    });
    expect(server.auditRecords().find(({ detail }) => detail.kind === 'outcome').detail).toMatchObject({
      intent: atWrite.detail.seq,
      result: 'done',
      client: 'test-client',
      object: 'branch main',
      commit: git('rev-parse', 'main'),
    });
    expect(JSON.stringify([server.auditRecords(), server.logs])).not.toContain('Private words');
  });

  test.runIf(process.platform === 'linux')(
    'with a full disk, writes are refused and reads go on',
    async () => {
      const assistant = await alice({ AUDIT_LOG_PATH: '/dev/full' });
      expect(await assistant.fails(...commit('acme/shop', 'full', 'n'))).toMatch(/audit/i);
      expect(stack.writes()).toEqual([]);
      await assistant.ok('get_project', { project: 'acme/shop' });
    },
  );
});
