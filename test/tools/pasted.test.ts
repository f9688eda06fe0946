import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { date, isRefName } from '../../src/domain/inputs.ts';
import { parseLink } from '../../src/gitlab/links.ts';
import { pageOf } from '../../src/gitlab/pages.ts';
import { field, rows } from '../support/replies.ts';
import { newRepository } from '../support/repositories.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack();
const project = 'acme/shop';
const at = (page, path = project) => `${stack.gitlab.url}/${path}/${page}`;
const contentOf = (reply) => /^(`{3,})\n([^]*?)^\1$/m.exec(reply)?.[2] ?? '';
const encoded = (path) => path.split('/').map(encodeURIComponent).join('/');

const awkward = [
  'a',
  'B',
  '7',
  '-',
  '.',
  '#',
  '%',
  '%41',
  '&',
  '+',
  '@',
  '!',
  'é',
  '😀',
  'blob',
  'issues',
  '=',
];
const pathOf = (pieces) =>
  fc
    .array(fc.string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength: 3 }), {
      minLength: 1,
      maxLength: 3,
    })
    .map((segments) => segments.join('/'));
const refNames = pathOf(awkward).filter(isRefName);
const fileNames = pathOf([...awkward, ' ', '?', '\\', '"', ':', ',']).filter(
  (path) => !/(^|\/)\.{1,2}(\/|$)/.test(path),
);

describe('a URL', () => {
  test('of any legal project, ref and file is taken apart exactly, in the new form and the old', () => {
    const segment = fc.constantFrom(
      'acme',
      'a.b',
      'x_1-y',
      '7',
      'issues',
      'pipelines',
      'api',
      'v4',
      'groups',
      'tags',
    );
    const projects = fc
      .array(segment, { minLength: 1, maxLength: 3 })
      .map((rest) => ['top', ...rest].join('/'));
    const views = { blob: 'file', raw: 'file', tree: 'folder', blame: 'blame', commits: 'history' };
    const property = fc.property(
      fc.constantFrom('https://git.test', 'http://git.test:8080/gitlab'),
      projects,
      fc.constantFrom('/-/', '/'),
      fc.constantFrom(...Object.keys(views)),
      fc.tuple(refNames, fileNames).map((parts) => parts.join('/')),
      fc.constantFrom('', '?ref_type=heads', '?plain=1&ref_type=tags'),
      fc.constantFrom('', '#L10-20'),
      (gitlab, path, dash, view, place, query, fragment) => {
        fc.pre(dash === '/-/' || !/\/(issues|pipelines)\/7/.test(path));
        const link = parseLink(
          `${gitlab}/${path}${dash}${view}/${encoded(place)}${query}${fragment}`,
          gitlab,
        );
        expect(link).toMatchObject({ project: path, fragment });
        const prefix = query && `refs/${query.split('=').at(-1)}/`;
        expect(pageOf(link)).toEqual({ kind: views[view], place, prefix });
        for (const typed of [
          path,
          encodeURIComponent(path),
          `git@git.test:${path}.git`,
          `${gitlab}/${path}.git`,
        ])
          expect(parseLink(typed, gitlab)).toMatchObject({ project: path, page: '' });
      },
    );
    fc.assert(property, { seed: 11, numRuns: 2000 });
  });

  test.each([
    ['a/b/-/merge_requests/7/diffs#note_28', 'a/b', { of: 'merge_requests', number: 7, note: 28 }],
    ['a/b/merge_requests/7.diff', 'a/b', { of: 'merge_requests', number: 7 }],
    ['a/b/-/work_items/7', 'a/b', { of: 'issues', number: 7 }],
    ['a/b/-/issues/incident/7', 'a/b', { of: 'issues', number: 7 }],
    ['a/b/builds/7', 'a/b', { of: 'jobs', number: 7 }],
    ['a/issues/7/-/pipelines/8', 'a/issues/7', { of: 'pipelines', number: 8 }],
    ['groups/a/b/-/epics/7', 'a/b', { of: 'issues', number: 7 }],
    ['groups/a', 'a', { kind: 'project' }],
    ['a/b/-/merge_requests/7/diffs?commit_id=abcdef12', 'a/b', { sha: 'abcdef12' }],
    ['a/b/commit/ABCDEF12.patch', 'a/b', { sha: 'abcdef12' }],
    ['a/b/-/compare/x...y%2Fz?straight=true', 'a/b', { range: 'x..y/z' }],
    ['api/v4/projects/a%2Fb/merge_requests/7', 'a/b', { of: 'merge_requests', number: 7 }],
    ['api/v4/projects/12/repository/commits/abcdef12', '12', { sha: 'abcdef12' }],
    ['-/project/12/uploads/ab/c.png', '12', { kind: 'upload' }],
  ])('ending in %s is read', (tail, path, page) => {
    const link = parseLink(`https://git.test/${tail}`, 'https://git.test');
    expect(link.project).toBe(path);
    expect(pageOf(link)).toMatchObject(page);
  });

  test('reads the very file, for any legal ref and name, as does the name that a listing shows', async () => {
    const { project, push } = await newRepository(stack.gitlab, { a: '' });
    for (const [index, [name, path]] of fc
      .sample(fc.tuple(refNames, fileNames), { seed: 5, numRuns: 12 })
      .entries()) {
      const ref = `r${index}/${name}`;
      await push({ [`d/${path}`]: `text ${index}\n` }, ref);
      const url = at(`-/blob/${encoded(ref)}/d/${encoded(path)}?ref_type=heads`, project);
      for (const args of [
        { project: url },
        { project, paths: [url] },
        { project, ref, paths: [`d/${path}`] },
        { project, ref, paths: [JSON.stringify(`d/${path}`)] },
      ])
        expect(contentOf(await stack.ok('read_files', args)), url).toBe(`text ${index}\n`);
    }
  });
});

