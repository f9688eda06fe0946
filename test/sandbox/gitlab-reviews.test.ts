import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http, project, member } = await useGitLab();
const { api } = gitlab;
const { id, push, git } = await project({ 'a.txt': 'one\n' });

async function propose(branch) {
  await push({ 'a.txt': `one\n${branch}\n` }, branch);
  const fields = { title: branch, source_branch: branch, target_branch: 'main' };
  const { iid } = await api('POST', `/projects/${id}/merge_requests`, fields);
  const path = `/projects/${id}/merge_requests/${iid}`;
  const place = {
    ...(await api('GET', path)).diff_refs,
    position_type: 'text',
    old_path: 'a.txt',
    new_path: 'a.txt',
  };
  const draft = async (note, rest = {}) =>
    `${path}/draft_notes/${(await api('POST', `${path}/draft_notes`, { note, ...rest })).id}`;
  return { iid, path, draft, line: (new_line) => ({ position: { ...place, new_line } }) };
}

test('publishes drafts as threads, and drops one whose line is not in the diff', async () => {
  const { path, draft, line } = await propose('publish');
  await draft('Here', line(2));
  await draft('Lost', line(90));
  await draft('Overall');
  expect((await http('POST', `${path}/draft_notes/bulk_publish`)).status).toBe(204);
  expect(await api('GET', `${path}/notes?sort=asc`)).toMatchObject([
    { body: 'Here', type: 'DiffNote', position: { new_line: 2 } },
    { body: 'Overall', type: 'DiscussionNote' },
  ]);
  expect(await api('GET', `${path}/draft_notes`)).toEqual([]);
});

test('lets only its author read, change and delete a draft', async () => {
  const { draft, line } = await propose('change');
  const one = await draft('First', line(2));
  expect((await http('GET', one, undefined, await member(id, 40))).status).toBe(404);
  await api('PUT', one, { note: 'Second' });
  expect(await api('GET', one)).toMatchObject({ note: 'Second', position: { new_line: null } });
  await api('DELETE', one);
  expect((await http('GET', one)).status).toBe(404);
});

test('a published reply resolves its thread or reopens it', async () => {
  const { path, draft } = await propose('reply');
  const thread = await api('POST', `${path}/discussions`, { body: 'Why?' });
  for (const resolved of [true, false]) {
    const reply = await draft('Because', {
      in_reply_to_discussion_id: thread.id,
      resolve_discussion: resolved,
    });
    await api('PUT', `${reply}/publish`);
    expect((await api('GET', `${path}/discussions/${thread.id}`)).notes[0].resolved).toBe(resolved);
  }
});

test("gives a version git's patch id", async () => {
  const { path } = await propose('patch');
  const expected = execFileSync('git', ['patch-id', '--stable'], { input: git('diff', 'main', 'patch') });
  expect((await api('GET', `${path}/versions`))[0].patch_id_sha).toBe(expected.toString().slice(0, 40));
});

test('tracks time on a merge request, and lists by approver', async () => {
  const { iid, path } = await propose('time');
  expect(await api('POST', `${path}/add_spent_time`, { duration: '1h' })).toMatchObject({
    total_time_spent: 3600,
  });
  const { body } = await http('POST', `${path}/approve`, {}, await member(id, 30));
  const query = `approved_by_usernames[]=${body.approved_by[0].user.username}`;
  expect(await api('GET', `/projects/${id}/merge_requests?${query}`)).toMatchObject([{ iid }]);
});

test('tells over GraphQL that there are conflicts, and not where', async () => {
  const { iid } = await propose('conflict');
  await push({ 'a.txt': 'one\nother\n' });
  const variables = { fullPath: (await api('GET', `/projects/${id}`)).path_with_namespace, iid: `${iid}` };
  const ask = (fields) =>
    api('POST', '/api/graphql', { query: `query getMergeRequestConflicts { ${fields} }`, variables });
  expect((await ask('conflicts')).data.project.mergeRequest).toEqual({ conflicts: true });
  expect((await ask('conflictFiles')).errors[0].message).toContain("'conflictFiles' doesn't exist");
});

test('tells which approval rules are met', async () => {
  const { path } = await propose('rules');
  await api('POST', `/projects/${id}/approval_rules`, { name: 'One', approvals_required: 1 });
  expect((await api('GET', `${path}/approval_state`)).rules).toMatchObject([
    { name: 'One', approved: false },
  ]);
  await http('POST', `${path}/approve`, {}, await member(id, 30));
  expect((await api('GET', `${path}/approval_state`)).rules).toMatchObject([{ approved: true }]);
});
