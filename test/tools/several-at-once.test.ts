import { describe, expect, test } from 'vitest';
import { rows } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';
import { AI_BRANCHES_ONLY, ciProject } from './pipelines-fixture.ts';

const stack = useStack({ company: false });
const FORBIDDEN = { status: 403, body: { message: '403 Forbidden' } };
let count = 0;
const newProject = () => ciProject(stack, `p${++count}`);
const bot = async () => (await stack.serve({}, AI_BRANCHES_ONLY)).as({ sub: 'bot' });
/** An outcome is stored just after the reply. */
const audited = () => expect.poll(() => stack.server.auditRecords().at(-1).detail.object);

describe('retry_pipeline with jobs', () => {
  async function failed(last = 'failed') {
    const ci = await newProject();
    const statuses = { a: 'failed', b: 'failed', c: last };
    const specs = Object.entries(statuses).map(([name, status]) => ({ name, status: status as any }));
    const { jobs } = await ci.add({ jobs: specs });
    return { ...ci, a: jobs.a!, b: jobs.b!, c: jobs.c! };
  }

  test('retries just those, once, though sent twice at once and again', async () => {
    const { project, a, b } = await failed();
    await Promise.all(
      [
        [a, b],
        [b, a],
      ].map((jobs) => stack.ok('retry_pipeline', { project, jobs })),
    );
    const again = await stack.ok('retry_pipeline', { project, jobs: [a, b, a] });
    expect(rows(again, 'jobs')).toMatchObject([{ already: 'true' }, { already: 'true' }]);
    expect(stack.writes()).toHaveLength(2);
  });

  test('one that runs, is missing, is elsewhere or needs more access stops them all', async () => {
    const { project, a, c, addJob } = await failed('running');
    const elsewhere = (await addJob({})).job;
    const link = `${stack.gitlab.url}/${(await newProject()).project}/-/jobs/${a}`;
    for (const [other, reason] of [
      [c, 'running'],
      [999_999, '999999'],
      [elsewhere, 'a call for each'],
      [link, 'Make them agree'],
    ])
      expect(await stack.fails('retry_pipeline', { project, jobs: [a, other] })).toContain(reason);
    const passed = await failed('success');
    const writer = await stack.server.as({ scope: 'gitlab.read gitlab.write' });
    await expect(
      writer.ok('retry_pipeline', { project: passed.project, jobs: [passed.a, passed.c] }),
    ).rejects.toThrow(/destructive|scope/i);
    expect(stack.writes()).toEqual([]);
  });

  test('a partial failure is reported and audited, and the same call finishes', async () => {
    const { project, a, b } = await failed();
    stack.gitlab.faults.add({ path: `/jobs/${b}/retry`, reply: FORBIDDEN });
    const text = await stack.fails('retry_pipeline', { project, jobs: [a, b] });
    expect(rows(text, 'jobs')).toMatchObject([{ retried: String(a) }]);
    expect(rows(text, 'failed')).toMatchObject([{ job: String(b) }]);
    await audited().toBe(`jobs ${a}`);
    await stack.ok('retry_pipeline', { project, jobs: [a, b] });
    await audited().toBe(`jobs ${b}`);
  });
});

describe('cancel_pipeline with pipelines', () => {
  async function running() {
    const ci = await newProject();
    const start = async (ref: string) =>
      (await ci.add({ ref, jobs: [{ name: 'unit', status: 'running' }] })).id;
    return { ...ci, pipelines: [await start('ai/fix'), await start('main')] };
  }

  test('one that is forbidden, missing or in another project stops them all', async () => {
    const { project, pipelines } = await running();
    expect(await (await bot()).fails('cancel_pipeline', { project, pipelines })).toContain('"main"');
    await stack.fails('cancel_pipeline', { project, pipelines: [pipelines[0], 999_999] });
    const link = `${stack.gitlab.url}/${(await newProject()).project}/-/pipelines/${pipelines[1]}`;
    expect(await stack.fails('cancel_pipeline', { project, pipelines: [pipelines[0], link] })).toContain(
      'agree',
    );
    expect(await stack.fails('cancel_pipeline', { project, pipelines: [] })).toContain('missing');
    expect(stack.writes()).toEqual([]);
  });

  test('a partial failure is reported and audited, and the same call finishes', async () => {
    const { project, pipelines, api } = await running();
    stack.gitlab.faults.add({ path: `/pipelines/${pipelines[1]}/cancel`, reply: FORBIDDEN });
    const text = await stack.fails('cancel_pipeline', { project, pipelines });
    expect(rows(text, 'failed')).toMatchObject([{ pipeline: String(pipelines[1]) }]);
    await audited().toBe(`pipelines ${pipelines[0]}`);
    await stack.ok('cancel_pipeline', { project, pipelines });
    for (const id of pipelines) expect((await api('GET', `/pipelines/${id}`)).status).toMatch(/^cancel/);
  });
});

