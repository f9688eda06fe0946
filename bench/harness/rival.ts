import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const [PACKAGE, VERSION] = ['@zereight/mcp-gitlab', '3.5.3'];
export const RIVAL = `${PACKAGE} ${VERSION}`;
export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'gitlab-mcp-bench');

/** Installs the rival outside the project, once, without running its scripts. Gives its entry point. */
export function installRival(): string {
  const folder = join(CACHE, `rival-${VERSION}`);
  const done = join(folder, 'installed');
  if (!existsSync(done)) {
    console.error(`Installing ${RIVAL} in ${folder}`);
    mkdirSync(folder, { recursive: true });
    const flags = ['--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
    execFileSync('npm', ['install', ...flags, `${PACKAGE}@${VERSION}`], {
      cwd: folder,
      stdio: ['ignore', 2, 2],
    });
    writeFileSync(done, '');
  }
  return join(folder, 'node_modules', PACKAGE, 'build/index.js');
}
