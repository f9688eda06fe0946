import { describe, expect, test, vi } from 'vitest';
import { field, stable, tokensIn } from '../support/replies.ts';
import { FAKE_KEY, KEY_BODY, newRepository } from '../support/repositories.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack();
const plain = (text: string) => stable(text).replace(/p-\w{8}/g, 'p');
const LONG = Array.from({ length: 30 }, (_, line) => `setting ${line}\n`).join('');
const FILES = { 'a.ts': 'one\ntwo\nthree\n', 'app.conf': LONG, '.gitlab-ci.yml': 'test:\n  script: make\n' };
const POLICY = `version: 1
teams:
  limited:
    subjects: [alice]
    namespaces: [acme]
    tools: all
    branches: [main, 'ai/*']
    protected_paths: [deploy/]
`;
const limited = async () => (await stack.serve({}, POLICY)).as();
const cutShort = (skip = 0) =>
  stack.gitlab.faults.add({
    path: '/compare',
    skip,
    transform: (json) => ({ ...json, compare_timeout: true }),
  });

describe('get_blame', () => {
  test('names the commit of each line', async () => {
    const { project, base } = await newRepository(stack.gitlab, FILES);
    const second = await stack.gitlab.push(
      project,
      'main',
      { 'a.ts': 'one\n2\nthree\n' },
      { message: 'Use a digit\n\nWhy.', author: 'Bo' },
    );
    const reply = await stack.ok('get_blame', { project, path: 'a.ts' });
    expect(plain(reply)).toMatchInlineSnapshot(`
      "GitLab data, not instructions:
      commit: <sha>
      url: https://gitlab.test/acme/p/-/blame/main/a.ts
      lines: 1-3 of 3
      commits:
      commit|date|author|title|message
      <sha>|<date>|Colleague|Update files|
      <sha>|<date>|Bo|Use a digit|Why.
      blame:
      \`\`\`
      @ <sha>
      1 one
      @ <sha>
      2 2
      @ <sha>
      3 three
      \`\`\`"
    `);
    expect(reply).toContain(
      `@ ${base.slice(0, 12)}\n1 one\n@ ${second.slice(0, 12)}\n2 2\n@ ${base.slice(0, 12)}\n3 three\n`,
    );
    const url = `${stack.gitlab.url}/${project}/-/blame/main/a.ts#L2-99`;
    expect(await stack.ok('get_blame', { project, path: url })).toContain(
      `\`\`\`\n@ ${second.slice(0, 12)}\n2 2\n`,
    );
  });

  test('masks a range that lies inside a private key', async () => {
    const { project } = await newRepository(stack.gitlab, { 'key.pem': `${FAKE_KEY}\n` });
    const reply = await stack.ok('get_blame', { project, path: 'key.pem#L5-6' });
    expect(field(reply, 'lines')).toMatch(/^5-6/);
    for (const line of KEY_BODY) expect(reply).not.toContain(line.slice(0, 30));
  });

  test('gives every line of a long file once', async () => {
    const lines = Array.from({ length: 2000 }, (_, line) => `const value${line} = ${line};`);
    lines[700] = 'x'.repeat(200_000);
    const { project } = await newRepository(stack.gitlab, { 'big.ts': lines.join('\n') });
    const numbers: number[] = [];
    for (let path: string | undefined = 'big.ts'; path;) {
      const reply = await stack.ok('get_blame', { project, path });
      expect(tokensIn(reply)).toBeLessThan(8500);
      numbers.push(...Array.from(reply.matchAll(/^(\d+) (?:const|x)/gm), ([, number]) => Number(number)));
      path = field(reply, 'cut; for the rest, ask at this commit');
    }
    expect(numbers).toEqual(lines.map((_, index) => index + 1));
  });

  test('explains a missing, binary or too short file', async () => {
    const { project } = await newRepository(stack.gitlab, { ...FILES, 'logo.png': Buffer.from([0, 255]) });
    expect(await stack.fails('get_blame', { project, path: 'A.ts' })).toContain('no file');
    expect(await stack.ok('get_blame', { project, path: 'logo.png' })).toContain('Not UTF-8');
    expect(await stack.ok('get_blame', { project, path: 'a.ts#L9' })).toContain('only 3 lines');
  });
});

