import { describe, expect, test } from 'vitest';
import { field } from '../support/replies.ts';
import { useScratchProject } from './scratch.ts';

const scratch = useScratchProject();
const { api, push, tip, content } = scratch;
const commit = (branch: string, base: string, ...changes: object[]) => ({
  project: scratch.project,
  branch,
  base,
  message: 'Change',
  changes,
});
const edit = (path: string, old: string, next: string) => ({ action: 'edit', path, old, new: next });

describe('commits', () => {
  test('one commit edits, moves and creates, and keeps every other byte', async () => {
    const path = 'src/a b+ü#.txt';
    const base = await push('feature/bytes', { [path]: '\uFEFFone\r\ntwo\r\nthree', 'old.txt': 'moved\n' });
    expect(
      await scratch.ok('read_files', { project: scratch.project, ref: 'feature/bytes', paths: [path] }),
    ).toContain('three');
    const reply = await scratch.ok(
      'commit_changes',
      commit(
        'feature/bytes',
        base,
        edit(path, 'two', '2'),
        { action: 'move', path: 'old.txt', to: 'new.txt' },
        { action: 'create', path: 'empty.txt', content: '' },
      ),
    );

    const made = field(reply, 'commit')!;
    expect(await tip('feature/bytes')).toBe(made);
    expect((await api('GET', `repository/commits/${made}`)).parent_ids).toEqual([base]);
    expect(await content(made, path)).toBe('\uFEFFone\r\n2\r\nthree');
    expect(await content(made, 'new.txt')).toBe('moved\n');
    expect(await content(made, 'empty.txt')).toBe('');
  });

  test("a colleague's change to the same file is a conflict, and to another file is not", async () => {
    const base = await push('shared', { 'a.txt': 'one\n', 'b.txt': 'one\n' });
    const theirs = await push('shared', { 'a.txt': 'one\ntheirs\n' });
    expect(
      await scratch.fails('commit_changes', commit('shared', base, edit('a.txt', 'one', 'ours'))),
    ).toContain('a.txt changed');
    expect(await tip('shared')).toBe(theirs);

    await scratch.ok('commit_changes', commit('shared', base, edit('b.txt', 'one', 'ours')));
    expect(await content('shared', 'a.txt')).toBe('one\ntheirs\n');
    expect(await content('shared', 'b.txt')).toBe('ours\n');
  });

  test('a change that was undone since base does not get in the way', async () => {
    const base = await push('undone', { 'a.txt': 'one\n' });
    await push('undone', { 'a.txt': 'for a while\n' });
    await push('undone', { 'a.txt': 'one\n' });
    await scratch.ok('commit_changes', commit('undone', base, edit('a.txt', 'one', 'ours')));
    expect(await content('undone', 'a.txt')).toBe('ours\n');
  });

  test("a comparison takes a commit's parent as sha^, which pick_commit relies on", async () => {
    const sha = await push('parent', { 'picked.txt': 'one\n' });
    expect(await api('GET', `repository/compare?from=${sha}%5E&to=${sha}&straight=true`)).toMatchObject({
      diffs: [{ new_path: 'picked.txt' }],
    });
  });

  test('a call that is sent again makes no second commit, even after a later push', async () => {
    const base = await push('source', { 'log.txt': 'one\n' });
    const call = commit('resent', base, edit('log.txt', 'one', 'one\nmore'));
    const first = field(await scratch.ok('commit_changes', call), 'commit');
    const later = await push('resent', { 'other.txt': 'later\n' });
    expect(field(await scratch.ok('commit_changes', call), 'commit')).toBe(first);
    expect(await tip('resent')).toBe(later);
  });

  test('of two changes to one file at once, the one reported as made is the one that stands', async () => {
    const base = await push('race', { 'a.txt': 'start\n' });
    const words = ['left', 'right'];
    const replies = await Promise.all(
      words.map((word) => scratch.call('commit_changes', commit('race', base, edit('a.txt', 'start', word)))),
    );
    const made = words.filter((_, index) => !replies[index].isError);
    expect(made).toHaveLength(1);
    expect(await content('race', 'a.txt')).toBe(`${made[0]}\n`);
  });

  test('a file is never put over a folder', async () => {
    const base = await push('folder', { 'docs/guide.md': 'guide\n', 'note.md': 'note\n' });
    for (const change of [
      { action: 'create', path: 'docs', content: 'x' },
      { action: 'move', path: 'note.md', to: 'docs' },
    ])
      expect(await scratch.fails('commit_changes', commit('folder', base, change))).toContain('is a folder');
    expect(await tip('folder')).toBe(base);
  });

  test('the pointer of a file in Git LFS is never overwritten', async () => {
    await push('lfs', { '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n' });
    const base = await push('lfs', { 'model.bin': 'weights' });
    expect(await content(base, 'model.bin'), 'Git LFS must be on for this test').toContain('git-lfs');
    const change = { action: 'replace', path: 'model.bin', content: 'other' };
    expect(await scratch.fails('commit_changes', commit('lfs', base, change))).toContain('Git LFS');
    expect(await tip('lfs')).toBe(base);
  });
});

test('a release tags the given commit once, and its tag is never moved', async () => {
  const sha = await push('release', { VERSION: '1\n' });
  const later = await push('release', { VERSION: '2\n' });
  const release = { project: scratch.project, tag: 'v1.0.0', sha, notes: 'The first release.' };
  await scratch.ok('create_release', release);
  expect(await scratch.ok('create_release', release)).toContain('already there');
  expect(await scratch.fails('create_release', { ...release, sha: later })).toContain('already exists');
  expect(await api('GET', 'releases')).toMatchObject([{ tag_name: 'v1.0.0', commit: { id: sha } }]);
});

test("a wiki page keeps its folder through an edit, and a colleague's change is not replaced", async () => {
  const page = { project: scratch.project, page: 'guides/set-up' };
  const path = `wikis/${encodeURIComponent(page.page)}`;
  await scratch.ok('save_wiki_page', { ...page, content: 'Step one.' });
  await scratch.ok('save_wiki_page', { ...page, edits: [{ old: 'one', new: 'two' }] });
  expect(await api('GET', path)).toMatchObject({ slug: page.page, content: 'Step two.' });

  const version = field(await scratch.ok('read_wiki', page), 'version');
  await api('PUT', path, { title: page.page, content: 'Theirs.' });
  expect(await scratch.fails('save_wiki_page', { ...page, version, content: 'Ours.' })).toContain(
    'has changed',
  );
  expect((await api('GET', path)).content).toBe('Theirs.');
});
