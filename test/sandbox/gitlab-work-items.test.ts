import { expect, test } from 'vitest';
import { addVulnerability } from '../../sandbox/gitlab/delivery/vulnerabilities.ts';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, project, member } = await useGitLab();

async function graphql(query, variables, headers = { 'private-token': gitlab.adminToken }) {
  const response = await fetch(`${gitlab.url}/api/graphql`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = await response.json();
  return data ?? errors;
}

const mutate = async (name, input) =>
  (await graphql(`mutation($input: Input!) { ${name}(input: $input) { errors } }`, { input }))[name];

/** A project with one issue. */
async function fresh() {
  const { id } = await project({ 'a.txt': 'a\n' });
  const api = (method, route, body?) => gitlab.api(method, `/projects/${id}/${route}`, body);
  const issue = await api('POST', 'issues', { title: 'First', labels: 'bug' });
  return { id, api, path: gitlab.instance.project(id).fullPath, item: `gid://gitlab/WorkItem/${issue.id}` };
}

async function widget(path, name, headers?) {
  const query = `query($path: ID!) { namespace(fullPath: $path) { workItem { ... on WorkItemWidget${name} } } }`;
  return (await graphql(query, { path, iid: '1' }, headers)).namespace.workItem.widgets[0];
}

test('moves an issue once, by an input that the document spells out, and not with a token that only reads', async () => {
  const [from, to] = [await fresh(), await fresh()];
  const query =
    'mutation($a: ID!) { issueMove(input: { projectPath: $a, iid: $b, targetProjectPath: $c }) { errors } }';
  const move = (headers?) => graphql(query, { a: from.path, b: '1', c: to.path }, headers);
  const reader = await member(from.id, 40, ['read_api']);
  expect(await move(reader)).toEqual([{ message: expect.stringContaining('permission') }]);
  expect((await move()).issueMove).toMatchObject({ issue: { iid: '2' }, errors: [] });
  expect((await from.api('GET', 'issues/1')).state).toBe('closed');
  expect((await move()).issueMove.errors).toEqual([expect.stringContaining('Unable to move')]);
});

test('filters vulnerabilities, and shows a reporter none', async () => {
  const { id, path } = await fresh();
  addVulnerability(gitlab, id, { title: 'Minor', severity: 'low' });
  addVulnerability(gitlab, id, { title: 'Grave', severity: 'high', location: { start_line: 3 } });
  const list = async (headers?) =>
    (await graphql('query listProjectVulnerabilities', { fullPath: path, severity: ['HIGH'] }, headers))
      .project.vulnerabilities.nodes;
  expect(await list()).toMatchObject([{ title: 'Grave', location: { startLine: '3' } }]);
  expect(await list(await member(id, 20))).toEqual([]);
});

test('filters and pages work items, newest first', async () => {
  const { api, path } = await fresh();
  await api('POST', 'issues', { title: 'Unlabelled' });
  await api('POST', 'issues', { title: 'Last', labels: 'bug' });
  const list = async (after?) =>
    (
      await graphql('query($path: ID!) { project { workItems } }', {
        path,
        labelName: ['bug'],
        first: 1,
        after,
      })
    ).project.workItems;
  const first = await list();
  expect(first).toMatchObject({ nodes: [{ title: 'Last' }], pageInfo: { hasNextPage: true } });
  expect(await list(first.pageInfo.endCursor)).toMatchObject({
    nodes: [{ title: 'First' }],
    pageInfo: { hasNextPage: false },
  });
});

test('creates a task below an issue, and nothing when the parent is refused', async () => {
  const { api, path, item } = await fresh();
  const create = (type) =>
    mutate('workItemCreate', {
      namespacePath: path,
      title: 'Step',
      workItemTypeId: `gid://gitlab/WorkItems::Type/${type}`,
      hierarchyWidget: { parentId: item },
    });
  expect((await create(1)).errors).toHaveLength(1);
  expect((await create(5)).errors).toEqual([]);
  expect(await api('GET', 'issues')).toHaveLength(2);
  expect((await widget(path, 'Hierarchy')).children.nodes).toMatchObject([
    { title: 'Step', workItemType: { name: 'Task' } },
  ]);
});

test('updates only the fields that are given', async () => {
  const { api, item } = await fresh();
  await mutate('workItemUpdate', { id: item, stateEvent: 'CLOSE', weightWidget: { weight: 3 } });
  expect(await api('GET', 'issues/1')).toMatchObject({
    title: 'First',
    labels: ['bug'],
    state: 'closed',
    weight: 3,
  });
});

test('threads notes, and hides internal ones from a guest', async () => {
  const { id, path, item } = await fresh();
  const { note } = await mutate('createNote', { noteableId: item, body: 'Why?', internal: true });
  await mutate('createNote', { noteableId: item, body: 'Because.', discussionId: note.discussion.id });
  expect((await widget(path, 'Notes')).discussions.nodes).toMatchObject([
    { notes: { nodes: [{ body: 'Why?' }, { body: 'Because.' }] } },
  ]);
  expect((await widget(path, 'Notes', await member(id, 10))).discussions.nodes).toEqual([]);
});
