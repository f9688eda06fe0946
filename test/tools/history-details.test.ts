import { describe, expect, test } from 'vitest';
import { field, rows } from '../support/replies.ts';
import { FAKE_KEY, FAKE_TOKEN, KEY_BODY } from '../support/repositories.ts';
import { useStack } from '../support/stack.ts';
import { newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });

describe('pick_commit', () => {
  /** A merge request of two commits into `release`. */
  async function proposed(settings?: object) {
    const shop = await newProject(stack.gitlab);
    if (settings) await shop.api('PUT', '', settings);
    await shop.push({ version: '1' }, 'release');
    await shop.api('POST', '/repository/branches', { branch: 'change', ref: 'release' });
    await shop.push({ one: '1' }, 'change');
    const request = await shop.open({ two: '2' }, { target_branch: 'release' });
    const merge = (options = {}) => request.api('PUT', '/merge', { sha: request.sha, ...options });
    const files = async (ref: string) =>
      (await shop.api('GET', `/repository/tree?ref=${ref}`)).map(({ name }: { name: string }) => name);
    return { shop, request, merge, files, revert: { ...request.on, action: 'revert', branch: 'undo' } };
  }

  test.each([
    ['merged', undefined, {}],
    ['squashed and fast-forwarded', { merge_method: 'ff' }, { squash: true }],
  ])('reverts all of one that was %s, where it landed, once', async (_, settings, options) => {
    const { merge, files, revert } = await proposed(settings);
    await merge(options);
    const args = { ...revert, merge_request: true };
    expect(field(await stack.ok('pick_commit', args), 'target')).toBe('release');
    expect(await files('undo')).toEqual(['README.md', 'version']);
    expect(await stack.ok('pick_commit', args)).toContain('already_open: true');
  });

  test("cherry-picks onto the merge request's target, and guesses no start without one", async () => {
    const { shop, request, merge, files } = await proposed();
    await merge();
    const args = { ...request.on, action: 'cherry_pick', branch: 'port' };
    expect(await stack.fails('pick_commit', { ...args, merge_request: true })).toContain('Give start');
    await stack.ok('pick_commit', {
      ...args,
      merge_request: { target: 'main', title: 'Port', reviewers: ['bob'] },
    });
    expect(await files('port')).toEqual(['README.md', 'one', 'two']);
    expect(await shop.api('GET', '/merge_requests/2')).toMatchObject({
      title: 'Port',
      target_branch: 'main',
      reviewers: [{ username: 'bob' }],
    });
  });

  test('merge_request is still a flag, however that is spelt', async () => {
    const { shop, request } = await proposed();
    const args = { project: shop.project, action: 'cherry_pick', sha: request.sha, start: 'main' };
    for (const [index, flag] of [false, 'false', true, 'true', 'False', 'True'].entries()) {
      const text = await stack.ok('pick_commit', { ...args, branch: `b${index}`, merge_request: flag });
      expect(text.includes('merge_request:')).toBe(/true/i.test(String(flag)));
    }
  });

  test('refuses one that is open or was fast-forwarded, and both sha and iid', async () => {
    const { request, merge, revert } = await proposed({ merge_method: 'ff' });
    const args = { ...revert, start: 'release' };
    expect(await stack.fails('pick_commit', args)).toContain('is not merged');
    await merge();
    expect(await stack.fails('pick_commit', args)).toContain('fast-forwarded');
    expect(await stack.fails('pick_commit', { ...args, sha: request.sha })).toContain('either');
    expect(stack.writes()).toEqual([]);
  });

  test('does not take the last commit for the whole of one that was merged by a push', async () => {
    const { request, merge, revert } = await proposed({ merge_method: 'ff' });
    await merge();
    // After a fast-forward push to the target, GitLab records the head as the merge commit.
    stack.gitlab.faults.add({
      path: /merge_requests\/1$/,
      times: Infinity,
      transform: (json) => ({ ...json, merge_commit_sha: request.sha }),
    });
    await stack.fails('pick_commit', { ...revert, start: 'release' });
    expect(stack.writes()).toEqual([]);
  });
});

describe("get_diff's tags", () => {
  async function tagged(...names: string[]) {
    const shop = await newProject(stack.gitlab);
    await shop.api('POST', '/repository/tags', { tag_name: 'v0.1', ref: 'main' });
    const ref = await shop.push({ fix: '1' });
    for (const name of names) await shop.api('POST', '/repository/tags', { tag_name: name, ref });
    return { project: shop.project, ref };
  }

  test.each([
    [[], 'none'],
    [['v1.10', '1.11', 'v1.9', 'v2.0'], 'v1.9, v1.10, 1.11 and 1 later'],
  ])('%j are shown as %s', async (names, shown) => {
    expect(field(await stack.ok('get_diff', await tagged(...names)), 'in_tags')).toBe(shown);
  });

  test('do not cost the diff when GitLab cannot list them', async () => {
    const args = await tagged('v1');
    stack.gitlab.faults.add({ path: /\/refs$/, times: Infinity, reply: { status: 500 } });
    const text = await stack.ok('get_diff', args);
    expect([text.includes('fix'), field(text, 'in_tags')]).toEqual([true, undefined]);
  });
});

describe("get_blame's messages", () => {
  async function blamed(message: string) {
    const { project } = await newProject(stack.gitlab);
    await stack.gitlab.push(project, 'main', { 'a.ts': 'one\n' }, { message });
    return stack.ok('get_blame', { project, path: 'a.ts' });
  }

  test('stand masked on one line', async () => {
    const text = await blamed(`Title\n\nBecause ${FAKE_TOKEN}\nlines: 9`);
    expect(rows(text, 'commits')).toMatchObject([
      { message: expect.stringMatching(/^Because \[masked.* lines: 9$/) },
    ]);
  });

  test('keep a key masked that begins in the title', async () => {
    expect(await blamed(`Add ${FAKE_KEY}`)).not.toContain(KEY_BODY[1]);
  });
});
