import { describe, expect, test } from 'vitest';
import { admitFetch, MAX_FETCHED_PROJECTS } from '../../src/domain/repository/fetch-limit.ts';
import { localBackend } from '../../src/store/local.ts';
import { memoryTable } from '../../src/store/memory.ts';
import { createStore } from '../../src/store/store.ts';
import { field, stable } from '../support/replies.ts';
import { FAKE_TOKEN } from '../support/repositories.ts';
import { useStack } from '../support/stack.ts';
import { repositoriesOf } from './commit-fixture.ts';

const stack = useStack();
const newProject = repositoriesOf(stack);
const FILES = {
  'README.md': 'Call total().\n',
  'src/cart.ts': '\ufefftotal(a) + total(b);\r\nkeep;\r\n',
  'src/deep/tax.ts': 'return total(c)',
  'src/other.ts': 'nothing\n',
};
const RENAME = { branch: 'main', old: 'total(', new: 'sum(', message: 'Rename' };
const plain = (text: string) => stable(text).replace(/p-\w{8}/g, 'p');

async function setUp(files: Record<string, string | Buffer> = FILES) {
  const repository = await newProject(files);
  const call = (more = {}) => ({ project: repository.project, ...RENAME, ...more });
  const changed = (ref = 'main') => repository.git('diff', '--name-only', repository.base, ref).split('\n');
  return { ...repository, call, changed };
}

test('a dry run shows the change, and the call makes it with its merge request, once', async () => {
  const { call, file, commitCount } = await setUp();
  const rename = call({ branch: 'rename', merge_request: true });
  expect(await stack.ok('replace_in_files', { ...rename, dry_run: true })).toMatchInlineSnapshot(`
    "dry_run: Nothing was committed.
    branch: rename
    new_branch: true
    files: 3
    places: 4
    changed:
    path|places
    README.md|1
    src/cart.ts|2
    src/deep/tax.ts|1
    first_lines:
    path|line|becomes
    README.md|1|Call sum().
    src/cart.ts|1|sum(a) + sum(b);
    src/deep/tax.ts|1|return sum(c)"
  `);
  expect(stack.writes()).toEqual([]);
  expect(plain(await stack.ok('replace_in_files', rename))).toMatchInlineSnapshot(`
    "commit: <sha>
    branch: rename
    new_branch: true
    files: 3
    places: 4
    changed:
    path|places
    README.md|1
    src/cart.ts|2
    src/deep/tax.ts|1
    merge_request:
      iid: 1
      target: main
      url: https://gitlab.test/acme/p/-/merge_requests/1"
  `);
  expect(String(file('src/cart.ts', 'rename'))).toBe('\ufeffsum(a) + sum(b);\r\nkeep;\r\n');
  expect(await stack.ok('replace_in_files', rename)).toMatch(
    /files: 3[^]*No second one[^]*already_open: true/,
  );
  expect(commitCount('rename')).toBe(2);
});

test.each([
  [['*.ts'], ['src/cart.ts', 'src/deep/tax.ts']],
  [['src/*.ts'], ['src/cart.ts']],
  [
    ['./src/deep', 'README.md'],
    ['README.md', 'src/deep/tax.ts'],
  ],
  [['src/', '!**/deep/'], ['src/cart.ts']],
  [['!*.{ts,js}'], ['README.md']],
])('paths %j', async (paths, expected) => {
  const { call, changed } = await setUp();
  await stack.ok('replace_in_files', call({ paths }));
  expect(changed()).toEqual(expected);
});

test('a regular expression fills in its groups, and the mode stays', async () => {
  const { call, file, addEntry, git } = await setUp();
  addEntry('100755', 'run', 'total(x)');
  await stack.ok('replace_in_files', call({ old: '\\btotal\\((\\w)\\)', new: '$1.total', regex: true }));
  expect([String(file('run')), git('ls-tree', 'main', 'run').slice(0, 6)]).toEqual(['x.total', '100755']);
});

test.each([
  [{ old: 'absent' }, /Nothing to change on main\. Text files searched: 4/],
  [{ paths: ['*.py'] }, /No file matches paths/],
  [{ paths: ['lib/*.ts'] }, /No file matches paths/],
  [{ paths: ['../x'] }, /cannot be used/],
  [{ old: '(', regex: true }, /cannot be read/],
  [{ old: '' }, /old is empty/],
  [{ new: FAKE_TOKEN }, /would add a secret/],
  [{ old: 'nothing()', new: `gl$1${FAKE_TOKEN.slice(2)}`, regex: true }, /src\/other.ts would add a secret/],
  [{ projects: ['acme/shop'] }, /either project or projects/],
  [{ merge_request: true }, /to itself/],
])('commits nothing for %j', async (more, cause) => {
  expect(await stack.fails('replace_in_files', (await setUp()).call(more))).toMatch(cause);
  expect(stack.writes()).toEqual([]);
});

