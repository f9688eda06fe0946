import fc from 'fast-check';
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { addIteration } from '../../sandbox/gitlab/collaboration/iterations.ts';
import { addEpic } from '../../sandbox/gitlab/collaboration/work-items.ts';
import { secondsIn } from '../../src/domain/issues/time-tracking.ts';
import { field, rows } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';
import { onTier, tracker } from './issues-fixture.ts';

const stack = useStack();
const day = (offset: number) => new Date(Date.now() + offset * 86_400_000).toISOString().slice(0, 10);

beforeAll(() => {
  const { instance } = stack.gitlab;
  const acme = instance.namespace('acme')!;
  for (const [title, start] of [
    ['Sprint 1', -21],
    ['Sprint 2', -7],
    [null, 7],
    [null, 21],
  ] as const)
    addIteration(instance, acme, { title, startDate: day(start), dueDate: day(start + 13) });
  addEpic(instance, acme, 'Checkout');
  addEpic(instance, acme, 'Takeover', true);
});
beforeEach(() => onTier(stack, 'premium'));

async function withIssue(fields = {}) {
  const made = await tracker(stack);
  const iid = await made.add(fields);
  const args = (change: object) => ({ project: made.project, updates: [{ iid, ...change }] });
  return {
    ...made,
    args,
    ok: (change: object) => stack.ok('update_issues', args(change)),
    fails: (change: object) => stack.fails('update_issues', args(change)),
    read: (more = {}) => stack.ok('get_issue', { project: made.project, iid, ...more }),
  };
}

test('one call plans 20 issues into an iteration under an epic, and sent again it writes nothing', async () => {
  const { project, add, api } = await tracker(stack);
  const updates: object[] = [];
  while (updates.length < 20) updates.push({ iid: await add(), iteration: 'current', parent: 'acme&1' });
  expect(field(await stack.ok('update_issues', { project, updates }), 'updated')!.split(', ')).toHaveLength(
    20,
  );
  expect(stack.gitlab.requests).toHaveLength(5 + 20);
  for (const issue of await api('GET', 'issues'))
    expect(issue).toMatchObject({ iteration: { title: 'Sprint 2' }, epic: { title: 'Checkout' } });
  stack.gitlab.requests.length = 0;
  await stack.ok('update_issues', { project, updates });
  expect(stack.gitlab.requests).toHaveLength(5);
});

test('sets, shows and clears each planning field', async () => {
  const { ok, read, stored } = await withIssue();
  await ok({
    weight: 0,
    iteration: 'sprint 2',
    parent: '&1',
    status: 'in-progress',
    estimate: '1.5 days',
    spent: '90 min',
  });
  const text = await read({ planning: true });
  const shown = ['weight', 'iteration', 'epic', 'status', 'estimate', 'spent'].map((name) =>
    field(text, name),
  );
  expect(shown).toEqual(['0', 'Sprint 2', 'acme&1 Checkout', 'In progress', '1d 4h', '1h 30m']);
  await ok({
    weight: 'none',
    iteration: 'none',
    parent: 'None',
    estimate: 'none',
    spent: '-30m',
    status: 'Done',
  });
  expect(await stored(1)).toMatchObject({
    state: 'closed',
    weight: null,
    iteration: null,
    epic: null,
    time_stats: { time_estimate: 0, total_time_spent: 3600 },
  });
  stack.gitlab.requests.length = 0;
  await read();
  expect(stack.gitlab.requests.filter(({ path }) => path === '/api/graphql')).toEqual([]);
});

test.each([
  ['next', day(7)],
  [day(25), day(21)],
  [`${day(7)} to ${day(20)}`, day(7)],
  ['Sprint 1', day(-21)],
  ['*iteration:2', day(-7)],
])('the iteration %j starts on %s', async (iteration, start) => {
  const { ok, stored } = await withIssue();
  await ok({ iteration });
  expect((await stored(1)).iteration.start_date).toBe(start);
});

test.each([
  ['premium', { iteration: 'Sprint 9' }, 'Open ones: "Sprint 2"'],
  ['premium', { status: 'Doing' }, 'To do, In progress'],
  ['premium', { parent: '&9' }, 'was not found'],
  ['premium', { parent: 'other&1' }, 'was not found'],
  ['premium', { parent: 'Checkout' }, 'epic such as'],
  ['premium', { spent: '2' }, 'with its units'],
  ['premium', { duplicate_of: '#1' }, 'its own duplicate'],
  ['premium', { move_to: 'acme/missing' }, 'was not found'],
  ['free', { weight: 3 }, 'A weight needs GitLab Premium'],
  ['free', { status: 'Done' }, 'A status needs GitLab Premium'],
  ['community', { iteration: 'current' }, 'An iteration needs GitLab Premium'],
  ['community', { parent: '&1' }, 'An epic needs GitLab Premium'],
])('on %s, %j is refused before any part of the entry is made', async (tier, change, message) => {
  onTier(stack, tier);
  const { fails, stored } = await withIssue();
  expect(await fails({ title: 'Renamed', ...change })).toContain(message);
  expect((await stored(1)).title).not.toBe('Renamed');
});

