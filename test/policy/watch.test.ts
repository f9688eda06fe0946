import { appendFile, mkdir, mkdtemp, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { test } from 'vitest';
import { watchPolicy } from '../../src/policy/watch.ts';
import { context } from './support.ts';

const withTeam = (name: string) => `version: 1\nteams:\n  ${name}:\n    tools: all\n`;
const patiently = { timeout: 30_000 };

async function setUp(onTestFinished, prepare: (path: string, folder: string) => Promise<unknown>) {
  const folder = await mkdtemp(join(tmpdir(), 'policy-'));
  const path = join(folder, 'policy.yaml');
  await prepare(path, folder);
  const adopted: string[] = [];
  const onReload = (policy) => void adopted.push(policy.teamNames.join());
  const watched = await watchPolicy({ path, context, log: pino({ level: 'silent' }), onReload });
  onTestFinished(() => {
    watched.close();
    return rm(folder, { recursive: true });
  });
  return { folder, path, watched, adopted };
}

test.concurrent("follows a ConfigMap's symlink swap", async ({ expect, onTestFinished }) => {
  const publish = async (folder: string, name: string) => {
    await mkdir(join(folder, name));
    await writeFile(join(folder, name, 'policy.yaml'), withTeam(name));
    await symlink(name, join(folder, '..data_tmp'));
    await rename(join(folder, '..data_tmp'), join(folder, '..data'));
  };
  const { folder, watched } = await setUp(onTestFinished, async (path, folder) => {
    await publish(folder, 'one');
    await symlink('..data/policy.yaml', path);
  });
  await publish(folder, 'two');
  await expect.poll(() => watched.current().teamNames, patiently).toEqual(['two']);
});

test.concurrent('keeps the last good policy through a bad or missing file', async ({
  expect,
  onTestFinished,
}) => {
  const { path, watched, adopted } = await setUp(onTestFinished, (path) => writeFile(path, withTeam('one')));
  await writeFile(path, `${withTeam('bad')}    oops: 1\n`);
  await expect.poll(() => watched.lastError() ?? '', patiently).toMatch(/policy.yaml:5: /);
  await rm(path);
  await expect.poll(() => watched.lastError(), patiently).toMatch(/Cannot read/);
  expect(watched.current().teamNames).toEqual(['one']);

  await writeFile(`${path}.new`, withTeam('two'));
  await rename(`${path}.new`, path);
  await expect.poll(() => adopted, patiently).toEqual(['two']);
  expect(watched.lastError()).toBeUndefined();
});

test.concurrent('waits for the closing line, however long a writer stalls', async ({
  expect,
  onTestFinished,
}) => {
  const { path, watched, adopted } = await setUp(onTestFinished, (path) =>
    writeFile(path, `${withTeam('one')}...\n`),
  );
  await writeFile(path, withTeam('two'));
  await expect.poll(() => watched.lastError() ?? '', patiently).toMatch(/cut short/);
  expect(adopted).toEqual([]);
  await appendFile(path, '    access: read\n...\n');
  await expect.poll(() => adopted, patiently).toEqual(['two']);
});

test.concurrent('a reload never drops the teams section', async ({ expect, onTestFinished }) => {
  const { path, watched } = await setUp(onTestFinished, (path) => writeFile(path, withTeam('one')));
  await writeFile(path, 'version: 1\nkeys: []\n');
  await expect.poll(() => watched.lastError() ?? '', patiently).toMatch(/lost its teams section/);
  expect(watched.current().hasTeams).toBe(true);
});

test('a missing file stops the start', async ({ expect, onTestFinished }) => {
  await expect(setUp(onTestFinished, (_, folder) => rm(folder, { recursive: true }))).rejects.toMatchObject({
    code: 'invalid_policy',
  });
});
