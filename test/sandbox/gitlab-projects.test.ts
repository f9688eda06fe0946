import { expect, test } from 'vitest';
import { seedCompany } from '../../sandbox/company/index.ts';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http, project } = await useGitLab();
await seedCompany(gitlab);
const shop = '/projects/acme%2Fshop';
const paths = async (path) => (await gitlab.api('GET', path)).map((item) => item.path_with_namespace);

test('the company has its people and projects', async () => {
  expect(await gitlab.api('GET', '/users?extern_uid=bob&provider=openid_connect')).toMatchObject([
    { email: 'bob@acme.example' },
  ]);
  expect(await paths('/groups/acme/projects?search=shop&order_by=path&sort=asc')).toEqual([
    'acme/shop',
    'acme/shop-admin',
  ]);
  expect(await paths('/groups/acme/projects?topic=terraform')).toEqual([]);
  expect(
    await gitlab.api('GET', '/groups/acme/projects?topic=terraform&include_subgroups=true'),
  ).toMatchObject([{ default_branch: 'trunk' }]);
  expect(await gitlab.api('GET', `${shop}/languages`)).toEqual({ TypeScript: 100 });
  expect(await gitlab.api('GET', `${shop}/members/all`)).toHaveLength(4);
});

test('a project holds its runners token for maintainers, and not in the simple form', async () => {
  expect((await gitlab.api('GET', shop, undefined, { sudo: 'alice' })).runners_token).toMatch(/^GR/);
  expect(await gitlab.api('GET', shop, undefined, { sudo: 'bob' })).not.toHaveProperty('runners_token');
  expect((await gitlab.api('GET', '/projects?simple=true'))[0]).not.toHaveProperty('runners_token');
});

test('roles and protected branches decide who may push', async () => {
  const commit = async (sudo, branch) => {
    const actions = [{ action: 'create', file_path: sudo, content: '' }];
    const body = { branch, start_branch: 'main', commit_message: 'Try', actions };
    return (await http('POST', `${shop}/repository/commits`, body, { sudo })).status;
  };
  await gitlab.api('POST', `${shop}/protected_branches`, { name: 'release/*', push_access_level: 0 });
  expect([
    await commit('carol', 'x'),
    await commit('bob', 'main'),
    await commit('alice', 'release/1'),
  ]).toEqual([403, 403, 403]);
  expect([await commit('bob', 'x'), await commit('alice', 'main')]).toEqual([201, 201]);
});

test('tokens have scopes, and Sudo needs an administrator with its scope', async () => {
  const as = async (id, scopes) => ({
    'private-token': (
      await gitlab.api('POST', `/users/${id}/personal_access_tokens`, { name: 'test', scopes })
    ).token,
  });
  const reader = await as(2, ['read_api']);
  expect((await http('POST', '/projects', { name: 'x' }, reader)).body.error).toBe('insufficient_scope');
  expect((await http('GET', '/user?sudo=bob', undefined, reader)).status).toBe(403);
  expect((await http('GET', '/user?sudo=bob', undefined, await as(1, ['api']))).body.scope).toBe('sudo');
  expect((await http('GET', '/user?sudo=bob')).body.username).toBe('bob');
  expect((await http('GET', '/user?sudo=nobody')).status).toBe(404);
  expect((await http('GET', '/user', undefined, { 'private-token': 'wrong' })).status).toBe(401);
  const { id } = await project({ a: '' });
  expect((await http('GET', `/projects/${id}`, undefined, reader)).body).toEqual({
    message: '404 Project Not Found',
  });
});

test('a former path redirects GET and refuses the rest; deleting renames first', async () => {
  const { id } = await gitlab.api('POST', '/projects', { name: 'Old Name', initialize_with_readme: true });
  await gitlab.api('PUT', `/projects/${id}/transfer`, { namespace: 'acme' });
  expect(await http('GET', '/projects/root%2Fold-name/repository/tree?ref=main')).toMatchObject({
    status: 301,
    headers: { location: `${gitlab.url}/api/v4/projects/${id}/repository/tree?ref=main` },
  });
  expect((await http('HEAD', '/projects/root%2Fold-name')).status).toBe(405);
  expect((await http('POST', `/projects/${id}/fork`)).body).toMatchObject({
    empty_repo: false,
    forked_from_project: { id },
  });
  expect((await http('DELETE', `/projects/${id}`)).status).toBe(202);
  const full_path = `acme/old-name-deletion_scheduled-${id}`;
  expect((await http('GET', `/projects/${id}`)).body.path_with_namespace).toBe(full_path);
  await http('DELETE', `/projects/${id}`, { permanently_remove: true, full_path });
  expect((await http('GET', `/projects/${id}`)).status).toBe(404);
});

test("a push moves a project's last activity at most once an hour", async () => {
  const { id, push } = await project({ a: '1' });
  const activity = async () => (await gitlab.api('GET', `/projects/${id}`)).last_activity_at;
  gitlab.instance.project(id).lastActivityAt = '2020-01-01T00:00:00.000Z';
  await push({ a: '2' });
  const moved = await activity();
  await push({ a: '3' });
  expect([moved > '2021', await activity()]).toEqual([true, moved]);
});

test('faults skip, count and transform', async () => {
  gitlab.faults.add({
    method: 'GET',
    path: /^\/user$/,
    skip: 1,
    transform: (user) => ({ ...user, name: null }),
  });
  const name = async () => (await http('GET', '/user')).body.name;
  expect([await name(), await name(), await name()]).toEqual(['Administrator', null, 'Administrator']);
});
