import { expect, test } from 'vitest';
import { addVulnerability } from '../../sandbox/gitlab/delivery/vulnerabilities.ts';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http, project } = await useGitLab();

test('a release makes its tag, once, and goes with it', async () => {
  const { id, base, git, repo } = await project({ 'a.txt': 'a' });
  const create = (body) => http('POST', `/projects/${id}/releases`, { tag_name: 'shop/v1', ...body });
  expect(await create({})).toMatchObject({ status: 422, body: { message: 'Ref is not specified' } });
  expect(await create({ ref: 'main', milestones: ['Nope'] })).toMatchObject({
    status: 400,
    body: { message: 'Milestone(s) not found: Nope' },
  });
  expect(git('tag')).toBe('');
  expect(await create({ ref: 'main', description: 'Notes' })).toMatchObject({
    status: 201,
    body: { name: 'shop/v1', commit: { id: base } },
  });
  expect((await create({ ref: 'main' })).status).toBe(409);
  expect((await http('GET', `${repo}/tags/shop%2Fv1`)).body.release.description).toBe('Notes');
  await http('DELETE', `${repo}/tags/shop%2Fv1`);
  expect((await http('GET', `/projects/${id}/releases/shop%2Fv1`)).status).toBe(404);
});

test('an existing tag wins over ref', async () => {
  const { id, base, push, repo } = await project({ 'a.txt': 'a' });
  await http('POST', `${repo}/tags`, { tag_name: 'v1', ref: 'main', message: 'Annotated' });
  const ref = await push({ 'b.txt': 'b' });
  expect((await http('POST', `/projects/${id}/releases`, { tag_name: 'v1', ref })).body.commit.id).toBe(base);
});

test('a release shows its milestones', async () => {
  const { id } = await project({ 'a.txt': 'a' });
  await gitlab.api('POST', `/projects/${id}/milestones`, { title: 'Spring' });
  await gitlab.api('POST', `/projects/${id}/releases`, {
    tag_name: 'v1',
    ref: 'main',
    milestones: ['Spring'],
  });
  expect((await http('GET', `/projects/${id}/releases`)).body).toMatchObject([
    { milestones: [{ title: 'Spring' }] },
  ]);
});

test('vulnerabilities need Ultimate, and cannot be filtered', async () => {
  const { id } = await project({ 'a.txt': 'a' });
  addVulnerability(gitlab, id, { title: 'Old', state: 'dismissed', severity: 'high' });
  addVulnerability(gitlab, id, { title: 'New', location: { file: 'a.txt' } });
  const get = (path) => http('GET', `/projects/${id}/${path}`);
  const { body } = await get('vulnerabilities?severity=high');
  expect(body.map(({ finding }) => JSON.parse(finding.raw_metadata).location)).toEqual([
    {},
    { file: 'a.txt' },
  ]);
  for (const [tier, status] of Object.entries({ free: 403, premium: 403, community: 404 })) {
    await http('PUT', '/-/sandbox/settings', { tier, version: '17.0.0' });
    expect((await get('vulnerabilities')).status).toBe(status);
  }
  expect((await http('GET', '/metadata')).body).toMatchObject({ version: '17.0.0', enterprise: false });
});
