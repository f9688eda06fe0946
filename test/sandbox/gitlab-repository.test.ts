import { expect, test } from 'vitest';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http, project } = await useGitLab();
const get = async (path) => (await http('GET', path)).body;

test('a file comes as JSON, as headers or raw, and a 404 says what is missing', async () => {
  const { repo, base, push } = await project({ 'src/é.ts': 'text' });
  const tip = await push({ other: '' });
  const file = `${repo}/files/${encodeURIComponent('src/é.ts')}`;
  expect(await get(`${file}?ref=main`)).toMatchObject({
    content: 'dGV4dA==',
    size: 4,
    commit_id: tip,
    last_commit_id: base,
  });
  expect((await http('HEAD', `${file}?ref=main`)).headers['x-gitlab-last-commit-id']).toBe(base);
  expect(await http('GET', `${file}/raw`)).toMatchObject({
    body: 'text',
    headers: { 'x-gitlab-commit-id': tip },
  });
  expect(await get(`${file}/blame?ref=main`)).toMatchObject([{ commit: { id: base }, lines: ['text'] }]);
  expect(await get(file)).toEqual({ error: 'ref is missing' });
  expect(await get(`${file}?ref=nope`)).toEqual({ message: '404 Commit Not Found' });
  expect(await get(`${repo}/files/src?ref=main`)).toEqual({ message: '404 File Not Found' });
});

test('a large blob is streamed whole', async () => {
  const { repo } = await project({ big: Buffer.alloc(11 * 2 ** 20, 'x') });
  expect((await get(`${repo}/files/big/raw`)).length).toBe(11 * 2 ** 20);
});

test('the tree pages by offset and by key, directories first', async () => {
  const { repo } = await project(
    Object.fromEntries(Array.from({ length: 45 }, (_, n) => [n ? `f${n}` : 'z/f', ''])),
  );
  const first = await http('GET', `${repo}/tree`);
  expect([first.body.length, first.body[0].path, first.headers['x-total']]).toEqual([20, 'z', '45']);
  const paths = [];
  for (let next = `${repo}/tree?pagination=keyset&recursive=true`; next;) {
    const { body, headers } = await http('GET', next);
    paths.push(...body.map(({ path }) => path));
    next = headers.link?.match(/api\/v4(.*?)>/)[1];
  }
  expect([paths.length, new Set(paths).size]).toEqual([46, 46]);
  expect((await http('GET', `${repo}/tree?path=nope`)).status).toBe(404);
});

test('commit lists have no totals, and take ranges, paths and trailers', async () => {
  const { repo, base, push } = await project({ a: '1' });
  const id = await push({ b: '1' }, 'main', { message: 'Add b\n\nKey: value', author: 'Dana' });
  const { headers } = await http('GET', `${repo}/commits?per_page=2`);
  expect([headers['x-total'], headers['x-next-page']]).toEqual([undefined, '2']);
  expect(await get(`${repo}/commits?ref_name=${base}..main&trailers=true`)).toMatchObject([
    { id, trailers: { Key: 'value' } },
  ]);
  expect(await get(`${repo}/commits?path=a&with_stats=true`)).toMatchObject([
    { id: base, stats: { additions: 1 } },
  ]);
  expect(await get(`${repo}/commits?author=dana&since=2020-01-01`)).toMatchObject([{ id }]);
  expect(await get(`${repo}/commits?ref_name=nope`)).toEqual([]);
  expect(await get(`${repo}/commits/${base.slice(0, 8)}/refs`)).toEqual([{ type: 'branch', name: 'main' }]);
});

test('diffs are cut, and compare starts at the merge base', async () => {
  const { repo, base, push } = await project({ old: 'same\n' });
  const sha = await push(
    {
      old: null,
      renamed: 'same\n',
      huge: 'line\n'.repeat(50_000),
      long: 'a long line\n'.repeat(2000),
      small: 'x\n',
    },
    'side',
  );
  await push({ onMain: '' });
  expect(await get(`${repo}/commits/${sha}/diff`)).toMatchObject([
    { new_path: 'huge', diff: '', too_large: true },
    { new_path: 'long', collapsed: false },
    { new_path: 'renamed', old_path: 'old', renamed_file: true, diff: '' },
    { new_path: 'small', diff: '@@ -0,0 +1 @@\n+x\n', a_mode: '0' },
  ]);
  const { diffs } = await get(`${repo}/compare?from=main&to=side`);
  expect(diffs.map(({ collapsed }) => collapsed)).toEqual([false, true, false, false]);
  expect((await get(`${repo}/compare?from=main&to=side&straight=true`)).diffs).toHaveLength(5);
  expect((await get(`${repo}/merge_base?refs[]=main&refs[]=side`)).id).toBe(base);
});

test('search takes filters, and beyond one project needs advanced search', async () => {
  const { id } = await project({ 'src/a.ts': '1\n2\n3\nNeedle\n5\n', 'b.md': 'needle\n' });
  expect(await get(`/projects/${id}/search?scope=blobs&search=needle+extension:ts`)).toMatchObject([
    { path: 'src/a.ts', startline: 2, data: '2\n3\nNeedle\n5\n', ref: 'main' },
  ]);
  expect(await get(`/projects/${id}/search?scope=blobs&search=needle`)).toHaveLength(2);
  expect(await get(`/projects/${id}/search?scope=commits&search=update`)).toHaveLength(1);
  expect((await http('GET', '/search?scope=blobs&search=needle')).status).toBe(400);
});

test('an imported repository keeps its tags, and pushes made with git are seen', async () => {
  const { id, repo, base, git } = await project({ a: '1' });
  await gitlab.api('POST', `${repo}/tags`, { tag_name: 'v1', ref: 'main', message: 'One' });
  git('branch', 'by/hand', base);
  expect((await get(`${repo}/branches/by%2Fhand`)).commit.id).toBe(base);
  await gitlab.importRepository(gitlab.repositoryPath(id), 'new/deep/copy');
  expect(await get('/projects/new%2Fdeep%2Fcopy/repository/tags')).toMatchObject([
    { name: 'v1', message: 'One', commit: { id: base } },
  ]);
  expect((await http('DELETE', `${repo}/branches/by%2Fhand`)).status).toBe(204);
  expect(await get(`${repo}/branches`)).toMatchObject([{ name: 'main', default: true, protected: true }]);
});
