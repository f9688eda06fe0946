import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { addPipeline } from '../../sandbox/gitlab/delivery/setup.ts';
import { allPages, field, rows } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';
import { asOwner, lines, newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });
const asBob = async () =>
  (await stack.serve({ GITLAB_SUDO_ENABLED: 'true' })).as({ email: 'bob@example.com', email_verified: true });

async function proposed() {
  const shop = await newProject(stack.gitlab, { 'cart.ts': lines(40) });
  const request = await shop.open({ 'cart.ts': `${lines(40)}added\n` }, { description: 'The reason' });
  return { shop, request };
}

describe('get_merge_request', () => {
  test('shows the status and only the parts in show', async () => {
    const { request } = await proposed();
    await request.api('POST', '/discussions', { body: 'A doubt' });
    const signs = { description: 'The reason', diff: '41+added', threads: 'A doubt' };
    for (const show of [[], ['description'], ['diff'], ['threads'], undefined]) {
      const text = await stack.ok('get_merge_request', { ...request.on, show });
      const shown = Object.entries(signs).flatMap(([part, sign]) => (text.includes(sign) ? part : []));
      expect(shown).toEqual(show ?? Object.keys(signs));
      expect([field(text, 'open_threads'), field(text, 'sha')]).toEqual(['1', request.sha.slice(0, 12)]);
    }
  });

  test('shows the latest three plain comments and counts the others', async () => {
    const { request } = await proposed();
    for (const number of [1, 2, 3, 4, 5]) await request.api('POST', '/notes', { body: `Remark ${number}` });
    const text = await stack.ok('get_merge_request', request.on);
    expect(text.match(/(?<=Remark )\d/g)).toEqual(['3', '4', '5']);
    expect(field(text, 'comments_not_shown')).toBe('2');
    const all = await stack.ok('get_merge_request', { ...request.on, show: ['threads'] });
    expect(all.match(/Remark/g)).toHaveLength(5);
  });

  test('names the first release of one that is merged, and blame names it', async () => {
    const { shop, request } = await proposed();
    await request.api('PUT', '/merge');
    await shop.api('POST', '/repository/tags', { tag_name: 'v2', ref: 'main' });
    expect(field(await stack.ok('get_merge_request', request.on), 'in_tags')).toBe('v2');
    const blame = await stack.ok('get_blame', { project: shop.project, path: 'cart.ts#L41' });
    expect(rows(blame, 'commits')).toMatchObject([{ merge_request: `${request.iid}` }]);
  });

  test("leaves a thread's code out where the diff shows it, and not without the diff", async () => {
    const { request } = await proposed();
    await request.thread('cart.ts', 41, 'Hm');
    expect(await stack.ok('get_merge_request', request.on)).not.toContain('41 added');
    for (const args of [{ diff: false }, { show: ['threads'] }])
      expect(await stack.ok('get_merge_request', { ...request.on, ...args })).toContain('41 added');
  });

  test('shows the code of a thread on a line far from any change', async () => {
    const { request } = await proposed();
    const place = {
      position_type: 'text',
      old_path: 'cart.ts',
      new_path: 'cart.ts',
      old_line: 7,
      new_line: 7,
    };
    const position = { ...place, ...(await request.api('GET')).diff_refs };
    await request.api('POST', '/discussions', { body: 'This too', position });
    expect(await stack.ok('get_merge_request', request.on)).toContain('line 7');
  });

  test('shows the code of a thread in a file whose diff GitLab withholds', async () => {
    const { request } = await proposed();
    await request.thread('cart.ts', 41, 'Hm');
    stack.gitlab.faults.add({
      path: '/changes',
      times: Infinity,
      transform: (json) => ({ ...json, changes: [{ ...json.changes[0], diff: '', too_large: true }] }),
    });
    expect(await stack.ok('get_merge_request', request.on)).toMatch(/41[ +]added/);
  });

  test.each(['/notes', '/approve'])('since "me" starts at my own last POST %s', async (path) => {
    const { request } = await proposed();
    const bob = await asBob();
    const args = { ...request.on, since: 'Me' };
    expect(await bob.fails('get_merge_request', args)).toContain('No recent comment');
    await request.api('POST', path, { body: 'Seen' }, 'bob');
    await sleep(5);
    await request.push({ 'later.ts': 'fresh\n' });
    await request.api('POST', '/notes', { body: 'By another' });
    const text = await bob.ok('get_merge_request', args);
    expect(field(text, 'since')).toContain(request.sha.slice(0, 12));
    expect([text.includes('1+fresh'), text.includes('41+added')]).toEqual([true, false]);
    expect(await stack.fails('get_merge_request', args)).toContain('shares one GitLab user');
  });

  test('since "me" does not take a mere reply after a push for a review of that push', async () => {
    const { request } = await proposed();
    const owner = await asOwner(stack);
    const { id } = await request.thread('cart.ts', 41, 'Please fix');
    await sleep(5);
    await request.push({ 'later.ts': 'fresh\n' });
    await request.api('POST', `/discussions/${id}/notes`, { body: 'Thanks, I will look tomorrow' });
    expect(await owner.ok('get_merge_request', { ...request.on, since: 'me' })).toContain('1+fresh');
  });
});

