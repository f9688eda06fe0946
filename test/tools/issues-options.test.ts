import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { field, rows } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';
import { newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });
const titles = (text: string) => rows(text, 'issues').map(({ title }) => title);

test('get_issue leaves the comments out on request, also beside linked issues', async () => {
  const { project, api } = await newProject(stack.gitlab);
  for (const title of ['One', 'Linked']) await api('POST', '/issues', { title });
  await api('POST', '/issues/1/notes', { body: 'A remark' });
  await api('POST', '/issues/1/links', { target_project_id: project, target_issue_iid: 2 });
  expect(await stack.ok('get_issue', { project, iid: 1 })).toContain('A remark');
  stack.gitlab.requests.length = 0;
  const text = await stack.ok('get_issue', { project, iid: 1, comments: false });
  expect([text.includes('A remark'), text.includes('Linked'), field(text, 'comment_count')]).toEqual([
    false,
    true,
    '1',
  ]);
  expect(stack.gitlab.requests.filter(({ path }) => path.endsWith('/discussions'))).toEqual([]);
});

test('list_issues shows descriptions when asked, and for a search unless told not to', async () => {
  const { project, api } = await newProject(stack.gitlab);
  await api('POST', '/issues', { title: 'Cart', description: 'word '.repeat(200) });
  const lengths = [];
  for (const args of [
    {},
    { descriptions: true },
    { search: 'cart' },
    { search: 'cart', descriptions: false },
  ])
    lengths.push(rows(await stack.ok('list_issues', { project, ...args }), 'issues')[0]!.description?.length);
  expect(lengths).toEqual([undefined, 300, 120, undefined]);
});

describe('a link to a milestone', () => {
  async function planned() {
    const shop = await newProject(stack.gitlab);
    await shop.api('POST', '/milestones', { title: '2' });
    const { id } = await shop.api('POST', '/milestones', { title: 'Spring' });
    await shop.api('POST', '/issues', { title: 'Planned', milestone_id: id });
    await shop.api('POST', '/issues', { title: 'Loose' });
    return { project: shop.project, url: `${stack.gitlab.url}/${shop.project}/-/milestones/2` };
  }

  test('lists its issues, by its number and not by a title like it', async () => {
    const { project, url } = await planned();
    expect(titles(await stack.ok('open_link', { url: `${url}#tab-issues` }))).toEqual(['Planned']);
    expect(titles(await stack.ok('list_issues', { project, milestone: url }))).toEqual(['Planned']);
    expect(await stack.fails('open_link', { url: `${url}9` })).toContain('no milestone');
    expect(await stack.fails('create_issue', { project: url, title: 'Hm' })).toContain('cannot use');
  });

  test("of another project is refused, and a closed project's looks missing", async () => {
    const [{ project }, other] = [await planned(), await planned()];
    expect(await stack.fails('list_issues', { project, milestone: other.url })).toContain('no milestone');
    const { fails } = await (await stack.serve({ GITLAB_ALLOWED_PROJECTS: project })).as();
    const closed = await fails('list_issues', { project, milestone: other.url });
    const missing = await fails('list_issues', {
      project,
      milestone: other.url.replace(other.project, 'team/nope'),
    });
    expect(closed.replace(other.project, 'team/nope')).toBe(missing);
  });

  test('of a group is refused with the advice to give its title', async () => {
    const { project } = await planned();
    const url = `${stack.gitlab.url}/groups/team/-/milestones/2`;
    expect(await stack.fails('open_link', { url })).toContain('title');
    expect(await stack.fails('list_issues', { project, milestone: url })).toMatch(/title|no milestone/);
  });
});

describe('a relative date', () => {
  async function aged(minutes: Record<string, number>) {
    const { project, api } = await newProject(stack.gitlab);
    for (const [title, age] of Object.entries(minutes))
      await api('POST', '/issues', { title, created_at: new Date(Date.now() - age * 60_000).toISOString() });
    return project;
  }

  test('counts back from now', async () => {
    const project = await aged({ old: 10 * 1440, recent: 3 * 1440, fresh: 30 });
    const since = async (created_after: string) =>
      titles(await stack.ok('list_issues', { project, created_after }));
    for (const typed of ['24h', '1 Hour ago', 'Yesterday']) expect(await since(typed)).toEqual(['fresh']);
    for (const typed of ['7d', '1w']) expect(await since(typed)).toEqual(['fresh', 'recent']);
    expect(await since('2 weeks ago')).toHaveLength(3);
    expect(await stack.fails('list_issues', { project, created_after: '3m' })).toContain('must be a date');
  });

  test('skips no row when time passes between pages', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: new Date().setUTCMinutes(0, 1), shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const project = await aged({ first: 59, second: 30, third: 10 });
    const args = { project, created_after: '1h', sort: 'oldest', limit: 1 };
    const page = await stack.ok('list_issues', args);
    expect(titles(page)).toEqual(['first']);
    vi.setSystemTime(Date.now() + 90_000);
    expect(titles(await stack.ok('list_issues', { ...args, cursor: field(page, 'cursor') }))).toEqual([
      'second',
    ]);
  });

  test.each([
    ['create_issue', { title: 'Soon', due_date: '2 weeks' }],
    ['update_issues', { updates: [{ iid: 1, due_date: '3d' }] }],
    ['save_milestone', { title: 'Next', due_date: '30 days' }],
    ['set_member', { username: 'bob', role: 'developer', expires: '30d' }],
  ])('is no deadline for %s, where it would mean the future', async (tool, args) => {
    const project = await aged({ one: 1 });
    expect(await stack.fails(tool, { project, ...args })).toContain('must be a date');
    expect(stack.writes()).toEqual([]);
  });
});

test('a search shows a description from the line that matches', async () => {
  const { project, api } = await newProject(stack.gitlab);
  await api('POST', '/issues', { title: 'Tab', description: `${'Hello. '.repeat(30)}\n\nIn Zsh it breaks.` });
  expect(rows(await stack.ok('list_issues', { project, search: 'zsh' }), 'issues')).toMatchObject([
    { description: '…In Zsh it breaks.' },
  ]);
});

test("a label's words may come in any order, if only one label has them, and the reply shows the result", async () => {
  const { project, api } = await newProject(stack.gitlab);
  for (const name of ['priority::high', 'ui bug', 'bug-ui'])
    await api('POST', '/labels', { name, color: '#336699' });
  await api('POST', '/issues', { title: 'Tab' });
  const adding = (label: string) => ({ project, updates: [{ iid: 1, add_labels: [label] }] });
  expect(await stack.ok('update_issues', adding('High priority'))).toContain(
    'now:\n  labels: priority::high',
  );
  expect(await stack.fails('update_issues', adding('bug::ui'))).toContain('no label');
});