test('the same parent, sent twice at once or with its reply lost, is no error', async () => {
  const { ok, stored } = await withIssue();
  stack.gitlab.faults.add({ path: '/api/graphql', delayMs: 30, times: 6 });
  await Promise.all([ok({ parent: '&1' }), ok({ parent: '&1' })]);
  stack.gitlab.faults.clear();
  stack.gitlab.faults.add({ path: '/api/graphql', skip: 1, drop: 'after' });
  await ok({ parent: 'none' });
  expect((await stored(1)).epic).toBeNull();
});

test('under Sudo, what needs GraphQL is refused and the rest works', async () => {
  const { project, args, stored } = await withIssue();
  const server = await stack.serve({ GITLAB_SUDO_ENABLED: 'true' });
  const { ok, fails } = await server.as({ email: 'bob@acme.example', email_verified: true });
  expect(await fails('update_issues', args({ iteration: 'current' }))).toContain('Sudo');
  expect(await fails('create_issue', { project, title: 'A task', parent: '#1' })).toContain('Sudo');
  expect(stack.writes()).toEqual([]);
  await ok('update_issues', args({ weight: 3, estimate: '2h' }));
  expect((await stored(1)).weight).toBe(3);
  expect(await ok('get_issue', { project, iid: 1, planning: true })).toContain('children are not shown');
});

test('a refusal after a first change says that it was made', async () => {
  const { fails } = await withIssue();
  expect(await fails({ title: 'Renamed', parent: '&2' })).toMatch(
    /earlier changes were made.*confidential parent/,
  );
});

test.each(['community', 'premium'])(
  'on %s, a task is made under an issue, and each shows the other',
  async (tier) => {
    onTier(stack, tier);
    const { project, read, stored } = await withIssue({ confidential: true });
    const args = { project, title: 'Write the test', parent: '#1' };
    expect(field(await stack.ok('create_issue', args), 'type')).toBe('task');
    expect(field(await stack.ok('create_issue', args), 'iid')).toBe('2');
    expect((await stored(2)).confidential).toBe(true);
    expect(rows(await read({ planning: true }), 'related')).toMatchObject([
      { relation: 'child', reference: '#2' },
    ]);
    expect(rows(await read({ iid: 2 }), 'related')).toMatchObject([{ relation: 'parent', reference: '#1' }]);
    expect(rows(await stack.ok('list_issues', { project }), 'issues').map(({ type }) => type)).toEqual([
      'task',
      '',
    ]);
    expect(rows(await stack.ok('list_issues', { project, type: 'issue' }), 'issues')).toHaveLength(1);
  },
);

test('an epic is neither used nor shown where only the project is open', async () => {
  const { project, args, ok, stored } = await withIssue();
  const limited = await (await stack.serve({ GITLAB_ALLOWED_PROJECTS: project })).as();
  expect(await limited.fails('update_issues', args({ parent: '&1' }))).toContain('not open to you');
  expect((await stored(1)).epic).toBeNull();
  await ok({ parent: `${stack.gitlab.url}/groups/acme/-/epics/1` });
  expect(await limited.ok('get_issue', { project, iid: 1, planning: true })).not.toMatch(/Checkout|&1/);
});

test('a list for a milestone or an iteration shows its progress', async () => {
  const { project, add } = await tracker(stack);
  const updates: object[] = [];
  for (const state of ['closed', 'opened', 'opened'])
    updates.push({ iid: await add(), state, milestone: 'Sprint 7', iteration: 'current' });
  await add();
  await stack.ok('update_issues', { project, updates });
  for (const filter of [{ milestone: 'sprint 7' }, { iteration: 'current' }]) {
    const text = await stack.ok('list_issues', { project, ...filter });
    expect([field(text, 'progress'), rows(text, 'issues').length]).toEqual(['1 of 3 closed', 2]);
  }
  expect(field(await stack.ok('save_milestone', { project, title: 'Sprint 7' }), 'progress')).toBe(
    '1 of 3 closed',
  );
  onTier(stack, 'free');
  expect(await stack.fails('list_issues', { project, iteration: 'none' })).toContain('needs GitLab Premium');
});