describe('list_merge_requests', () => {
  test('and my_work name who approved, and a single row has the sha', async () => {
    const { shop, request } = await proposed();
    const { project } = shop;
    await request.api('POST', '/approve', {}, 'bob');
    expect(rows(await stack.ok('list_merge_requests', { project }), 'merge_requests')).toMatchObject([
      { approved_by: 'bob', sha: request.sha.slice(0, 12) },
    ]);
    const work = await (await asOwner(stack)).ok('my_work');
    expect(work.split('\n').find((line) => line.includes(project))).toContain('|bob');
    await shop.open({ other: '1' }, { branch: 'other' });
    const both = rows(await stack.ok('list_merge_requests', { project }), 'merge_requests');
    expect(both.map(({ approved_by, sha }) => [approved_by, sha])).toEqual([
      ['', undefined],
      ['bob', undefined],
    ]);
  });

  test('gives the sha of those that are ready to merge', async () => {
    const { shop, request } = await proposed();
    await shop.open({ other: '1' }, { branch: 'other' });
    await addPipeline(stack.gitlab, shop.project, { mergeRequest: request.iid, jobs: [{ name: 'unit' }] });
    await stack.gitlab.background.flush();
    const listed = rows(await stack.ok('list_merge_requests', { project: shop.project }), 'merge_requests');
    expect(listed.map(({ sha }) => sha).sort()).toEqual(['', request.sha.slice(0, 12)]);
  });

  test('with Sudo, names who approved', async () => {
    const { shop, request } = await proposed();
    await request.api('POST', '/approve', {}, 'bob');
    const text = await (await asBob()).ok('list_merge_requests', { project: shop.project });
    expect(rows(text, 'merge_requests')).toMatchObject([{ approved_by: 'bob' }]);
  });

  const iids = (text: string) => rows(text, 'merge_requests').flatMap(({ iid }) => iid || []);

  test('path keeps those that change a file or folder, over every page', async () => {
    const shop = await newProject(stack.gitlab);
    for (const [index, path] of ['src/a.ts', 'src2/a.ts', 'docs/b.md', 'src/deep/c.ts'].entries())
      await shop.open({ [path]: '1' }, { branch: `b${index}` });
    const { project } = shop;
    for (const path of ['src', '/src/'])
      expect(
        (await allPages(stack, 'list_merge_requests', { project, path, limit: 1 })).flatMap(iids),
      ).toEqual(['4', '1']);
    expect(iids(await stack.ok('list_merge_requests', { project, path: 'docs/b.md' }))).toEqual(['3']);
    expect(await stack.fails('list_merge_requests', { group: 'team', path: 'src' })).toContain('one project');
  });

  test('path is refused with Sudo, which GraphQL would ignore', async () => {
    const { shop } = await proposed();
    expect(
      await (await asBob()).fails('list_merge_requests', { project: shop.project, path: 'cart.ts' }),
    ).toContain('Sudo');
  });

  test('path finds one that moves the file away, or says that it cannot', async () => {
    const shop = await newProject(stack.gitlab, { 'src/cart.ts': lines(40) });
    await shop.open({ 'src/cart.ts': null, 'lib/cart.ts': lines(40) });
    const text = await stack.ok('list_merge_requests', { project: shop.project, path: 'src/cart.ts' });
    expect(text).toMatch(/Fix cart|renam|move/);
  });

  test("path as a file's URL is understood or refused", async () => {
    const { shop } = await proposed();
    const path = `${stack.gitlab.url}/${shop.project}/-/blob/main/cart.ts`;
    const { text, isError } = await stack.call('list_merge_requests', { project: shop.project, path });
    expect(isError || text.includes('Fix cart'), text).toBe(true);
  });
});

describe("a merge request's pipeline", () => {
  const jobs = [{ name: 'unit', status: 'failed' as const }];

  test('is read from the link to its tab, with its commit and branch', async () => {
    const { shop, request } = await proposed();
    const { id } = await addPipeline(stack.gitlab, shop.project, { mergeRequest: request.iid, jobs });
    const url = `${stack.gitlab.url}/${shop.project}/-/merge_requests/${request.iid}/pipelines`;
    const text = await stack.ok('open_link', { url });
    expect(['pipeline', 'branch', 'commit_title', 'commit_author'].map((name) => field(text, name))).toEqual([
      String(id),
      'change',
      'Update files',
      'Colleague',
    ]);
  });

  test('does not name a closed fork', async () => {
    const shop = await newProject(stack.gitlab);
    const request = await shop.openFromFork({ a: '1' });
    const { id } = await addPipeline(stack.gitlab, shop.project, { mergeRequest: request.iid, jobs });
    const { ok } = await (await stack.serve({ GITLAB_ALLOWED_NAMESPACES: 'team' })).as();
    const text = await ok('get_pipeline', { project: shop.project, pipeline: id });
    expect(field(text, 'fork')).toBe('not open to you');
    expect(text).not.toContain(request.fork.project);
  });
});
