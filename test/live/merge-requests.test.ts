import { expect, test } from 'vitest';
import { commentRows, field, rows } from '../support/replies.ts';
import { useScratchProject } from './scratch.ts';

const scratch = useScratchProject();
const { api, push } = scratch;
const LINES = Array.from({ length: 40 }, (_, index) => `line ${index + 1}\n`).join('');

/** Nothing here waits for GitLab's background work: that is the server's job. */
async function propose(source: string, files: Record<string, string>) {
  const sha = await push(source, files);
  const reply = await scratch.ok('save_merge_request', { project: scratch.project, source, title: source });
  const on = { project: scratch.project, iid: Number(field(reply, 'iid')) };
  return { on, sha, path: `merge_requests/${on.iid}` };
}

test("a push is seen at once, a list has the pipeline, and the project's default is applied", async () => {
  const { on, path } = await propose('pushed', { pushed: 'one\n' });
  const sha = await push('pushed', { pushed: 'two\n' });
  const text = await scratch.ok('get_merge_request', on);
  expect(field(text, 'stale') ?? field(text, 'sha')).toContain(sha.slice(0, 12));
  expect(text).not.toContain('conflicts');
  expect((await api('GET', path)).force_remove_source_branch).toBe(true);
  const list = await scratch.ok('list_merge_requests', { project: on.project, source: 'pushed' });
  expect(rows(list, 'merge_requests')).toMatchObject([{ pipeline: 'none' }]);
});

test('comments on ranges and files are taken, answered together, changed and deleted', async () => {
  await push('main', { ranged: LINES });
  const { on, sha, path } = await propose('ranged', {
    ranged: LINES.replace('line 5\nline 6\n', 'a\nb\nc\n'),
  });
  const comments = [{ start_line: 4, line: 6 }, { start_line: 5, old_line: 6 }, {}];
  const review = {
    ...on,
    sha,
    comments: comments.map((each) => ({ ...each, path: 'ranged', body: 'Why?' })),
  };
  for (let times = 0; times < 2; times++) await scratch.ok('review_merge_request', review);
  const text = await scratch.ok('list_threads', on);
  expect(
    commentRows(text)
      .map((row) => [row.start_line, row.line, row.old_line].join())
      .sort(),
  ).toEqual([',,', '4,6,', '5,,6']);
  expect(text).toContain('code:\n```\n4 line 4\n5 a\n6 b\n```');

  const subject = { ...on, on: 'merge_request' };
  const replies = commentRows(text).map(({ thread }) => ({
    thread,
    body: 'Done.',
    resolve: true,
  }));
  const [changed, deleted] = rows(await scratch.ok('comment', { ...subject, replies }), 'replies');
  await scratch.ok('comment', { ...subject, note: changed!.note, body: 'Mended.' });
  await scratch.ok('comment', { ...subject, note: deleted!.note, delete: true });
  const notes = (await api('GET', `${path}/notes`)).filter(({ system }) => !system);
  expect(notes.map(({ body, resolved }) => resolved && body).sort()).toEqual([
    'Done.',
    'Mended.',
    'Why?',
    'Why?',
    'Why?',
  ]);
});

test('drafts are saved once, and stay unpublished', async () => {
  const { on, sha, path } = await propose('drafted', { drafted: LINES });
  const review = {
    ...on,
    sha,
    draft: true,
    summary: 'Hm',
    comments: [{ path: 'drafted', line: 2, body: 'Why?' }],
  };
  for (let times = 0; times < 2; times++) await scratch.ok('review_merge_request', review);
  expect(await api('GET', `${path}/draft_notes`)).toHaveLength(2);
  expect(await scratch.ok('list_threads', on)).toContain('threads: none');
});

test("after a rebase, since shows only the author's change", async () => {
  await push('main', { rebased: LINES });
  const mine = LINES.replace('line 20\n', 'mine\n');
  const { on, sha: since } = await propose('rebased', { rebased: mine });
  const sha = await push('rebased', { rebased: mine.replace('mine', 'better') });
  await push('main', { rebased: `theirs\n${LINES}` });
  await scratch.ok('rebase_merge_request', { ...on, sha });
  const text = await scratch.ok('get_merge_request', { ...on, since });
  expect(text.match(/^\d+[+-].*/gm)).toEqual(['21-mine', '21+better']);
});
