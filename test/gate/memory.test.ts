import { expect, test } from 'vitest';
import { createMemoryBudget } from '../../src/common/memory.ts';
import { inTurns } from '../../src/common/turns.ts';
import { Shown } from '../../src/gate/privacy/shown.ts';
import { parseJsonBody } from '../../src/http/json-body.ts';
import { guard } from '../guardrails/samples.ts';
import { field } from '../support/replies.ts';
import { newRepository } from '../support/repositories.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack();
const MB = 2 ** 20;

test('long jobs of one size run one after another, and a shorter one passes them', async () => {
  const events: string[] = [];
  function* job(name: string, fails = false) {
    events.push(`${name} begins`);
    yield;
    events.push(`${name} ends`);
    if (fails) throw new Error(name);
  }
  const ends = await Promise.allSettled([
    inTurns(job('first', true), 2 * MB),
    inTurns(job('second'), 3 * MB),
    inTurns(job('short'), 100),
  ]);
  expect(ends.map(({ status }) => status)).toEqual(['rejected', 'fulfilled', 'fulfilled']);
  expect(events).toEqual(['short', 'first', 'second'].flatMap((name) => [`${name} begins`, `${name} ends`]));
});

test('a write that has begun is never refused memory, and what it holds keeps others out', () => {
  const reserve = createMemoryBudget(4 * MB);
  const [read, write] = [reserve('a'), reserve('b')];
  read.add(2 * MB);
  write.commit();
  write.add(3 * MB);
  read.release();
  expect(() => reserve('c').add(2 * MB)).toThrow('busy');
  write.release();
  write.add(3 * MB);
  for (const person of ['c', 'd']) reserve(person).add(2 * MB);
});

test.each([
  ['hidden characters', 'a\u202e', 'a[hidden:U+202E]'],
  ['comments', '<!-- -->', '[hidden-comment: :end-comment]'],
])('one long line of %s is masked in short pieces', async (_, piece, masked) => {
  const pieces: string[] = [];
  await guard.maskProseInPieces(piece.repeat(50_000), (each) => pieces.push(each));
  expect(pieces.join('') === masked.repeat(50_000)).toBe(true);
  expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(10_000);
});

test("an editor counts what a file's markers take", async () => {
  let counted = 0;
  await guard.editor('a\u202e\n'.repeat(20_000), 'a', (bytes) => (counted += bytes)).text();
  expect(counted).toBe(20_000 * ('[hidden:U+202E]'.length - 1));
});

test('a line with more markers than a reply holds is read on from where it was cut', async () => {
  const line = Array.from({ length: 30_000 }, (_, index) => `${index}\u202e`).join('');
  const { project } = await newRepository(stack.gitlab, { 'a.txt': `${line}\nlast\n` });
  const read = (path: string) => stack.ok('read_files', { project, paths: [path] });
  const masked = guard.mask(line);
  for (const column of [1, 400_000]) {
    const reply = await read(`a.txt#L1C${column}-`);
    const next = Number(/a\.txt#L1C(\d+)-/.exec(reply)![1]);
    expect(reply).toContain(`\`\`\`\n${masked.slice(column - 1, next - 1)}\n\`\`\``);
  }
  expect(await read('a.txt#L2')).toContain('```\nlast\n```');
});

test('a wiki page that is masked in pieces is read and edited by the same version', async () => {
  const { project, id } = await newRepository(stack.gitlab);
  const content = `${'😀 <!-- é -->\n'.repeat(20_000)}Draft\n`;
  await stack.gitlab.api('POST', `/projects/${id}/wikis`, { title: 'long', content });
  const reply = await stack.ok('read_wiki', { project, page: 'long#L20000-' });
  expect(reply).toContain('```\n😀 [hidden-comment: é :end-comment]\nDraft');
  const edits = [{ old: 'Draft', new: 'Final' }];
  await stack.ok('save_wiki_page', { project, page: 'long', edits, version: field(reply, 'version') });
  const stored = await stack.gitlab.api('GET', `/projects/${id}/wikis/long`);
  expect(stored.content.trim() === content.replace('Draft', 'Final').trim()).toBe(true);
});

test('a confidential item is noticed wherever it lies in a large reply', async () => {
  const project = {
    id: 1,
    path_with_namespace: 'acme/open',
    visibility: 'public',
    issues_access_level: 'enabled',
  };
  const isPrivate = async (json: string) => {
    const shown = new Shown(true);
    const headers = { 'content-type': 'application/json' };
    const send = shown.watch(project, async () => ({ status: 200, headers, body: Buffer.from(json) }));
    await send({ method: 'GET', path: 'projects/1/issues' });
    return shown.sources.size > 0;
  };
  for (let at = 99_970; at < 100_010; at++)
    expect(await isPrivate(`[{${' '.repeat(at)}"confidential":true}]`)).toBe(true);
  expect(await isPrivate(`[{${' '.repeat(250_000)}"confidential":false}]`)).toBe(false);
});

test("a request's depth is counted outside its strings, however many escapes they hold", () => {
  const parse = (json: string) => () => parseJsonBody(Buffer.from(json), 3);
  for (const count of [0, 999, 1000, 1001, 3000]) {
    const text = JSON.stringify(`${'"'.repeat(count)}[[[[\\`);
    expect(parse(`[${text},[[1]]]`)).not.toThrow();
    expect(parse(`[${text},[[[1]]]]`)).toThrow('nested');
    expect(parse(`[${text.slice(0, -2)}`)).toThrow('not valid JSON');
  }
});
