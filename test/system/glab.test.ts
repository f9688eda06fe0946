import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify, stripVTControlCharacters } from 'node:util';
import { afterAll, expect, test } from 'vitest';
import { seedCompany } from '../../sandbox/company/index.ts';
import { startGitLab } from '../../sandbox/gitlab/server.ts';

const INSTALL =
  'glab is not on PATH. Install it: brew install glab, or micromamba install -c conda-forge glab';

const gitlab = await startGitLab();
await seedCompany(gitlab);
const shop = '/projects/acme%2Fshop';
const home = await mkdtemp(join(tmpdir(), 'glab-'));
afterAll(() => Promise.all([gitlab.close(), rm(home, { recursive: true })]));

const { host, hostname } = new URL(gitlab.url);
const account = { api_protocol: 'http', api_host: host, token: gitlab.adminToken };
await writeFile(
  join(home, 'config.yml'),
  `host: ${hostname}\ncheck_update: false\ntelemetry: false\nhosts:\n  ${hostname}:\n${Object.entries(account)
    .map(([key, value]) => `    ${key}: ${value}\n`)
    .join('')}`,
  { mode: 0o600 },
);
const env = {
  PATH: process.env.PATH,
  HOME: home,
  GLAB_CONFIG_DIR: home,
  GLAB_CHECK_UPDATE: 'false',
  GLAB_SEND_TELEMETRY: 'false',
  GLAB_NO_PROMPT: 'true',
  NO_COLOR: '1',
  // A request for any other host ends at the stand-in, which is no proxy.
  HTTP_PROXY: gitlab.url,
  HTTPS_PROXY: gitlab.url,
};

async function run(program, args) {
  const running = promisify(execFile)(program, args, { env, cwd: home, timeout: 60_000 });
  running.child.stdin?.end();
  const { stdout, stderr } = await running.catch((error) => {
    throw error.code === 'ENOENT' && program === 'glab' ? new Error(INSTALL) : error;
  });
  return stripVTControlCharacters(stdout + stderr);
}

// glab takes the project from the remote of the working directory. Nothing is fetched from it.
await run('git', ['init', '-q', '-b', 'main']);
await run('git', ['remote', 'add', 'origin', `http://${hostname}/acme/shop.git`]);

const glab = (command, ...rest) => run('glab', [...command.split(' '), ...rest.map(String)]);

test('repo', async () => {
  expect(await glab('repo view acme/shop')).toContain('All amounts are whole cents');
  expect(await glab('repo list --group acme')).toContain('acme/handbook');
});

test('ci', async () => {
  const [failed] = await gitlab.api('GET', `${shop}/pipelines?ref=discount-codes`);
  expect(await glab('ci list')).toMatch(/failed.*discount-codes/);
  expect(await glab('ci get --with-job-details -p', failed.id)).toMatch(/test\s.*failed.*script_failure/);
  expect(await glab('ci trace test -b discount-codes -p', failed.id)).toContain('expected NaN to be 1200');
  expect(await glab('ci retry test -b discount-codes -p', failed.id)).toContain('pending');
  await glab('ci cancel pipeline', failed.id);
  expect((await gitlab.api('GET', `${shop}/pipelines/${failed.id}`)).status).toBe('canceled');

  const [manual] = await gitlab.api('GET', `${shop}/jobs?scope=manual`);
  expect(await glab('ci trigger', manual.id)).toContain('pending');
  await glab('ci run -b main --variables REGION:eu');
  const { id } = await gitlab.api('GET', `${shop}/pipelines/latest`);
  expect(await gitlab.api('GET', `${shop}/pipelines/${id}/variables`)).toMatchObject([
    { key: 'REGION', value: 'eu' },
  ]);
  expect(await glab('ci status -b main')).toMatch(/pending.*build/);

  await writeFile(join(home, 'bad.yml'), 'a: {scripts: x}');
  await expect(glab('ci lint bad.yml')).rejects.toMatchObject({
    stdout: expect.stringContaining('unknown keys: scripts'),
  });
  expect(await glab('variable list')).toContain('DEPLOY_TOKEN');
});

test('release', async () => {
  await glab('release create v1.1.0 --ref main --notes', 'Rounds tax');
  expect(await glab('release list')).toMatch(/v1\.1\.0.*Shop 1\.0/s);
  expect(await glab('release view v1.1.0')).toContain('Rounds tax');
});

test('issue', async () => {
  const iid = /(?:issues|work_items)\/(\d+)/.exec(
    await glab('issue create --yes -l glab -t', 'Kettle leaks', '-d', 'From the lid'),
  )?.[1];
  await glab('issue note', iid, '-m', 'Seen twice');
  expect(await glab('issue list -l glab')).toContain('Kettle leaks');
  expect(await glab('issue view --comments', iid)).toMatch(/From the lid.*Seen twice/s);
  await glab('issue close', iid);
  expect((await gitlab.api('GET', `${shop}/issues/${iid}`)).state).toBe('closed');
});

test('mr', async () => {
  await gitlab.push('acme/shop', 'lid', { 'lid.txt': 'tight\n' });
  const iid = /merge_requests\/(\d+)/.exec(
    await glab('mr create --yes -s lid -b main -t', 'Tighten the lid', '-d', 'No more leaks'),
  )?.[1];
  expect(await glab('mr list')).toContain('Tighten the lid');
  expect(await glab('mr diff', iid)).toContain('+tight');
  await glab('mr note', iid, '-m', 'Looks right');
  expect(await glab('mr view --comments', iid)).toMatch(/No more leaks.*Looks right/s);
  await glab('mr approve', iid);
  await glab('mr merge --yes', iid);
  expect(await gitlab.api('GET', `${shop}/repository/files/lid.txt/raw`)).toBe('tight\n');
});
