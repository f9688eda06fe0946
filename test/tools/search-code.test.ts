import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { allPages, field, rows, tokensIn } from '../support/replies.ts';
import { FAKE_KEY, FAKE_TOKEN, KEY_BODY, newRepository } from '../support/repositories.ts';
import { type Assistant, useStack } from '../support/stack.ts';

const stack = useStack();
const FILES = {
  'src/cart.ts': 'const items0 = 1;\n  charge(items[0]);\nif (this.a || b || c || d) pay();\n',
  'src/charge.py': 'def charge(cart):\n    return CHARGE\n',
  'docs/Dockerfile': 'FROM "node"\nRUN node\n',
  '.env': `TOKEN=${FAKE_TOKEN}\n`,
  'key.pem': FAKE_KEY,
};
let repository: Awaited<ReturnType<typeof newRepository>>;
let withoutGit: Assistant;

const places = (reply) => rows(reply, 'matches').map(({ path, line }) => `${path}:${line}`);
const find = async (args, who: Assistant = stack) =>
  places(await who.ok('search_code', { project: repository.project, ...args }));

beforeAll(async () => {
  repository = await newRepository(stack.gitlab, FILES);
  await stack.gitlab.api('POST', `/projects/${repository.id}/repository/tags`, {
    tag_name: 'pkg@1.2.3',
    ref: 'main',
  });
  withoutGit = await (await stack.serve({ GITLAB_GIT_ENABLED: 'false' })).as();
});
afterEach(() => {
  Object.assign(stack.gitlab.instance, { exactSearch: false, sshOnly: false });
});

describe.each(['git', "GitLab's search"])('by %s', (way) => {
  const who = () => (way === 'git' ? stack : withoutGit);

  test.each([
    [{ query: 'items[0]' }, ['src/cart.ts:2']],
    [{ query: 'charge( filename:*.ts' }, ['src/cart.ts:2']],
    [{ query: 'charge -extension:ts path:SRC' }, ['src/charge.py:1', 'src/charge.py:2']],
    [{ query: 'pay()', ref: 'pkg@1.2.3' }, ['src/cart.ts:3']],
    [{ query: FAKE_TOKEN.slice(0, 12) }, []],
    [{ query: KEY_BODY[4].slice(0, 20) }, []],
  ])('%j is literal text, also where GitLab has exact code search', async (args, expected) => {
    stack.gitlab.instance.exactSearch = true;
    expect(await find(args, who())).toEqual(expected);
  });

  test("a folder's URL narrows the search, and a pattern taken literally says so", async () => {
    const project = `${stack.gitlab.url}/${repository.project}/-/tree/main/docs`;
    expect(await find({ project, query: 'ro' }, who())).toEqual(['docs/Dockerfile:1']);
    expect(await who().ok('search_code', { project, query: 'FROM.*node' })).toContain('literal');
  });
});

test.each(['this', 'a || b || c || d', 'x'.repeat(100), 'filename:Dockerfile'])(
  'a query that GitLab would not run, %s, is never answered with none',
  async (query) => {
    expect(await withoutGit.fails('search_code', { project: repository.project, query })).toContain(
      "GitLab's search",
    );
  },
);

test('git answers those queries', async () => {
  expect(await find({ query: 'this' })).toEqual(['src/cart.ts:3']);
  expect(await find({ query: 'a || b || c || d' })).toEqual(['src/cart.ts:3']);
  const named = await stack.ok('search_code', { project: repository.project, query: 'filename:Dockerfile' });
  expect(field(named, 'file_names')).toBe('docs/Dockerfile');
  expect(await find({ query: '"node"' })).toEqual(['docs/Dockerfile:1']);
  expect(await find({ query: '"RUN node"' })).toEqual(['docs/Dockerfile:2']);
});

test('a regular expression finds what git grep finds, with context, and names its commit', async () => {
  const { project, base, git } = repository;
  const query = String.raw`charge\((cart|items)`;
  expect(await find({ query, regex: true })).toEqual(
    git('grep', '-nE', query, 'main')
      .split('\n')
      .map((line) => line.split(':').slice(1, 3).join(':')),
  );
  const reply = await stack.ok('search_code', {
    project,
    query: `${query} extension:ts`,
    regex: true,
    context: 1,
  });
  expect(field(reply, 'commit')).toBe(base.slice(0, 12));
  expect(reply).toContain('1-const items0 = 1;\n2:  charge(items[0]);\n3-if (');
  expect(await find({ query: 'TOKEN=glpat-[A-Z]', regex: true })).toEqual([]);
  expect(await stack.fails('search_code', { project, query: '(a', regex: true })).toContain('RE2');
});

test("where git is closed, text is found by GitLab's search with a note, and a pattern is refused", async () => {
  stack.gitlab.instance.sshOnly = true;
  const { project } = repository;
  const reply = await stack.ok('search_code', { project, query: 'items[0]' });
  expect(places(reply)).toEqual(['src/cart.ts:2']);
  expect(field(reply, 'notes')).toContain('may lack');
  expect(await stack.fails('search_code', { project, query: 'a.c', regex: true })).toContain('without regex');
});

test.each([0, 3])(
  'pages with context %i give each match once, at one commit, and name what was skipped',
  async (context) => {
    const text = Array.from({ length: 900 }, (_, line) =>
      line % 3 ? `other ${line}\n` : `needle ${line} ${'word '.repeat(30)}\n`,
    ).join('');
    const { project, push, base } = await newRepository(stack.gitlab, {
      a: text,
      b: text,
      huge: 'needle\n'.repeat(200_000),
    });
    const args = { project, query: 'needle', context, limit: 1000 };
    const first = await stack.ok('search_code', args);
    await push({ a: 'gone' });
    const pages = [
      first,
      ...(await allPages(stack, 'search_code', { ...args, cursor: field(first, 'cursor') })),
    ];
    const found = pages.join('\n').match(/(?<=[|:])needle \d+/g)!;
    expect(found).toEqual([...text.match(/needle \d+/g)!, ...text.match(/needle \d+/g)!]);
    expect(pages.map((page) => field(page, 'commit'))).toEqual(pages.map(() => base.slice(0, 12)));
    expect(Math.max(...pages.map(tokensIn))).toBeLessThan(8800);
    expect(field(first, 'not_searched')).toBe('huge');
  },
);

test('a long line is cut around its match', async () => {
  const { project } = await newRepository(stack.gitlab, {
    a: `${'x '.repeat(900)}needle7${' y'.repeat(900)}\n`,
  });
  for (const args of [{ query: 'Needle' }, { query: String.raw`needle\d`, regex: true }])
    expect(rows(await stack.ok('search_code', { project, ...args }), 'matches')[0].text).toMatch(
      /^….{0,240}needle7/,
    );
});

test("a group is searched by GitLab's search, within the allowlist, and never by git", async () => {
  const { ok } = await (
    await stack.serve({ GITLAB_ALLOWED_PROJECTS: `${repository.project},acme/shop` })
  ).as();
  const closed = await newRepository(stack.gitlab, FILES);
  for (const where of [{ group: 'acme' }, { project: 'acme' }]) {
    const reply = await ok('search_code', { ...where, query: 'items[0]' });
    expect(rows(reply, 'matches')).toMatchObject([
      { project: repository.project, path: 'src/cart.ts', line: '2' },
    ]);
    expect(reply).not.toContain(closed.project);
  }
  expect(stack.gitlab.requests.filter(({ path }) => path.includes('.git/'))).toEqual([]);
});
