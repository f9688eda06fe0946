import { expect, test } from 'vitest';
import { wikiVersions } from '../../sandbox/gitlab/delivery/wiki.ts';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http } = await useGitLab();

async function wiki(name, page) {
  const { id } = await gitlab.api('POST', '/projects', { name });
  const at = `/projects/${id}/wikis`;
  return { id, at, page: await gitlab.api('POST', at, page) };
}

test("a nested page's title has no directory, and a bare title keeps it there", async () => {
  const { at, page } = await wiki('nested', { title: 'runbooks/On-call rota', content: 'Mondays' });
  expect(page).toMatchObject({ slug: 'runbooks/On-call-rota', title: 'On call rota' });
  expect((await http('GET', at)).body[0]).not.toHaveProperty('content');
  expect((await http('GET', `${at}?with_content=1`)).body[0].content).toBe('Mondays');
  expect(
    (await http('POST', at, { title: 'runbooks/on call rota', content: 'x' })).body.message.base[0],
  ).toContain('Duplicate page');
  expect((await http('PUT', `${at}/runbooks%2FOn-call-rota`, { title: 'Rota' })).body).toMatchObject({
    slug: 'runbooks/Rota',
    content: 'Mondays',
  });
  expect((await http('PUT', `${at}/runbooks%2FRota`, { title: '/Rota' })).body.slug).toBe('Rota');
  expect((await http('DELETE', `${at}/Rota`)).status).toBe(204);
  expect((await http('GET', `${at}/Rota`)).body).toEqual({ message: '404 Wiki Page Not Found' });
});

test('an update without a title moves a nested page to the top', async () => {
  const { at } = await wiki('moves', { title: 'runbooks/Rota', content: 'one' });
  expect((await http('PUT', `${at}/runbooks%2FRota`, { content: 'two' })).body.slug).toBe('Rota');
});

test('an update covers what is there and resets the format; the old version stays readable', async () => {
  const { at, id, page } = await wiki('versions', {
    title: 'a',
    content: 'one',
    format: 'asciidoc',
    front_matter: { title: 'A' },
  });
  expect(page).toMatchObject({ content: '---\ntitle: A\n---\none', front_matter: { title: 'A' } });
  expect((await http('PUT', `${at}/a`, { content: 'two' })).body).toMatchObject({
    format: 'markdown',
    content: 'two',
  });
  const [first] = wikiVersions(gitlab.instance.project(id)!).keys();
  expect((await http('GET', `${at}/a?version=${first}`)).body).toEqual(page);
});

test("a project's wiki can be searched until it is turned off", async () => {
  const { at, id } = await wiki('search', { title: 'Prices', content: '1\n2\n3\nTax is 20%' });
  const search = async (where) => (await http('GET', `${where}/search?scope=wiki_blobs&search=tax`)).body;
  expect(await search(`/projects/${id}`)).toMatchObject([
    { path: 'Prices.md', startline: 2, data: '2\n3\nTax is 20%\n' },
  ]);
  expect(await search('')).toHaveProperty('message.error');
  await http('PUT', `/projects/${id}`, { wiki_access_level: 'disabled' });
  expect((await http('GET', at)).status).toBe(403);
  expect(await search(`/projects/${id}`)).toEqual([]);
});
