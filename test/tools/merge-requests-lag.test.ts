import { describe, expect, test } from 'vitest';
import { addPipeline, finishPipeline } from '../../sandbox/gitlab/delivery/setup.ts';
import { field, rows } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';
import { asOwner, during, newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });
const TRAINS = { merge_pipelines_enabled: true, merge_trains_enabled: true };

async function proposed(settings = {}, attributes = {}) {
  const shop = await newProject(stack.gitlab, { 'cart.ts': 'old\n' });
  await shop.api('PUT', '', { description: 'Shop', ...settings });
  const request = await shop.open({ 'cart.ts': 'new\n' }, attributes);
  const pipeline = (status: any) =>
    addPipeline(stack.gitlab, shop.project, { ref: 'change', jobs: [{ name: 'unit', status }] });
  const pushUnseen = (files: Record<string, string>, branch = 'change') =>
    stack.gitlab.push(shop.project, branch, files);
  const state = async () => (await request.api('GET')).state;
  return { shop, request, pipeline, pushUnseen, state, pinned: request.pinned };
}

describe.each(['18.3.0', '18.9.0'])('just after a push, on %s', (version) => {
  test('the new head is read, reviewed, approved and merged, and the old one is refused', async () => {
    const { shop, request, pushUnseen, pinned } = await proposed();
    const owner = await asOwner(stack);
    during(stack.gitlab, { version, lagMs: 120 });
    await pushUnseen({ 'cart.ts': 'read\n' });
    const text = await stack.ok('get_merge_request', request.on);
    expect([text.includes('1+read'), field(text, 'merge_blocked_by')]).toEqual([true, 'nothing']);

    const old = field(text, 'sha');
    const sha = await pushUnseen({ 'cart.ts': 'reviewed\n' });
    expect(await stack.fails('merge_merge_request', { ...pinned, sha: old })).toContain(
      `head is ${sha.slice(0, 12)}`,
    );
    await stack.ok('review_merge_request', {
      ...pinned,
      sha,
      comments: [{ path: 'cart.ts', line: 1, body: 'Hm' }],
    });
    await owner.ok('approve_merge_request', {
      ...pinned,
      sha: await pushUnseen({ 'cart.ts': 'approved\n' }),
    });
    await stack.gitlab.background.flush();
    expect((await request.api('GET', '/approvals')).approved_by).toHaveLength(1);
    await stack.ok('merge_merge_request', { ...pinned, sha: await pushUnseen({ 'cart.ts': 'merged\n' }) });
    expect(await shop.file('cart.ts')).toBe('merged\n');
  });
});

test('a GitLab that stays behind is called so, and no conflict is made up', async () => {
  const { request, pushUnseen, pinned } = await proposed();
  during(stack.gitlab, { version: '18.9.0', lagMs: Infinity });
  const sha = await pushUnseen({ 'cart.ts': 'newer\n' });
  const [text, refusal] = await Promise.all([
    stack.ok('get_merge_request', request.on),
    stack.fails('merge_merge_request', { ...pinned, sha }),
  ]);
  expect(field(text, 'stale')).toContain(sha.slice(0, 12));
  expect(text).not.toContain('conflicts');
  expect(refusal).toContain('Send the same call again');
  expect(stack.writes()).toEqual([]);
});

test('several merges into one branch at once, one of them sent twice, all land', async () => {
  const shop = await newProject(stack.gitlab);
  const requests = [];
  for (const name of ['a', 'b', 'c']) requests.push(await shop.open({ [name]: '1' }, { branch: name }));
  during(stack.gitlab, { lagMs: 50 });
  await Promise.all([...requests, requests[0]!].map(({ pinned }) => stack.ok('merge_merge_request', pinned)));
  expect(await shop.api('GET', '/repository/commits?first_parent=true')).toHaveLength(4);
});

test("a merge that meets GitLab's own check is sent again once that has ended", async () => {
  const { request, pushUnseen, pinned, state } = await proposed();
  during(stack.gitlab, { lagMs: 100 });
  const startCheck = async () => {
    await pushUnseen({ other: '1' }, 'main');
    await stack.gitlab.background.flush();
    await request.api('GET');
  };
  stack.gitlab.faults.add({ method: 'PUT', before: startCheck });
  await stack.ok('merge_merge_request', pinned);
  expect([stack.writes().map(({ status }) => status), await state()]).toEqual([[422, 200], 'merged']);
});

