import { expect, test } from 'vitest';
import { headPipeline, onPipelineFinished } from '../../sandbox/gitlab/delivery/pipelines.ts';
import { addPipeline, finishJob, finishPipeline, runnerLog } from '../../sandbox/gitlab/delivery/setup.ts';
import { useGitLab } from './gitlab-fixture.ts';

const { gitlab, http, project } = await useGitLab();

async function withPipeline(spec, files = {}) {
  const made = await project({ 'README.md': 'Hello', ...files });
  const pipeline = await addPipeline(gitlab, made.id, spec);
  const at = `/projects/${made.id}`;
  const get = async (path) => (await http('GET', at + path)).body;
  const statuses = async (id = pipeline.id) =>
    Object.fromEntries((await get(`/pipelines/${id}/jobs`)).map((job) => [job.name, job.status]));
  return { ...made, pipeline, at, get, statuses, self: `/pipelines/${pipeline.id}` };
}

test.each([
  ['success', [{ status: 'failed', allow_failure: true }, { status: 'manual' }, {}]],
  ['running', [{ status: 'failed' }, { status: 'running' }]],
  ['failed', [{ status: 'failed' }, { status: 'skipped' }]],
  ['manual', [{}, { status: 'manual', allow_failure: false }]],
  ['canceled', [{}, { status: 'canceled' }]],
  ['success', [{ status: 'failed', retried: true }, {}]],
])('a pipeline is %s with the jobs %j', async (status, jobs) => {
  const { get, self } = await withPipeline({
    jobs: jobs.map((job, index) => ({ name: `job-${index}`, ...job })),
  });
  expect((await get(self)).status).toBe(status);
});

test('lists hide child pipelines, trigger jobs and earlier tries', async () => {
  const other = await project({ 'a.txt': 'a' });
  const { get, self, pipeline, id, at } = await withPipeline({
    jobs: [{ name: 'unit', status: 'failed', retried: true }, { name: 'unit' }],
    bridges: [
      { name: 'child', downstream: { jobs: [{ name: 'inner', status: 'failed' }] } },
      { name: 'other', downstream: { project: other.id, jobs: [{ name: 'far' }] } },
      { name: 'broken' },
    ],
  });
  expect(await get('/pipelines')).toMatchObject([{ id: pipeline.id, status: 'failed' }]);
  expect(await get('/pipelines?source=parent_pipeline')).toMatchObject([
    { id: pipeline.downstream.child.id },
  ]);
  expect(await get('/pipelines?status=success')).toEqual([]);
  expect(await get(`${self}/jobs`)).toMatchObject([{ status: 'success' }]);
  expect(await get(`${self}/jobs?include_retried=true&scope[]=failed`)).toMatchObject([
    { failure_reason: 'script_failure' },
  ]);
  expect(await get(`${self}/jobs?scope=failed,success`)).toEqual({
    error: 'scope does not have a valid value',
  });
  expect(await get(`${self}/bridges`)).toMatchObject([
    { status: 'failed', downstream_pipeline: null },
    { status: 'success', downstream_pipeline: { project_id: other.id } },
    { status: 'failed', downstream_pipeline: { project_id: id } },
  ]);
  expect((await http('GET', `${at}/jobs/${pipeline.jobs.child}`)).status).toBe(404);
  expect((await http('GET', `/projects/${other.id}${self}`)).status).toBe(404);
});

test('the latest and the head pipeline are those at the tip', async () => {
  const { get, pipeline, push, id } = await withPipeline({ jobs: [{ name: 'unit' }] });
  const head = (sha) => headPipeline(gitlab.instance.project(id)!, { iid: 1, sourceBranch: 'main', sha });
  expect((await get('/pipelines/latest')).id).toBe(pipeline.id);
  expect(head(pipeline.sha)?.id).toBe(pipeline.id);
  expect(head(await push({ 'b.txt': 'b' }))).toBeUndefined();
  expect(await get('/pipelines/latest')).toEqual({ message: '403 Forbidden' });
});

