import { beforeAll, describe, expect, test, vi } from 'vitest';
import { addPipeline, finishPipeline } from '../../sandbox/gitlab/delivery/setup.ts';
import { useGitLabLogin } from '../support/login.ts';
import { commentRows, field, stable } from '../support/replies.ts';
import { type Assistant, useStack } from '../support/stack.ts';
import { asOwner, during, lines, newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });
const login = useGitLabLogin(stack);
const UNAUTHORIZED = { status: 401, body: { message: '401 Unauthorized' } };
let owner: Assistant;

beforeAll(async () => {
  owner = await asOwner(stack);
});

async function proposed(attributes = {}) {
  const shop = await newProject(stack.gitlab, { 'cart.ts': 'old\n' });
  const request = await shop.open({ 'cart.ts': lines(9) }, attributes);
  const suggest = async (line: number, text: string) =>
    (await request.thread('cart.ts', line, `\`\`\`suggestion\n${text}\n\`\`\``)).notes[0].suggestions[0].id;
  return { shop, request, suggest, pinned: request.pinned };
}

test('a reviewed change is read, approved and merged', async () => {
  during(stack.gitlab, { tier: 'premium' });
  const { shop, request } = await proposed({ remove_source_branch: true });
  await shop.api('POST', '/approval_rules', { name: 'Review', approvals_required: 1 });
  const calls = vi.spyOn(owner.client, 'callTool');
  const read = await owner.ok('get_merge_request', request.on);
  expect(field(read, 'merge_blocked_by')).toContain('lacks approvals');
  const pinned = { ...request.on, sha: field(read, 'sha') };
  expect(stable(await owner.ok('approve_merge_request', pinned))).toMatchInlineSnapshot(`
    "result: approved
    sha: <sha>
    approved_by: root
    url: https://gitlab.test/team/shop-N/-/merge_requests/1"
  `);
  expect(stable(await owner.ok('merge_merge_request', pinned))).toMatchInlineSnapshot(`
    "result: merged
    target: main
    commit: <sha>
    source_branch: GitLab was asked to remove it
    url: https://gitlab.test/team/shop-N/-/merge_requests/1"
  `);
  expect(calls).toHaveBeenCalledTimes(3);
  expect(await shop.file('cart.ts')).toBe(lines(9));
  expect(await shop.branches()).toEqual(['main']);
  expect(await owner.ok('merge_merge_request', pinned)).toContain('already merged');
});

test('on a shared token nobody approves or revokes, and the way out is named', async () => {
  const { pinned } = await proposed();
  for (const revoke of [false, true])
    expect(await stack.fails('approve_merge_request', { ...pinned, revoke })).toContain(
      'GITLAB_OAUTH_CLIENT_ID',
    );
  expect(stack.writes()).toEqual([]);
});

test('with their own login, people approve as themselves, and a bare 401 means that they may not', async () => {
  const { shop, request, pinned } = await proposed();
  const bob = await login.as(await login.serve(), 'bob');
  expect(await bob.fails('merge_merge_request', pinned)).toContain('does not let this user merge');
  await bob.ok('approve_merge_request', pinned);
  expect((await request.api('GET', '/approvals')).approved_by).toMatchObject([{ user: { username: 'bob' } }]);
  await shop.api('POST', '/approvals', { merge_requests_author_approval: false });
  const sha = await shop.push({ own: '1' }, 'own');
  const opened = await bob.ok('save_merge_request', { project: shop.project, source: 'own', title: 'Own' });
  const own = { ...pinned, iid: field(opened, 'iid'), sha };
  expect(await bob.fails('approve_merge_request', own)).toContain('does not let this user approve');
  await bob.ok('get_merge_request', request.on);
});

