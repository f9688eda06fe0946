import { expect, test } from 'vitest';
import { traceRounds } from '../../bench/wide/round-trips.ts';
import { addPipeline } from '../../sandbox/gitlab/delivery/setup.ts';
import { field } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';
import { during, newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });
const trace = (tool, args, assistant = stack) => traceRounds(stack.gitlab, () => assistant.ok(tool, args));

async function seenProject() {
  const shop = await newProject(stack.gitlab, { a: 'one\nmore\n' });
  return { ...shop, sha: field(await stack.ok('get_project', { project: shop.project }), 'commit') };
}

const edit = { message: 'Edit', changes: [{ action: 'edit', path: 'a', old: 'one', new: 'two' }] };

test.each([
  ['create_branch', () => ({ branch: 'new' }), 1],
  ['commit_changes', (base) => ({ ...edit, base, branch: 'new', merge_request: true }), 2],
  ['create_release', (sha) => ({ tag: 'v1', sha, notes: 'First' }), 2],
])('%s makes all its checks in one round trip', async (tool, argsAt, writes) => {
  const { project, sha } = await seenProject();
  const rounds = await trace(tool, { project, ...argsAt(sha) });
  expect(rounds.map(([{ method }]) => method)).toEqual(['GET', ...Array(writes).fill('POST')]);
});

test('GitLab is not asked who a person is, when the call runs as that person', async () => {
  const request = await (await seenProject()).open({ a: 'two\n' });
  const server = await stack.serve({ GITLAB_SUDO_ENABLED: 'true' });
  const bob = await server.as({ email: 'bob@example.com', email_verified: true });
  for (let time = 0; time < 2; time++)
    await bob.ok('review_merge_request', { ...request.pinned, summary: 'Fine' });
  expect(await request.comments()).toHaveLength(1);
  expect(stack.gitlab.requests.map(({ path }) => path)).not.toContain('/user');
});

test('a merge looks at the branch last, and a review sees a push that the merge request lacks', async () => {
  const shop = await seenProject();
  const [merged, reviewed] = [await shop.open({ b: '1' }), await shop.open({ c: '1' }, { branch: 'other' })];
  for (const { on } of [merged, reviewed]) await stack.ok('get_merge_request', on);
  const rounds = await trace('merge_merge_request', merged.pinned);
  const before = rounds[rounds.findIndex(([{ method }]) => method === 'PUT') - 1];
  expect(before.map(({ path }) => path)).toEqual([expect.stringContaining('/branches/change')]);

  during(stack.gitlab, { lagMs: Infinity });
  await stack.gitlab.push(shop.project, 'other', { c: '2' });
  expect(await stack.fails('review_merge_request', { ...reviewed.pinned, summary: 'Fine' })).toContain(
    'has moved',
  );
});

test('a test report is asked about only where a job has uploaded one', async () => {
  const { project } = await seenProject();
  for (const tests of [undefined, [{ name: 'adds up', status: 'failed' }]]) {
    const { id } = await addPipeline(stack.gitlab, project, {
      jobs: [
        { name: 'lint', status: 'failed' },
        { name: 'unit', tests },
      ],
    });
    stack.gitlab.requests.length = 0;
    const text = await stack.ok('get_pipeline', { project, pipeline: id });
    const asked = stack.gitlab.requests.some(({ path }) => path.includes('test_report'));
    expect([asked, text.includes('adds up')]).toEqual([!!tests, !!tests]);
  }
});
