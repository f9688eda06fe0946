import { CodedError, conflict, hasCode, notFound, quoted } from '../../errors/errors.ts';
import type { Paths } from '../../gate/effect.ts';
import type { Caller, Project, ProjectContext } from '../../gate/tool.ts';
import type { Writer } from '../../gitlab/gitlab.ts';
import { shortSha } from '../../replies/replies.ts';
import { orUndefined } from '../reading.ts';
import { type ChangedFile, changedFiles, landingPaths } from './changed-files.ts';
import { withTrailers } from './commit/fingerprint.ts';
import { type Commit, commitBySha, findBranch, history, isFullSha, type KnownCommit } from './commits.ts';
import { newRef, pushNew, pushTo } from './push.ts';
import { createBranchAt, startingPoint } from './refs.ts';

const TRIES = 5;

interface Picking {
  commit: KnownCommit;
  reverts: boolean;
  branch: string;
}

function pickedFrom({ id }: KnownCommit): string {
  return `(cherry picked from commit ${id})`;
}

function isResultOf({ commit, reverts }: Picking, message: string): boolean {
  if (!reverts) return message.includes(pickedFrom(commit));
  // For a commit that a merge request landed, GitLab names the merge request instead.
  return (
    message.includes(`This reverts commit ${commit.id}`) ||
    message.startsWith(`Revert "${commit.title}"\n\nThis reverts merge request`)
  );
}

/** The commit that this pick made on the branch, unless a later one refers to either and so may have undone it. */
async function resultIn(project: Project, pick: Picking, after?: string): Promise<Commit | undefined> {
  const tip = (await findBranch(project, pick.branch))?.commit.id;
  const commits = tip ? await history(project, after ? `${after}..${tip}` : tip) : [];
  const index = commits.findIndex(({ message }) => isResultOf(pick, message ?? ''));
  const result = commits[index];
  const mayUndo = ({ message }: Commit): boolean =>
    [result?.id, pick.commit.id].some((id) => message?.includes(`commit ${id}`));
  return result?.id && !commits.slice(0, index).some(mayUndo) ? result : undefined;
}

/** Git picks a merge commit as its change to the first parent, and a revert is that change backwards. */
function filesOf(project: Project, sha: string, reverts: boolean): Promise<ChangedFile[] | undefined> {
  const [from, to] = reverts ? [sha, `${sha}^`] : [`${sha}^`, sha];
  return orUndefined(changedFiles(project, { from, to, straight: true }), 'not_found');
}

/** GitLab makes its own user the author, and credits the real one only in a message that it writes itself. */
function messageFor(commit: KnownCommit, caller: Caller): string | undefined {
  const { message, author_name: name, author_email: email } = commit;
  const credit = name && email ? [`Co-authored-by: ${name} <${email}>`] : [];
  return message ? withTrailers(message.trimEnd(), caller, ...credit, pickedFrom(commit)) : undefined;
}

interface Picked {
  made: Commit;
  /** False when an earlier commit had done it. */
  isNew: boolean;
}

/** `isStillAllowed` says whether the authorization holds for a tip that others have moved the branch to. */
async function sendPick(
  { project, caller }: ProjectContext,
  writer: Writer,
  pick: Picking,
  firstTip: string,
  isStillAllowed: (tip: string) => Promise<boolean>,
): Promise<Picked> {
  const { commit, reverts, branch } = pick;
  const message = messageFor(commit, caller);
  for (let tries = 1, tip = firstTip; ; tries++) {
    try {
      const made = await writer.send(
        (api, id) =>
          reverts
            ? api.commits.revert(id, commit.id, branch)
            : api.commits.cherryPick(id, commit.id, branch, { message }),
        () => resultIn(project, pick, tip),
      );
      return { made, isNew: true };
    } catch (error) {
      if (!hasCode(error, 'gitlab_refused')) throw error;
      // Git refuses to make the same change twice, which is how a repeated call ends.
      const [earlier, now] = await Promise.all([resultIn(project, pick), findBranch(project, branch)]);
      if (earlier) return { made: earlier, isNew: false };
      if (!now || now.commit.id === tip) {
        const next = 'If it conflicts, read it with get_diff and make the change with commit_changes.';
        throw new CodedError(error.code, `${error.message} ${next}`, error.facts);
      }
      tip = now.commit.id;
      if (tries === TRIES || !(await isStillAllowed(tip)))
        throw conflict(`Others pushed to ${branch} during the call. Send it again.`);
    }
  }
}

/** Authorizes a cherry-pick or revert of `sha`, and gives the function that makes it. A new branch comes from `start`. */
export async function planPick(
  context: ProjectContext,
  { branch, sha, start, reverts }: { branch: string; sha: string; start?: string; reverts: boolean },
): Promise<{ commit: KnownCommit; apply(): Promise<Picked & { isNewBranch: boolean }> }> {
  const { project } = context;
  const found = commitBySha(project, sha);
  const ifNew = newRef(project, { branch }, { early: !!start });
  const [commit, target, files] = await Promise.all([
    found,
    findBranch(project, branch),
    isFullSha(sha) ? filesOf(project, sha, reverts) : found.then(({ id }) => filesOf(project, id, reverts)),
  ]);
  if (!target && !start)
    throw notFound(`${project.path} has no branch ${quoted(branch)}. Give start to make it.`);
  const tip = target?.commit.id ?? (await startingPoint(project, start, context.note));
  const base = reverts ? commit.id : commit.parent_ids?.[0];
  const pathsAt = async (at: string): Promise<string[] | undefined> =>
    files && base ? landingPaths(project, files, { base, tip: at }) : undefined;
  let judged: Promise<string[] | undefined> | undefined;
  const paths: Paths = () => (judged ??= pathsAt(tip));
  const added = target ? [] : await paths();
  const push = target ? pushTo(project, branch, target, paths) : pushNew(project, ifNew, tip, added);
  const writer = await project.authorize({
    ...push,
    ...(!added && { paths }),
    deletedFile: files
      ? files.find((file) => file.deleted_file)?.old_path
      : 'any of those that GitLab cannot list in full',
  });
  const isStillAllowed = async (moved: string): Promise<boolean> => {
    const allowed = await judged;
    return !allowed || !!(await pathsAt(moved))?.every((path) => allowed.includes(path));
  };
  return {
    commit,
    async apply() {
      if (!target) await createBranchAt(project, writer, branch, tip);
      const picked = await sendPick(context, writer, { commit, reverts, branch }, tip, isStillAllowed).catch(
        (error: unknown) => {
          if (target || !(error instanceof CodedError)) throw error;
          throw new CodedError(error.code, error.message, {
            ...error.facts,
            changed: `branch ${branch} was created at ${shortSha(tip)}`,
          });
        },
      );
      return { ...picked, isNewBranch: !target };
    },
  };
}
