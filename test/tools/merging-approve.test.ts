import { beforeAll, describe, expect, test } from 'vitest';
import { addPipeline } from '../../sandbox/gitlab/delivery/setup.ts';
import { field } from '../support/replies.ts';
import { type Assistant, useStack } from '../support/stack.ts';
import { asOwner, during, newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });
const SUDO = { GITLAB_SUDO_ENABLED: 'true' };
const BOB = { sub: 'bob', email: 'bob@example.com', email_verified: true };
let owner: Assistant;

beforeAll(async () => {
  owner = await asOwner(stack);
});

async function proposed(attributes = {}) {
  const shop = await newProject(stack.gitlab, { 'cart.ts': 'old\n' });
  const request = await shop.open({ 'cart.ts': 'new\n' }, attributes);
  const approvals = async () => (await request.api('GET', '/approvals')).approved_by.length;
  return { shop, request, approvals, args: { ...request.pinned, approve: true } };
}

describe.each([0, 120])('with a lag of %i ms', (lagMs) => {
  test('the missing approval is given and it is merged, once', async () => {
    during(stack.gitlab, { tier: 'premium', lagMs });
    const { shop, approvals, args } = await proposed();
    await shop.api('POST', '/approval_rules', { name: 'Review', approvals_required: 1 });
    const text = await owner.ok('merge_merge_request', args);
    expect([field(text, 'result'), field(text, 'approved'), await approvals()]).toEqual([
      'merged',
      'true',
      1,
    ]);
    expect(await owner.ok('merge_merge_request', args)).toContain('already merged');
    expect(stack.writes()).toHaveLength(2);
  });

  test('sent twice at once, both calls report the merge', async () => {
    during(stack.gitlab, { lagMs });
    const { args } = await proposed();
    stack.gitlab.faults.add({ path: /approve$/, delayMs: 100 });
    const texts = await Promise.all([1, 2].map(() => owner.ok('merge_merge_request', args)));
    for (const text of texts) expect(field(text, 'result')).toContain('merged');
  });
});

test('a shared token neither approves nor merges', async () => {
  const { args } = await proposed();
  expect(await stack.fails('merge_merge_request', args)).toContain('everyone shares');
  expect(stack.writes()).toEqual([]);
});

test.each([
  ['tools: [merge_merge_request]', 'approve_merge_request'],
  ["tools: all, branches: ['ai/*']", 'branch "main"'],
  ['tools: all, protected_paths: [cart.ts]', 'cart.ts'],
])('under the rule %s nothing is approved or merged', async (rule, reason) => {
  const { args } = await proposed();
  const policy = `version: 1\nteams:\n  one: { subjects: [bob], namespaces: [team], access: destructive, ${rule} }\n`;
  const bob = await (await stack.serve(SUDO, policy)).as(BOB);
  expect(await bob.fails('merge_merge_request', args)).toContain(reason);
  expect(stack.writes()).toEqual([]);
});

test('while approving is suspended, nothing is approved or merged', async () => {
  const { args } = await proposed();
  const server = await stack.serve(SUDO, 'version: 1\nsuspended: { tools: [approve_merge_request] }\n');
  expect(await (await server.as(BOB)).fails('merge_merge_request', args)).toContain('suspended');
  expect(stack.writes()).toEqual([]);
});

test('a moved head is not approved', async () => {
  const { request, args } = await proposed();
  await request.push({ late: '1' });
  expect(await owner.fails('merge_merge_request', args)).toContain('has moved');
  expect(stack.writes()).toEqual([]);
});

test('nothing is approved when auto_merge is refused for a failed pipeline', async () => {
  const { shop, approvals, args } = await proposed();
  await addPipeline(stack.gitlab, shop.project, {
    ref: 'change',
    jobs: [{ name: 'unit', status: 'failed' }],
  });
  await stack.gitlab.background.flush();
  expect(await owner.fails('merge_merge_request', { ...args, auto_merge: true })).toContain('no pipeline');
  expect(await approvals()).toBe(0);
});

test('when GitLab refuses the merge, the reply and the audit log say that the approval stands', async () => {
  const { approvals, args } = await proposed();
  const server = await stack.serve(SUDO);
  stack.gitlab.faults.add({ path: /merge$/, reply: { status: 401, body: { message: '401 Unauthorized' } } });
  const text = await (await server.as(BOB)).fails('merge_merge_request', args);
  expect(await approvals()).toBe(1);
  expect(text).toMatch(/Nothing was merged.*approv/);
  await expect.poll(() => server.auditRecords().at(-1).detail.object).toContain('approval');
});

test('when GitLab refuses the approval, nothing is merged', async () => {
  const { request, args } = await proposed();
  stack.gitlab.faults.add({
    path: /approve$/,
    reply: { status: 401, body: { message: '401 Unauthorized' } },
  });
  expect(await owner.fails('merge_merge_request', args)).toContain('Nothing was changed');
  expect((await request.api('GET')).state).toBe('opened');
});
