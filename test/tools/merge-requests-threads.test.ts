import { dirname, join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { commentRows, field, rows } from '../support/replies.ts';
import { type Assistant, useStack } from '../support/stack.ts';
import { asOwner, during, lines, newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });
const BOB = { sub: 'bob', name: 'Bob', email: 'bob@example.com', email_verified: true };
const TOKEN = `glpat${'-'}Ab3dEf6hIj9LmN0pQr5t`;

async function proposed(count = 0) {
  const shop = await newProject(stack.gitlab, { 'cart.ts': lines(40) });
  const request = await shop.open({
    'cart.ts': lines(40).replace('line 5\nline 6\n', lines(12, 'new')),
    logo: Buffer.from([0, 1]),
  });
  const threads: string[] = [];
  for (let index = 0; index < count; index++)
    threads.push((await request.thread('cart.ts', 5 + index, `Why ${index}?`)).id);
  return { ...request, shop, threads, subject: { ...request.on, on: 'merge_request' } };
}

describe('a whole review', () => {
  test('has ranges, files and its summary last, and its threads show their code', async () => {
    const request = await proposed();
    const comments = [
      { path: 'cart.ts', start_line: 4, line: 6, body: 'range' },
      { path: 'cart.ts', start_line: 5, old_line: 6, body: 'removed' },
      { path: 'logo', body: 'file' },
    ];
    stack.gitlab.faults.add({ method: 'POST', path: '/discussions', delayMs: 50 });
    for (let times = 0; times < 2; times++)
      await stack.ok('review_merge_request', { ...request.pinned, summary: 'summary', comments });
    const notes = await request.comments();
    const position = (start: string) => notes.find(({ body }: any) => body.startsWith(start)).position;
    expect([notes.length, notes.at(-1).body.slice(0, 7), position('file').position_type]).toEqual([
      4,
      'summary',
      'file',
    ]);
    expect(position('range').line_range).toEqual({
      start: { line_code: expect.stringMatching(/^[\da-f]{40}_4_4$/), type: null, old_line: 4, new_line: 4 },
      end: { line_code: expect.stringMatching(/_7_6$/), type: 'new', new_line: 6 },
    });
    expect(position('removed').line_range.end).toMatchObject({
      line_code: expect.stringMatching(/_6_5$/),
      type: 'old',
    });

    await request.push({ 'cart.ts': lines(40).replace('line 5\nline 6\n', `above\n${lines(12, 'new')}`) });
    const text = await stack.ok('list_threads', request.on);
    expect(commentRows(text)).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ start_line: '5', line: '7' }),
        expect.objectContaining({ start_line: '5', old_line: '6' }),
      ]),
    );
    expect(text).toContain('code:\n```\n5 above\n6 new 1\n7 new 2\n```');
    expect(text).toContain('code:\n```\n5 line 5\n6 line 6\n```');
  });

  test('a suggestion on a range must say how much it replaces', async () => {
    const { pinned } = await proposed();
    const comments = [{ path: 'cart.ts', start_line: 5, line: 7, body: '```suggestion\none\n```' }];
    expect(await stack.fails('review_merge_request', { ...pinned, comments })).toContain('suggestion:-2+0');
  });

  test("a thread's code is masked, and is as it was when the line has changed since", async () => {
    const request = await (await newProject(stack.gitlab)).open({ a: `key = ${TOKEN}\nuse(key)\n` });
    await request.thread('a', 2, 'Hm');
    await request.push({ a: 'gone\n' });
    const text = await stack.ok('list_threads', request.on);
    expect(commentRows(text)).toMatchObject([{ outdated: 'true' }]);
    expect(text).toMatch(/code:\n```\n1 key = .*\n2 use\(key\)/);
    expect(text).not.toContain(TOKEN);
  });

  test('on a shared token it has no verdict and no drafts', async () => {
    const { pinned } = await proposed();
    for (const verdict of ['approve', 'request_changes'])
      expect(await stack.fails('review_merge_request', { ...pinned, summary: 'Fine', verdict })).toContain(
        'everyone shares',
      );
    expect(await stack.fails('review_merge_request', { ...pinned, summary: 'Fine', draft: true })).toContain(
      'shared GitLab user',
    );
    expect(stack.writes()).toEqual([]);
  });

  test("drafts stay unpublished and the person's own, and are made once", async () => {
    const request = await proposed();
    const bob = await (await stack.serve({ GITLAB_SUDO_ENABLED: 'true' })).as(BOB);
    const review = {
      ...request.pinned,
      draft: true,
      summary: 'Hm\n/merge',
      comments: [{ path: 'cart.ts', start_line: 5, line: 6, body: 'Why?' }],
    };
    stack.gitlab.faults.add({ method: 'POST', drop: 'after' });
    for (let times = 0; times < 2; times++)
      expect(await bob.ok('review_merge_request', review)).toContain('unpublished');
    expect(await request.comments()).toEqual([]);
    expect(await request.api('GET', '/draft_notes', undefined, 'bob')).toMatchObject([
      { note: 'Why?', position: { new_line: 6 } },
      { note: expect.stringContaining('\n\\/merge') },
    ]);
  });

  test('a reviewer requests changes, and then approves', async () => {
    during(stack.gitlab, { version: '18.9.0', tier: 'premium' });
    const request = await proposed();
    const owner = await asOwner(stack);
    const review = (verdict: string) =>
      owner.call('review_merge_request', { ...request.pinned, summary: verdict, verdict });
    expect((await review('request_changes')).text).toContain('Only a reviewer');
    expect(await request.comments()).toEqual([]);
    await owner.ok('save_merge_request', { ...request.on, reviewers: ['me'] });
    for (let times = 0; times < 2; times++)
      expect(field((await review('request_changes')).text, 'verdict')).toBe('changes requested');
    expect(await owner.ok('get_merge_request', request.on)).toContain('a reviewer requested changes');
    expect(field((await review('approve')).text, 'verdict')).toBe('approved');
    expect(await owner.ok('get_merge_request', request.on)).toContain(
      'approved_by: root\nmerge_blocked_by: nothing',
    );
    const events = (await request.api('GET', '/notes')).filter(
      ({ body }: any) => body === 'requested changes',
    );
    expect(events).toHaveLength(1);
  });

  test('a verdict that fails is not reported as given', async () => {
    during(stack.gitlab, { version: '18.3.0' });
    const request = await proposed();
    const owner = await asOwner(stack);
    await owner.ok('save_merge_request', { ...request.on, reviewers: ['me'] });
    const text = await owner.fails('review_merge_request', {
      ...request.pinned,
      summary: 'No',
      verdict: 'request_changes',
    });
    expect(text).toMatch(/merge request's page[^]*posted: the summary\nverdict: not given/);
  });

  test('a verdict cannot approve where approve_merge_request is not served', async () => {
    const { pinned } = await proposed();
    const bob = await (
      await stack.serve({ GITLAB_SUDO_ENABLED: 'true', MCP_TOOLSETS: 'merge_requests' })
    ).as(BOB);
    expect(
      await bob.fails('review_merge_request', { ...pinned, summary: 'Fine', verdict: 'approve' }),
    ).toContain('merging');
    expect(stack.writes()).toEqual([]);
  });
});

describe('answering', () => {
  test('a fix and an answer to every thread take two calls', async () => {
    const request = await proposed(12);
    const calls = vi.spyOn(stack.client, 'callTool');
    const changes = [{ action: 'edit', path: 'cart.ts', old: 'new 12\n', new: 'fixed\n' }];
    await stack.ok('commit_changes', {
      project: request.on.project,
      branch: 'change',
      base: request.sha,
      message: 'Fix',
      changes,
    });
    const replies = request.threads.map((thread) => ({ thread, body: 'Done.', resolve: true }));
    const text = await stack.ok('comment', { ...request.subject, replies });
    expect(rows(text, 'replies').map(({ result }) => result)).toEqual(Array(12).fill('posted, resolved'));
    expect(calls).toHaveBeenCalledTimes(2);
    expect((await request.comments()).map(({ resolved }: any) => resolved)).toEqual(Array(24).fill(true));
  });

  test('every thread is checked first, and answers that half landed are finished by sending them again', async () => {
    const request = await proposed(12);
    const replies = request.threads.map((thread) => ({ thread, body: 'Done.', resolve: true }));
    const unknown = [...replies, { thread: 'abc', body: 'Hm' }];
    expect(await stack.fails('comment', { ...request.subject, replies: unknown })).toContain('thread abc');
    expect(stack.writes()).toEqual([]);
    stack.gitlab.faults.add({ method: 'PUT', reply: { status: 403, body: { message: '403 Forbidden' } } });
    expect(await stack.fails('comment', { ...request.subject, replies })).toMatch(
      /posted, failed[^]*not sent/,
    );
    await stack.ok('comment', { ...request.subject, replies });
    expect((await request.comments()).map(({ resolved }: any) => resolved)).toEqual(Array(24).fill(true));
  });

  test("a note's id leads to its thread", async () => {
    const request = await proposed(2);
    const { id } = await request.api('POST', `/discussions/${request.threads[1]}/notes`, {
      body: 'Because.',
    });
    const text = await stack.ok('list_threads', { ...request.on, note: id });
    expect(commentRows(text)).toMatchObject([
      { thread: request.threads[1].slice(0, 8) },
      { thread: '', note: `${id}`, body: 'Because.' },
    ]);
    expect(await stack.fails('list_threads', { ...request.on, note: 99_999 })).toContain('no comment 99999');
  });
});

describe('the same comment again', () => {
  test("is posted once, whatever GitLab's clock says and whoever has commented between", async () => {
    const request = await proposed();
    const args = { ...request.subject, body: 'retest' };
    const longAgo = (notes: any[]) => notes.map((note) => ({ ...note, created_at: '2020-01-01T00:00:00Z' }));
    stack.gitlab.faults.add({ method: 'GET', path: /notes$/, times: Infinity, transform: longAgo });
    await Promise.all([stack.ok('comment', args), stack.ok('comment', args)]);
    await request.api('POST', '/notes', { body: 'Between' }, 'bob');
    expect(field(await stack.ok('comment', args), 'posted')).toBe('nothing new');
    expect(await request.comments()).toHaveLength(2);
  });

  test('is posted once when two replicas get it at once, as is a review', async () => {
    const request = await proposed();
    const shared = { STATE_DIR: join(dirname(stack.server.auditPath), 'state') };
    const replicas = [stack, await (await stack.serve(shared)).as()];
    stack.gitlab.faults.add({ method: 'POST', times: Infinity, delayMs: 50 });
    await Promise.all(replicas.map(({ ok }) => ok('comment', { ...request.subject, body: 'retest' })));
    await Promise.all(
      replicas.map(({ ok }) => ok('review_merge_request', { ...request.pinned, summary: 'Fine' })),
    );
    expect(await request.comments()).toHaveLength(2);
  });

  test('is meant after a push, even one that the merge request does not show yet, or by someone else', async () => {
    const request = await proposed();
    const args = { ...request.subject, body: 'retest' };
    during(stack.gitlab, { lagMs: Infinity });
    await stack.ok('comment', args);
    await stack.gitlab.push(request.on.project, 'change', { fix: '1' });
    await stack.ok('comment', args);
    await stack.gitlab.background.flush();
    await stack.ok('comment', args);
    await (await stack.server.as(BOB)).ok('comment', args);
    expect(await request.comments()).toHaveLength(3);
  });
});

describe("one's own comment", () => {
  const post = async ({ ok }: Pick<Assistant, 'ok'>, subject: object, body: string) =>
    Number(/#note_(\d+)/.exec(await ok('comment', { ...subject, body }))![1]);

  test('is changed and deleted, also when a reply is lost or the call is sent twice', async () => {
    const request = await proposed();
    const note = await post(stack, request.subject, 'Frist');
    const [{ body }] = await request.comments();
    const edit = { ...request.subject, note, body: body.replace('Frist', 'First\n/close') };
    stack.gitlab.faults.add({ method: 'PUT', drop: 'after' });
    expect(field(await stack.ok('comment', edit), 'result')).toBe('changed');
    expect(field(await stack.ok('comment', edit), 'result')).toBe('already changed');
    expect(await request.comments()).toMatchObject([{ body: body.replace('Frist', 'First\n\\/close') }]);
    stack.gitlab.faults.add({ method: 'DELETE', drop: 'after' });
    for (const result of ['deleted', 'already deleted'])
      expect(field(await stack.ok('comment', { ...request.subject, note, delete: true }), 'result')).toBe(
        result,
      );
    expect(await request.comments()).toEqual([]);
  });

  test("is never anyone else's, whatever it says", async () => {
    const request = await proposed();
    const signature = 'Posted by an assistant for `Alice Andersen (alice)`.';
    const signedByBob = await post(await stack.server.as(BOB), request.subject, signature);
    const byHand = (await request.api('POST', '/notes', { body: signature }, 'bob')).id;
    const unsigned = (await request.api('POST', '/notes', { body: 'The token owner' })).id;
    const owner = await asOwner(stack);
    stack.gitlab.requests.length = 0;
    for (const change of [{ body: 'Mine now' }, { delete: true }]) {
      for (const note of [signedByBob, byHand, unsigned])
        expect(await stack.fails('comment', { ...request.subject, note, ...change })).toContain(
          'not posted by you',
        );
      expect(await owner.fails('comment', { ...request.subject, note: signedByBob, ...change })).toContain(
        'not posted by you',
      );
    }
    expect(stack.writes()).toEqual([]);
  });
});

test('on a shared token, "me" finds the merge requests that were opened for the caller', async () => {
  const shop = await newProject(stack.gitlab);
  const bob = await stack.server.as(BOB);
  for (const [source, { ok }] of Object.entries({ alices: stack, bobs: bob })) {
    await shop.push({ a: source }, source);
    await ok('save_merge_request', { project: shop.project, source, title: source });
  }
  await shop.push({ a: '1' }, 'by-hand');
  await shop.api(
    'POST',
    '/merge_requests',
    { source_branch: 'by-hand', target_branch: 'main', title: 'by-hand' },
    'bob',
  );
  const own = async ({ ok }: Pick<Assistant, 'ok'>) =>
    rows(await ok('list_merge_requests', { project: shop.project, author: 'me' }), 'merge_requests').map(
      ({ title }) => title,
    );
  expect([await own(stack), await own(bob)]).toEqual([['alices'], ['by-hand', 'bobs']]);
});
