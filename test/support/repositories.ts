import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { StandInGitLab } from '../../sandbox/gitlab/server.ts';

type Files = Record<string, string | Buffer | null>;

/** A fresh project in an existing group, with real git to look at it. */
export async function newRepository(
  gitlab: StandInGitLab,
  files?: Files,
  { namespace = 'acme', branch = 'main', ...settings }: Record<string, string> = {},
) {
  const { id: namespaceId } = await gitlab.api('GET', `/groups/${encodeURIComponent(namespace)}`);
  const created = await gitlab.api('POST', '/projects', {
    path: `p-${randomUUID().slice(0, 8)}`,
    namespace_id: namespaceId,
    default_branch: branch,
    ...settings,
  });
  const project: string = created.path_with_namespace;
  const push = (changes: Files, to = branch) => gitlab.push(created.id, to, changes);
  const base = files ? await push(files) : '';
  const bytes = (args: string[], input?: string) =>
    execFileSync(
      'git',
      [
        '-C',
        gitlab.repositoryPath(created.id),
        '-c',
        'user.name=Test',
        '-c',
        'user.email=t@example.com',
        ...args,
      ],
      { input, maxBuffer: 1e8 },
    );
  const git = (...args: string[]) => bytes(args).toString().trim();
  return {
    project,
    id: created.id as number,
    base,
    push,
    git,
    file: (path: string, ref = branch) => bytes(['show', `${ref}:${path}`]),
    commitCount: (ref = branch) => Number(git('rev-list', '--count', ref)),
    /** Commits a top-level entry that files cannot express: an executable, a symlink or a submodule. */
    addEntry: (mode: string, name: string, content: string) => {
      const entry =
        mode === '160000'
          ? `commit ${content}`
          : `blob ${bytes(['hash-object', '-w', '--stdin'], content).toString().trim()}`;
      const tree = bytes(['mktree'], `${git('ls-tree', branch)}\n${mode} ${entry}\t${name}\n`)
        .toString()
        .trim();
      const commit = git('commit-tree', tree, '-p', branch, '-m', `Add ${name}`);
      git('update-ref', `refs/heads/${branch}`, commit);
      return commit;
    },
  };
}

/** Built in pieces, so that scanners do not flag this repository. */
export const FAKE_TOKEN = ['glpat', 'Zq3vN8kLw2Rt7YbX5cHd'].join('-');
export const KEY_BODY = Array.from({ length: 12 }, (_, line) =>
  Buffer.from(`${line}-MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7`).toString('base64').slice(0, 64),
);
export const FAKE_KEY = [
  `-----BEGIN ${'PRIVATE'} KEY-----`,
  ...KEY_BODY,
  `-----END ${'PRIVATE'} KEY-----`,
].join('\n');
