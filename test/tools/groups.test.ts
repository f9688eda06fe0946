import { beforeAll, describe, expect, test } from 'vitest';
import { addIteration } from '../../sandbox/gitlab/collaboration/iterations.ts';
import { issuesOf, mergeRequestsOf } from '../../sandbox/gitlab/collaboration/records.ts';
import { hour, newGroup, newUser } from '../support/groups.ts';
import { allPages, field, rows, stable } from '../support/replies.ts';
import { FAKE_TOKEN } from '../support/repositories.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack({ company: false });
const titles = (text: string, list = 'merge_requests') => rows(text, list).map(({ title }) => title);
const only = async (settings: Record<string, string>, policy?: string) => {
  const assistant = await (await stack.serve(settings, policy)).as({ groups: ['web'] });
  stack.gitlab.requests.length = 0;
  return assistant;
};
const lookups = () => stack.gitlab.requests.filter(({ path }) => /\/projects\/[^/]+$/.test(path));
const JANUARY_2 = { merged_after: '2026-01-02', merged_before: '2026-01-03' };

describe('a small group', () => {
  let shop, vault, ann;
  beforeAll(async () => {
    ann = await newUser(stack.gitlab, 'ann');
    const top = await newGroup(stack.gitlab, 'firm');
    await stack.gitlab.api('POST', '/groups/firm/members', { user_id: ann.id, access_level: 30 });
    [shop, vault] = [top.project('shop'), top.project('vault')];
    const site = (await newGroup(stack.gitlab, 'firm/web')).project('site');
    shop.merged('Merged before, touched since', hour(2), { updatedAt: hour(60) });
    shop.merged('At the first moment', hour(24));
    site.merged('At noon', hour(36), { by: 'ann', updatedAt: hour(70) });
    vault.merged('In the vault', hour(40));
    shop.merged('At the next midnight', hour(48));
    (await newGroup(stack.gitlab, 'firmer')).project('other').merged('Elsewhere', hour(30));
    shop.issue('Old', hour(1));
    site.issue('Middle', hour(30));
    vault.issue('Secret', hour(31));
    shop.issue('New', hour(50));
  });

  test('what merged in it on a day takes one call and two requests', async () => {
    const reply = await stack.ok('list_merge_requests', { group: 'firm', ...JANUARY_2 });
    expect(rows(reply, 'merge_requests')).toMatchObject([
      { project: 'firm/vault', iid: '1', title: 'In the vault' },
      { project: 'firm/web/site', iid: '1', title: 'At noon', author: 'ann' },
      { project: 'firm/shop', iid: '2', title: 'At the first moment' },
    ]);
    expect(field(reply, 'merged')).toBe('2026-01-02');
    expect(stack.gitlab.requests).toHaveLength(2);
    expect(stable(reply)).toMatchSnapshot();
  });

  test('one project takes the same dates', async () => {
    const args = { project: 'firm/shop', merged_after: '2026-01-02' };
    expect(titles(await stack.ok('list_merge_requests', args))).toEqual([
      'At the next midnight',
      'At the first moment',
    ]);
    expect(field(await stack.ok('list_merge_requests', { ...args, limit: 1 }), 'total')).toBe('2');
    const created = { project: 'firm/shop', created_before: '2026-01-02' };
    expect(titles(await stack.ok('list_issues', created), 'issues')).toEqual(['Old']);
  });

  test('its path or URL names it, as group or as project', async () => {
    const url = `${stack.gitlab.url}/groups/firm/web`;
    for (const where of [{ project: 'Firm/Web' }, { project: url }, { group: `${url}/-/issues` }])
      expect(titles(await stack.ok('list_issues', where), 'issues')).toEqual(['Middle']);
  });

  test.each([
    [{ group: 'firm', project: 'firm/shop' }, 'not both'],
    [{ group: 'firm/shop' }, 'For one project, use project'],
    [{ group: 'firm', state: 'opened', ...JANUARY_2 }, 'has no merge date'],
    [{ group: 'firm', merged_after: '2026-01-02', merged_before: '2026-01-02' }, 'give the next'],
    [{ group: 'firm', assignee: 'nobody' }, 'Give the username'],
  ])('%j is refused', async (args, why) => {
    expect(await stack.fails('list_merge_requests', args)).toContain(why);
  });

  test("a missing project's id is not taken for a group's", async () => {
    const { namespace, project } = await newGroup(stack.gitlab, 'numbered');
    project('one').issue('Not asked for', hour(1));
    const twin = stack.gitlab.instance.projects.get(namespace.id);
    stack.gitlab.instance.projects.delete(namespace.id);
    expect(await stack.fails('list_issues', { project: `${namespace.id}` })).toContain('was not found');
    if (twin) stack.gitlab.instance.projects.set(twin.id, twin);
  });

  test('labels and milestones of its projects filter in any letter case, and so do people', async () => {
    const api = (method, path, body) => stack.gitlab.api(method, `/projects/${shop.id}${path}`, body);
    const { id } = await api('POST', '/milestones', { title: 'Spring' });
    const fields = { labels: 'Bug', milestone_id: id, assignee_ids: [ann.id] };
    await api('PUT', '/issues/1', fields);
    const { labels, milestone, assignees } = issuesOf(shop.record)[0];
    Object.assign(mergeRequestsOf(shop.record)[0], { labels, milestone, assignees });
    for (const filter of [{ labels: ['bug'] }, { milestone: '%spring' }, { assignee: '@Ann' }]) {
      const args = { group: 'firm', state: 'all', ...filter };
      expect(titles(await stack.ok('list_issues', args), 'issues')).toEqual(['Old']);
      expect(titles(await stack.ok('list_merge_requests', args))).toEqual(['Merged before, touched since']);
    }
    expect(await stack.ok('list_issues', { group: 'firm', labels: ['bgu'] })).toContain('Check its name');
  });

  test('an iteration filters it', async () => {
    const { edition, instance } = stack.gitlab;
    const { tier } = edition;
    edition.tier = 'premium';
    const dates = { startDate: '2020-01-01', dueDate: '2999-01-01' };
    const issue = vault.issue('Planned', hour(-5));
    issue.iteration = addIteration(instance, instance.namespace('firm'), { title: 'Long', ...dates });
    const reply = await stack.ok('list_issues', { group: 'firm', iteration: 'current' });
    edition.tier = tier;
    expect(titles(reply, 'issues')).toEqual(['Planned']);
  });

  const TEAM =
    'version: 1\nteams:\n  web: { groups: [web], projects: [firm/shop], namespaces: [firm/web], tools: all, access: read }\n';
  test.each([
    ['allowlists', { GITLAB_ALLOWED_PROJECTS: 'firm/shop,firm/gone', GITLAB_ALLOWED_NAMESPACES: 'firm/web' }],
    ['a team', {}, TEAM],
  ])('rows, pages and totals keep to %s', async (_, settings, policy?) => {
    const assistant = await only(settings, policy);
    const issues = await allPages(assistant, 'list_issues', { group: 'firm', limit: 1 });
    expect(issues.flatMap((page) => titles(page, 'issues'))).toEqual(['New', 'Middle', 'Old']);
    expect(field(issues[0], 'total')).toBe('3');
    const merged = await assistant.ok('list_merge_requests', { group: 'firm', ...JANUARY_2, limit: 1 });
    expect([titles(merged), field(merged, 'total')]).toEqual([['At noon'], '2']);
    expect(JSON.stringify(stack.gitlab.requests)).not.toContain('vault');
    const [closed, missing] = await Promise.all(
      ['firmer', 'absent'].map((group) => assistant.fails('list_issues', { group })),
    );
    expect(closed.replace('firmer', 'absent')).toBe(missing);
  });

  test("a row that GitLab places in a closed project is dropped, and spoils GitLab's total", async () => {
    const { ok } = await only({ GITLAB_ALLOWED_NAMESPACES: 'firm/web' });
    const site = stack.gitlab.instance.project('firm/web/site');
    for (const title of ['A', 'B', 'C'])
      await stack.gitlab.api('POST', `/projects/${site.id}/issues`, { title });
    stack.gitlab.faults.add({
      path: /issues$/,
      transform: ([first, ...rest]) => [{ ...first, references: { full: 'firm/vault#9' } }, ...rest],
    });
    const reply = await ok('list_issues', { group: 'firm', limit: 2 });
    expect(titles(reply, 'issues')).toEqual(['B', 'A']);
    expect(field(reply, 'total')).toBeUndefined();
  });

  test('an allowed project that was renamed gives nothing', async () => {
    const moved = (await newGroup(stack.gitlab, 'moves')).project('before');
    moved.issue('Closed now', hour(1));
    await stack.gitlab.api('PUT', `/projects/${moved.id}`, { path: 'after' });
    const { ok } = await only({ GITLAB_ALLOWED_PROJECTS: 'moves/before' });
    expect(field(await ok('list_issues', { group: 'moves' }), 'total')).toBe('0');
  });

  test('a total does not tell what masked text holds', async () => {
    const place = (await newGroup(stack.gitlab, 'masks')).project('one');
    place.issue('Hidden', hour(1)).description = FAKE_TOKEN;
    const search = FAKE_TOKEN.slice(6, 12);
    for (const at of [2, 3]) place.issue(search, hour(at));
    expect(field(await stack.ok('list_issues', { group: 'masks', search }), 'total')).toBe('2');
    expect(
      field(await stack.ok('list_issues', { group: 'masks', search, limit: 1 }), 'total'),
    ).toBeUndefined();
  });

  test('open work in archived projects is left out, and the reply says so', async () => {
    const old = (await newGroup(stack.gitlab, 'attic')).project('old');
    old.issue('Dead', hour(1));
    old.merged('Shipped', hour(30));
    old.record.archived = true;
    const reply = await stack.ok('list_issues', { group: 'attic' });
    expect([field(reply, 'total'), field(reply, 'covers')]).toEqual([
      '0',
      expect.stringContaining('archived'),
    ]);
    expect(titles(await stack.ok('list_merge_requests', { group: 'attic', ...JANUARY_2 }))).toEqual([
      'Shipped',
    ]);
  });
});

