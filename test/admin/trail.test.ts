import { expect, test } from 'vitest';
import { useStack } from '../support/stack.ts';
import { BOB, browserFor, HANDBOOK, POLICY, scriptFor, serveAdmin, SHOP } from './support.ts';

const stack = useStack();
const CONTENT = 'words that only the file holds';

function commit(branch: string, path: string, more = {}) {
  return {
    ...SHOP,
    branch,
    message: 'Add',
    changes: [{ action: 'create', path, content: CONTENT }],
    ...more,
  };
}

async function setUp(settings = {}, policy?: string) {
  const server = await serveAdmin(stack, settings, policy);
  const admin = scriptFor(server, 'admin');
  const browser = browserFor(stack, server);
  await browser.logIn('alice');
  /** Once every record so far is in the file. */
  const search = async (query: object) => {
    await server.app.services.audit.intent({ actor: '', action: 'admin.test', target: '', detail: {} });
    return (await admin('audit', query)).body.records;
  };
  return { server, admin, browser, search, bob: await server.as(BOB) };
}

test('failed writes count in the overview as in the trail, each with its cause and without contents', async () => {
  const { admin, bob, search, browser } = await setUp();
  const base = /commit: (\w+)/.exec(await bob.ok('commit_changes', commit('causes', 'a.md')))![1];
  const replace = (content: string) => ({ base, changes: [{ action: 'replace', path: 'a.md', content }] });
  await bob.ok('commit_changes', commit('causes', '', replace('one')));
  await bob.fails('commit_changes', commit('causes', 'README.md'));
  await bob.fails('commit_changes', commit('causes', '', replace(CONTENT)));
  await bob.fails('commit_changes', commit('causes', 'b.md', { project: 'acme/missing' }));
  await bob.fails('get_project', HANDBOOK);
  await bob.fails('get_project', { project: 'acme/missing' });
  stack.gitlab.faults.add({
    method: 'POST',
    path: /repository\/commits$/,
    reply: { status: 403, body: { message: 'You are not allowed to push into this branch' } },
  });
  await bob.fails('commit_changes', commit('causes', 'c.md'));

  const records = await search({ show: 'refusals' });
  expect(records.map(({ detail }) => detail.reason).reverse()).toEqual([
    expect.stringContaining('exists'),
    expect.stringContaining('had changed'),
    'The project was not found.',
    "The project is in none of the caller's teams.",
    expect.stringContaining('not allowed to push'),
  ]);
  expect((await admin('stats')).body).toMatchObject({
    refused: 5,
    reasons: { conflict: 2, not_found: 1, not_allowed: 1, gitlab_forbidden: 1 },
  });
  expect(JSON.stringify(await search({ show: 'all' }))).not.toContain(CONTENT);
  expect((await browser.go('/audit')).text).toMatch(/<summary>push branch causes · [^<]*not allowed to push/);
  expect((await admin('explain', { request: records[0].detail.request })).body.steps).toMatchObject([
    { check: 'gitlab_forbidden', reason: expect.stringContaining('not allowed to push') },
  ]);
});

test('a refusal before the lookup names the project, however it was typed', async () => {
  const policy = POLICY.replace('tools: all', 'tools: [get_project, create_branch]');
  const { server, admin, bob, search } = await setUp({ GITLAB_DESTRUCTIVE_ENABLED: 'false' }, policy);
  const project = `${stack.gitlab.url.replace('//', '//bob:hunter2@')}/acme/shop.git`;
  await bob.fails('delete_ref', { project: ' acme%2Fshop ' });
  await server.postCall('create_branch', { project }, { ...BOB, scope: 'gitlab.read' });
  await bob.fails('list_refs', SHOP);
  await admin('freeze');
  await bob.fails('create_branch', { project });
  const records = await search({ show: 'refusals' });
  expect(records.map(({ detail, target }) => `${detail.code} ${target}`).reverse()).toEqual(
    ['switched_off', 'insufficient_scope', 'not_allowed', 'suspended'].map((code) => `${code} acme/shop`),
  );
  expect(JSON.stringify(records)).not.toContain('hunter2');
});

test('a search takes several words, or a URL of GitLab', async () => {
  const { bob, search } = await setUp();
  await bob.ok('commit_changes', commit('other', 'a.md'));
  const reply = await bob.ok('commit_changes', commit('sought', 'a.md', { merge_request: {} }));
  const urls = [
    `${stack.gitlab.url}/acme/shop/-/commit/${/^commit: (\w+)/.exec(reply)![1]}`,
    /http\S+/.exec(reply)![0],
  ];
  for (const q of [
    ...urls,
    `${urls[1]}/diffs#note_1`,
    'Baptiste  sought',
    `${stack.gitlab.url}/acme/shop/-/tree/sought`,
  ])
    expect(await search({ q, show: 'writes' }), q).toMatchObject([
      { detail: { object: expect.stringContaining('sought') } },
    ]);
  expect(await search({ q: 'sought carol', show: 'writes' })).toEqual([]);
});

test('a count shows its number, and an approval its answer and what it was for', async () => {
  const { server, browser, search } = await setUp();
  const { audit } = server.app.services;
  const detail = { tool: 'commit_changes', effects: ['push branch main'] };
  audit.outcome(-1, 'done', { actor: 'bob', action: 'approval.deny', target: 'acme/shop', detail });
  expect(await search({ show: 'writes' })).toEqual([]);
  expect((await browser.go('/audit?show=approvals')).text).toMatch(
    /badge failing">denied<[^]*commit_changes · push branch main/,
  );
  for (let calls = 0; calls < 3; calls++) await server.postCall('whoami', {}, null);
  await audit.close();
  expect((await browser.go('/audit')).text).toContain('>count 3<');
});