describe('the rest of a URL in project', () => {
  test.each([
    ['get_pipeline', '-/pipelines/102', {}, { pipeline: 102 }],
    ['get_pipeline', 'pipelines/102', { pipeline: 102 }, { pipeline: 102 }],
    ['get_pipeline', '-/merge_requests/2', {}, { merge_request: 2 }],
    ['get_pipeline', '-/tree/discount-codes?ref_type=heads', {}, { ref: 'discount-codes' }],
    ['list_pipelines', '-/commits/discount-codes?ref_type=heads', {}, { ref: 'discount-codes' }],
    ['get_job_log', '-/jobs/1008', {}, { job: 1008 }],
    ['get_merge_request', '-/merge_requests/2/diffs', { iid: 0 }, { iid: 2 }],
    ['get_issue', '-/work_items/1', {}, { iid: 1 }],
    ['list_threads', '-/issues/1', {}, { on: 'issue', iid: 1 }],
    ['list_issues', '-/issues/?sort=created_date&state=closed', {}, { state: 'closed' }],
    ['list_files', '-/tree/discount-codes/src', {}, { ref: 'discount-codes', path: 'src' }],
    [
      'read_files',
      '-/tree/discount-codes',
      { paths: ['src/discounts.ts'] },
      { ref: 'discount-codes', paths: ['src/discounts.ts'] },
    ],
    ['get_blame', '-/blame/main/README.md#L2-3', {}, { path: 'README.md#L2-3' }],
    ['list_commits', 'commits/discount-codes/src', {}, { ref: 'discount-codes', path: 'src' }],
    ['get_diff', '-/compare/main...discount-codes', {}, { from: 'main', ref: 'discount-codes' }],
    ['list_refs', '-/tags', {}, { type: 'tags' }],
    ['list_releases', '-/releases/v1.0.0', {}, { tag: 'v1.0.0' }],
  ])('fills %s from %s', async (tool, page, given, meant) => {
    expect(await stack.ok(tool, { project: at(page), ...given })).toBe(
      await stack.ok(tool, { project, ...meant }),
    );
  });

  test.each([
    ['get_pipeline', '-/pipelines/102', { pipeline: 101 }, 'says that pipeline is "102"'],
    ['get_pipeline', '-/jobs/1008', {}, 'cannot use'],
    ['get_merge_request', '-/issues/1', { iid: 1 }, 'cannot use'],
    ['comment', '-/issues/1', { on: 'merge_request', body: 'x' }, 'says that on is "issue"'],
    ['comment', '-/issues/1#note_5', { body: 'x' }, 'cannot use'],
    ['update_issues', '-/issues/1', { updates: [{ iid: 2, state: 'closed' }] }, 'says that iid is "1"'],
    ['list_issues', '-/issues?not[label_name][]=bug', {}, 'cannot use'],
    ['read_files', '-/tree/discount-codes', { paths: ['README.md'], ref: 'main' }, 'more than one ref'],
    ['read_files', '-/tree/main/src', { paths: ['README.md'] }, 'is not in it'],
    ['create_branch', '-/tree/discount-codes', { branch: 'x', ref: 'main' }, 'says that ref is'],
    ['delete_project', '-/blob/main/README.md', { confirm: project }, 'cannot use'],
  ])('is refused by %s for %s', async (tool, page, given, message) => {
    expect(await stack.fails(tool, { project: at(page), ...given })).toContain(message);
    expect(stack.writes()).toEqual([]);
  });

  test("is refused in a query's project:", async () => {
    expect(await stack.fails('search', { query: `cart project:${at('-/tree/next')}` })).toContain(
      'path alone',
    );
  });

  test("and another project's URL in ref is refused", async () => {
    const other = await newRepository(stack.gitlab, { a: '' });
    const ref = at(`-/commit/${other.base}`, other.project);
    expect(await stack.fails('get_diff', { project, ref })).toContain('Make them agree');
    expect(field(await stack.ok('get_diff', { project: other.project, ref }), 'commit')).toBe(
      other.base.slice(0, 12),
    );
  });
});