describe('a public group', () => {
  test('members of the group cost no lookup, and outsiders are marked within the limit of requests', async () => {
    await newUser(stack.gitlab, 'stranger');
    const projects = (await newGroup(stack.gitlab, 'town', 'public')).projects(60);
    for (const [index, each] of projects.entries()) {
      each.issue(`Ours ${index}`, hour(index));
      each.issue(`Theirs ${index}`, hour(100 + index), 'stranger');
    }
    const ours = await stack.ok('list_issues', { group: 'town', created_before: hour(99), limit: 100 });
    expect([rows(ours, 'issues').length, lookups().length]).toEqual([60, 0]);
    expect(ours).not.toContain('outsider');

    const seen = [];
    for (let cursor, pages = 0; pages === 0 || cursor; pages++) {
      stack.gitlab.requests.length = 0;
      const page = await stack.ok('list_issues', { group: 'town', author: 'stranger', limit: 100, cursor });
      expect(stack.gitlab.requests.length).toBeLessThan(90);
      expect(page).toContain('stranger (outsider)');
      expect(page).not.toMatch(/stranger(?! \(outsider)/);
      seen.push(...titles(page, 'issues'));
      cursor = field(page, 'cursor');
    }
    expect(seen).toEqual(projects.map((_, index) => `Theirs ${59 - index}`));
  });
});

describe('5,000 projects', () => {
  let open, spread;
  const newestFirst = (projects) => projects.map(({ path }) => path).toReversed();
  const paths = (pages, list) => pages.flatMap((page) => rows(page, list).map(({ project }) => project));
  const named = (projects) => only({ GITLAB_ALLOWED_PROJECTS: projects.map(({ path }) => path).join() });
  let all;
  beforeAll(async () => {
    const closed = (await newGroup(stack.gitlab, 'big')).projects(4950);
    open = (await newGroup(stack.gitlab, 'big/open')).projects(50);
    all = [...open, ...closed];
    for (const [index, each] of all.entries()) each.issue(`Issue ${index}`, hour(index));
    spread = closed.filter((_, index) => index % 99 === 0);
    for (const [index, each] of all.slice(0, 150).entries()) each.merged(`Change ${index}`, hour(index));
  });

  test('with everything open, a page takes two requests', async () => {
    const reply = await stack.ok('list_issues', { group: 'big' });
    expect([field(reply, 'total'), stack.gitlab.requests.length]).toEqual(['5000', 2]);
  });

  test('with a subgroup open, so does its whole list', async () => {
    const { ok } = await only({ GITLAB_ALLOWED_NAMESPACES: 'big/open' });
    const reply = await ok('list_issues', { group: 'big' });
    expect(paths([reply], 'issues')).toEqual(newestFirst(open));
    expect([field(reply, 'total'), stack.gitlab.requests.length]).toEqual(['50', 2]);
  });

  test('with 50 projects open, each is asked once and none is looked up', async () => {
    const assistant = await named(spread);
    const first = await assistant.ok('list_issues', { group: 'big', limit: 30 });
    expect([field(first, 'total'), stack.gitlab.requests.length, lookups()]).toEqual(['50', 52, []]);
    const second = await assistant.ok('list_issues', {
      group: 'big',
      limit: 30,
      cursor: field(first, 'cursor'),
    });
    expect(paths([first, second], 'issues')).toEqual(newestFirst(spread));
    expect(field(second, 'more')).toBe('false');
  });

  test("where the group's list is short, it is read instead, and still only open rows count", async () => {
    const { ok } = await named(spread);
    const reply = await ok('list_merge_requests', { group: 'big', merged_after: hour(0), limit: 1 });
    expect([titles(reply), field(reply, 'total')]).toEqual([['Change 149'], '2']);
    expect(stack.gitlab.requests).toHaveLength(3);
  });

  test('past what a call can ask, the reply says that it is incomplete', async () => {
    const { ok } = await named(all.slice(0, 200));
    expect(field(await ok('list_issues', { group: 'big' }), 'covers')).toMatch(
      /^INCOMPLETE: only 50 of the 200/,
    );
    expect(stack.gitlab.requests.length).toBeLessThan(60);
    const narrow = await ok('list_issues', { group: 'big', created_before: hour(400) });
    expect([field(narrow, 'total'), field(narrow, 'covers')]).toEqual([
      '200',
      expect.stringMatching(/^every/),
    ]);
  });

  test('a search never runs over closed projects', async () => {
    const { ok } = await named(spread);
    expect(field(await ok('list_issues', { group: 'big', search: 'Issue' }), 'covers')).toMatch(
      /24 of the 50/,
    );
    expect(stack.gitlab.requests.filter(({ path }) => /groups\/.*issues/.test(path))).toEqual([]);
  });
});
