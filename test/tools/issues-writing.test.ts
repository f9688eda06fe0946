import { describe, expect, test } from 'vitest';
import { roundTrips } from '../../bench/wide/round-trips.ts';
import { field, rows, stable, tokensIn } from '../support/replies.ts';
import { connect, useStack } from '../support/stack.ts';
import { onTier, SECRET, tracker, userId } from './issues-fixture.ts';

const stack = useStack();
const STATIC = {
  MCP_AUTH_MODE: 'static',
  MCP_AUTH_TOKEN: '7f3a9c1e5b8d2046'.repeat(4),
  OAUTH_ISSUER: undefined,
};
const usernames = (issue: { assignees: { username: string }[] }) =>
  issue.assignees.map((user) => user.username);
const asked = (route: string) => stack.gitlab.requests.filter(({ path }) => path.endsWith(route)).length;

describe('create_issue', () => {
  test('takes names, and runs no quick action', async () => {
    const { project, stored } = await tracker(stack, 'created');
    const args = { title: 'Cart is empty', description: 'Broken\n/close', due_date: '2027/03/01' };
    const names = { labels: 'CART, ~defect', assignees: ['Bob Baptiste'], milestone: '%"sprint 7"' };
    expect(stable(await stack.ok('create_issue', { project, ...args, ...names }))).toMatchInlineSnapshot(`
      "iid: 1
      url: https://gitlab.test/acme/created/-/issues/1
      labels: cart, defect
      assignees: bob
      milestone: Sprint 7
      notes: Lines that begin with "/" were escaped with a backslash, and no quick action ran. For /close, use state."
    `);
    const issue = await stored(1);
    expect(issue).toMatchObject({ state: 'opened', due_date: '2027-03-01' });
    expect(issue.description).toContain('Posted by an assistant for `Alice Andersen');
  });

  test.each([
    [{ labels: '["cart","defcet"]' }, 'Did you mean defect?'],
    [{ assignees: 'bobb' }, 'Did you mean bob?'],
    [{ milestone: 'Sprnt 7' }, 'Did you mean Sprint 7?'],
    [{ due_date: '01/02/2027' }, 'must be a date'],
  ])('refuses %j', async (args, message) => {
    const { project } = await tracker(stack);
    expect(await stack.fails('create_issue', { project, title: 'A', ...args })).toContain(message);
    expect(stack.writes()).toEqual([]);
  });

  test("a project's default template neither fills a blank description nor runs", async () => {
    const { id, project, stored, add } = await tracker(stack);
    const { ok } = await connect((await stack.serve(STATIC)).url, STATIC.MCP_AUTH_TOKEN);
    await ok('create_issue', { project, title: 'Before' });
    await stack.gitlab.push(id, 'main', { '.gitlab/issue_templates/DEFAULT.md': 'Steps\n\n/labels ~cart' });
    await ok('create_issue', { project, title: 'After' });
    expect(await stored(1)).toMatchObject({ description: '' });
    expect(await stored(2)).toMatchObject({ description: 'No description.', labels: [] });
    expect(await stored(await add())).toMatchObject({ description: 'Steps', labels: ['cart'] });
    const pasted = await ok('create_issue', {
      project,
      title: 'Pasted',
      description: 'Steps\n\n/label ~cart',
    });
    expect(pasted).toContain('For /label, use labels');
  });

  test('a sparse 201 is a success', async () => {
    const { project } = await tracker(stack);
    stack.gitlab.faults.add({ method: 'POST', replyAfter: { status: 201, body: { iid: 1 } } });
    const text = await stack.ok('create_issue', { project, title: 'A', labels: 'cart', assignees: 'bob' });
    expect([field(text, 'iid'), field(text, 'ignored')]).toEqual(['1', undefined]);
  });

  test('after a lost reply it finds its own issue, never an older twin, and sends once', async () => {
    const { project } = await tracker(stack);
    const args = { project, title: 'Twin', description: 'Same text' };
    const close = (iid) =>
      stack.gitlab.api('PUT', `/projects/${encodeURIComponent(project)}/issues/${iid}`, {
        state_event: 'close',
      });
    await stack.ok('create_issue', args);
    await close(1);
    stack.gitlab.faults.add({ method: 'POST', drop: 'before' });
    expect(await stack.fails('create_issue', args)).toMatch(/may exist.*list_issues/);
    stack.gitlab.faults.add({ method: 'POST', drop: 'after' });
    expect(field(await stack.ok('create_issue', args), 'iid')).toBe('2');
    await close(2);
    stack.gitlab.faults.add({ method: 'POST', reply: { status: 502 } });
    expect(await stack.fails('create_issue', args)).toMatch(/502.*unknown/);
    expect(stack.writes()).toHaveLength(4);
  });

  test("a client's repeat reports the first issue, whatever the clocks say, but a different one is made", async () => {
    const { project, api } = await tracker(stack);
    const create = async (more = {}) =>
      field(await stack.ok('create_issue', { project, title: 'Twin', ...more }), 'iid');
    expect(await Promise.all([create(), create()])).toEqual(['1', '1']);
    expect(await create({ confidential: true })).toBe('2');
    stack.gitlab.faults.add({
      method: 'GET',
      path: /issues\/1$/,
      transform: (issue) => ({ ...issue, created_at: '2020-01-01T00:00:00Z' }),
    });
    expect(await create()).toBe('1');
    await api('PUT', 'issues/1', { state_event: 'close' });
    expect(await create()).toBe('3');
  });
});