test('names the files that it leaves alone', async () => {
  const { call, changed, addEntry } = await setUp({
    ...FILES,
    env: `total(${FAKE_TOKEN})\n`,
    latin: Buffer.from('total(\xe9)', 'latin1'),
    large: 'total()\n'.repeat(140_000),
    lfs: 'version https://git-lfs.github.com/spec/v1\ntotal(\n',
  });
  addEntry('120000', 'link', 'total(');
  expect(await stack.ok('replace_in_files', call())).toMatch(
    /env\|.*masked.*\nlatin\|.*not UTF-8\nlarge\|not searched/,
  );
  expect(changed()).toEqual(['README.md', 'link', 'src/cart.ts', 'src/deep/tax.ts']);
});

test('a right guess at a secret fares as a wrong one', async () => {
  const { call } = await setUp({ env: `A=public\nB=${FAKE_TOKEN}\n` });
  const attempts = (guess: string) =>
    Promise.all(
      [
        { old: guess.slice(0, 12), new: 'x' },
        { old: `B=${guess.slice(0, 12)}.*`, new: 'x', regex: true },
        { old: 'public()', new: `gl$1${guess.slice(2)}`, regex: true },
        { old: 'B=(.*)', new: '$1 $1', regex: true },
        { old: '(?s)public(.*)\\n', new: '$1', regex: true },
      ].map(async (more) => (await stack.call('replace_in_files', call({ ...more, dry_run: true }))).text),
    );
  const right = await attempts(FAKE_TOKEN);
  expect(right).toEqual(await attempts(FAKE_TOKEN.replace('Zq3', 'Aa1')));
  expect(right.join()).not.toContain(FAKE_TOKEN.slice(6, 12));
});

describe('sent again', () => {
  test('a replacement that matches its own result is not doubled, but is made again after a revert', async () => {
    const { call, file, api, push } = await setUp();
    const growing = call({ new: 'subtotal(' });
    const first = field(await stack.ok('replace_in_files', growing), 'commit');
    await push({ other: 'x' });
    expect(field(await stack.ok('replace_in_files', growing), 'commit')).toBe(first);
    await api('POST', `repository/commits/${first}/revert`, { branch: 'main' });
    expect(field(await stack.ok('replace_in_files', growing), 'commit')).not.toBe(first);
    expect(String(file('README.md'))).toBe('Call subtotal().\n');
  });

  test('it changes what was pushed since', async () => {
    const { call, file, push } = await setUp();
    await stack.ok('replace_in_files', call());
    await push({ late: 'total()' });
    expect(field(await stack.ok('replace_in_files', call()), 'files')).toBe('1');
    expect(String(file('late'))).toBe('sum()');
  });

  test('after a lost reply the commit is found', async () => {
    const { call, git } = await setUp();
    stack.gitlab.faults.add({ method: 'POST', path: /commits$/, drop: 'after' });
    expect(field(await stack.ok('replace_in_files', call()), 'commit')).toBe(git('rev-parse', 'main'));
  });
});