test('time is logged once, also at once and after a lost reply, and again after it was taken off', async () => {
  const { ok, stored, api } = await withIssue();
  const total = async () => (await stored(1)).time_stats.total_time_spent;
  stack.gitlab.faults.add({ method: 'POST', drop: 'after' });
  await Promise.all([ok({ spent: '1h' }), ok({ spent: '1h' })]);
  await ok({ spent: '1h' });
  expect(await total()).toBe(3600);
  await api('POST', 'issues/1/add_spent_time', { duration: '-1h' });
  await ok({ spent: '1h' });
  expect(await total()).toBe(3600);
});

test('a duration is the sum of its parts, however they are spaced', () => {
  const count = fc.nat(500);
  const property = fc.property(
    count,
    count,
    count,
    fc.constantFrom('', ' ', ', '),
    (days, hours, minutes, gap) => {
      expect(secondsIn([`${days}D`, `${hours} hours`, `${minutes}m`].join(gap))).toBe(
        days * 28_800 + hours * 3600 + minutes * 60,
      );
    },
  );
  fc.assert(property, { seed: 2 });
  expect(['', '3', '1h30', '2 moons'].map(secondsIn)).toEqual([NaN, NaN, NaN, NaN]);
});

test('closes a duplicate once, with no comment left behind', async () => {
  const { id, ok, fails, add, read, stored } = await withIssue();
  await fails({ duplicate_of: 99 });
  const original = await add();
  stack.gitlab.requests.length = 0;
  await ok({ duplicate_of: original });
  await ok({ duplicate_of: `#${original}` });
  expect([field(await read(), 'state'), (await stored(1)).user_notes_count, stack.writes().length]).toEqual([
    'closed as a duplicate of #2',
    0,
    1,
  ]);
  const notes = await stack.gitlab.api('GET', `/projects/${id}/issues/1/notes`);
  expect(notes.map(({ body }) => body)).toEqual(['marked this issue as a duplicate of #2']);
});

describe('moving', () => {
  test('moves once, after the other changes, even when the reply is lost', async () => {
    const [{ ok, fails }, there, elsewhere] = [await withIssue(), await tracker(stack), await tracker(stack)];
    stack.gitlab.faults.add({ path: '/move', drop: 'after' });
    const change = { title: 'Renamed', move_to: there.project };
    for (const text of [...(await Promise.all([ok(change), ok(change)])), await ok(change)])
      expect(rows(text, 'moved')).toEqual([{ iid: '1', to: `${there.project}#1` }]);
    expect(await there.api('GET', 'issues')).toMatchObject([{ title: 'Renamed' }]);
    expect(await fails({ move_to: elsewhere.project })).toContain('moved already');
  });

  test('needs the right to write in both projects', async () => {
    const [here, there] = [await withIssue(), await tracker(stack)];
    const team = (project, access) => ({ subjects: ['alice'], tools: 'all', projects: [project], access });
    const teams = { writers: team(here.project, 'write'), readers: team(there.project, 'read') };
    const { fails } = await (
      await stack.serve({}, JSON.stringify({ version: 1, teams }))
    ).as({ sub: 'alice' });
    for (const change of [
      { move_to: there.project },
      { duplicate_of: `${there.project}#${await there.add()}` },
    ])
      expect(await fails('update_issues', here.args(change))).toContain('policy refuses');
    expect(stack.writes()).toEqual([]);
  });

  test("to a public project needs the destructive scope and a person's approval", async () => {
    const [here, there] = [await withIssue(), await tracker(stack)];
    stack.gitlab.instance.project(there.id)!.visibility = 'public';
    const args = here.args({ move_to: there.project });
    const writer = await stack.server.postCall('update_issues', args, {
      sub: 'new',
      scope: 'gitlab.read gitlab.write',
    });
    expect(writer.text).toContain('gitlab.destructive');
    const fresh = await stack.server.as({ sub: 'has-read-nothing' });
    expect(await fresh.fails('update_issues', args)).toContain("needs a person's approval");
    expect(stack.writes()).toEqual([]);
  });
});

test('lookup lists the open iterations, one without a title by its dates', async () => {
  const listed = rows(await stack.ok('lookup', { project: 'acme/shop', kind: 'iterations' }), 'iterations');
  expect(listed.at(-1)).toEqual({ name: `${day(21)} to ${day(34)}`, start: day(21), due: day(34) });
  expect(listed.every(({ due }) => due >= day(0))).toBe(true);
});
