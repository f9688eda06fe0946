import { expect, test } from 'vitest';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http, project } = await useGitLab();
const { api } = gitlab;
const lines = Array.from({ length: 20 }, (_, index) => `line ${index + 1}\n`).join('');
const { id, push } = await project({ 'a.txt': lines });
const issue = async (fields = {}) =>
  `/projects/${id}/issues/${(await api('POST', `/projects/${id}/issues`, { title: 'Issue', ...fields })).iid}`;

const changed = lines.replace('line 5\n', 'five\nmore\n');
async function review(branch) {
  await push({ 'a.txt': changed }, branch);
  const { iid } = await api('POST', `/projects/${id}/merge_requests`, {
    title: 'Change',
    source_branch: branch,
    target_branch: 'main',
  });
  const path = `/projects/${id}/merge_requests/${iid}`;
  const place = {
    ...(await api('GET', path)).diff_refs,
    position_type: 'text',
    old_path: 'a.txt',
    new_path: 'a.txt',
  };
  return {
    path,
    comment: (line, body = 'Hm') =>
      http('POST', `${path}/discussions`, { body, position: { ...place, ...line } }),
  };
}

test.each([
  ['Done\n/close', 'closed'],
  ['/CLOSE \r\nDone', 'closed'],
  ['Done\n/cl\rose', 'closed'],
  ['\\/close', 'opened'],
  ['Done\n /close', 'opened'],
  ['```\n/close\n```', 'opened'],
  ['> Quote\n/close', 'opened'],
  ['- item\n/close', 'opened'],
  ['>>>\n/close\n>>>', 'opened'],
  ['<div>\n/close\n</div>', 'opened'],
  ['/closed', 'opened'],
])('the text %j leaves an issue %s', async (body, state) => {
  const commented = await issue();
  await api('POST', `${commented}/notes`, { body });
  expect((await api('GET', commented)).state).toBe(state);
  expect((await api('GET', await issue({ description: body }))).state).toBe(state);
});

test('a note of commands alone answers 202 and is not stored', async () => {
  const path = await issue();
  expect((await http('POST', `${path}/notes`, { body: '/title Better\n/assign @root' })).status).toBe(202);
  expect(await api('GET', path)).toMatchObject({
    title: 'Better',
    assignee: { username: 'root' },
    user_notes_count: 0,
  });
  const other = await api('POST', '/projects', { name: 'other' });
  await api('POST', `${path}/notes`, { body: `/move ${other.path_with_namespace}` });
  expect(await api('GET', `/projects/${other.id}/issues`)).toMatchObject([
    { id: (await api('GET', path)).moved_to_id },
  ]);
});

test('a position must name a line as the diff has it', async () => {
  const { comment } = await review('positions');
  const statuses = (places) => Promise.all(places.map(async (place) => (await comment(place)).status));
  expect(
    await statuses([
      { new_line: 6 },
      { old_line: 5 },
      { old_line: 6, new_line: 7 },
      { old_line: 20, new_line: 21 },
    ]),
  ).toEqual([201, 201, 201, 201]);
  expect(
    await statuses([
      { new_line: 7 },
      { old_line: 7, new_line: 7 },
      { old_line: 21, new_line: 22 },
      { new_line: 6, new_path: 'b' },
    ]),
  ).toEqual([400, 400, 400, 400]);
});

test('a thread takes replies and is resolved', async () => {
  const { path, comment } = await review('threads');
  const thread = `${path}/discussions/${(await comment({ new_line: 5 })).body.id}`;
  await api('POST', `${thread}/notes`, { body: 'Yes' });
  expect((await api('PUT', thread, { resolved: true })).notes).toMatchObject([
    { type: 'DiffNote', resolved: true },
    { body: 'Yes', resolved: true },
  ]);
});

test('a suggestion follows its line through a push, and applies once', async () => {
  const { path, comment } = await review('suggestions');
  const suggest = async (line) =>
    (await comment({ new_line: line }, '```suggestion:-0+0\nbetter\n```')).body.notes[0].suggestions[0].id;
  const [outdated, moved] = [await suggest(5), await suggest(6)];
  const pushed = `top\n${changed.replace('five', 'FIVE')}`;
  await push({ 'a.txt': pushed }, 'suggestions');
  expect((await http('PUT', '/suggestions/batch_apply', { ids: [outdated, moved] })).status).toBe(400);
  expect(await api('PUT', `/suggestions/${moved}/apply`)).toMatchObject({ applied: true, from_line: 7 });
  expect(await api('GET', `/projects/${id}/repository/files/a.txt/raw?ref=suggestions`)).toBe(
    pushed.replace('more', 'better'),
  );
  expect((await http('PUT', `/suggestions/${moved}/apply`)).status).toBe(400);
  expect(await api('GET', `${path}/versions`)).toHaveLength(3);
});