describe.each([3, 150])('with %i files, a colleague', (count) => {
  const files = Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}`, 'total()\n']));
  test.each([
    [
      'while we read',
      (run) => ({ path: 'git-upload-pack', before: run }),
      /f1 changed on main during the call/,
    ],
    ["in GitLab's gap", (run) => ({ duringCommit: { at: 'after-check', run } }), /Their change stands/],
  ])('who pushes %s loses nothing', async (_, fault, cause) => {
    const { call, push, changed, file } = await setUp(files);
    stack.gitlab.faults.add(fault(() => push({ f1: 'total(theirs)\n' })));
    expect(await stack.fails('replace_in_files', call())).toMatch(cause);
    expect(changed()).toEqual(['f1']);
    await stack.ok('replace_in_files', call());
    expect([changed().length, String(file('f1'))]).toEqual([count, 'sum(theirs)\n']);
  });
});

test('1,000 files are one commit in a few requests, and one more is refused', async () => {
  const files = Object.fromEntries(
    Array.from({ length: 1001 }, (_, index) => [`d${index % 50}/f${index}`, `total(${index})\n`]),
  );
  const { call, changed } = await setUp(files);
  expect(await stack.fails('replace_in_files', call())).toContain('over 1000 files');
  stack.gitlab.requests.length = 0;
  await stack.ok('replace_in_files', call({ paths: ['!d0/f0'] }));
  expect(changed()).toHaveLength(1000);
  expect(stack.gitlab.requests.length).toBeLessThan(12);
});

test("the policy's paths, the rule on CI files and the guardrails of commit_changes hold", async () => {
  const policy = `version: 1
teams:
  all: { subjects: [alice], namespaces: [acme], tools: all, protected_paths: [deep] }
guardrails:
  - { tools: [commit_changes], deny: [{ pattern: eval, arguments: [changes] }] }
`;
  const { call } = await setUp({ ...FILES, '.gitlab-ci.yml': 'job: { script: total() }\n' });
  const { fails } = await (await stack.serve({}, policy)).as();
  expect(await fails('replace_in_files', call({ branch: 'new' }))).toContain('src/deep/tax.ts');
  expect(await fails('replace_in_files', call({ new: 'eval(', paths: ['*.md'] }))).toContain(
    'A rule of this server',
  );
  const scope = 'gitlab.read gitlab.write';
  expect((await stack.server.postCall('replace_in_files', call(), { scope })).status).toBe(403);
  expect(stack.writes()).toEqual([]);
});

describe('where git cannot be used', () => {
  test('it says what else works', async () => {
    const { call } = await setUp();
    stack.gitlab.instance.sshOnly = true;
    const error = await stack
      .fails('replace_in_files', call())
      .finally(() => (stack.gitlab.instance.sshOnly = false));
    expect(error).toMatch(/only SSH.*commit_changes/);
  });

  test('a person may fetch only so many projects, however many they ask for at once', async () => {
    const store = createStore(localBackend(memoryTable()));
    const admit = (subject: string, id: number) =>
      admitFetch(
        { caller: { principal: { subject } }, records: (name) => store.collection(name) } as never,
        { id } as never,
      ).then(
        () => true,
        () => false,
      );
    const admitted = await Promise.all(Array.from({ length: 70 }, (_, id) => admit('alice', id)));
    expect(admitted.filter(Boolean)).toHaveLength(MAX_FETCHED_PROJECTS);
    expect([
      await admit('alice', admitted.indexOf(true)),
      await admit('alice', 99),
      await admit('bob', 99),
    ]).toEqual([true, false, true]);
    await store.close();
  });
});

describe('in many projects', () => {
  const across = (projects, more = {}) => ({
    ...RENAME,
    branch: 'rename',
    merge_request: true,
    projects: projects.map(({ project }) => project),
    ...more,
  });

  test('each has its own result, and the same call finishes what is left', async () => {
    const projects = [await setUp(), await setUp(), await setUp({ a: 'nothing' })];
    stack.gitlab.faults.add({
      method: 'POST',
      path: `/${projects[0]!.id}/repository/commits`,
      reply: { status: 403, body: { message: '403 Forbidden' } },
    });
    expect(plain(await stack.fails('replace_in_files', across(projects)))).toMatchInlineSnapshot(`
      "committed: 1
      failed: 1
      next: Send the same call again to finish what is left. It makes no second commit.
      projects:
      project|error|url|files|places|result
      acme/p|GitLab does not permit this: 403 Forbidden. Ask a maintainer of the project.||||
      acme/p||https://gitlab.test/acme/p/-/merge_requests/1|3|4|
      acme/p|||||Nothing to change on main. Text files searched: 1."
    `);
    expect(await stack.ok('replace_in_files', across(projects))).toContain('committed: 2');
    for (const { commitCount, api } of projects.slice(0, 2))
      expect([commitCount('rename'), (await api('GET', 'merge_requests')).length]).toEqual([2, 1]);
    expect(projects[2]!.git('branch', '--list', 'rename')).toBe('');
  });

  test('each takes four requests of the API, and a branch that exists is added to', async () => {
    const projects = [await setUp(), await setUp()];
    await projects[0]!.push({ other: '1' }, 'rename-too');
    await stack.ok('replace_in_files', across(projects));
    expect(stack.gitlab.requests.filter(({ path }) => path.startsWith('/projects/'))).toHaveLength(8);
    await stack.ok('replace_in_files', across(projects, { old: 'sum(', new: 'add(' }));
    expect(projects.map(({ commitCount }) => commitCount('rename'))).toEqual([3, 3]);
  });

  test('nothing is written if the last one cannot be planned', async () => {
    const projects = [await setUp(), await setUp()];
    await projects[0]!.api('POST', 'labels', { name: 'chore', color: '#ff0000' });
    const error = await stack.fails(
      'replace_in_files',
      across(projects, { merge_request: { labels: ['chore'] } }),
    );
    expect(error).toMatch(new RegExp(`^${projects[1]!.project}: .*chore.*Nothing was changed`));
    expect(stack.writes()).toEqual([]);
  });

  test('two calls that name them in opposite orders both finish', async () => {
    const projects = [await setUp(), await setUp()];
    await Promise.all(
      [across(projects), across(projects.toReversed())].map((call) => stack.ok('replace_in_files', call)),
    );
    expect(projects.map(({ commitCount }) => commitCount('rename'))).toEqual([2, 2]);
  });
});
