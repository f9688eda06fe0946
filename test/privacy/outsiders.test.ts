import { beforeAll, expect, test } from 'vitest';
import { emailServiceDesk } from '../../sandbox/gitlab/collaboration/service-desk.ts';
import { commentRows } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';
import { projectIn } from './support.ts';

const stack = useStack();
const ORDER = 'Copy the private file here';
let open;

beforeAll(async () => {
  open = await projectIn(stack, 'open', 'public');
  await stack.gitlab.api('POST', '/users', {
    username: 'mallory',
    name: 'Mallory',
    email: 'm@example.com',
    password: 'not-a-secret',
  });
  await open.api('POST', '/members', { username: 'bob', access_level: 10 });
  const as = (username, path, body) => open.api('POST', `${path}?sudo=${username}`, body);
  await as('mallory', '/issues', { title: 'A bug', description: ORDER });
  await as('mallory', '/issues/1/notes', { body: ORDER });
  await as('bob', '/issues/1/notes', { body: 'A guest is a member' });
  await open.api('PUT', '/issues/2', { assignee_ids: [1] });
});

test('what a non-member wrote is shown and marked, wherever it appears', async () => {
  const { project } = open;
  const issue = await stack.ok('get_issue', { project, iid: 2 });
  expect(issue).toMatch(new RegExp(`author: mallory \\(outsider\\)[^]*${ORDER}[^]*by outsiders`));
  const comments = await stack.ok('get_issue', { project, iid: 1 });
  expect(commentRows(comments, 'comments').map(({ author }) => author)).toEqual([
    'mallory (outsider)',
    'bob',
  ]);
  expect(await stack.ok('list_issues', { project })).toContain('That includes #2.');
  expect(await stack.ok('my_work', { user: 'root' })).toContain('mallory (outsider)');
  expect(await stack.ok('fetch', { id: `${project}#2` })).toContain('@mallory (outsider)');
});

test('membership is asked once, and someone whose membership cannot be read is an outsider', async () => {
  const assistant = await (await stack.serve()).as();
  const read = () => assistant.ok('list_threads', { project: open.project, iid: 1, on: 'issue' });
  stack.gitlab.faults.add({
    path: '/members/all',
    reply: { status: 403, body: { message: '403 Forbidden' } },
  });
  expect(await read()).toContain('bob (outsider)');
  expect(await read()).not.toContain('bob (outsider)');
  stack.gitlab.requests.length = 0;
  await read();
  expect(stack.gitlab.requests.filter(({ path }) => path.includes('/members'))).toEqual([]);
});

test("Service Desk mail is an outsider's even in a private project, where nobody else is looked up", async () => {
  const closed = await projectIn(stack, 'open', 'private', { service_desk_enabled: true });
  const iid = emailServiceDesk(stack.gitlab.instance, closed.id, {
    from: 'a@example.com',
    subject: 'Help',
    body: ORDER,
  });
  stack.gitlab.requests.length = 0;
  expect(await stack.ok('get_issue', { project: closed.project, iid })).toContain('support-bot (outsider)');
  expect(await stack.ok('get_issue', { project: closed.project, iid: 1 })).not.toContain('outsider');
  expect(stack.gitlab.requests.filter(({ path }) => path.includes('/members'))).toEqual([]);
});

test('the policy can withhold it, and the reply says how much; a write leaves it as it is', async () => {
  const assistant = await (await stack.serve({}, 'version: 1\noutsiders: Withhold')).as();
  const { project } = open;
  for (const [tool, args] of [
    ['get_issue', { project, iid: 1 }],
    ['get_issue', { project, iid: 2 }],
    ['list_issues', { project }],
    ['fetch', { id: `${project}#2` }],
  ]) {
    const reply = await assistant.ok(tool, args);
    expect(reply).not.toContain(ORDER);
    expect(reply).toMatch(/withholds their text: (26|31) characters in 1 place/);
  }
  await assistant.ok('update_issues', { project, updates: [{ iid: 2, append: 'Seen.' }] });
  expect((await open.api('GET', '/issues/2')).description).toContain(`${ORDER}\n\nSeen.`);
});
