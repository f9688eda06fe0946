import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { roundTrips } from '../../bench/wide/round-trips.ts';
import { pairOf } from '../../src/domain/merge-requests/positions.ts';
import { diffLines } from '../../src/domain/repository/diffs.ts';
import { field, rows, stable } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';
import { lines, newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });
const results = (text: string) => rows(text, 'comments').map(({ result }) => result);

/** cart.ts gains two lines after 10 and loses its 30th; a.ts becomes b&c.ts with one line changed. */
async function proposed() {
  const shop = await newProject(stack.gitlab, {
    'cart.ts': lines(60),
    'a.ts': lines(20, 'a'),
    'gone.ts': 'bye\n',
    'same.ts': 'same\n',
  });
  return shop.open({
    'cart.ts': lines(60).replace('line 11\n', 'new 1\nnew 2\nline 11\n').replace('line 30\n', ''),
    'a.ts': null,
    'b&c.ts': lines(20, 'a').replace('a 2\n', 'two\n'),
    'gone.ts': null,
    'logo.png': Buffer.from([0, 1, 2]),
  });
}

describe('review_merge_request', () => {
  test('a review takes two calls, and each kind of line gets its comment', async () => {
    const request = await proposed();
    const calls = vi.spyOn(stack.client, 'callTool');
    const read = await stack.ok('get_merge_request', request.on);
    expect(read).toMatch(/^11\+new 1$[^]*^30-line 30$/m);
    const spots = [
      [{ path: 'cart.ts', line: 11 }, 'cart.ts', null, 11],
      [{ path: 'cart.ts', old_line: 30 }, 'cart.ts', 30, null],
      [{ path: './cart.ts', line: '13' }, 'cart.ts', 11, 13],
      [{ path: 'cart.ts', line: 1 }, 'cart.ts', 1, 1],
      [{ path: 'cart.ts', line: 22 }, 'cart.ts', 20, 22],
      [{ path: 'cart.ts', old_line: 60 }, 'cart.ts', 60, 61],
      [{ path: 'b&c.ts', line: 2 }, 'a.ts', null, 2],
      [{ path: 'a.ts', old_line: 2 }, 'a.ts', 2, null],
      [{ path: 'gone.ts', old_line: 1 }, 'gone.ts', 1, null],
    ] as const;
    const text = await stack.ok('review_merge_request', {
      ...request.on,
      sha: field(read, 'sha'),
      summary: 'Nearly there.\n/merge',
      comments: spots.map(([spot], index) => ({ ...spot, body: `${index}\r\n/close` })),
    });
    expect(stable(text)).toMatchInlineSnapshot(`
      "posted: every comment and the summary
      url: https://gitlab.test/team/shop-N/-/merge_requests/1
      notes: Lines that begin with "/" were escaped with a backslash, and no quick action ran. For /close, use state. For /merge, use merge_merge_request."
    `);

    expect(calls).toHaveBeenCalledTimes(2);
    const notes = await request.comments();
    for (const [index, [, old_path, old_line, new_line]] of spots.entries()) {
      const { position } = notes.find(({ body }: any) => body.startsWith(`${index}\n`));
      expect(position).toMatchObject({ old_path, old_line, new_line, head_sha: request.sha });
    }
    expect(notes.find(({ position }: any) => !position)).toMatchObject({
      resolvable: false,
      body: expect.stringContaining('Nearly there.\n\\/merge'),
    });
    expect((await request.api('GET')).state).toBe('opened');
  });

  test('the comments are posted together', async () => {
    const request = await proposed();
    await stack.ok('get_merge_request', request.on);
    const comments = [11, 12, 13].map((line) => ({ path: 'cart.ts', line, body: 'Hm' }));
    const review = () => stack.ok('review_merge_request', { ...request.pinned, summary: 'Fine', comments });
    expect(await roundTrips(stack.gitlab, review)).toBe(3);
    expect(await request.comments()).toHaveLength(4);
  });

  test('a push after the check leaves a comment on the commit that was read', async () => {
    const request = await proposed();
    stack.gitlab.faults.add({ method: 'POST', before: () => request.push({ 'cart.ts': lines(70, 'x') }) });
    const comments = [{ path: 'cart.ts', line: 13, body: 'Hm' }];
    await stack.ok('review_merge_request', { ...request.pinned, comments });
    expect(await request.comments()).toMatchObject([
      { position: { head_sha: request.sha, old_line: 11, new_line: 13 } },
    ]);
  });

  test('every comment is checked before any is posted', async () => {
    const request = await proposed();
    const spots = [
      { path: 'cart.ts', line: 61 },
      { path: 'cart.ts', line: 62 },
      { path: 'Cart.ts', line: 1 },
      { path: 'same.ts', line: 1 },
      { path: 'gone.ts', line: 1 },
      { path: 'gone.ts', old_line: 2 },
      { path: 'logo.png', line: 1 },
      { path: 'cart.ts', line: 13, old_line: 13 },
    ];
    const comments = spots.map((spot) => ({ ...spot, body: 'Hm' }));
    const text = await stack.fails('review_merge_request', { ...request.pinned, summary: 'Hm', comments });
    expect(text.replaceAll(' comments[', '\ncomments[')).toMatchInlineSnapshot(`
      "comments[1], "cart.ts" line 62: that is past the file's end, line 61.
      comments[2], "Cart.ts" line 1: the merge request does not change this file. Did you mean cart.ts?
      comments[3], "same.ts" line 1: the merge request does not change this file.
      comments[4], "gone.ts" line 1: the file was deleted. Give old_line.
      comments[5], "gone.ts" old_line 2: that is past the file's end.
      comments[6], "logo.png" line 1: GitLab shows no lines of this file. Leave line out to comment on the file.
      comments[7], "cart.ts" line 13: line and old_line are different lines. Give one of them. Nothing was posted."
    `);
    expect(stack.writes()).toEqual([]);
  });

  test('a head that has moved, before or during the call, is refused', async () => {
    const request = await proposed();
    const comments = [{ path: 'cart.ts', line: 11, body: 'Hm' }];
    stack.gitlab.faults.add({ path: '/changes', before: () => request.push({ 'cart.ts': lines(70) }) });
    expect(await stack.fails('review_merge_request', { ...request.pinned, comments })).toContain('has moved');
    expect(await stack.fails('review_merge_request', { ...request.pinned, summary: 'Fine' })).toContain(
      'has moved',
    );
    expect(stack.writes()).toEqual([]);
  });

  test('a review that half landed is finished by sending it again, also twice at once', async () => {
    const request = await proposed();
    const comments = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 11].map((line) => ({
      path: 'cart.ts',
      line,
      body: 'Same words\r\nhere ',
    }));
    const review = { ...request.pinned, summary: 'Done', comments };
    stack.gitlab.faults.add({ method: 'POST', skip: 3, reply: { status: 502, body: 'Bad gateway' } });
    const first = await stack.fails('review_merge_request', review);
    expect(results(first).sort()).toEqual(['not sent', 'not sent', ...Array(9).fill('posted'), 'unknown']);
    const again = await Promise.all([1, 2].map(() => stack.ok('review_merge_request', review)));
    expect(again.flatMap(results).filter((result) => result === 'posted')).toHaveLength(3);
    expect(await request.comments()).toHaveLength(12);
  });

  test('the summary waits for a comment that was refused', async () => {
    const request = await proposed();
    const review = {
      ...request.pinned,
      summary: 'Done',
      comments: [{ path: 'cart.ts', line: 11, body: 'Why?' }],
    };
    const reply = { status: 400, body: { message: 'No' } };
    stack.gitlab.faults.add({ method: 'POST', path: '/discussions', reply });
    expect(results(await stack.fails('review_merge_request', review))).toEqual(['refused', 'not sent']);
    expect(await stack.ok('review_merge_request', review)).toContain('every comment and the summary');
    expect(await request.comments()).toHaveLength(2);
  });

  test('a GitLab without the changes route is read by pages, and still for one commit', async () => {
    const request = await proposed();
    const reply = { status: 404, body: { error: '404 Not Found' } };
    stack.gitlab.faults.add({ path: /\/changes$/, times: Infinity, reply });
    expect(await stack.ok('get_merge_request', request.on)).toContain('11+new 1');
    const comments = [{ path: 'cart.ts', line: 11, body: 'Why?' }];
    await stack.ok('review_merge_request', { ...request.pinned, comments });
    expect(await request.comments()).toHaveLength(1);
    expect(await stack.fails('get_merge_request', { ...request.on, iid: 99 })).toContain(
      'no merge request !99',
    );
    stack.gitlab.faults.add({ path: /\/diffs$/, before: () => request.push({ 'cart.ts': 'other\n' }) });
    expect(await stack.fails('get_merge_request', request.on)).toContain('changed while');
  });

  test('a lost reply is looked up, and the same words on another commit are posted', async () => {
    const request = await proposed();
    const review = {
      ...request.pinned,
      summary: 'Fine',
      comments: [{ path: 'cart.ts', line: 11, body: 'Hm' }],
    };
    stack.gitlab.faults.add({ method: 'POST', times: 2, drop: 'after' });
    expect(await stack.ok('review_merge_request', review)).toContain('every comment and the summary');
    expect(stack.writes()).toHaveLength(2);
    const sha = await request.push({ 'cart.ts': lines(12, 'other') });
    await stack.ok('review_merge_request', { ...review, sha });
    expect(await request.comments()).toHaveLength(4);
  });

  test("a line's other number is the one that git gives it", async () => {
    const shop = await newProject(stack.gitlab, { f: lines(80) });
    const numbers = fc.uniqueArray(fc.integer({ min: 1, max: 80 }), { maxLength: 6 });
    const property = fc.asyncProperty(numbers, numbers, async (removed, added) => {
      const after = Array.from({ length: 80 }, (_, index) => index + 1).flatMap((number) => [
        ...(added.includes(number) ? [`new ${number}`] : []),
        ...(removed.includes(number) ? [] : [`line ${number}`]),
      ]);
      await shop.push({ f: `${after.join('\n')}\n` }, 'other');
      const cwd = stack.gitlab.repositoryPath(shop.project);
      const diff = diffLines(execFileSync('git', ['diff', '--minimal', 'main', 'other'], { cwd }).toString());
      for (const [index, text] of after.entries()) {
        const pair = {
          oldLine: text.startsWith('line') ? Number(text.slice(5)) : undefined,
          newLine: index + 1,
        };
        expect(pairOf(diff, 'newLine', pair.newLine)).toEqual(pair);
        if (pair.oldLine) expect(pairOf(diff, 'oldLine', pair.oldLine)).toEqual(pair);
      }
    });
    await fc.assert(property, { seed: 4, numRuns: 20 });
  });
});