test("a merge request's own pipeline comes before a newer one of its branch", async () => {
  const { at, id, get, push } = await withPipeline({});
  const sha = await push({ 'b.txt': 'b' }, 'topic');
  const { iid } = await gitlab.api('POST', `${at}/merge_requests`, {
    source_branch: 'topic',
    target_branch: 'main',
    title: 'Topic',
  });
  const own = await addPipeline(gitlab, id, { mergeRequest: iid, jobs: [{ name: 'unit' }] });
  await addPipeline(gitlab, id, { ref: 'topic', jobs: [{ name: 'unit' }] });
  expect(await get(`/merge_requests/${iid}/pipelines`)).toMatchObject([
    { sha, ref: `refs/merge-requests/${iid}/head`, source: 'merge_request_event' },
    { ref: 'topic' },
  ]);
  expect((await get(`/merge_requests/${iid}`)).head_pipeline.id).toBe(own.id);
});

test('a retry makes new jobs, revives later stages and leaves child pipelines alone', async () => {
  const finished: unknown[] = [];
  const { at, self, id, pipeline, statuses, get } = await withPipeline({
    jobs: [
      { name: 'unit', status: 'failed', log: 'boom' },
      { name: 'ship', stage: 'deploy', status: 'skipped' },
    ],
    bridges: [
      { name: 'child', allow_failure: true, downstream: { jobs: [{ name: 'inner', status: 'failed' }] } },
    ],
  });
  onPipelineFinished(gitlab.instance, (ended) => ended.project.id === id && finished.push(ended.status));
  expect(await http('POST', `${at}${self}/retry`)).toMatchObject({
    status: 201,
    body: { status: 'running' },
  });
  expect(await statuses()).toEqual({ unit: 'pending', ship: 'created' });
  expect(await statuses(pipeline.downstream.child.id)).toEqual({ inner: 'failed' });
  expect(await http('POST', `${at}/jobs/${pipeline.jobs.unit}/retry`)).toMatchObject({
    status: 403,
    body: { message: '403 Forbidden - Job is not retryable' },
  });
  const [again] = await get(`${self}/jobs`);
  expect(await get(`/jobs/${again.id}/trace`)).toBe('');
  await finishJob(gitlab, id, again.id);
  expect(await statuses()).toEqual({ unit: 'success', ship: 'pending' });
  await finishPipeline(gitlab, id, pipeline.id);
  expect(finished).toEqual(['success']);
});

test('cancel reaches child pipelines, and succeeds with nothing to cancel', async () => {
  const { at, self, pipeline, statuses } = await withPipeline({
    bridges: [{ name: 'child', downstream: { jobs: [{ name: 'inner', status: 'running' }] } }],
  });
  for (let round = 0; round < 2; round++)
    expect(await http('POST', `${at}${self}/cancel`)).toMatchObject({
      status: 200,
      body: { status: 'canceled' },
    });
  expect(await statuses(pipeline.downstream.child.id)).toEqual({ inner: 'canceled' });
});

test('playing a manual job deploys, and playing it again deploys again', async () => {
  const { at, id, pipeline, get } = await withPipeline({
    jobs: [{ name: 'ship', status: 'manual', environment: 'production' }],
  });
  const play = () => http('POST', `${at}/jobs/${pipeline.jobs.ship}/play`);
  expect(await play()).toMatchObject({ status: 200, body: { status: 'pending' } });
  expect(await play()).toMatchObject({ status: 400, body: { message: '400 Bad request - Unplayable Job' } });
  expect((await http('POST', `/-/sandbox/jobs/${pipeline.jobs.ship}/finish`, { project: id })).status).toBe(
    204,
  );
  expect((await play()).status).toBe(200);
  expect(await get('/jobs')).toMatchObject([{ status: 'pending' }, { status: 'success' }]);
  const [listed] = await get('/environments');
  expect(listed).not.toHaveProperty('last_deployment');
  expect(await get(`/environments/${listed.id}`)).toMatchObject({
    tier: 'production',
    last_deployment: { deployable: { id: pipeline.jobs.ship } },
  });
});