describe('delete_ref with branches', () => {
  async function branched(names = ['ai/a', 'ai/b']) {
    const { project, api } = await newProject();
    const branches = [];
    for (const branch of names) {
      const { commit } = await api('POST', '/repository/branches', { branch, ref: 'main' });
      branches.push({ branch, sha: commit.id as string });
    }
    const left = async () =>
      (await api('GET', '/repository/branches?per_page=100'))
        .map(({ name }: { name: string }) => name)
        .filter((name: string) => names.includes(name));
    return { project, branches, left };
  }
  const many = (length: number) => Array.from({ length }, (_, index) => `ai/a-rather-long-name-${index}`);

  test('deletes them all, and the audit log keeps the commit of each', async () => {
    const { project, branches, left } = await branched(many(15));
    await stack.ok('delete_ref', { project, branches });
    expect(await left()).toEqual([]);
    await audited().toBeDefined();
    const { detail } = stack.server.auditRecords().at(-1);
    const texts = Object.values(detail).flat().join('\n');
    for (const { branch, sha } of branches) expect(texts).toContain(`${branch} at ${sha.slice(0, 12)}`);
  });

  test('one that is stale, forbidden, the default, named twice or in another project stops them all', async () => {
    const { project, branches } = await branched(['ai/a', 'other']);
    const [{ sha }] = branches as [{ sha: string }];
    const link = `${stack.gitlab.url}/${(await newProject()).project}/-/tree/other`;
    expect(await (await bot()).fails('delete_ref', { project, branches })).toContain('"other"');
    for (const item of [
      { branch: 'other', sha: 'abcdef12' },
      { branch: 'main', sha },
      { branch: 'refs/heads/ai/a', sha },
      { branch: link, sha },
    ])
      await stack.fails('delete_ref', { project, branches: [branches[0], item] });
    expect(stack.writes()).toEqual([]);
  });

  test('two calls at once, in opposite orders, delete each once', async () => {
    const { project, branches, left } = await branched();
    await Promise.all(
      [branches, branches.toReversed()].map((list) => stack.call('delete_ref', { project, branches: list })),
    );
    expect([stack.writes().length, await left()]).toEqual([2, []]);
  });

  test('after a partial failure the same call finishes', async () => {
    const { project, branches, left } = await branched();
    stack.gitlab.faults.add({ method: 'DELETE', path: 'ai%2Fb', reply: FORBIDDEN });
    const text = await stack.fails('delete_ref', { project, branches });
    expect([rows(text, 'deleted'), rows(text, 'failed')]).toMatchObject([
      [{ branch: 'ai/a' }],
      [{ branch: 'ai/b' }],
    ]);
    await stack.ok('delete_ref', { project, branches });
    expect(await left()).toEqual([]);
  });

  test('a branch that is pushed to while others are being deleted is kept', async () => {
    const { project, branches, left } = await branched(many(12));
    const { branch } = branches.at(-1)!;
    let pushed: Promise<string> | undefined;
    const before = () => (pushed ??= stack.gitlab.push(project, branch, { 'work.txt': 'new' }));
    stack.gitlab.faults.add({ method: 'DELETE', times: Infinity, before });
    await stack.call('delete_ref', { project, branches });
    expect(await left()).toEqual([branch]);
  });
});