test.each([undefined, 'true'])("a list shows the pipeline and today's status (Sudo: %s)", async (sudo) => {
  const { shop, request, pipeline } = await proposed({ only_allow_merge_if_pipeline_succeeds: true });
  const server = await stack.serve({ GITLAB_SUDO_ENABLED: sudo });
  const { ok } = await server.as({ email: 'bob@example.com', email_verified: true });
  const row = async () =>
    rows(await ok('list_merge_requests', { project: shop.project }), 'merge_requests')[0];
  const { id } = await pipeline('running');
  expect(await row()).toMatchObject({ status: 'ci_still_running', pipeline: 'running' });
  await finishPipeline(stack.gitlab, shop.project, id, 'failed');
  await shop.api('PUT', '', { only_allow_merge_if_pipeline_succeeds: false });
  expect(await row()).toMatchObject({ status: 'mergeable', pipeline: 'failed' });
  await request.push({ later: '1' });
  expect(await row()).toMatchObject({ pipeline: 'none' });
  expect(await ok('get_merge_request', request.on)).toContain('failed, of an older commit');
});

describe.each(['18.3.0', '19.7.0'])('on %s', (version) => {
  test('a project with a merge train is merged by it', async () => {
    during(stack.gitlab, { version, tier: 'premium' });
    const { shop, request, pipeline, pinned, state } = await proposed(TRAINS, { squash: true });
    const { id } = await pipeline('running');
    expect(await stack.fails('merge_merge_request', pinned)).toContain('once its own pipeline has ended');
    await finishPipeline(stack.gitlab, shop.project, id, 'success');
    expect(await stack.fails('merge_merge_request', { ...pinned, message: 'Mine' })).toContain(
      'takes no message',
    );
    expect(await stack.fails('merge_merge_request', { ...pinned, remove_source_branch: true })).toContain(
      'would keep',
    );
    for (const auto_merge of [true, false])
      expect(await stack.ok('merge_merge_request', { ...pinned, auto_merge })).toContain('merge train');
    await stack.gitlab.background.flush();
    const text = await stack.ok('get_merge_request', request.on);
    const [car, ...status] = field(text, 'pipeline')!.split(' ');
    expect([await state(), ...status]).toEqual(['opened', 'running']);
    await finishPipeline(stack.gitlab, shop.project, Number(car), 'success');
    expect(await state()).toBe('merged');
  });

  test('auto-merge waits to join a train', async () => {
    during(stack.gitlab, { version, tier: 'premium' });
    const { pipeline, pinned } = await proposed(TRAINS);
    await pipeline('running');
    expect(await stack.ok('merge_merge_request', { ...pinned, auto_merge: true })).toContain(
      'joins the merge train',
    );
  });

  test('auto-merge merges a project without CI, but never past a pipeline that failed or is to come', async () => {
    during(stack.gitlab, { version });
    const merge = ({ pinned }: { pinned: object }) =>
      stack.call('merge_merge_request', { ...pinned, auto_merge: true });
    expect((await merge(await proposed())).text).toContain('result: merged');
    const [failed, older, awaited] = [
      await proposed(),
      await proposed(),
      await proposed({ ci_config_path: 'cart.ts' }),
    ];
    await failed.pipeline('failed');
    await older.pipeline('success');
    older.pinned.sha = await older.request.push({ later: '1' });
    for (const each of [failed, older, awaited]) {
      expect((await merge(each)).text).toContain('no pipeline that is running or has passed');
      expect(await each.state()).toBe('opened');
    }
  });

  test('auto-merge behind an open thread is set, or the release is named as the reason', async () => {
    during(stack.gitlab, { version });
    const { request, pipeline, pinned } = await proposed({
      only_allow_merge_if_all_discussions_are_resolved: true,
    });
    await pipeline('success');
    await request.thread('cart.ts', 1, 'Why?');
    expect((await stack.call('merge_merge_request', { ...pinned, auto_merge: true })).text).toMatch(
      version < '19' ? /threads are open.*Before release 19/ : /not merged yet/,
    );
  });
});

test("an earlier attempt's error does not hide a refusal", async () => {
  const { pinned } = await proposed();
  stack.gitlab.faults.add({
    path: /\/1$/,
    times: 9,
    transform: (json) => ({ ...json, merge_error: 'Rebase failed' }),
  });
  stack.gitlab.faults.add({ method: 'PUT', reply: { status: 405, body: { message: 'A hook said no' } } });
  expect(await stack.fails('merge_merge_request', pinned)).toContain('A hook said no');
});

test("the project's rule decides about squashing, and the message goes to the commit that is made", async () => {
  const [never, always] = [
    await proposed({ squash_option: 'never' }, { squash: true }),
    await proposed({ squash_option: 'always' }),
  ];
  expect(await stack.fails('merge_merge_request', { ...never.pinned, squash: true })).toContain(
    'does not allow',
  );
  expect(await stack.fails('merge_merge_request', { ...always.pinned, squash: false })).toContain(
    'always squashes',
  );
  for (const [{ shop, pinned }, commit] of [
    [never, 'main'],
    [always, 'main^2'],
  ] as const) {
    await stack.ok('merge_merge_request', { ...pinned, message: 'Mine' });
    expect((await shop.api('GET', `/repository/commits/${encodeURIComponent(commit)}`)).title).toBe('Mine');
  }
});
