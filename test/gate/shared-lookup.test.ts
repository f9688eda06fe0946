import { expect, test, vi } from 'vitest';
import { newRepository } from '../support/repositories.ts';
import { toolCall, useStack } from '../support/stack.ts';

const stack = useStack();
const LOOKUP = /^\/projects\/[^/]+$/;
const lookups = () => stack.gitlab.requests.filter(({ path }) => LOOKUP.test(path)).length;
const AS_PERSON = { GITLAB_SUDO_ENABLED: 'true' };
const BOB = { email: 'bob@acme.example', email_verified: true };

/** Bob's second read begins while GitLab holds the lookup of his first. */
async function twoReads(settings) {
  const server = await stack.serve(settings);
  const { project } = await newRepository(stack.gitlab, { a: 'one\n' });
  let release;
  const held = new Promise((resolve) => (release = resolve));
  stack.gitlab.faults.add({ path: LOOKUP, before: () => held });
  const leaving = new AbortController();
  const first = fetch(server.url, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      authorization: `Bearer ${await server.token(BOB)}`,
    },
    body: JSON.stringify(toolCall('list_refs', { project })),
    signal: leaving.signal,
  }).catch(() => {});
  await vi.waitUntil(() => lookups() > 0, 10_000);
  const bob = await server.as(BOB);
  const second = bob.ok('read_files', { project, paths: ['a'] });
  // By the end of a later call, the second has come as far as it can.
  await bob.ok('whoami');
  return { first, second, release, leaving, bob, project };
}

test("one person's reads at once share a lookup", async () => {
  const { first, second, release } = await twoReads(AS_PERSON);
  release();
  await Promise.all([first, second]);
  expect(lookups()).toBe(1);
});

test('one goes on when the other is given up', async () => {
  const { second, release, leaving } = await twoReads(AS_PERSON);
  leaving.abort();
  expect(await second).toContain('one');
  release();
});

test('a write looks for itself', async () => {
  const { first, second, release, bob, project } = await twoReads(AS_PERSON);
  await bob.ok('create_branch', { project, branch: 'new' });
  release();
  await Promise.all([first, second]);
  // The write's own, and the first read's. The second read may not trust one from before the write.
  expect(lookups()).toBe(3);
});

test("on the shared token nobody waits for another's lookup", async () => {
  const { first, second, release } = await twoReads({});
  expect(await second).toContain('one');
  release();
  await first;
});
