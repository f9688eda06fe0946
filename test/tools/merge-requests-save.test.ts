import { describe, expect, test, vi } from 'vitest';
import { roundTrips } from '../../bench/wide/round-trips.ts';
import { field, stable, tokensIn } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';
import { lines, newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });
const save = (args: Record<string, unknown>) => stack.ok('save_merge_request', args);

describe('save_merge_request', () => {
  test('opens one with names as people type them, once', async () => {
    const shop = await newProject(stack.gitlab);
    await shop.push({ a: '1' }, 'fix');
    await shop.api('POST', '/labels', { name: 'Cart', color: '#ff0000' });
    await shop.api('POST', '/milestones', { title: 'Spring' });
    const args = {
      project: shop.project,
      source: 'fix',
      title: 'Fix cart',
      description: 'Why.\n/merge',
      reviewers: 'Bob Berg',
      add_labels: 'cart',
      milestone: 'spring',
    };
    expect(await stack.fails('save_merge_request', { ...args, add_labels: 'crat' })).toContain(
      'no label "crat"',
    );
    expect(await stack.fails('save_merge_request', { ...args, source: 'fxi' })).toContain('no branch "fxi"');
    expect(await stack.fails('save_merge_request', { ...args, title: undefined })).toContain(
      'source and title',
    );
    expect(stack.writes()).toEqual([]);

    stack.gitlab.faults.add({ method: 'POST', drop: 'after' });
    expect(stable(await save(args))).toMatchInlineSnapshot(`
      "result: opened
      iid: 1
      title: Fix cart
      state: opened
      reviewers: bob
      labels: Cart
      milestone: Spring
      target: main
      sha: <sha>
      version: v7a5257d1
      url: https://gitlab.test/team/shop-N/-/merge_requests/1
      notes: Lines that begin with "/" were escaped with a backslash, and no quick action ran. For /merge, use merge_merge_request."
    `);
    expect(await save({ ...args, title: 'Other' })).toMatch(/already open[^]*title: Fix cart/);
    stack.gitlab.faults.add({ method: 'POST', drop: 'after' });
    expect(await save({ ...args, title: 'Other' })).toContain('already open');
    expect(await shop.api('GET', '/merge_requests')).toMatchObject([{ state: 'opened' }]);
  });

  test("the project's wish to delete source branches applies, unless the call says otherwise", async () => {
    const shop = await newProject(stack.gitlab);
    const opened = async (source: string, more = {}) => {
      await shop.push({ a: '1' }, source);
      const iid = field(await save({ project: shop.project, source, title: source, ...more }), 'iid');
      return shop.api('GET', `/merge_requests/${iid}`);
    };
    expect(await opened('a')).toMatchObject({ force_remove_source_branch: true, squash: false });
    expect(await opened('b', { remove_source_branch: false, squash: true })).toMatchObject({
      force_remove_source_branch: false,
      squash: true,
    });
    await shop.api('PUT', '', { remove_source_branch_after_merge: false });
    expect(await opened('c')).toMatchObject({ force_remove_source_branch: false });
  });

  test('a draft is made and ended by its title', async () => {
    const { on } = await (await newProject(stack.gitlab)).open({ a: '1' });
    const titles = [];
    for (const change of [{ draft: true }, { draft: 'true' }, { title: 'Mend cart' }, { draft: false }])
      titles.push(field(await save({ ...on, ...change }), 'title'));
    expect(titles).toEqual(['Draft: Fix cart', 'Draft: Fix cart', 'Draft: Mend cart', 'Mend cart']);
  });

  test('changes only what is given, and says what GitLab ignored', async () => {
    const request = await (await newProject(stack.gitlab)).open({ a: '1' }, { labels: 'one,two' });
    await save({ ...request.on, assignees: ['bob'] });
    stack.gitlab.faults.add({ method: 'PUT', drop: 'after' });
    expect(await save({ ...request.on, remove_labels: ['one'], state: 'closed' })).toMatch(
      /state: closed[^]*assignees: bob\nlabels: two\n/,
    );
    const cleared = await save({ ...request.on, assignees: [], reviewers: [], state: 'open' });
    expect(cleared.match(/.*(?:assignees|reviewers|closed).*/g)).toEqual(['removed_assignees: bob']);
    stack.gitlab.faults.add({ method: 'PUT', transform: (json) => ({ ...json, reviewers: [] }) });
    expect(await save({ ...request.on, reviewers: ['bob'] })).toContain('did not apply all of: reviewers');
    expect(await stack.fails('save_merge_request', { ...request.on, source: 'other' })).toContain(
      'cannot change',
    );
  });

  test('names are looked up beside the merge request, but stored text is read last', async () => {
    const { on } = await (await newProject(stack.gitlab)).open({ a: '1' });
    await stack.ok('get_merge_request', on);
    const trips = (change: object) => roundTrips(stack.gitlab, () => save({ ...on, ...change }));
    expect(await trips({ reviewers: ['bob'] })).toBe(2);
    expect(await trips({ assignees: ['bob'], append: 'More.' })).toBe(3);
  });

  test('a description never loses text that was not seen', async () => {
    const request = await (await newProject(stack.gitlab)).open({ a: '1' }, { description: 'First.' });
    const version = field(await stack.ok('get_merge_request', request.on), 'version');
    await request.api('PUT', '', { description: 'First.\n<!-- keep -->\nAdded.' });
    for (const given of [{}, { version }])
      await stack.fails('save_merge_request', { ...request.on, ...given, description: 'Mine.' });
    expect(stack.writes()).toEqual([]);
    await Promise.all(
      ['First', 'Added'].map((old) => save({ ...request.on, edits: [{ old, new: old.toUpperCase() }] })),
    );
    expect((await request.api('GET')).description).toBe('FIRST.\n<!-- keep -->\nADDED.');

    await request.api('PUT', '', { description: 'First.' });
    await save({ ...request.on, version, description: 'Mine.' });
    expect((await request.api('GET')).description).toBe('Mine.');
  });
});