describe('update_issues', () => {
  test('reports on each issue', async () => {
    const { project, add, stored } = await tracker(stack, 'updated');
    const updates = [
      { iid: await add(), add_labels: ['DEFECT'], assignees: ['@bob'], milestone: 'Sprint 7' },
      { iid: await add(), add_labels: ['defcet'], state: 'closed' },
      { iid: await add(), state: 'closed' },
      { iid: 99, title: 'Gone' },
    ];
    expect(stable(await stack.fails('update_issues', { project, updates }))).toMatchInlineSnapshot(`
      "url: https://gitlab.test/acme/updated/-/issues/<iid>
      failed:
      iid|error
      2|The project has no label "defcet". Did you mean defect? lookup lists the labels.
      99|acme/updated has no issue #99. list_issues finds it.
      updated: 1, 3"
    `);
    expect(await stored(1)).toMatchObject({ labels: ['defect'], milestone: { title: 'Sprint 7' } });
    expect(await stored(3)).toMatchObject({ state: 'closed' });
    expect(await stored(2)).toMatchObject({ state: 'opened', labels: [] });
  });

  test('20 issues are triaged in three calls, with each list of names read once', async () => {
    const { project, add, stored } = await tracker(stack);
    for (let n = 0; n < 20; n++)
      await add({ title: `Report ${n}`, description: n % 2 ? 'The cart loses items.' : 'A crash at login.' });
    const labels = rows(await stack.ok('lookup', { project, kind: 'labels' }), 'labels');
    expect(labels.map(({ name }) => name)).toContain('cart');
    const list = await stack.ok('list_issues', { project, descriptions: true, labels: 'none' });
    const updates = rows(list, 'issues').map(({ iid, description }) =>
      description!.includes('cart')
        ? { iid, add_labels: ['cart'], assignees: ['bob'] }
        : { iid, add_labels: ['defect'], assignees: ['Alice Andersen'], milestone: 'Sprint 7' },
    );
    stack.gitlab.requests.length = 0;
    const result = await stack.ok('update_issues', { project, updates });
    expect(field(result, 'updated')!.split(', ')).toHaveLength(20);
    expect(stack.gitlab.requests).toHaveLength(1 + 4 + 20);
    expect(tokensIn(list) + tokensIn(updates) + tokensIn(result)).toBeLessThan(900);
    for (let iid = 1; iid <= 20; iid++) {
      const issue = await stored(iid);
      expect([issue.labels, usernames(issue)]).toEqual(
        iid % 2 ? [['defect'], ['alice']] : [['cart'], ['bob']],
      );
    }
  });

  test('an empty list and "none" clear; leaving a field out keeps it', async () => {
    const { project, add, stored } = await tracker(stack);
    const iid = await add({ assignee_ids: [await userId(stack, 'bob')], due_date: '2027-03-01' });
    const update = (change: object) => stack.ok('update_issues', { project, updates: [{ iid, ...change }] });
    await update({ milestone: 'Sprint 7', assignees: null, due_date: '' });
    expect(await stored(iid)).toMatchObject({ assignees: [{ username: 'bob' }], due_date: '2027-03-01' });
    const cleared = await update({ assignees: [], milestone: 'none', due_date: 'None' });
    expect([rows(cleared, 'removed'), field(cleared, 'updated')]).toEqual([
      [{ iid: '1', removed: '@bob' }],
      '1',
    ]);
    expect(await stored(iid)).toMatchObject({ assignees: [], milestone: null, due_date: null });
  });

  test("a colleague's label, added meanwhile, stays", async () => {
    const { project, add, stored, api } = await tracker(stack);
    const iid = await add({ labels: 'Needs Review' });
    stack.gitlab.faults.add({ method: 'PUT', before: () => api('PUT', 'issues/1', { add_labels: 'cart' }) });
    const updates = [{ iid, add_labels: 'defect', remove_labels: 'needs review' }];
    await stack.ok('update_issues', { project, updates });
    expect((await stored(iid)).labels).toEqual(['cart', 'defect']);
  });

  test.each([
    ['premium', ['size::2'], [{ iid: '1', removed: '~size::1' }]],
    ['free', ['size::1', 'size::2'], []],
  ] as const)('on %s, a scoped label leaves %j', async (tier, labels, removed) => {
    onTier(stack, tier);
    const { project, add, api, stored } = await tracker(stack);
    await api('POST', 'labels', { name: 'size::2', color: '#ff0000' });
    const updates = [{ iid: await add({ labels: 'size::1' }), add_labels: 'size::2' }];
    const text = await stack.ok('update_issues', { project, updates });
    expect([(await stored(1)).labels, text.includes('removed') ? rows(text, 'removed') : []]).toEqual([
      labels,
      removed,
    ]);
  });

  test('says what GitLab silently ignored', async () => {
    const { project, add } = await tracker(stack);
    const updates = [{ iid: await add(), assignees: 'bob, carol' }];
    onTier(stack, 'free');
    const text = await stack.ok('update_issues', { project, updates });
    expect(rows(text, 'incomplete')).toEqual([{ iid: '1', ignored: 'assignee carol' }]);
    expect(field(text, 'updated')).toBeUndefined();
  });

  test('a lost reply is looked up, not sent again', async () => {
    const { project, add } = await tracker(stack);
    const updates = [{ iid: await add(), title: 'Renamed', add_labels: 'cart' }];
    stack.gitlab.faults.add({ method: 'PUT', drop: 'before' });
    expect(await stack.fails('update_issues', { project, updates })).toContain('unknown');
    stack.gitlab.faults.add({ method: 'PUT', drop: 'after' });
    await stack.ok('update_issues', { project, updates });
    expect(stack.writes()).toHaveLength(2);
  });

  test('making a confidential issue visible needs the destructive scope', async () => {
    const { project, add } = await tracker(stack);
    const { ok, call } = await stack.server.as({ scope: 'gitlab.read gitlab.write' });
    const open = { iid: await add(), confidential: false, state: 'closed' };
    const hidden = { iid: await add({ confidential: true }), confidential: false };
    const refusal = await call('update_issues', { project, updates: [open, hidden] }).then(
      ({ text }) => text,
      String,
    );
    expect(refusal).toMatch(/gitlab\.destructive|scope/i);
    expect(stack.writes()).toEqual([]);
    await ok('update_issues', { project, updates: [open] });
    await stack.ok('update_issues', { project, updates: [hidden] });
    expect(field(await ok('update_issues', { project, updates: [hidden] }), 'updated')).toBe('2');
    expect(stack.writes()).toHaveLength(2);
    const missing = [{ iid: 99, confidential: false }];
    expect(await stack.fails('update_issues', { project, updates: missing })).toContain('no issue #99');
  });

  test('an issue that a colleague hides meanwhile stays hidden, and is not reported as visible', async () => {
    const { project, add, api } = await tracker(stack);
    const iid = await add();
    stack.gitlab.faults.add({
      method: 'PUT',
      before: () => api('PUT', `issues/${iid}`, { confidential: true }),
    });
    const text = await stack.ok('update_issues', {
      project,
      updates: [{ iid, confidential: false, state: 'closed' }],
    });
    expect(text).toMatch(/incomplete[^]*confidential/);
    expect(await api('GET', `issues/${iid}`)).toMatchObject({ confidential: true, state: 'closed' });
  });

  test.each([
    [[{ iid: 1 }], 'no change'],
    [
      [
        { iid: 1, title: 'A' },
        { iid: '#1', state: 'closed' },
      ],
      'twice',
    ],
    [[{ iid: 1, labels: ['cart'] }], 'add_labels'],
    [[{ iid: 1, add_labels: 'cart', remove_labels: 'Cart' }], 'both added and removed'],
    [[{ iid: 1, title: SECRET }], 'secret'],
    [[{ iid: 1, append: SECRET }], 'secret'],
    [[{ iid: 1, description: SECRET }], 'secret'],
  ])('refusal %#', async (updates, message) => {
    const { project, add } = await tracker(stack);
    await add();
    expect(await stack.fails('update_issues', { project, updates })).toContain(message);
    expect(stack.writes()).toEqual([]);
  });
});