test('an address that GitLab gives is accepted by a replica that has not seen it, and no other is', async () => {
  const { instance, url } = stack.gitlab;
  instance.url = 'https://code.acme.test/gitlab';
  try {
    const reply = await stack.ok('read_files', {
      project: `${instance.url}/acme/shop/-/blob/main/README.md`,
    });
    expect(await stack.ok('read_files', { project, paths: [field(reply, 'url')] })).toBe(reply);
    const { ssh_url_to_repo: ssh } = await stack.gitlab.api('GET', '/projects/acme%2Fshop');
    for (const typed of [ssh, `${url}/acme/shop`, 'code.acme.test/gitlab/acme/shop'])
      expect(field(await stack.ok('get_project', { project: typed }), 'path')).toBe(project);
    for (const host of ['code.acme.test.other.test', 'code.acme.test@other.test', 'acme.test']) {
      const foreign = `https://${host}/gitlab/acme/shop`;
      expect(await stack.fails('get_project', { project: foreign })).toContain("not on this server's GitLab");
      expect(await stack.fails('get_issue', { project, iid: `${foreign}/-/issues/1` })).toContain(
        'not on this',
      );
    }
  } finally {
    instance.url = url;
  }
});

test('a branch is told from a tag of its name', async () => {
  const { project, id, push, base } = await newRepository(stack.gitlab, { a: 'tag\n' });
  const tips = { main: await push({ a: 'main\n' }), '2.0': await push({ a: 'branch\n' }, '2.0') };
  for (const name of ['2.0', 'main'])
    await stack.gitlab.api('POST', `/projects/${id}/repository/tags`, { tag_name: name, ref: base });
  for (const [tool, args] of [
    ['read_files', { paths: ['a'] }],
    ['list_files'],
    ['get_blame', { path: 'a' }],
    ['get_diff'],
    ['search_code', { query: 'an' }],
  ]) {
    const commitOf = async (more) =>
      field(await stack.ok(tool, { project, ...args, ...more }), 'commit')!.slice(0, 12);
    expect(await commitOf({ project: at('-/tree/2.0?ref_type=heads', project) }), tool).toBe(
      tips['2.0'].slice(0, 12),
    );
    expect(await commitOf({ project: at('-/tree/2.0?ref_type=tags', project) }), tool).toBe(
      base.slice(0, 12),
    );
    expect(await commitOf({ ref: 'main' }), tool).toBe(tips.main.slice(0, 12));
    expect(await stack.ok(tool, { project, ...args, ref: '2.0' }), tool).toContain('the tag was read');
  }
  expect(field(await stack.ok('get_project', { project }), 'commit')).toBe(tips.main);
});

test('a name is mended only where nothing has it exactly', async () => {
  const names = [
    'data\\x2done.mount',
    'data/x2done.mount',
    'a\\b',
    'a/b',
    'c ',
    'c',
    '\u00a0c',
    'n#L1',
    'x/y\\z/w',
  ];
  const { project } = await newRepository(
    stack.gitlab,
    Object.fromEntries([...names, 'src/d'].map((name) => [name, `${name}!\n`])),
  );
  const read = async (path) => contentOf(await stack.ok('read_files', { project, paths: [path] }));
  for (const name of names) {
    const reply = await read(name === 'n#L1' ? '"n#L1"' : name);
    expect(reply).toBe(`${name}!\n`);
  }
  expect(await stack.ok('list_files', { project })).toContain('"n#L1"');
  expect(await read(' src\\d\n')).toBe('src/d!\n');
  expect(await stack.fails('read_files', { project, paths: ['src\\x64'] })).toContain('src\\\\x64');
});

