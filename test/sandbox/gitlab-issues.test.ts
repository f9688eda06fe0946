import { expect, test } from 'vitest';
import { seedCompany } from '../../sandbox/company/index.ts';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http } = await useGitLab();
await seedCompany(gitlab);
const { api } = gitlab;
const shop = '/projects/acme%2Fshop';
const admin = '/projects/acme%2Fshop-admin';
const open = async (fields, project = admin) =>
  `${project}/issues/${(await api('POST', `${project}/issues`, { title: 'Issue', ...fields })).iid}`;
const iids = async (path, as?) => (await api('GET', path, undefined, as)).map(({ iid }) => iid);

test('the company has issues to triage, a merged and an open merge request', async () => {
  expect(await iids(`${shop}/issues?labels=None&state=opened&per_page=100`)).toHaveLength(20);
  expect(await iids(`${shop}/issues?state=closed`)).toEqual([1]);
  const { commits } = await api('GET', `${shop}/repository/compare?from=v1.0.0&to=main`);
  expect(commits).toHaveLength(1);
  expect(await api('GET', `${shop}/repository/commits/${commits[0].id}/merge_requests`)).toMatchObject([
    { iid: 1, state: 'merged' },
  ]);
  expect(await iids(`${shop}/issues/2/closed_by`)).toEqual([2]);
  expect(await iids(`${shop}/issues/2/related_merge_requests`)).toEqual([2]);
});

test('lists filter, and the instance lists only your own by default', async () => {
  expect(await iids(`${shop}/issues?labels=checkout,priority::high&not[assignee_username]=bob`)).toEqual([3]);
  expect(await iids(`${shop}/issues?milestone=v1.1&assignee_id=None`)).toEqual([4]);
  expect(await iids('/groups/acme/issues?search=replica')).toEqual([1]);
  expect(await iids('/issues?search=gift')).toEqual([]);
  expect(await iids('/issues?search=gift&scope=all')).toEqual([12]);
  expect(await iids('/search?scope=issues&search=gift')).toEqual([12]);
  expect((await http('GET', `${shop}/issues?state=open`)).status).toBe(400);
});

test('an unknown label is created, a scoped one replaces its sibling, and an outsider is not assigned', async () => {
  const outsider = await api('POST', '/users', {
    username: 'dan',
    name: 'Dan',
    email: 'dan@example.com',
    force_random_password: true,
  });
  const issue = await open({ labels: 'bug,priority::low' });
  expect(
    await api('PUT', issue, {
      add_labels: 'Bgu,priority::high',
      remove_labels: 'bug',
      assignee_ids: [outsider.id],
    }),
  ).toMatchObject({
    labels: ['Bgu', 'priority::high'],
    assignees: [],
  });
  expect(await api('GET', `${admin}/labels/Bgu`)).toMatchObject({ is_project_label: true });
  expect((await http('PUT', `${admin}/labels/bug`, { color: '#000' })).status).toBe(404);
  expect((await http('POST', `${admin}/labels`, { name: 'bug', color: '#000' })).status).toBe(409);
});

test('a link to a confidential issue is hidden from a guest', async () => {
  const guest = await api('POST', '/users', {
    username: 'eve',
    name: 'Eve',
    email: 'eve@example.com',
    force_random_password: true,
  });
  await api('POST', '/groups/acme/members', { user_id: guest.id, access_level: 10 });
  const secret = await open({ confidential: true });
  const link = { target_project_id: 'acme/shop', target_issue_iid: 4, link_type: 'blocks' };
  await api('POST', `${secret}/links`, link);
  expect((await http('POST', `${secret}/links`, link)).status).toBe(409);
  expect(await api('GET', `${shop}/issues/4/links`)).toMatchObject([{ link_type: 'is_blocked_by' }]);
  expect(await iids(`${shop}/issues/4/links`, { sudo: 'eve' })).toEqual([]);
});

test('assignments, mentions and review requests become to-dos', async () => {
  const pending = () => api('GET', '/todos', undefined, { sudo: 'alice' });
  const todos = await pending();
  expect(todos.map((todo) => todo.action_name)).toEqual([
    'review_requested',
    'directly_addressed',
    'assigned',
  ]);
  await api('POST', `/todos/${todos[0].id}/mark_as_done`, {}, { sudo: 'alice' });
  expect(await pending()).toHaveLength(2);
  await api('POST', '/todos/mark_as_done', {}, { sudo: 'alice' });
  expect(await pending()).toEqual([]);
});

test('an upload comes back by its secret and name', async () => {
  const body = new FormData();
  body.set('file', new File(['bytes'], 'my shot.png'));
  const response = await fetch(`${gitlab.url}/api/v4${shop}/uploads`, {
    method: 'POST',
    body,
    headers: { 'private-token': gitlab.adminToken },
  });
  const { url, markdown } = await response.json();
  expect(markdown).toBe(`![my_shot](${url})`);
  expect((await http('GET', shop + url)).body).toBe('bytes');
  expect((await http('GET', admin + url)).status).toBe(404);
});
