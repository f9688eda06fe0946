import { expect, test } from 'vitest';
import { addPipeline } from '../../sandbox/gitlab/delivery/setup.ts';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http, project } = await useGitLab();

test("sends a job's artifacts as one zip archive, and 404 when it has none", async () => {
  const { id } = await project({ 'a.txt': 'a\n' });
  const jobs = [
    { name: 'build', status: 'success', artifacts: { 'out/a.txt': 'alpha', 'b.txt': 'beta' } },
    { name: 'lint', status: 'success' },
  ];
  await addPipeline(gitlab, id, { jobs });
  const made = await gitlab.api('GET', `/projects/${id}/jobs`);
  const archiveOf = (name) =>
    http('GET', `/projects/${id}/jobs/${made.find((job) => job.name === name).id}/artifacts`);
  expect((await archiveOf('build')).body).toMatch(/^PK.+out\/a\.txtalphaPK.+b\.txtbetaPK/s);
  expect((await archiveOf('lint')).status).toBe(404);
});