test('every tool refuses a head that has moved', async () => {
  const { request, pinned, suggest } = await proposed();
  const suggestions = [await suggest(1, 'one')];
  await request.push({ other: '1' });
  for (const tool of ['approve_merge_request', 'rebase_merge_request', 'merge_merge_request'])
    expect(await owner.fails(tool, pinned)).toContain('has moved');
  expect(await owner.fails('apply_suggestions', { ...pinned, suggestions })).toContain('has moved');
  // Also while the merge request has not yet learnt of the push.
  stack.gitlab.faults.add({
    path: /merge_requests\/1$/,
    times: 2,
    transform: (json) => ({ ...json, sha: pinned.sha }),
  });
  expect(await owner.fails('rebase_merge_request', pinned)).toContain('has moved');
  expect(await owner.fails('apply_suggestions', { ...pinned, suggestions })).toContain('has moved');
  expect(stack.writes()).toEqual([]);
});

test.each(['approve_merge_request', 'merge_merge_request'])(
  '%s: a last-moment push, a 401 and a lost reply',
  async (tool) => {
    const { request, pinned } = await proposed();
    const path = /\/(?:approve|merge)$/;
    let sha = '';
    stack.gitlab.faults.add({ path, before: async () => (sha = await request.push({ late: '1' })) });
    expect(await owner.fails(tool, pinned)).toContain('has moved');
    stack.gitlab.faults.add({ path, reply: UNAUTHORIZED });
    const refused = await owner.fails(tool, { ...pinned, sha });
    expect(refused).toContain('does not let this user');
    expect(refused).not.toContain('GITLAB_TOKEN');
    stack.gitlab.faults.add({ path, drop: 'before' });
    expect(await owner.fails(tool, { ...pinned, sha })).toContain('outcome is unknown');
    stack.gitlab.faults.add({ path, drop: 'after' });
    expect(await owner.ok(tool, { ...pinned, sha })).toMatch(/result: (approved|merged)/);
    expect(stack.writes()).toHaveLength(4);
  },
);

describe('approve_merge_request', () => {
  test('approves once, revokes, and says when GitLab has no approvals', async () => {
    const { request, pinned } = await proposed();
    await owner.ok('approve_merge_request', pinned);
    expect(await owner.ok('approve_merge_request', pinned)).toContain('already approved');
    await owner.ok('approve_merge_request', { ...pinned, revoke: true });
    expect((await request.api('GET', '/approvals')).approved_by).toEqual([]);
    stack.gitlab.faults.add({ path: '/approvals', reply: { status: 404, body: { error: '404 Not Found' } } });
    expect(await owner.fails('approve_merge_request', pinned)).toContain('tier or version');
  });
});

describe('merge_merge_request', () => {
  test('a refusal names what blocks it and the next step', async () => {
    const { shop, request, pinned } = await proposed({ title: 'Draft: Fix cart' });
    await shop.push({ 'cart.ts': 'theirs\n' });
    expect(await stack.fails('merge_merge_request', pinned)).toMatchInlineSnapshot(
      `"Nothing was merged, because it is a draft: mark it ready with save_merge_request; it conflicts with the target branch: see get_merge_request with conflicts: true, then use resolve_conflicts."`,
    );
    await request.api('PUT', '', { state_event: 'close' });
    expect(await stack.fails('merge_merge_request', pinned)).toContain('is closed');
  });

  test('squashes with a message, and keeps the branch when told to', async () => {
    const { shop, pinned } = await proposed({ remove_source_branch: true, squash: true });
    expect(await stack.fails('merge_merge_request', { ...pinned, squash: false })).toContain('set to squash');
    await stack.ok('merge_merge_request', { ...pinned, message: 'One change', remove_source_branch: false });
    expect((await shop.api('GET', '/repository/commits')).map(({ title }: any) => title)).toContain(
      'One change',
    );
    expect(await shop.branches()).toContain('change');
  });

  test.each([
    [false, 'merged'],
    [true, 'opened'],
  ])('auto-merge takes the commit that was read (a later push: %s)', async (pushes, state) => {
    const { shop, request, pinned } = await proposed();
    const { id } = await addPipeline(stack.gitlab, shop.project, {
      ref: 'change',
      jobs: [{ name: 'unit', status: 'running' }],
    });
    expect(await stack.ok('merge_merge_request', { ...pinned, auto_merge: true })).toContain(
      'not merged yet',
    );
    if (pushes) await request.push({ unread: '1' });
    await finishPipeline(stack.gitlab, shop.project, id, 'success');
    expect((await request.api('GET')).state).toBe(state);
  });
});

