import { expect, test } from 'vitest';
import { addPipeline } from '../../sandbox/gitlab/delivery/setup.ts';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http, project, member } = await useGitLab();

async function fresh() {
  const { id, push } = await project({ 'a.txt': 'a\n' });
  const api = (method, route, body?) => gitlab.api(method, `/projects/${id}/${route}`, body);
  return { id, push, api };
}

test("lists a milestone's items, and frees them when it or a label is deleted", async () => {
  const { api, push } = await fresh();
  const { id: milestone_id } = await api('POST', 'milestones', { title: 'v1' });
  await api('POST', 'labels', { name: 'urgent', color: 'red', priority: 0 });
  await api('POST', 'issues', { title: 'Urgent', milestone_id, labels: 'urgent' });
  await api('POST', 'issues', { title: 'Planned', milestone_id });
  await api('POST', 'issues', { title: 'Unplanned' });
  await push({ 'b.txt': 'b\n' }, 'b');
  await api('POST', 'merge_requests', {
    title: 'B',
    source_branch: 'b',
    target_branch: 'main',
    milestone_id,
  });
  expect(await api('GET', `milestones/${milestone_id}/issues`)).toMatchObject([{ iid: 1 }, { iid: 2 }]);
  expect(await api('GET', `milestones/${milestone_id}/merge_requests`)).toMatchObject([{ title: 'B' }]);
  expect(await api('GET', 'milestones?updated_before=2020-01-01')).toEqual([]);
  await api('DELETE', `milestones/${milestone_id}`);
  await api('DELETE', 'labels/urgent');
  expect(await api('GET', 'issues/1')).toMatchObject({ milestone: null, labels: [] });
});

test('reads one link', async () => {
  const { id, api } = await fresh();
  for (const title of ['A', 'B']) await api('POST', 'issues', { title });
  const link = await api('POST', 'issues/1/links', { target_project_id: id, target_issue_iid: 2 });
  expect(await api('GET', `issues/2/links/${link.id}`)).toMatchObject({ source_issue: { iid: 1 } });
});

test("filters a project's events, and gives a person their own unless they ask for all", async () => {
  const { id, api } = await fresh();
  const person = await member(id, 30);
  await api('POST', 'issues', { title: 'A' });
  await http('PUT', `/projects/${id}/issues/1`, { state_event: 'close' }, person);
  expect(await api('GET', 'events?action=created&target_type=issue')).toMatchObject([
    { action_name: 'opened' },
  ]);
  expect((await http('GET', '/events', undefined, person)).body).toMatchObject([{ action_name: 'closed' }]);
  expect((await http('GET', '/events?scope=all', undefined, person)).body).toHaveLength(3);
});

test('filters deployments by status, and reads one', async () => {
  const { id, api } = await fresh();
  const jobs = [
    { name: 'a', environment: 'staging' },
    { name: 'b', environment: 'production', status: 'failed' as const },
  ];
  await addPipeline(gitlab, id, { jobs });
  const failed = await api('GET', 'deployments?status=failed');
  expect(failed).toMatchObject([{ environment: { name: 'production' } }]);
  expect(await api('GET', `deployments/${failed[0].id}`)).toEqual(failed[0]);
});

test("changes a release's milestones, and keeps the tag of a deleted release", async () => {
  const { api } = await fresh();
  await api('POST', 'milestones', { title: 'v1' });
  await api('POST', 'releases', { tag_name: 'v1', ref: 'main' });
  expect((await api('PUT', 'releases/v1', { milestones: ['v1'] })).milestones).toMatchObject([
    { title: 'v1' },
  ]);
  await api('DELETE', 'releases/v1');
  expect(await api('GET', 'releases')).toEqual([]);
  expect(await api('GET', 'repository/tags')).toMatchObject([{ name: 'v1' }]);
});

test("records who changed an issue's labels and state", async () => {
  const { api } = await fresh();
  await api('POST', 'issues', { title: 'A', labels: 'old' });
  await api('PUT', 'issues/1', { add_labels: 'new', state_event: 'close' });
  await api('POST', 'issues/1/notes', { body: '/unlabel ~old\n/reopen' });
  const labels = await api('GET', 'issues/1/resource_label_events');
  expect(labels.map(({ action, label }) => `${action} ${label.name}`)).toEqual([
    'add old',
    'add new',
    'remove old',
  ]);
  expect(await api('GET', 'issues/1/resource_state_events')).toMatchObject([
    { state: 'closed' },
    { state: 'reopened' },
  ]);
});

test('changes and deletes a variable, by scope when its key is not enough', async () => {
  const { api } = await fresh();
  for (const environment_scope of ['*', 'staging'])
    await api('POST', 'variables', { key: 'A', value: '1', environment_scope });
  await expect(api('GET', 'variables/A')).rejects.toMatchObject({ status: 409 });
  await api('PUT', 'variables/A', { value: '2', filter: { environment_scope: 'staging' } });
  await api('DELETE', 'variables/A?filter[environment_scope]=*');
  expect(await api('GET', 'variables/A')).toMatchObject({ value: '2', environment_scope: 'staging' });
});

test('a deployment lists what was merged since the one before', async () => {
  const { id, api, push } = await fresh();
  for (const title of ['first', 'second']) {
    await push({ [title]: title }, title);
    const { iid } = await api('POST', 'merge_requests', {
      title,
      source_branch: title,
      target_branch: 'main',
    });
    await api('PUT', `merge_requests/${iid}/merge`);
    await addPipeline(gitlab, id, { jobs: [{ name: 'deploy', environment: 'production' }] });
  }
  const [last] = await api('GET', 'deployments?sort=desc');
  expect(await api('GET', `deployments/${last.id}/merge_requests`)).toMatchObject([{ title: 'second' }]);
});

test('counts thumbs as votes, and sorts by them', async () => {
  const { api } = await fresh();
  for (const title of ['Liked', 'Newer']) await api('POST', 'issues', { title });
  await api('POST', 'issues/1/award_emoji', { name: 'thumbsup' });
  expect(await api('GET', 'issues?order_by=popularity')).toMatchObject([
    { iid: 1, upvotes: 1 },
    { upvotes: 0 },
  ]);
});
