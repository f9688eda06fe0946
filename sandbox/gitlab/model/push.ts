import { EMPTY_TREE } from '../git/repository.ts';
import { readTree } from '../git/trees.ts';
import { type Person, writeCommit } from '../git/write.ts';
import { found, refusal } from '../http/errors.ts';
import type { Instance } from './instance.ts';
import { updateRef } from './projects.ts';

/** Content by path; null removes. */
export type Files = Record<string, string | Buffer | null>;

export interface PushOptions {
  message?: string;
  /** A username, any other name, or a name and an email. */
  author?: string | Person;
}

/** A push straight into git, past every permission. A new branch starts at the default branch. */
export async function push(
  gitlab: Instance,
  key: string | number,
  branch: string,
  files: Files,
  options: PushOptions = {},
): Promise<string> {
  const project = found(gitlab.project(key), 'Project');
  const { repository } = project;
  const { message = 'Update files', author: who = 'Colleague' } = options;
  const account = typeof who === 'string' ? gitlab.user(who) : undefined;
  const author = account ?? (typeof who === 'string' ? { name: who, email: 'colleague@example.com' } : who);

  const before = await repository.tip(branch);
  const parent = before ?? (await repository.tip(project.defaultBranch));
  const { entries } = await readTree(repository, parent ?? EMPTY_TREE);
  const edits = Object.entries(files).map(([path, content]) => ({
    path,
    mode: entries.get(path)?.mode === '100755' ? '100755' : undefined,
    content: typeof content === 'string' ? Buffer.from(content) : (content ?? undefined),
  }));
  const after = await writeCommit(repository, { parents: parent ? [parent] : [], message, author, edits });
  const user = account ?? project.creator;
  if (await updateRef(gitlab, { project, user, ref: `refs/heads/${branch}`, before, after })) return after;
  if ((await repository.tip(branch)) === before)
    throw refusal(400, `Git refused to update the branch '${branch}'`);
  // Someone else pushed meanwhile, so go again on top of them.
  return push(gitlab, key, branch, files, options);
}
