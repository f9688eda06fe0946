import { expect, test } from 'vitest';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http, project } = await useGitLab();
const update = (file_path, content, last_commit_id?) => ({
  action: 'update',
  file_path,
  content,
  last_commit_id,
});

test.each([
  ['before-check', 400, /changed since you started editing it: a$/, 'theirs'],
  ['after-check', 201, /Change/, 'ours'],
  ['after-tip-read', 400, /reference update/, 'theirs'],
  ['after-write', 201, /Change/, 'theirs'],
])('a colleague pushing %s gives %i', async (at, status, message, kept) => {
  const { base, push, commit, git } = await project({ a: 'old' });
  gitlab.faults.add({ duringCommit: { at, run: () => push({ a: 'theirs' }) } });
  const reply = await commit([update('a', 'ours', base)]);
  expect(reply).toMatchObject({ status, body: { message: expect.stringMatching(message) } });
  expect(git('show', 'main:a')).toBe(kept);
});

test('last_commit_id fails open, and with start_sha looks at the default branch', async () => {
  const { base, push, commit } = await project({ a: '1' });
  await push({ a: '2', later: '1' });
  expect((await commit([update('a', '3', 'f'.repeat(40))])).status).toBe(201);
  expect((await commit([update('later', '2', base)])).status).toBe(201);
  expect((await commit([update('a', '4', base)], { branch: 'new', start_sha: base })).status).toBe(400);
  expect((await commit([update('a', '4')], { branch: 'new', start_sha: base })).body.parent_ids).toEqual([
    base,
  ]);
  expect((await commit([update('a', '5')], { branch: 'new', start_sha: base })).body.message).toMatch(
    /already exists/,
  );
  expect(
    (await commit([update('a', '5')], { branch: 'new', start_sha: base, force: true })).body.parent_ids,
  ).toEqual([base]);
  expect((await commit([update('a', '5')], { branch: 'absent' })).body.message).toMatch(
    /when you are on a branch/,
  );
});

test('a directory is replaced or removed whole, and a refusal changes nothing', async () => {
  const { commit, git } = await project({ 'x/1': '1', 'y/1': '1', 'z/1': '1', a: 'a', b: 'b' });
  await commit([
    { action: 'create', file_path: 'x', content: '' },
    { action: 'delete', file_path: 'y' },
    { action: 'move', previous_path: 'a', file_path: 'z' },
  ]);
  expect(
    (await commit([update('b', 'new'), { action: 'create', file_path: 'x', content: '' }])).body.message,
  ).toBe('A file with this name already exists');
  expect((await commit([update('y/1', '')])).body.message).toBe("A file with this name doesn't exist");
  expect(git('ls-tree', '-r', '--name-only', 'main')).toBe('b\nx\nz\n');
  expect(git('show', 'main:b')).toBe('b');
});

test('modes, odd names, and null or empty content', async () => {
  const { commit, git } = await project({ a: 'a\r\n', b: 'b', c: 'c' });
  await commit([
    { action: 'chmod', file_path: 'a', execute_filemode: true },
    { action: 'move', previous_path: 'a', file_path: 'ké "pt"', content: null, execute_filemode: false },
    { action: 'move', previous_path: 'b', file_path: 'emptied', content: '' },
    { ...update('c', null), execute_filemode: true },
  ]);
  expect(git('ls-tree', '--format=%(objectmode) %(objectsize)', 'main')).toBe(
    '100644 0\n100644 0\n100755 3\n',
  );
  expect(git('show', 'main:ké "pt"')).toBe('a\r\n');
  expect(git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main\n');
});

test('only create makes an LFS pointer', async () => {
  const { commit, repo } = await project({ '.gitattributes': '*.psd filter=lfs -text\n' });
  const raw = (query = '') => gitlab.api('GET', `${repo}/files/art%2Fa.psd/raw${query}`);
  await commit([{ action: 'create', file_path: 'art/a.psd', content: 'pixels' }]);
  expect(await raw()).toMatch(/^version https:\/\/git-lfs/);
  expect(await raw('?lfs=true')).toBe('pixels');
  await commit([update('art/a.psd', 'bare')]);
  expect(await raw()).toBe('bare');
});

test('cherry-pick and revert merge three ways and refuse conflicts', async () => {
  const { push, repo, git } = await project({ a: '1\n2\n3\n4\n5\n' });
  const sha = await push({ a: 'one\n2\n3\n4\n5\n' }, 'side');
  await push({ a: '1\n2\n3\n4\nfive\n' });
  const pick = (verb) => http('POST', `${repo}/commits/${sha}/${verb}`, { branch: 'main' });
  expect((await pick('cherry_pick')).status).toBe(201);
  expect(git('show', 'main:a')).toBe('one\n2\n3\n4\nfive\n');
  expect((await pick('cherry_pick')).body.error_code).toBe('empty');
  await pick('revert');
  expect(git('show', 'main:a')).toBe('1\n2\n3\n4\nfive\n');
  await push({ a: 'uno\n' });
  expect((await pick('cherry_pick')).body.error_code).toBe('conflict');
});

test('a form body is read as Rack reads it', async () => {
  const { repo, git } = await project({ a: '1' });
  const action = (name) => `actions[][action]=create&actions[][file_path]=${name}&actions[][content]=x`;
  const form = `commit_message=m&${action('b')}&${action('c')}`;
  await http('POST', `${repo}/commits?branch=main`, form, {
    'content-type': 'application/x-www-form-urlencoded',
  });
  expect(git('ls-tree', '--name-only', 'main')).toBe('a\nb\nc\n');
});

test('a lost or replaced reply comes before or after the work', async () => {
  const { commit, git } = await project({ a: '0' });
  gitlab.faults.add({ drop: 'before' });
  gitlab.faults.add({ drop: 'after' });
  gitlab.faults.add({ reply: { status: 429, body: 'Retry later' } });
  gitlab.faults.add({ replyAfter: { status: 502 } });
  await expect(commit([update('a', '1')])).rejects.toThrow('fetch failed');
  await expect(commit([update('a', '2')])).rejects.toThrow('fetch failed');
  expect(await commit([update('a', '3')])).toMatchObject({ status: 429, body: 'Retry later' });
  expect((await commit([update('a', '4')])).status).toBe(502);
  expect([git('show', 'main~2:a'), git('show', 'main~:a'), git('show', 'main:a')]).toEqual(['0', '2', '4']);
});

test('it can be steered over HTTP, by an administrator only', async () => {
  const { id, commit, git } = await project({ a: '0' });
  const push = { project: id, branch: 'main', files: { b: 'theirs' } };
  await http('DELETE', '/-/sandbox/requests');
  await http('POST', '/-/sandbox/faults', { duringCommit: { at: 'after-tip-read', push } });
  await commit([update('a', '1')]);
  expect(git('show', 'main:b')).toBe('theirs');
  expect((await http('GET', '/-/sandbox/requests')).body).toMatchObject([{ method: 'POST', status: 400 }]);
  expect((await fetch(`${gitlab.url}/-/sandbox/requests`)).status).toBe(401);
});

test('a new branch never lands on one that a colleague made meanwhile', async () => {
  const { base, push, commit, git } = await project({ a: 'old' });
  gitlab.faults.add({ duringCommit: { at: 'after-check', run: () => push({ a: 'theirs' }, 'new') } });
  expect((await commit([update('a', 'ours')], { branch: 'new', start_sha: base })).status).toBe(400);
  expect(git('show', 'new:a')).toBe('theirs');
});