test('a developer cannot run or retry on a protected branch, or read variables', async () => {
  const { at, self } = await withPipeline({ jobs: [{ name: 'unit', status: 'failed' }] });
  const user = await gitlab.api('POST', '/users', {
    username: 'dev',
    name: 'Dev',
    email: 'dev@example.com',
    force_random_password: true,
  });
  await gitlab.api('POST', `${at}/members`, { user_id: user.id, access_level: 30 });
  await gitlab.api('POST', `${at}/variables`, { key: 'A', value: 'in-the-clear', masked: true });
  await gitlab.api('POST', `${at}/variables`, {
    key: 'B',
    value: 'not-in-the-clear',
    masked_and_hidden: true,
  });
  const as = { sudo: 'dev' };
  expect((await http('POST', `${at}${self}/retry`, undefined, as)).status).toBe(403);
  expect((await http('POST', `${at}/pipeline`, { ref: 'main' }, as)).body.message.base[0]).toContain(
    'sufficient permission',
  );
  expect((await http('GET', `${at}/variables`, undefined, as)).status).toBe(403);
  expect((await http('GET', `${at}/variables`)).body).toMatchObject([
    { value: 'in-the-clear' },
    { value: null },
  ]);
});

test("a new pipeline comes from the ref's configuration, with its inputs", async () => {
  const config =
    'spec:\n  inputs:\n    myTarget:\n---\ninclude: base.yml\nship-$[[ inputs.myTarget ]]: {stage: deploy, script: x}\n';
  const { at, get, statuses } = await withPipeline(
    {},
    { '.gitlab-ci.yml': config, 'base.yml': 'unit: {script: x}' },
  );
  const run = async (body) => (await http('POST', `${at}/pipeline`, { ref: 'main', ...body })).body;
  expect(await run({ ref: 'nope' })).toEqual({ message: { base: ['Reference not found'] } });
  expect(await run({ inputs: { my_target: 'eu' } })).toEqual({
    message: { base: ['unknown input arguments: my_target'] },
  });
  const { id, status } = await run({ inputs: { myTarget: 'eu' }, variables: [{ key: 'A', value: '1' }] });
  expect(status).toBe('created');
  expect(await statuses(id)).toEqual({ unit: 'pending', 'ship-eu': 'created' });
  expect(await get(`/pipelines/${id}/variables`)).toMatchObject([{ key: 'A', value: '1' }]);
});

test.each([
  ['a: {script: x}', undefined],
  ['a: {scripts: x}', 'unknown keys: scripts'],
  ['a: {script: x, stage: qa}', 'chosen stage qa does not exist'],
  ['a: {script: x, needs: [b]}', 'undefined need: b'],
  ['a: [', '(<unknown>)'],
  ['a: *missing', 'missing'],
])('lint answers 200 for %s', async (content, error) => {
  const { id } = await gitlab.api('POST', '/projects', {
    name: `lint-${Buffer.from(content).toString('hex')}`,
  });
  expect(await http('POST', `/projects/${id}/ci/lint`, { content })).toMatchObject({
    status: 200,
    body: { valid: !error, errors: error ? [expect.stringContaining(error)] : [] },
  });
});

