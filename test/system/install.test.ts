import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox.ts';
import { SETTINGS } from '../../src/config/settings.ts';
import { answers, copyCheckout, freePort, ROOT, useProcesses } from '../support/process.ts';
import { attempt, run } from '../support/programs.ts';
import { connect } from '../support/stack.ts';

const BEARER = 'b'.repeat(40);
const { name, version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const { folder, start } = useProcesses();
const clone = join(folder, 'clone');
let sandbox: Sandbox;

const SOURCES = {
  'a git URL': async () => `git+${pathToFileURL(clone).href}`,
  async 'npm pack'() {
    await run('npm', ['ci', '--ignore-scripts', '--prefer-offline'], { cwd: clone });
    await run('npm', ['pack'], { cwd: clone });
    return join(clone, `${name}-${version}.tgz`);
  },
};

beforeAll(async () => {
  sandbox = await startSandbox();
  await copyCheckout(clone);
  const git = (...args: string[]) =>
    run('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], { cwd: clone });
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '-m', 'Everything');
});
afterAll(() => sandbox?.close());

describe.each(Object.entries(SOURCES))('installed from %s', (title, source) => {
  const cwd = join(folder, title);
  const bin = join(cwd, 'node_modules/.bin/gitlab-mcp');
  const installed = join(cwd, 'node_modules', name);

  beforeAll(async () => {
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'package.json'), '{}');
    await run('npm', ['install', '--prefer-offline', '--no-audit', await source()], { cwd });
  });

  test('gitlab-mcp serves, with its settings in .env', async () => {
    expect(await run(bin, ['--version'], { cwd })).toBe(`${version}\n`);
    const port = await freePort();
    const settings = { ...sandbox.settings, PORT: port, MCP_AUTH_MODE: 'static', MCP_AUTH_TOKEN: BEARER };
    writeFileSync(
      join(cwd, '.env'),
      Object.entries(settings)
        .map((pair) => pair.join('='))
        .join('\n'),
    );
    const server = start(bin, [], { cwd });
    await server.until(() => answers(`http://127.0.0.1:${port}/readyz`));

    const { ok, client } = await connect(`http://127.0.0.1:${port}/mcp`, BEARER);
    expect(await ok('list_projects')).toContain('acme/');
    await client.close();
    expect(await server.stop()).toBe(0);
  });

  test('the package holds no sandbox, and does not fall back to one', async () => {
    expect(readdirSync(installed).filter((entry) => !/^(LICENSE|README|node_modules)/.test(entry))).toEqual([
      'dist',
      'package.json',
    ]);
    const dist = join(installed, 'dist');
    const withSandbox = readdirSync(dist).filter((file) =>
      /startSandbox|startGitLab/.test(readFileSync(join(dist, file), 'utf8')),
    );
    expect(withSandbox).toEqual([]);
    expect(readdirSync(dist).filter((file) => !file.endsWith('.js'))).toEqual([]);
    const { ok, stderr } = await attempt(bin, [], { cwd: folder, env: { PATH: process.env.PATH } });
    expect(ok).toBe(false);
    expect(stderr).toContain('GITLAB_URL is not set');
  });
});

test('server.json describes this package, with settings that exist', async () => {
  const listing = JSON.parse(readFileSync(join(ROOT, 'server.json'), 'utf8'));
  expect(listing).toMatchObject({ version, packages: [{ identifier: name, version }] });
  for (const variable of listing.packages[0].environmentVariables) {
    const setting = SETTINGS[variable.name];
    expect([variable.name, variable.isSecret, variable.default]).toEqual([
      variable.name,
      setting.secret,
      setting.default,
    ]);
  }
});
