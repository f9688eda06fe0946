import { readdirSync, readFileSync } from 'node:fs';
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
let origin: string;

beforeAll(async () => {
  sandbox = await startSandbox({ company: false });
  const port = await freePort();
  origin = `http://127.0.0.1:${port}`;
  const env = {
    ...sandbox.settings,
    PORT: `${port}`,
    MCP_TOOLSETS: 'all',
    GITLAB_WRITE_ENABLED: 'true',
    GITLAB_DESTRUCTIVE_ENABLED: 'true',
  };
  await start(process.execPath, [MAIN], { env }).until(() => answers(`${origin}/readyz`));
});
afterAll(() => sandbox?.close());

test.each(SCENARIOS)("the protocol's scenario %s passes", async (scenario) => {
  const results = join(folder, scenario);
  const args = [SUITE, 'server', '--url', `${origin}/mcp`, '--scenario', scenario, '--output-dir', results];
  // The suite does not run on Node 20.
  const { ok, stdout, stderr } = await attempt(nodeOf(24), args, { cwd: folder });
  expect(ok, stdout + stderr).toBe(true);

  const checks = JSON.parse(readFileSync(join(results, readdirSync(results)[0], 'checks.json'), 'utf8'));
  expect(checks.filter(({ status }) => status === 'FAILURE' || status === 'WARNING')).toEqual([]);
  expect(checks.map(({ status }) => status)).toContain('SUCCESS');
});