test('a log of 100 MB is made only as it is read, whatever the range', async () => {
  let made = 0;
  const megabyte = Buffer.alloc(2 ** 20, 'line\n');
  const { at, pipeline } = await withPipeline({
    jobs: [
      {
        name: 'unit',
        *log() {
          for (made = 0; made < 100; made++) yield megabyte;
        },
      },
    ],
  });
  const response = await fetch(`${gitlab.url}/api/v4${at}/jobs/${pipeline.jobs.unit}/trace`, {
    headers: { 'private-token': gitlab.adminToken, range: 'bytes=0-9' },
  });
  let [read, ahead] = [0, 0];
  for await (const chunk of response.body!) {
    read += chunk.length;
    ahead = Math.max(ahead, made - read / 2 ** 20);
  }
  expect([response.status, read]).toEqual([200, 100 * 2 ** 20]);
  expect(ahead).toBeLessThan(60);
});

test('a runner log has sections, timestamps and a limit', () => {
  expect(runnerLog('boom', { exitCode: 2 })).toMatch(
    /boom\nsection_end:\d+:step_script\r.*ERROR: Job failed: exit code 2\n/s,
  );
  const lines = runnerLog('boom', { timestamps: true }).split('\n').slice(0, -1);
  for (const line of lines) expect(line.slice(0, 32)).toMatch(/^[\d-]{10}T[\d:]{8}\.\d{6}Z 0[01]O[ +]$/);
  expect(lines.map((line) => line.slice(28))).toContain('01O boom');
  const cut = runnerLog('x\n'.repeat(5000), { exitCode: 1, limitBytes: 4096 });
  expect(cut).toContain("Job's log exceeded limit of 4096 bytes.");
  expect(cut).not.toContain('Job failed');
});

test('parallel jobs share a suite in the test report', async () => {
  const { get, self, pipeline } = await withPipeline({
    jobs: [
      { name: 'unit 1/2', tests: [{ name: 'a' }] },
      { name: 'unit 2/2', tests: [{ name: 'b', status: 'failed' }] },
    ],
  });
  expect(await get(`${self}/test_report_summary`)).toMatchObject({
    total: { count: 2, failed: 1 },
    test_suites: [{ name: 'unit', build_ids: Object.values(pipeline.jobs) }],
  });
  expect((await get(`${self}/test_report`)).test_suites[0].test_cases).toMatchObject([
    { status: 'success' },
    { status: 'failed' },
  ]);
});

test('artifacts come directly, from the object store, or not at all once expired', async () => {
  const artifacts = { 'out/deep/a.txt': 'alpha', 'b.txt': 'beta' };
  const {
    at,
    get,
    pipeline: { jobs },
  } = await withPipeline({
    jobs: [
      { name: 'near', artifacts },
      { name: 'far', artifacts, object_store: true },
      { name: 'old', artifacts, artifacts_expire_at: '2020-01-01' },
    ],
  });
  expect(await get(`/jobs/${jobs.near}/artifacts/out/deep/a.txt`)).toBe('alpha');
  expect(await get(`/jobs/${jobs.near}/artifacts/..%2Fb.txt`)).toEqual({ message: '400 Bad request' });
  expect(await get(`/jobs/${jobs.old}/artifacts/b.txt`)).toEqual({ message: '404 Not Found' });
  expect(await get(`/jobs/${jobs.near}/artifacts/tree`)).toMatchObject([
    { path: 'out/', type: 'directory' },
    { path: 'b.txt', size: 4 },
  ]);
  const { headers } = await http('GET', `${at}/jobs/${jobs.far}/artifacts/b.txt`);
  expect(await (await fetch(headers.location, { headers: { 'x-seen': 'yes' } })).text()).toBe('beta');
  expect(gitlab.objectStore.requests).toMatchObject([{ headers: { 'x-seen': 'yes' } }]);
  gitlab.edition.version = '18.7.0';
  expect((await http('GET', `${at}/jobs/${jobs.near}/artifacts/tree`)).status).toBe(404);
});

test('a project with CI turned off answers 403', async () => {
  const { at, get } = await withPipeline({});
  await gitlab.api('PUT', at, { builds_access_level: 'disabled' });
  expect(await get('/pipelines')).toEqual({ message: '403 Forbidden' });
});
