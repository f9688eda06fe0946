import { expect, test } from 'vitest';
import { field, rows } from '../support/replies.ts';
import { useScratchProject } from './scratch.ts';

const scratch = useScratchProject();
const { api, push } = scratch;
const call = (tool: string, args: object = {}) => scratch.ok(tool, { project: scratch.project, ...args });

test('a full ref name picks the branch over the tag, and the URL in the reply leads back to it', async () => {
  const tagged = await push('read/twin', { 'twin.txt': 'tag\n' });
  await api('POST', 'repository/tags', { tag_name: 'read/twin', ref: tagged });
  const tip = await push('read/twin', { 'later.txt': 'branch\n' });
  for (const [tool, args, idLength] of [
    ['read_files', { paths: ['twin.txt'] }, 40],
    ['list_files', {}, 40],
    ['get_blame', { path: 'twin.txt' }, 12],
  ] as const) {
    const reply = await call(tool, { ...args, ref: 'refs/heads/read/twin' });
    const opened = await scratch.ok('open_link', { url: field(reply, 'url') });
    for (const each of [reply, opened]) expect(field(each, 'commit')).toBe(tip.slice(0, idLength));
    expect(field(await call(tool, { ...args, ref: 'read/twin' }), 'commit')).toBe(tagged.slice(0, idLength));
  }
});

test('a branch is listed just after it was made', async () => {
  await call('list_refs', { search: 'read/fresh' });
  await push('read/fresh', { 'fresh.txt': '' });
  expect(rows(await call('list_refs', { search: 'read/fresh' }), 'branches')).toMatchObject([
    { name: 'read/fresh' },
  ]);
});

test("git's alternatives work in the author filter", async () => {
  const tip = await push('read/author', { 'author.txt': '' });
  const [newest] = rows(await call('list_commits', { ref: 'read/author', author: 'me' }), 'commits');
  expect(newest?.commit).toBe(tip.slice(0, 12));
});

test('a pattern is found by git', async () => {
  const tip = await push('read/search', { 'search.ts': 'const items0 = 1;\ncharge(items[0]);\n' });
  const reply = await call('search_code', { ref: 'read/search', query: String.raw`items\[\d`, regex: true });
  expect(field(reply, 'commit')).toBe(tip.slice(0, 12));
  expect(rows(reply, 'matches')).toMatchObject([{ path: 'search.ts', line: '2' }]);
});
