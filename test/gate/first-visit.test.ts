import { describe, expect, test, vi } from 'vitest';
import { roundTrips } from '../../bench/wide/round-trips.ts';
import { newRepository } from '../support/repositories.ts';
import { toolCall, useStack } from '../support/stack.ts';

const stack = useStack();
const asked = (part) => stack.gitlab.requests.filter(({ path }) => path.includes(part));
const LOOKUP = /^\/projects\/[^/]+$/;

describe("a read of a project that was never seen goes out beside the project's lookup", () => {
  test.each([
    ['read_files', { paths: ['a', 'README.md'] }],
    ['get_project', {}],
    ['list_files', {}],
    ['list_issues', {}],
  ])('%s takes one round trip, wastes no request, and says what it says later', async (tool, args) => {
    const { project } = await newRepository(stack.gitlab, { a: 'one\n', 'README.md': 'Hello\n' });
    let first;
    expect(
      await roundTrips(stack.gitlab, async () => (first = await stack.ok(tool, { project, ...args }))),
    ).toBe(1);
    const reads = stack.gitlab.requests.splice(0).filter(({ path }) => !LOOKUP.test(path));
    expect(await stack.ok(tool, { project, ...args })).toBe(first);
    expect(stack.gitlab.requests.filter(({ path }) => !LOOKUP.test(path))).toHaveLength(reads.length);
  });

  test.each([
    ['a short file, whole', 100, 1],
    ['a long one, which is asked for again', 100_000, 2],
  ])('a slow lookup loses nothing of %s', async (_, lines, requests) => {
    const content = Array.from({ length: lines }, (_, index) => `line ${index + 1}\n`).join('');
    const { project } = await newRepository(stack.gitlab, { a: content });
    const before = () => vi.waitUntil(() => asked('/raw')[0]?.status, 10_000);
    stack.gitlab.faults.add({ path: LOOKUP, before });
    const text = await stack.ok('read_files', { project, paths: [`a#L${lines - 1}-${lines}`] });
    expect(text).toContain(`line ${lines - 1}\n`);
    expect(asked('/raw')).toHaveLength(requests);
  });

  test('a wrong guess of the default branch changes no result', async () => {
    const { project, id } = await newRepository(stack.gitlab, { a: 'one\n' });
    await stack.gitlab.api('POST', `/projects/${id}/repository/tags`, { tag_name: 'trunk', ref: 'main' });
    await stack.gitlab.push(id, 'trunk', { a: 'on the branch\n' });
    await stack.gitlab.api('PUT', `/projects/${id}`, { default_branch: 'trunk' });
    expect(await stack.ok('read_files', { project, ref: 'trunk', paths: ['a'] })).toContain('on the branch');
  });

  test('what a former path answers is not taken for the project', async () => {
    const { project, id, base } = await newRepository(stack.gitlab, { a: 'true\n' });
    await stack.gitlab.api('PUT', `/projects/${id}`, { path: `renamed-${id}` });
    const reply = { status: 200, body: 'false\n', headers: { 'x-gitlab-commit-id': base } };
    stack.gitlab.faults.add({ path: /%2F.*\/raw$/, reply });
    expect(await stack.ok('read_files', { project, paths: ['a'] })).toContain('true');
  });

  test('a mistyped name costs a bounded number of requests, and none has a made-up id', async () => {
    const paths = Array.from({ length: 20 }, (_, index) => `file-${index}`);
    stack.gitlab.faults.add({ path: LOOKUP, delayMs: 50 });
    expect(await stack.fails('read_files', { project: 'acme/mistyped', paths })).toMatch(
      /^Project .* was not found/,
    );
    expect(asked('/raw').length).toBeLessThanOrEqual(10);
    expect(stack.gitlab.requests.filter(({ path }) => !path.includes('acme%2Fmistyped'))).toEqual([]);
  });
});

describe("one person's reads at once", () => {
  async function bothRead(settings) {
    const server = await stack.serve(settings);
    const claims = { email: 'bob@acme.example', email_verified: true };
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
        authorization: `Bearer ${await server.token(claims)}`,
      },
      body: JSON.stringify(toolCall('list_refs', { project })),
      signal: leaving.signal,
    }).catch(() => {});
    await vi.waitUntil(() => asked('/branches').length > 0, 10_000);
    const second = (await server.as(claims)).ok('read_files', { project, paths: ['a'] });
    await vi.waitUntil(() => asked('/raw').length > 0, 10_000);
    const lookups = () => stack.gitlab.requests.filter(({ path }) => LOOKUP.test(path)).length;
    return { first, second, release, leaving, lookups };
  }

  test('share a lookup', async () => {
    const { first, second, release, lookups } = await bothRead({ GITLAB_SUDO_ENABLED: 'true' });
    release();
    await Promise.all([first, second]);
    expect(lookups()).toBe(1);
  });

  test('and one goes on when the other is given up', async () => {
    const { second, release, leaving } = await bothRead({ GITLAB_SUDO_ENABLED: 'true' });
    leaving.abort();
    expect(await second).toContain('one');
    release();
  });

  test("but on the shared token nobody waits for another's lookup", async () => {
    const { first, second, release } = await bothRead({});
    expect(await second).toContain('one');
    release();
    await first;
  });
});
