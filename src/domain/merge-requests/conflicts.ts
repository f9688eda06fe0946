import { hash } from 'node:crypto';
import { CodedError, conflict, hasCode } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { type Merge, merge } from '../../git/merge.ts';
import type { GitSession } from '../../git/session.ts';
import type { MergeRequest } from './merge-request.ts';

/** Longer than anyone works on a conflict. */
const SHOWN_TTL_MS = 24 * 60 * 60_000;

/** What is merged: `ours` is the source branch's tip, and `theirs` the target's. */
export type Commits = Merge['commits'];

/** For a merge that cannot be made here. */
export function otherWays({ source_branch: source, target_branch: target }: MergeRequest): string {
  return `If GitLab sees no conflict, rebase_merge_request brings the branch up to date. Otherwise read the files on ${target}, redo the change with commit_changes on a new branch (start: ${target}, with merge_request), and close this one with save_merge_request. Or have someone merge ${target} into ${source} in a clone.`;
}

/** Whether it is git or our engine that cannot do the merge, so that trying again would not help. */
export function cannotMerge(error: unknown): error is CodedError {
  return hasCode(error, 'feature_unavailable', 'conflict', 'too_large', 'timeout');
}

export function withOtherWays(error: CodedError, mergeRequest: MergeRequest): CodedError {
  return new CodedError(error.code, `${error.message} ${otherWays(mergeRequest)}`, error.facts);
}

/** The target project holds the head of a merge request from a fork too. */
export async function commitsToMerge(
  { project }: ProjectContext,
  mergeRequest: MergeRequest,
  ours: string,
  theirs: string,
): Promise<Commits> {
  const base = (await project.gitlab.find((api, id) => api.repositories.mergeBase(id, [ours, theirs])))?.id;
  if (base) return { base, ours, theirs };
  throw conflict(`The two branches have no commit in common. ${otherWays(mergeRequest)}`);
}

/** Undefined if the source branch holds all of the target already. */
export async function mergeTarget(git: GitSession, commits: Commits): Promise<Merge | undefined> {
  return commits.base === commits.theirs ? undefined : merge(git, commits);
}

/** Changes whenever a file in conflict does, and not when the target moves in other files. */
export function versionOf({ conflicts }: Merge): string {
  return hash('sha256', JSON.stringify(conflicts.map(({ path, entries }) => [path, entries]))).slice(0, 16);
}

/**
 * The version of the conflicts that this caller was last shown at a head. A resolution names only the head,
 * so this is how it is kept from covering what the target has changed since.
 */
export function shownVersion(
  { records, caller, project }: ProjectContext,
  iid: number,
  head: string,
): { get(): Promise<string | undefined>; set(version: string): Promise<void> } {
  const { kind, subject } = caller.principal;
  const versions = records<string>('shown-conflicts');
  const key = hash('sha256', JSON.stringify([kind, subject, project.id, iid, head]));
  return {
    get: () => versions.get(key),
    set: (version) => versions.set(key, version, { ttlMs: SHOWN_TTL_MS }),
  };
}
