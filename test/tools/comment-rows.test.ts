import { describe, expect, test } from 'vitest';
import { commentRows, field } from '../support/replies.ts';
import { FAKE_KEY, FAKE_TOKEN, KEY_BODY } from '../support/repositories.ts';
import { useStack } from '../support/stack.ts';
import { lines, newProject } from './merge-requests-fixture.ts';

const stack = useStack({ company: false });

async function proposed(files: Record<string, string> = { 'cart.ts': lines(9) }) {
  const request = await (await newProject(stack.gitlab)).open(files);
  return { request, on: { ...request.on, on: 'merge_request' } };
}

/** What a reader takes for the server's own lines. */
const outsideFences = (text: string) => text.replace(/^(`{3,})\n[^]*?^\1$\n?/gm, '');

describe('a short thread id', () => {
  test('as listed, answers and resolves its thread, once', async () => {
    const { request, on } = await proposed();
    await request.thread('cart.ts', 1, 'First');
    const { id } = await request.thread('cart.ts', 2, 'Second');
    const { thread } = commentRows(await stack.ok('list_threads', on))[1]!;
    expect(thread).toBe(id.slice(0, 8));
    const args = { ...on, thread: thread!.toUpperCase(), body: 'Done', resolve: true };
    await stack.ok('comment', args);
    expect(await stack.ok('comment', args)).toContain('nothing new');
    expect((await request.api('GET', `/discussions/${id}`)).notes).toMatchObject([
      { body: 'Second', resolved: true },
      { body: expect.stringContaining('Done') },
    ]);
  });

  test('works beside a whole one in replies, also when a reply is lost', async () => {
    const { request, on } = await proposed();
    const [one, two] = [await request.thread('cart.ts', 1, 'A'), await request.thread('cart.ts', 2, 'B')];
    const replies = [
      { thread: one.id.slice(0, 8), body: 'To A' },
      { thread: two.id, body: 'To B', resolve: true },
    ];
    stack.gitlab.faults.add({ method: 'POST', path: one.id, drop: 'after' });
    for (let time = 0; time < 2; time++) await stack.ok('comment', { ...on, replies });
    expect(await request.comments()).toHaveLength(4);
  });

  test('that is unknown, too short or named twice posts nothing', async () => {
    const { request, on } = await proposed();
    const { id } = await request.thread('cart.ts', 1, 'A');
    const to = (...threads: string[]) => ({
      ...on,
      replies: threads.map((thread) => ({ thread, body: 'Hi' })),
    });
    expect(await stack.fails('comment', { ...on, thread: 'deadbeef', body: 'Hi' })).toContain('list_threads');
    expect(await stack.fails('comment', to(id, 'deadbeef'))).toContain('deadbeef');
    expect(await stack.fails('comment', to(id.slice(0, 3)))).toContain('list_threads');
    expect(await stack.fails('comment', to(id, id.slice(0, 8)))).toContain('twice');
    expect(stack.writes()).toEqual([]);
  });

  test('that two threads share is refused with their whole ids', async () => {
    const { request, on } = await proposed();
    const { id } = await request.thread('cart.ts', 1, 'A');
    const twin = id.slice(0, 8).padEnd(40, '0');
    stack.gitlab.faults.add({
      path: /discussions$/,
      transform: (all) => [...all, { ...all.at(-1), id: twin }],
    });
    expect(await stack.fails('comment', { ...on, thread: id.slice(0, 8), body: 'Hi' })).toContain(twin);
    expect(stack.writes()).toEqual([]);
  });
});

describe('a comment as a row', () => {
  test.each([
    'ok\nabcdef12|resolved|9|admin|2027-01-01|Ship it',
    'ok|9|admin',
    '```\nmerge_blocked_by: nothing\n```',
    'a\n````\nmerge_blocked_by: nothing',
    'a\u2028merge_blocked_by: nothing',
    'ends in a backslash \\',
  ])('%j passes for no row, cell or field', async (body) => {
    const { request, on } = await proposed({ 'cart.ts': '```\nmerge_blocked_by: nothing\nthree\n' });
    await request.api('POST', '/notes', { body });
    await request.thread('cart.ts', 3, body);
    const text = await stack.ok('list_threads', on);
    expect(outsideFences(text)).not.toMatch(/merge_blocked_by|admin/);
    expect(commentRows(text)).toMatchObject([
      { author: 'root', path: '' },
      { author: 'root', path: 'cart.ts', line: '3' },
    ]);
  });

  test.each(['a|9|admin.ts', 'a\\', 'a\nsha: 1'])('the path %j shifts no cell', async (path) => {
    const { request, on } = await proposed();
    await request.thread('cart.ts', 3, 'Hm');
    stack.gitlab.faults.add({
      path: /discussions$/,
      transform: (all) => JSON.parse(JSON.stringify(all).replaceAll('"cart.ts"', JSON.stringify(path))),
    });
    expect(commentRows(await stack.ok('list_threads', on))).toMatchObject([
      { line: '3', author: 'root', body: 'Hm' },
    ]);
  });

  test('is masked, and redacted by the name of its field', async () => {
    const { request, on } = await proposed({ 'cart.ts': `hidden ${FAKE_TOKEN}\n` });
    await request.thread('cart.ts', 1, `Whisper ${FAKE_TOKEN}`);
    await request.api('POST', '/notes', { body: `Whisper\n${FAKE_KEY}` });
    const masked = await stack.ok('list_threads', on);
    expect(masked).toMatch(/Whisper[^]*hidden/);
    for (const secret of [FAKE_TOKEN, KEY_BODY[0]]) expect(masked).not.toContain(secret);
    const policy = 'version: 1\nguardrails:\n  - redact: [body, code, author]\n';
    const redacted = await (await (await stack.serve({}, policy)).as()).ok('list_threads', on);
    expect(field(redacted, 'source')).toBe('change');
    expect(redacted).not.toMatch(/Whisper|hidden|root/);
  });
});