test('a write reads all that it needs in one round trip', async () => {
  const { project, add } = await tracker(stack);
  const updates = [
    { iid: await add({ confidential: true }), confidential: false },
    { iid: await add(), add_labels: 'cart', assignees: 'bob', milestone: 'Sprint 7' },
  ];
  await stack.ok('list_issues', { project });
  const issue = { project, title: 'New', labels: 'cart', assignees: 'bob' };
  expect(await roundTrips(stack.gitlab, () => stack.ok('update_issues', { project, updates }))).toBe(2);
  expect(await roundTrips(stack.gitlab, () => stack.ok('create_issue', issue))).toBe(2);
});

describe('descriptions', () => {
  async function described(description: string) {
    const { project, add, stored, api } = await tracker(stack);
    const iid = await add({ description });
    const args = (change: object) => ({ project, updates: [{ iid, ...change }] });
    return {
      api,
      stored: () => stored(iid),
      read: () => stack.ok('get_issue', { project, iid }),
      ok: (change: object) => stack.ok('update_issues', args(change)),
      fails: (change: object) => stack.fails('update_issues', args(change)),
    };
  }

  test('a replacement names the version that was read', async () => {
    const { api, stored, read, ok, fails } = await described('Use List<Order> & retry');
    const description = 'Use List<Order> & retry twice';
    const version = field(await read(), 'version');
    expect(await fails({ description })).toContain('give its version');
    await ok({ description, version });
    const again = await ok({ description, version });
    expect([(await stored()).description, stack.writes().length]).toEqual([description, 1]);

    const seen = field(await read(), 'version');
    expect(rows(again, 'descriptions')).toEqual([{ iid: '1', version: seen }]);
    await api('PUT', 'issues/1', { description: `${description}\nA colleague's line` });
    expect(await fails({ description: 'Mine', version: seen })).toContain('changed since you read it');
  });

  test.each([
    ['masked', `Old word ${SECRET}`],
    ['hidden', 'Old word <!-- keep me -->'],
    ['too long', `Old word\n${'A long line of the report.\n'.repeat(900)}End`],
  ])('%s text cannot be replaced, only edited', async (_, text) => {
    const { stored, ok, fails } = await described(text);
    expect(await fails({ description: 'Short', version: 'v00000000' })).toContain('Use edits or append');
    await ok({ edits: [{ old: 'Old word', new: 'New word' }] });
    expect((await stored()).description).toBe(text.replace('Old', 'New'));
  });

  test('appends made together are all kept, and one sent twice is added once', async () => {
    const { stored, ok } = await described('Start');
    await Promise.all(['One', 'Two', 'Three'].map((append) => ok({ append })));
    await ok({ append: 'Four' });
    await ok({ append: 'Four' });
    const words = (await stored()).description.match(/^(?:Start|One|Two|Three|Four)$/gm);
    expect(words.toSorted()).toEqual(['Four', 'One', 'Start', 'Three', 'Two']);
  });

  test('an edit leaves lines of code elsewhere as they are', async () => {
    const text = 'A typo\n\n~~~\n/etc/hosts\n~~~\n\n<details>\n\n```\n/app\n```\n</details>\n\n/srv is full';
    const { stored, ok } = await described(text);
    expect(await ok({ edits: [{ old: 'typo', new: 'word' }] })).not.toContain('escaped');
    expect((await stored()).description).toBe(text.replace('typo', 'word'));
  });

  test('an edit that would bring an unnamed command out of its fence is refused', async () => {
    const { ok, fails, stored } = await described('```\nType\n/close\n```');
    const closes = { old: 'Type', new: 'Type\n```' };
    expect(await fails({ edits: [closes] })).toContain('could run line 4');
    await ok({ edits: [closes, { old: '/close', new: '\\/close' }] });
    expect((await stored()).state).toBe('opened');
  });

  test('an edit does not make a stored command run', async () => {
    const { stored, ok } = await described('Type\n\n```\n/close\n```');
    await ok({
      edits: [
        { old: '```\n/', new: '/' },
        { old: '\n```', new: '' },
      ],
    });
    expect(await stored()).toMatchObject({ state: 'opened', description: 'Type\n\n\\/close' });
  });
});

