import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE } from '../harness/rival.ts';

/** Public repositories on GitHub, each at a release. They belong to their authors, and are not copied into this project. */
const REPOSITORIES = {
  click: { source: 'pallets/click', tag: '8.2.1' },
  express: { source: 'expressjs/express', tag: 'v5.1.0' },
  flask: { source: 'pallets/flask', tag: '3.1.2' },
  httpx: { source: 'encode/httpx', tag: '0.28.1' },
  requests: { source: 'psf/requests', tag: 'v2.32.5' },
};

export type RepositoryName = keyof typeof REPOSITORIES;

/** The folder of a clone whose `main` is the release, with its history and earlier tags. It is fetched once. */
export function cloneOf(name: RepositoryName): string {
  const { source, tag } = REPOSITORIES[name];
  const folder = join(CACHE, `${name}-${tag}.git`);
  if (existsSync(folder)) return folder;
  const partial = `${folder}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  const git = (...args: string[]): unknown => execFileSync('git', ['-C', partial, ...args]);
  git('init', '--quiet', '--bare', '--initial-branch=main');
  git('fetch', '--quiet', `https://github.com/${source}`, 'tag', tag);
  git('branch', 'main', tag);
  renameSync(partial, folder);
  return folder;
}
