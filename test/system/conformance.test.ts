import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox.ts';
import { answers, freePort, MAIN, ROOT, useProcesses } from '../support/process.ts';
import { attempt, nodeOf } from '../support/programs.ts';

// The other scenarios call tools and prompts that only the suite's example server has.
const SCENARIOS = [
  'server-initialize',
  'ping',
  'tools-list',
  'dns-rebinding-protection',
  'http-header-validation',
];
const SUITE = join(ROOT, 'node_modules/.bin/conformance');
const { folder, start } = useProcesses();
let sandbox: Sandbox;
let port: number;
let url: string;
let token: string;

/** The suite cannot send a token. This adds one and leaves every other byte alone, as an HTTP proxy would not. */
const relay = createServer((client) => {
  const server = connect(port, '127.0.0.1');
  client.setEncoding('latin1').on('data', (text: string) => {
    server.write(text.replace(/^POST \S+ HTTP\/1\.1\r\n/, `$&authorization: Bearer ${token}\r\n`), 'latin1');
  });
  server.pipe(client);
  client.on('error', () => {}).on('close', () => server.destroy());
  server.on('error', () => client.destroy());
});

beforeAll(async () => {
  sandbox = await startSandbox({ company: false });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  port = await freePort();
  url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}/mcp`;
  token = await sandbox.identity.mint({ aud: url, scope: 'gitlab.read' });
  const env = {
    ...sandbox.settings,
    PORT: `${port}`,
    MCP_PUBLIC_URL: url,
    MCP_TOOLSETS: 'all',
    GITLAB_WRITE_ENABLED: 'true',
    GITLAB_DESTRUCTIVE_ENABLED: 'true',
  };
  await start(process.execPath, [MAIN], { env }).until(() => answers(`http://127.0.0.1:${port}/readyz`));
});
afterAll(async () => {
  relay.close();
  await sandbox?.close();
});

test.each(SCENARIOS)("the protocol's scenario %s passes", async (scenario) => {
  const results = join(folder, scenario);
  const args = [SUITE, 'server', '--url', url, '--scenario', scenario, '--output-dir', results];
  // The suite does not run on Node 20.
  const { ok, stdout, stderr } = await attempt(nodeOf(24), args, { cwd: folder });
  expect(ok, stdout + stderr).toBe(true);

  const checks = JSON.parse(readFileSync(join(results, readdirSync(results)[0], 'checks.json'), 'utf8'));
  expect(checks.filter(({ status }) => status === 'FAILURE' || status === 'WARNING')).toEqual([]);
  expect(checks.map(({ status }) => status)).toContain('SUCCESS');
});
