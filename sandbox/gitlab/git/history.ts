import type { Repository } from './repository.ts';

export interface Commit {
  id: string;
  parents: string[];
  author: { name: string; email: string; date: string };
  committer: { name: string; email: string; date: string };
  trailers: [string, string][];
  message: string;
}

const FIELDS = ['%H', '%P', '%an', '%ae', '%aI', '%cn', '%ce', '%cI', '%(trailers:only,unfold)', '%B'];

function parseCommits(output: Buffer): Commit[] {
  const fields = output.toString().split('\0');
  let index = 0;
  const next = (): string => fields[index++] ?? '';
  const person = (): Commit['author'] => ({
    name: next(),
    email: next(),
    date: next()
      .replace(/Z$/, '+00:00')
      .replace(/(?=[+-]\d\d:\d\d$)/, '.000'),
  });
  return Array.from({ length: Math.floor(fields.length / FIELDS.length) }, () => ({
    id: next(),
    parents: next().split(' ').filter(Boolean),
    author: person(),
    committer: person(),
    trailers: [...next().matchAll(/^([^:\n]+): (.*)$/gm)].map(
      ([, key = '', value = '']): [string, string] => [key, value],
    ),
    message: next(),
  }));
}

/** `git log`, newest first. The arguments name commits by SHA only. */
export const log = (repository: Repository, args: string[]): Promise<Commit[]> =>
  repository.read(['log', '-z', `--format=${FIELDS.join('%x00')}`, ...args], parseCommits);

export const readCommit = async (repository: Repository, sha: string): Promise<Commit> =>
  (await log(repository, ['--no-walk', sha]))[0] as Commit;

/** Many commits with one call. For one, it is the call that `readCommit` has cached. */
export async function readCommits(repository: Repository, shas: string[]): Promise<Map<string, Commit>> {
  const commits = shas.length > 0 ? await log(repository, ['--no-walk', ...shas]) : [];
  return new Map(commits.map((commit) => [commit.id, commit]));
}

export async function lastCommitFor(
  repository: Repository,
  sha: string | undefined,
  path: string,
): Promise<string | undefined> {
  return sha && (await log(repository, ['-1', sha, '--', path]))[0]?.id;
}

/** Absent when the commits share no history. */
export const mergeBase = (repository: Repository, ...shas: string[]): Promise<string | undefined> =>
  repository.read(['merge-base', ...shas], (output) => output.toString().trim()).catch(() => undefined);