test('zero is left out where it cannot be a value', async () => {
  expect(await stack.ok('list_commits', { project, limit: 0 })).toBe(
    await stack.ok('list_commits', { project }),
  );
  expect(
    field(await stack.ok('get_pipeline', { project, pipeline: 0, merge_request: '0', wait: 0 }), 'pipeline'),
  ).toBe('101');
});

test.each([
  '2027-01-31T10:05:00.000+01:00',
  '2027-01-31t09:05z',
  '2027-01-31 09:05:00 UTC',
  '2027-01-31 10:05:00 +0100',
  '2027/1/31 09:05',
  'Sun Jan 31 04:05:00 2027 -0500',
  'Sun, 31 Jan 2027 09:05:00 GMT',
  '1801386300 +0100',
])('%s is one moment', (typed) => {
  const iso = date.parse(typed);
  expect(iso).toMatch(/^2027-01-31T[\d:.]+(Z|[+-]\d\d:\d\d)$/);
  expect(new Date(iso).toISOString()).toBe('2027-01-31T09:05:00.000Z');
});

test.each(['01/02/2027', '2027-02-30', '2027-01-31 25:00', '2027-01-31 10:00 IST', 'last spring'])(
  '%s is no date',
  (typed) => {
    expect(date.safeParse(typed).success).toBe(false);
  },
);

test.each([
  ['get_project', 'project_id', 'project'],
  ['get_project', 'target_project', undefined],
  ['get_blame', 'filePath', 'path'],
  ['list_commits', 'autor', 'author'],
  ['list_commits', 'line', undefined],
  ['read_wiki', 'per_page', undefined],
  ['list_threads', 'unresolved', undefined],
  ['list_vulnerabilities', 'max_severity', undefined],
  ['get_merge_request', 'merge_request_iid', 'iid'],
])("%s's unknown argument %s points to %s", async (tool, typed, meant) => {
  expect(/Did you mean (\w+)/.exec(await stack.fails(tool, { [typed]: 'x' }))?.[1]).toBe(meant);
});

test("list_commits takes me and a username for that person's commits alone", async () => {
  const { project, id } = await newRepository(stack.gitlab, { a: '' });
  const commit = (name, email) =>
    stack.gitlab.api('POST', `/projects/${id}/repository/commits`, {
      branch: 'main',
      commit_message: name,
      author_name: name,
      author_email: email,
      actions: [{ action: 'create', file_path: name, content: '' }],
    });
  await commit('James Mehta', 'james@acme.example');
  await commit('Alice Andersen', 'alice@home.example');
  await commit('renovate[bot]', 'bot@acme.example');
  const authors = async (author) =>
    rows(await stack.ok('list_commits', { project, author }), 'commits').map((row) => row.author);
  expect(await authors('me')).toEqual(['Alice Andersen']);
  expect(await authors('@alice')).toEqual(['Alice Andersen']);
  expect(await authors('renovate[bot]')).toEqual(['renovate[bot]']);
  await commit('Administrator', 'admin@acme.example');
  expect(await authors('root')).toContain('Administrator');
});

test("a group's path given as a project says so", async () => {
  for (const typed of ['acme', `${stack.gitlab.url}/groups/acme`])
    expect(await stack.fails('list_files', { project: typed })).toContain('acme is a group');
});

test('a URL under GITLAB_PUBLIC_URL is understood', async () => {
  const { ok } = await (await stack.serve({ GITLAB_PUBLIC_URL: 'https://public.acme.test/git' })).as();
  expect(
    field(
      await ok('open_link', { url: 'https://public.acme.test/git/acme/shop/-/pipelines/102' }),
      'pipeline',
    ),
  ).toBe('102');
});

test('a file with an escape in its name is created, listed, read and changed under that name', async () => {
  const { project, git } = await newRepository(stack.gitlab, { 'data/x2done.mount': 'other\n' });
  const commit = (change) =>
    stack.ok('commit_changes', {
      project,
      branch: 'main',
      base: git('rev-parse', 'main'),
      message: 'x',
      changes: [change],
    });
  await commit({ action: 'create', path: 'data\\x2done.mount', content: 'one\n' });
  const [path] = /"data.*?"/.exec(await stack.ok('list_files', { project }))!;
  await commit({ action: 'edit', path, old: 'one', new: 'two' });
  expect(contentOf(await stack.ok('read_files', { project, paths: [path] }))).toBe('two\n');
  expect([git('show', 'main:data\\x2done.mount'), git('show', 'main:data/x2done.mount')]).toEqual([
    'two',
    'other',
  ]);
});
