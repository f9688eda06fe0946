import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { BOB, serveAdmin, SHOP } from '../admin/support.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack();

function launch() {
  const executablePath = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find((path) => existsSync(path));
  if (!executablePath) throw new Error('chromium is not on PATH. Install it: apt-get install chromium');
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
  ];
  return chromium.launch({ executablePath, args });
}

test('in Chromium an administrator logs in, finds a commit, verifies the chain and suspends its author', async () => {
  const server = await serveAdmin(stack);
  const name = 'Bob <img src=x onerror=alert(1)>';
  const bob = await server.as({ ...BOB, name });
  await bob.ok('create_branch', { ...SHOP, branch: 'notes' });
  const changes = [{ action: 'create', path: 'NOTES.md', content: 'Notes\n' }];
  await bob.ok('commit_changes', { ...SHOP, branch: 'notes', message: 'Add notes', changes });
  const branch = await fetch(`${stack.gitlab.url}/api/v4/projects/acme%2Fshop/repository/branches/notes`, {
    headers: { 'private-token': stack.gitlab.adminToken },
  });
  const { commit } = (await branch.json()) as { commit: { id: string } };

  const browser = await launch();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ javaScriptEnabled: false });
  const violations: string[] = [];
  page.on(
    'console',
    (message) => /Content.Security.Policy/i.test(message.text()) && violations.push(message.text()),
  );
  const click = (role: 'link' | 'button', label: string) =>
    page.getByRole(role, { name: label, exact: true }).click();

  await page.goto(server.app.adminUrl!);
  await click('link', 'Log in');
  await page.getByRole('button', { name: 'Allow as Alice' }).click();
  expect(await page.getByRole('img').getAttribute('aria-label')).toContain('2 calls');

  await click('link', 'Audit trail');
  await click('button', 'Verify the chain');
  expect(await page.getByRole('status').innerText()).toMatch(/^OK: \d+ records in 1 chain/);

  await page.getByLabel('Search').fill(commit.id.slice(0, 8));
  await click('button', 'Filter');
  const row = await page.getByRole('row').filter({ hasText: 'commit_changes' }).innerText();
  expect(row).toContain(name);
  expect(row).toContain('acme/shop');
  expect(await page.locator('img').count()).toBe(0);

  await click('link', 'Suspend');
  await click('button', 'Suspend');
  expect(await page.getByRole('status').innerText()).toContain('Suspended person bob.');
  expect(await bob.fails('get_project', SHOP)).toContain('suspended your access');

  await click('link', 'Audit trail');
  await click('link', 'Why?');
  expect(await page.getByRole('status').innerText()).toContain('An administrator has suspended');

  await click('link', 'Suspensions');
  await click('button', 'Lift');
  await page.getByText('Nothing is suspended.').waitFor();
  await bob.ok('get_project', SHOP);

  await click('button', 'Log out');
  await page.getByRole('link', { name: 'Log in' }).waitFor();
  expect(violations).toEqual([]);
});