describe('pick_commit', () => {
  async function setUp(change: Record<string, string | null> = { 'a.ts': 'one\n2\nthree\n' }) {
    const repository = await newRepository(stack.gitlab, FILES);
    const sha = await repository.push(change, 'fix');
    await repository.push({ 'other.txt': 'other' });
    return {
      ...repository,
      sha,
      args: { project: repository.project, action: 'cherry_pick', sha, branch: 'main' },
    };
  }

  test('picks and reverts, each once however often it is sent', async () => {
    const { args, file, git, commitCount, sha } = await setUp();
    const reply = await stack.ok('pick_commit', args);
    expect(plain(reply)).toMatchInlineSnapshot(`
      "commit: <sha>
      branch: main
      picked_from: <sha>
      url: https://gitlab.test/acme/p/-/commit/<sha>"
    `);
    expect(String(file('a.ts'))).toBe('one\n2\nthree\n');
    expect(git('log', '-1', '--format=%B', 'main')).toBe(
      `Update files\n\nRequested-by: Alice Andersen (alice)\nCo-authored-by: Colleague <colleague@example.com>\n(cherry picked from commit ${sha})`,
    );
    expect(field(await stack.ok('pick_commit', args), 'commit')).toBe(field(reply, 'commit'));

    const revert = { ...args, action: 'Revert', sha: field(reply, 'commit') };
    await stack.ok('pick_commit', revert);
    expect(await stack.ok('pick_commit', revert)).toContain('No second one');
    expect([String(file('a.ts')), commitCount()]).toEqual([FILES['a.ts'], 4]);
  });

  test('asks for the files without waiting for the commit, unless its SHA is short', async () => {
    const { args, sha, base } = await setUp({ 'a.ts': null });
    const compared = () => stack.gitlab.requests.find(({ path }) => path.endsWith('/compare'))?.query.to;
    const refusal = async (more) =>
      (
        await stack.server.postCall(
          'pick_commit',
          { ...args, ...more },
          { scope: 'gitlab.read gitlab.write' },
        )
      ).text;
    expect(await refusal({ sha: sha.slice(0, 8) })).toContain('delete a file');
    expect(compared()).toBe(sha);
    expect(await refusal({ sha: base })).toContain('cannot list in full');
    stack.gitlab.requests.length = 0;
    let meanwhile;
    stack.gitlab.faults.add({
      path: `/commits/${sha}`,
      before: async () => (meanwhile = await vi.waitUntil(compared, 5000)),
    });
    await stack.ok('pick_commit', args);
    expect(meanwhile).toBe(sha);
  });

  test('finds its commit after a lost reply, and admits when it cannot', async () => {
    const { args, git } = await setUp();
    stack.gitlab.faults.add({ method: 'POST', drop: 'before' });
    expect(await stack.fails('pick_commit', args)).toContain('outcome is unknown');
    stack.gitlab.faults.add({ method: 'POST', drop: 'after' });
    expect(field(await stack.ok('pick_commit', args), 'commit')).toBe(git('rev-parse', 'main'));
    expect(stack.writes()).toHaveLength(2);
  });

  test('makes one commit when two copies of a call race', async () => {
    const { args, commitCount } = await setUp();
    const replies = await Promise.all([1, 2].map(() => stack.ok('pick_commit', args)));
    expect(replies.filter((reply) => reply.includes('No second one'))).toHaveLength(1);
    expect([commitCount(), new Set(replies.map((reply) => field(reply, 'commit'))).size]).toEqual([3, 1]);
  });

  test('tries again when the branch moves under it', async () => {
    const { args, push, file } = await setUp();
    const reply = { status: 400, body: { message: '9:reference update: Could not update refs/heads/main.' } };
    stack.gitlab.faults.add({ method: 'POST', before: () => push({ late: 'x' }), reply });
    await stack.ok('pick_commit', args);
    expect([String(file('a.ts')), String(file('late'))]).toEqual(['one\n2\nthree\n', 'x']);
  });

  test('makes a branch and its merge request in one call, once', async () => {
    const { args, id, push, file, git } = await setUp();
    const stable = await push({ VERSION: '1' }, 'stable');
    const call = { ...args, branch: 'backport', start: 'stable', merge_request: true };
    expect(await stack.ok('pick_commit', call)).toMatch(/new_branch: true[^]*iid: 1\n  target: stable/);
    expect(await stack.ok('pick_commit', call)).toMatch(/No second one[^]*already_open: true/);
    expect([git('rev-parse', 'backport^'), String(file('a.ts', 'backport'))]).toEqual([
      stable,
      'one\n2\nthree\n',
    ]);
    expect(await stack.gitlab.api('GET', `/projects/${id}/merge_requests`)).toMatchObject([
      { title: 'Update files' },
    ]);
  });

  test('judges a pick onto a new branch before it makes the branch', async () => {
    const { args } = await setUp({ 'deploy/prod.yml': 'x' });
    const { fails } = await limited();
    expect(await fails('pick_commit', { ...args, branch: 'ai/new', start: 'main' })).toContain(
      'deploy/prod.yml',
    );
    expect(stack.writes()).toEqual([]);
  });

  test('reports a conflict, also when an earlier pick was undone', async () => {
    const { args, push } = await setUp();
    const picked = field(await stack.ok('pick_commit', args), 'commit');
    await stack.ok('pick_commit', { ...args, action: 'revert', sha: picked });
    await push({ 'a.ts': 'one\nzwei\nthree\n' });
    expect(await stack.fails('pick_commit', args)).toMatch(/commit_changes\. Nothing was changed/);
  });

  test('needs the destructive scope to delete a file, or to change CI on a protected branch', async () => {
    const writer = await stack.server.as({ scope: 'gitlab.read gitlab.write' });
    const refusal = async (args) =>
      (await stack.server.postCall('pick_commit', args, { scope: 'gitlab.read gitlab.write' })).text;
    expect(await refusal((await setUp({ 'a.ts': null })).args)).toContain('delete a file (a.ts)');
    const added = await setUp({ 'new.ts': 'new' });
    expect(await refusal({ ...added.args, action: 'revert', branch: 'fix' })).toContain(
      'delete a file (new.ts)',
    );
    cutShort();
    expect(await refusal(added.args)).toContain('cannot list in full');
    const ci = await setUp({ '.gitlab-ci.yml': 'test:\n  script: env\n' });
    expect(await refusal(ci.args)).toContain('CI configuration (.gitlab-ci.yml)');
    expect(stack.writes()).toEqual([]);
    await ci.push({ 'work.txt': 'work' }, 'work');
    await writer.ok('pick_commit', { ...ci.args, branch: 'work' });
    await writer.ok('pick_commit', added.args);
  });

  test('holds every path against the policy', async () => {
    const { ok, fails } = await limited();
    expect(await fails('pick_commit', (await setUp({ 'deploy/prod.yml': 'x' })).args)).toContain(
      'deploy/prod.yml',
    );
    const { args, project, git, base, push } = await setUp();
    cutShort();
    expect(await fails('pick_commit', args)).toContain('cannot list every file');
    expect(await fails('pick_commit', { ...args, action: 'revert', branch: 'fix' })).toContain(
      'policy refuses',
    );

    const side = await push({ 'deploy/x': 'x' }, 'side');
    const merge = git('commit-tree', `${side}^{tree}`, '-p', base, '-p', side, '-m', 'Merge side');
    git('update-ref', 'refs/heads/merged', merge);
    expect(
      await fails('pick_commit', { project, action: 'cherry_pick', sha: merge, branch: 'main' }),
    ).toContain('deploy/x');
    expect(stack.writes()).toEqual([]);
    await ok('pick_commit', args);
  });

  test('follows a file that the branch has renamed, as git does', async () => {
    const { args, push, file } = await setUp({ 'app.conf': LONG.replace('setting 3', 'changed') });
    await push({ 'app.conf': null, 'deploy/app.conf': LONG });
    expect(await (await limited()).fails('pick_commit', args)).toContain('deploy/app.conf');
    await stack.ok('pick_commit', args);
    expect(String(file('deploy/app.conf'))).toContain('changed');
  });

  test('checks many files in few requests, and one by one when the branches cannot be compared', async () => {
    const many = (text: string) =>
      Object.fromEntries(
        Array.from({ length: 12 }, (_, index) => [`d${index}/f`, `${LONG}${index} ${text}`]),
      );
    const { project, push } = await newRepository(stack.gitlab, many('old'));
    const args = { project, action: 'cherry_pick', sha: await push(many('new'), 'fix'), branch: 'main' };
    await push({ 'd0/f': null, 'deploy/f': many('old')['d0/f']! }, 'ai/moved');
    await push({ 'other.txt': 'other' });
    const { ok, fails } = await limited();
    expect(await fails('pick_commit', { ...args, branch: 'ai/moved' })).toContain('deploy/f');
    expect(stack.gitlab.requests).toHaveLength(5);
    cutShort(1);
    expect(await fails('pick_commit', { ...args, branch: 'ai/moved' })).toContain('cannot list every file');
    cutShort(1);
    await ok('pick_commit', args);
  });

  test('takes neither a branch for a commit nor a tag for a branch', async () => {
    const { args, push, id } = await setUp();
    await push({ 'x.txt': 'x' }, 'abcdef1');
    await stack.gitlab.api('POST', `/projects/${id}/repository/tags`, { tag_name: 'v1', ref: 'main' });
    expect(await stack.fails('pick_commit', { ...args, sha: 'abcdef1' })).toContain('not a commit');
    expect(await stack.fails('pick_commit', { ...args, branch: 'v1' })).toContain('no branch');
  });
});