describe('editing five files and opening a merge request', () => {
  const paths = ['a', 'b', 'c', 'd', 'e'].map((name) => `src/${name}.ts`);

  async function readAndEdit() {
    const shop = await newProject(stack.gitlab, Object.fromEntries(paths.map((path) => [path, lines(40)])));
    const read = await stack.ok('read_files', { project: shop.project, paths });
    const changes = paths.map((path) => ({
      action: 'edit',
      path,
      old: 'line 20\nline 21\nline 22',
      new: 'one\ntwo\nthree',
    }));
    const args = {
      project: shop.project,
      branch: 'fix',
      base: field(read, 'commit'),
      message: 'Fix cart',
      changes,
      merge_request: { description: 'Why.' },
    };
    return { shop, args };
  }

  test('takes two calls', async () => {
    const calls = vi.spyOn(stack.client, 'callTool');
    const { shop, args } = await readAndEdit();
    expect(tokensIn(args)).toBeLessThan(500);
    expect(field(await stack.ok('commit_changes', args), 'iid')).toBe('1');
    expect(calls).toHaveBeenCalledTimes(2);
    await stack.gitlab.background.flush();
    expect(await shop.api('GET', '/merge_requests/1')).toMatchObject({
      title: 'Fix cart',
      changes_count: '5',
    });
  });

  test('if the commit lands and the merge request does not, sending it again finishes the job', async () => {
    const { shop, args } = await readAndEdit();
    stack.gitlab.faults.add({
      method: 'POST',
      path: /merge_requests$/,
      reply: { status: 500, body: { message: 'Oops' } },
    });
    const first = await stack.fails('commit_changes', args);
    expect(first).toContain('The commit landed');
    for (let again = 0; again < 2; again++)
      expect(field(await stack.ok('commit_changes', args), 'commit')).toBe(field(first, 'commit'));
    await stack.gitlab.background.flush();
    expect(await shop.api('GET', '/merge_requests')).toHaveLength(1);
    expect(await shop.api('GET', '/merge_requests/1/commits')).toHaveLength(1);
  });
});

test('an append that is sent again, after a colleague has added theirs, is made once', async () => {
  const request = await (await newProject(stack.gitlab)).open({ a: '1' }, { description: 'First.' });
  await save({ ...request.on, append: 'Mine.' });
  await (
    await stack.server.as({ sub: 'bob' })
  ).ok('save_merge_request', { ...request.on, append: 'Theirs.' });
  await save({ ...request.on, append: 'Mine.' });
  expect((await request.api('GET')).description.match(/Mine|Theirs/g)).toEqual(['Mine', 'Theirs']);
});