describe('names', () => {
  test('are found among thousands of labels with few requests', async () => {
    const { project, api, add, stored } = await tracker(stack);
    for (let n = 0; n < 2000; n++) await api('POST', 'labels', { name: `area ${n}`, color: '#ff0000' });
    const updates = [await add(), await add()].map((iid) => ({
      iid,
      add_labels: ['AREA 1999', 'needs review'],
    }));
    await stack.ok('update_issues', { project, updates });
    expect((await stored(2)).labels).toEqual(['Needs Review', 'area 1999'].toSorted());
    expect(asked('/labels')).toBe(3);
    const misspelt = { project, title: 'A', labels: 'needs reveiw' };
    expect(await stack.fails('create_issue', misspelt)).toContain('Did you mean Needs Review?');
  });

  test('an ambiguous one is refused, also when its twin is pages away', async () => {
    const { project, api } = await tracker(stack);
    for (let n = 0; n < 150; n++) {
      const name = n === 0 || n === 149 ? 'Sam Lee' : `Member ${n}`;
      const user = { username: `member${n}`, name, email: `${n}@acme.example`, force_random_password: true };
      const { id } = await stack.gitlab.api('POST', '/users', user);
      await api('POST', 'members', { user_id: id, access_level: 30 });
    }
    await api('POST', 'labels', { name: 'Cart', color: '#ff0000' });
    const args = { project, title: 'A' };
    expect(await stack.fails('create_issue', { ...args, assignees: 'sam lee' })).toMatch(
      /@member\d+ or @member\d+/,
    );
    expect(await stack.fails('create_issue', { ...args, labels: 'CART' })).toContain('could be');
    const text = await stack.ok('create_issue', { ...args, labels: 'Cart', assignees: 'Member 148' });
    expect([field(text, 'labels'), field(text, 'assignees')]).toEqual(['Cart', 'member148']);
  });

  test('"me" is found where a list of users shows no emails, and never by a name', async () => {
    const { project } = await tracker(stack);
    const email = 'dana@acme.example';
    for (const user of [
      { username: 'dana', name: 'Dana', email, public_email: email },
      { username: 'mallory', name: email, email: 'mallory@acme.example' },
    ]) {
      const { id } = await stack.gitlab.api('POST', '/users', { ...user, force_random_password: true });
      await stack.gitlab.api('POST', '/groups/acme/members', { user_id: id, access_level: 30 });
    }
    const transform = (users) => users.map(({ id, username, name }) => ({ id, username, name }));
    stack.gitlab.faults.add({ path: /^\/users$/, transform });
    const { ok } = await stack.server.as({ email, email_verified: true });
    expect(field(await ok('create_issue', { project, title: 'A', assignees: 'me' }), 'assignees')).toBe(
      'dana',
    );
  });

  test('"me" is the person, never the shared token', async () => {
    const { project } = await tracker(stack);
    const args = { project, title: 'A', assignees: 'me' };
    const bob = await stack.server.as({ email: 'bob@acme.example', email_verified: true });
    expect(field(await bob.ok('create_issue', args), 'assignees')).toBe('bob');
    const unverified = await stack.server.as({ email: 'bob@acme.example', email_verified: false });
    expect(await unverified.fails('create_issue', args)).toContain('Give the username');
  });
});