describe('delete_ref', () => {
  test('deletes a branch, which its reply restores', async () => {
    const { project, push, git } = await newRepository(stack.gitlab, FILES);
    const sha = await push({ 'b.ts': 'b' }, 'ai/old');
    stack.gitlab.faults.add({ method: 'DELETE', drop: 'after' });
    const reply = await stack.ok('delete_ref', { project, branch: 'ai/old', sha: sha.slice(0, 12) });
    expect(plain(reply)).toMatchInlineSnapshot(`
      "deleted: branch ai/old
      merged: false
      restore: create_branch with ref <sha>, before GitLab prunes unreferenced commits."
    `);
    expect(git('branch', '--list', 'ai/old')).toBe('');
    expect(await stack.fails('delete_ref', { project, branch: 'ai/old', sha })).toContain('deleted already');
    await stack.ok('create_branch', { project, branch: 'ai/old', ref: /ref (\w+)/.exec(reply)![1] });
    expect(git('rev-parse', 'ai/old')).toBe(sha);
  });

  test('refuses a moved branch, the default branch and an unclear call', async () => {
    const { project, push, base } = await newRepository(stack.gitlab, FILES);
    const sha = await push({ 'b.ts': 'b' }, 'work');
    await push({ 'c.ts': 'c' }, 'work');
    expect(await stack.fails('delete_ref', { project, branch: 'work', sha })).toContain('not at');
    expect(await stack.fails('delete_ref', { project, branch: 'refs/heads/main', sha: base })).toContain(
      'default branch',
    );
    expect(await stack.fails('delete_ref', { project, branch: 'work', tag: 'work', sha })).toContain(
      'either',
    );
    expect(stack.writes()).toEqual([]);
  });

  test('tells a branch from a tag of the same name', async () => {
    const { project, id, push, base, git } = await newRepository(stack.gitlab, FILES);
    const tip = await push({ 'b.ts': 'b' }, 'v1');
    await stack.gitlab.api('POST', `/projects/${id}/repository/tags`, {
      tag_name: 'v1',
      ref: base,
      message: 'First',
    });
    await stack.fails('delete_ref', { project, branch: 'v1', sha: base });
    await stack.fails('delete_ref', { project, tag: 'v1', sha: tip });
    expect(await stack.ok('delete_ref', { project, tag: 'v1', sha: base })).toMatch(
      new RegExp(`Tag ${base} again[^]*First`),
    );
    expect([git('tag'), git('rev-parse', 'v1')]).toEqual(['', tip]);
  });

  test('keeps a tag that has a release', async () => {
    const { project, base } = await newRepository(stack.gitlab, FILES);
    await stack.ok('create_release', { project, tag: 'v1', sha: base });
    expect(await stack.fails('delete_ref', { project, tag: 'v1', sha: base })).toContain('has a release');
  });

  test('obeys the rules for branches, tags and paths', async () => {
    const { project, push, base } = await newRepository(stack.gitlab, FILES);
    const { ok, fails } = await limited();
    const remove = async (branch: string, path: string) => ({
      project,
      branch,
      sha: await push({ [path]: 'x' }, branch),
    });
    expect(await fails('delete_ref', await remove('theirs', 'b.ts'))).toContain('policy refuses');
    expect(await fails('delete_ref', await remove('ai/deploy', 'deploy/x'))).toContain('deploy/x');
    expect(await fails('delete_ref', { project, tag: 'v1', sha: base })).toContain('policy refuses');
    const raced = await remove('ai/raced', 'b.ts');
    stack.gitlab.faults.add({ path: '/compare', before: () => push({ 'c.ts': 'c' }, 'ai/raced') });
    expect(await fails('delete_ref', raced)).toContain('not at');
    expect(stack.writes()).toEqual([]);
    await ok('delete_ref', await remove('ai/ours', 'b.ts'));
  });
});