describe('comment', () => {
  const on = 'merge_request';

  test('replies, resolves and reopens', async () => {
    const request = await proposed();
    const { id: thread } = await request.thread('cart.ts', 11, 'Why?');
    const text = await stack.ok('comment', { ...request.on, on, thread, body: 'Because.', resolve: true });
    expect(stable(text).replace(/note_\d+/, 'note_1')).toMatchInlineSnapshot(`
      "posted: reply
      url: https://gitlab.test/team/shop-N/-/merge_requests/1#note_1
      status: resolved"
    `);
    expect((await request.comments()).map(({ resolved }: any) => resolved)).toEqual([true, true]);
    stack.gitlab.faults.add({ method: 'PUT', drop: 'after' });
    expect(await stack.ok('comment', { ...request.on, on, thread, resolve: false })).toContain(
      'status: open',
    );

    stack.gitlab.faults.add({ method: 'PUT', reply: { status: 403, body: { message: '403 Forbidden' } } });
    const half = await stack.fails('comment', { ...request.on, on, thread, body: 'Done.', resolve: true });
    expect(half).toMatch(/posted: reply[^]*Send the same call again/);
  });

  test('runs no quick action, and refuses what is ambiguous', async () => {
    const shop = await newProject(stack.gitlab);
    await shop.api('POST', '/issues', { title: 'Bug' });
    const issue = { project: shop.project, on: 'issue', iid: '#1' };
    expect(await stack.fails('comment', { ...issue, iid: '!1', body: 'Hi' })).toContain('Make them agree');
    expect(await stack.fails('comment', issue)).toContain('body is missing');
    expect(await stack.fails('comment', { ...issue, body: 'Hi', resolve: true })).toContain(
      'thread is missing',
    );
    expect(await stack.fails('comment', { ...issue, body: 'Hi', thread: 'abc' })).toContain('list_threads');
    expect(stack.writes()).toEqual([]);
    expect(await stack.ok('comment', { ...issue, body: '/close' })).toContain('no quick action ran');
    expect((await shop.api('GET', '/issues/1')).state).toBe('opened');
  });

  test.each([false, true])('a lost reply is looked up, never resent (in a thread: %s)', async (inThread) => {
    const request = await (await newProject(stack.gitlab)).open({ a: '1\n' });
    const thread = inThread ? (await request.thread('a', 1, 'Why?')).id : undefined;
    const args = { ...request.on, on, thread, body: 'Retest please' };
    stack.gitlab.faults.add({ method: 'POST', drop: 'after' });
    expect(await stack.ok('comment', args)).toContain('#note_');
    expect(await stack.ok('comment', args)).toContain('not posted again');
    await stack.ok('comment', { ...args, body: 'Still failing' });
    // The identical comment above is not taken for this one.
    stack.gitlab.faults.add({ method: 'POST', reply: { status: 502, body: 'Bad gateway' } });
    expect(await stack.fails('comment', { ...args, resolve: false })).toMatch(/502.*outcome is unknown/);
    expect(stack.writes()).toHaveLength(3);
    expect(await request.comments()).toHaveLength(inThread ? 3 : 2);
  });
});
