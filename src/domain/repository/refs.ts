import { conflict, hasCode, notAllowed, notFound, quoted } from '../../errors/errors.ts';
import type { Paths, Ref } from '../../gate/effect.ts';
import type { Context, Project, ProjectContext } from '../../gate/tool.ts';
import type { Writer } from '../../gitlab/gitlab.ts';
import { shortSha } from '../../replies/replies.ts';
import { changedFiles, pathsIn } from './changed-files.ts';
import {
  defaultRef,
  findBranch,
  findTag,
  isFullSha,
  type KnownBranch,
  type KnownCommit,
  type KnownTag,
  resolveCommit,
} from './commits.ts';
import { newRef, pushNew } from './push.ts';

/** Every write to a branch or tag runs in this, so that they take turns across all replicas. */
export function withRefLock<Result>(
  { withLock }: Context,
  project: Project,
  ref: Ref,
  job: () => Promise<Result>,
): Promise<Result> {
  return withLock('tag' in ref ? `tag ${project.id} ${ref.tag}` : `branch ${project.id} ${ref.branch}`, job);
}

/** The commit that a new branch comes from. Git would take a tag of the same name before a branch. */
export async function startingPoint(
  project: Project,
  typed: string | undefined,
  note: (text: string) => void,
): Promise<string> {
  const ref = typed ?? defaultRef(project);
  const [branch, resolved] = await Promise.all([
    isFullSha(ref) ? undefined : findBranch(project, ref),
    typed === undefined ? undefined : resolveCommit(project, ref),
  ]);
  if (!branch) return (resolved ?? (await resolveCommit(project, ref))).id;
  if (resolved && resolved.id !== branch.commit.id && (await findTag(project, ref)))
    note(`${ref} names a branch and a tag. The branch was taken; for the tag, give refs/tags/${ref}.`);
  return branch.commit.id;
}

/** Makes a branch at `commit`. `isNew` is false if it was already there, at that commit. */
export async function createBranchAt(
  project: Project,
  writer: Writer,
  branch: string,
  commit: string,
): Promise<{ isNew: boolean }> {
  try {
    await writer.send(
      (api, id) => api.branches.create(id, branch, commit),
      async () => (await findBranch(project, branch))?.commit.id === commit || undefined,
    );
    return { isNew: true };
  } catch (error) {
    const existing = hasCode(error, 'gitlab_refused') && (await findBranch(project, branch));
    if (!existing) throw error;
    if (existing.commit.id === commit) return { isNew: false };
    throw conflict(
      `The branch ${branch} already exists, at ${shortSha(existing.commit.id)}. Use it, or choose another name.`,
    );
  }
}

export async function createBranchFrom(
  context: ProjectContext,
  branch: string,
  from: string | undefined,
): Promise<{ commit: string; isNew: boolean }> {
  const { project } = context;
  const made = newRef(project, { branch }, { early: true });
  // By its id, so that what is created is what was judged.
  const commit = await startingPoint(project, from, context.note);
  const writer = await project.authorize(pushNew(project, made, commit));
  return {
    commit,
    ...(await withRefLock(context, project, { branch }, () =>
      createBranchAt(project, writer, branch, commit),
    )),
  };
}

/** GitLab's delete takes no commit, so this look just before it is the only check. */
function asRead<Found extends { commit: KnownCommit }>(
  ref: Found | undefined,
  what: string,
  sha: string,
): Found {
  if (!ref) {
    throw notFound(`There is no ${what}. It may have been deleted already; list_refs shows what is there.`);
  }
  if (ref.commit.id.startsWith(sha)) return ref;
  throw conflict(
    `The ${what} is at ${shortSha(ref.commit.id)}, not at ${shortSha(sha)}. See what is new with list_commits before you delete it.`,
  );
}

/** The files whose changes go with the branch. */
async function unmergedPaths(project: Project, tip: string): Promise<string[] | undefined> {
  const trunk = (await findBranch(project, defaultRef(project)))?.commit ?? (await resolveCommit(project));
  const files = await changedFiles(project, { from: trunk.id, to: tip, straight: false });
  return files && pathsIn(files);
}

/** Checks and authorizes a deletion. The function makes it, and gives the branch as it was. */
export async function planBranchDeletion(
  project: Project,
  branch: string,
  sha: string,
  isOneOfMany = false,
): Promise<() => Promise<KnownBranch>> {
  const read = (): Promise<KnownBranch | undefined> => findBranch(project, branch);
  const what = `branch ${quoted(branch)}`;
  const found = asRead(await read(), what, sha);
  if (found.default || branch === project.info.default_branch)
    throw notAllowed(`${branch} is the default branch, which is never deleted.`);
  // Listing the paths takes long enough for someone to push, so the branch is read again.
  const paths: Paths = () =>
    unmergedPaths(project, found.commit.id).finally(async () => asRead(await read(), what, found.commit.id));
  const writer = await project.authorize({
    kind: 'delete_ref',
    ref: { branch },
    paths,
    at: isOneOfMany ? shortSha(found.commit.id) : undefined,
  });
  return async () => {
    // The deletions before this one have taken time too.
    if (isOneOfMany) asRead(await read(), what, found.commit.id);
    await writer.send(
      (api, id) => api.branches.remove(id, branch),
      async () => !(await read()) || undefined,
    );
    return found;
  };
}

export async function deleteTag(project: Project, tag: string, sha: string): Promise<KnownTag> {
  const writer = await project.authorize({ kind: 'delete_ref', ref: { tag }, paths: async () => [] });
  const found = asRead(await findTag(project, tag), `tag ${quoted(tag)}`, sha);
  if (found.release) {
    throw notAllowed(
      `The tag ${tag} has a release, which GitLab would delete with it for good. Have the release deleted in GitLab first.`,
    );
  }
  await writer.send(
    (api, id) => api.tags.remove(id, tag),
    async () => !(await findTag(project, tag)) || undefined,
  );
  return found;
}