describe('rebase_merge_request', () => {
  test('gives the new head, also after a lost reply, and reports a conflict', async () => {
    const { shop, request, pinned } = await proposed();
    await shop.push({ other: '1' });
    const stale = (json: object) => ({ ...json, merge_error: 'An earlier failure' });
    stack.gitlab.faults.add({ path: /merge_requests\/1$/, times: 99, transform: stale });
    const text = await stack.ok('rebase_merge_request', pinned);
    expect(stable(text)).toMatchInlineSnapshot(`
      "result: rebased
      sha: <sha>
      was: <sha>
      url: https://gitlab.test/team/shop-N/-/merge_requests/1"
    `);
    expect(await stack.ok('rebase_merge_request', pinned)).toContain(
      `already rebased\nsha: ${field(text, 'sha')}`,
    );
    await stack.gitlab.background.flush();
    expect((await request.api('GET')).sha).toMatch(new RegExp(`^${field(text, 'sha')}`));

    stack.gitlab.faults.clear();
    await shop.push({ other: '2' });
    stack.gitlab.faults.add({ method: 'PUT', drop: 'after' });
    const sha = field(await stack.ok('rebase_merge_request', { ...pinned, sha: field(text, 'sha') }), 'sha');
    expect(await shop.file('other', 'change')).toBe('2');
    await shop.push({ 'cart.ts': 'theirs\n' });
    expect(await stack.fails('rebase_merge_request', { ...pinned, sha })).toContain('Nothing was rebased');
    expect(stack.writes()).toHaveLength(3);
  });
});

describe('apply_suggestions', () => {
  test('commits those that the threads show, once, also when the reply is lost', async () => {
    const { shop, request, pinned, suggest } = await proposed();
    await suggest(1, 'one');
    await suggest(9, 'nine');
    const suggestions = commentRows(await stack.ok('list_threads', request.on)).map(
      (row) => row.suggestion_ids,
    );
    stack.gitlab.faults.add({ method: 'PUT', drop: 'after' });
    expect(stable(await stack.ok('apply_suggestions', { ...pinned, suggestions }))).toMatchInlineSnapshot(`
      "result: applied
      paths: cart.ts
      sha: <sha>
      url: https://gitlab.test/team/shop-N/-/merge_requests/1"
    `);
    expect(await shop.file('cart.ts', 'change')).toBe(
      lines(9).replace('line 1', 'one').replace('line 9', 'nine'),
    );
    expect((await shop.api('GET', '/repository/commits/change')).message).toContain('Requested-by: Alice');
    expect(await stack.ok('apply_suggestions', { ...pinned, suggestions })).toContain('already applied');
    expect(stack.writes()).toHaveLength(1);
  });

  test("refuses another project's suggestion, and a secret", async () => {
    const { pinned, suggest } = await proposed();
    const foreign = await (await proposed()).suggest(1, 'one');
    expect(await stack.fails('apply_suggestions', { ...pinned, suggestions: [foreign] })).toContain(
      'no suggestion',
    );
    const suggestions = [await suggest(1, `glpat${'-'}${'Ab3dEf6hIj9LmN0pQr5t'}`)];
    expect(await stack.fails('apply_suggestions', { ...pinned, suggestions })).toContain('suggestion');
    expect(stack.writes()).toEqual([]);
  });

  test('CI configuration on a protected branch needs the destructive scope', async () => {
    const shop = await newProject(stack.gitlab);
    const request = await shop.open({ '.gitlab-ci.yml': 'stages: [test]\n' });
    const { notes } = await request.thread('.gitlab-ci.yml', 1, '```suggestion\nstages: [deploy]\n```');
    const args = { ...request.pinned, suggestions: [notes[0].suggestions[0].id] };
    await shop.api('POST', '/protected_branches', { name: 'change' });
    const refused = await stack.server.postCall('apply_suggestions', args, {
      scope: 'gitlab.read gitlab.write',
    });
    expect(refused.text).toContain('gitlab.destructive');
    expect(stack.writes()).toEqual([]);
    await stack.ok('apply_suggestions', args);
  });
});
