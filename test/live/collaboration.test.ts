import { describe, expect, test, vi } from 'vitest';
import { field } from '../support/replies.ts';
import { PATIENTLY, useScratchProject } from './scratch.ts';

const scratch = useScratchProject();
const { api, push, tip, content } = scratch;

/** Waits until GitLab has worked out the diff of this head, and that it can be merged. */
const settled = (iid: number, sha: string) =>
  expect
    .poll(() => api('GET', `merge_requests/${iid}`), PATIENTLY)
    .toMatchObject({ diff_refs: { head_sha: sha }, detailed_merge_status: 'mergeable' });

async function propose(source: string, files: Record<string, string>) {
  const sha = await push(source, files);
  const reply = await scratch.ok('save_merge_request', { project: scratch.project, source, title: source });
  const iid = Number(field(reply, 'iid'));
  await settled(iid, sha);
  return { project: scratch.project, iid, sha };
}

describe('quick actions', () => {
  test('GitLab runs one that reaches it, so the tests below can fail', async () => {
    const { iid } = await api('POST', 'issues', { title: 'Unguarded' });
    await api('POST', `issues/${iid}/notes`, { body: 'Done.\n/close' });
    expect((await api('GET', `issues/${iid}`)).state).toBe('closed');
  });

  test.each(['/close', 'Text\n/close', 'Text\r\n/CLOSE\r\n', '```\ncode\n```\n/close', '> Quote\n\n/close'])(
    '%j in a comment stays text',
    async (body) => {
      const { iid } = await api('POST', 'issues', { title: 'Guarded' });
      await scratch.ok('comment', { project: scratch.project, on: 'issue', iid, body });
      expect((await api('GET', `issues/${iid}`)).state).toBe('opened');
      expect(await api('GET', `issues/${iid}/notes`)).toMatchObject([
        { body: expect.stringMatching(/\/close/i) },
      ]);
    },
  );

  test('one in a description stays text', async () => {
    const reply = await scratch.ok('create_issue', {
      project: scratch.project,
      title: 'Ours',
      description: '/title Theirs',
    });
    expect(await api('GET', `issues/${field(reply, 'iid')}`)).toMatchObject({
      title: 'Ours',
      description: expect.stringContaining('/title Theirs'),
    });
  });
});

describe('merge requests', () => {
  test('a review lands on added, removed, unchanged and unshown lines, once', async () => {
    const lines = Array.from({ length: 40 }, (_, index) => `line ${index + 1}\n`);
    await push('main', { 'list.txt': lines.join('') });
    const pinned = await propose('reviewed', {
      'list.txt': lines.toSpliced(4, 1, 'new\n', 'newer\n').join(''),
    });
    const read = await scratch.ok('get_merge_request', { project: pinned.project, iid: pinned.iid });
    expect(read).toContain('6+newer');
    expect([field(read, 'sha'), field(read, 'missing')]).toEqual([pinned.sha.slice(0, 12), undefined]);
    const comments = [
      { line: 6, body: 'added' },
      { old_line: 5, body: 'removed' },
      { line: 7, body: 'unchanged' },
      { line: 31, body: 'unshown' },
    ];
    const review = { ...pinned, comments: comments.map((comment) => ({ path: 'list.txt', ...comment })) };
    await scratch.ok('review_merge_request', review);
    await scratch.ok('review_merge_request', review);

    const notes = (await api('GET', `merge_requests/${pinned.iid}/notes`)).filter(({ position }) => position);
    const placed = notes.map(
      ({ body, position }) =>
        `${/\w+/.exec(body)![0]} ${position.old_line ?? '-'} ${position.new_line ?? '-'}`,
    );
    expect(placed.sort()).toEqual(['added - 6', 'removed 5 -', 'unchanged 6 7', 'unshown 30 31']);
  });

  test('only the head that was read is merged', async () => {
    const stale = await propose('merged', { 'feature.txt': 'one\n' });
    const sha = await push('merged', { 'feature.txt': 'two\n' });
    await settled(stale.iid, sha);
    const before = await tip('main');
    await scratch.fails('merge_merge_request', stale);
    expect(await tip('main')).toBe(before);

    // GitLab may be checking again whether it can be merged.
    const reply = await vi.waitFor(() => scratch.ok('merge_merge_request', { ...stale, sha }), PATIENTLY);
    expect(await tip('main')).toBe(field(reply, 'commit'));
    expect(await content('main', 'feature.txt')).toBe('two\n');
    expect(await scratch.ok('merge_merge_request', { ...stale, sha })).toContain('already merged');
  });
});
