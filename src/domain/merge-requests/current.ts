import { LRUCache } from 'lru-cache';
import { conflict } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { shortSha } from '../../replies/replies.ts';
import { orUndefined, poll } from '../reading.ts';
import { findBranch } from '../repository/commits.ts';
import { isBeingChecked } from './blockers.ts';
import { diffVersion, hasDiff } from './changes.ts';
import {
  headMoved,
  isFromFork,
  type MergeRequest,
  pinnedHead,
  readMergeRequest,
  sourceProject,
} from './merge-request.ts';

// GitLab brings a merge request up to date with a push, and checks it, in the background.

const PAUSES_MS = [250, 250, 500, 1000, 2000];

/** The source branch of each open merge request that was read lately. It only says what to ask GitLab for. */
const sourceBranches = new LRUCache<string, string>({ max: 5000 });

export interface Current<Read = MergeRequest> {
  mergeRequest: Read;
  /** The source branch's tip, if the merge request has not caught up with it. */
  pushed?: string;
  /** Whether it had to be read more than once. */
  waited: boolean;
}

interface Options<Read> {
  /** The commit that the caller means. A branch that is elsewhere is refused at once. */
  sha?: string;
  /** Also waits for the check of whether it can be merged. */
  checked?: boolean;
  /** A costlier read, which is repeated only if the diff has changed meanwhile. */
  read?: () => Promise<Read>;
}

/** The newest commit of the source branch, as far as the caller may see it. */
export async function sourceTip(
  context: ProjectContext,
  mergeRequest: MergeRequest,
): Promise<string | undefined> {
  const { state, sha, source_branch: name } = mergeRequest;
  if (state !== 'opened' || !name) return sha ?? undefined;
  const source = await sourceProject(context, mergeRequest);
  return (source && (await orUndefined(findBranch(source, name)))?.commit.id) ?? sha ?? undefined;
}

/** Reads a merge request and its `sourceTip`, in one round trip if it was read before and has caught up. */
export async function readWithTip<Read extends MergeRequest>(
  context: ProjectContext,
  iid: number,
  read: Promise<Read>,
): Promise<[Read, string | undefined]> {
  const { project } = context;
  const key = `${project.gitlabUrl} ${project.id} ${iid}`;
  const asked = sourceBranches.get(key);
  const [mergeRequest, branch] = await Promise.all([read, asked && orUndefined(findBranch(project, asked))]);
  const { state, sha, source_branch: source } = mergeRequest;
  const name = (state === 'opened' && !isFromFork(mergeRequest, project) && source) || undefined;
  sourceBranches.set(key, name);
  const isAtTip = branch && name === asked && branch.commit.id === sha;
  return [mergeRequest, isAtTip ? branch.commit.id : await sourceTip(context, mergeRequest)];
}

/** Reads a merge request, and waits a few seconds for GitLab to catch up. */
export async function readCurrent<Read extends MergeRequest = MergeRequest>(
  context: ProjectContext,
  iid: number,
  { sha, checked, read }: Options<Read> = {},
): Promise<Current<Read>> {
  let last: Read | undefined;
  const readAgain = async (): Promise<Read> => {
    const light = read && !last ? undefined : ((await readMergeRequest(context.project, iid)) as Read);
    const isSame = light && (!read || diffVersion(light) === diffVersion(last!));
    return (last = isSame ? { ...last, ...light } : await read!());
  };
  const look = async (): Promise<Current<Read>> => {
    const waited = !!last;
    // A merge or an approval is about to follow, so its look at the branch comes as late as it can.
    const [mergeRequest, tip] = await (sha && checked
      ? readAgain().then(async (now) => [now, await sourceTip(context, now)] as const)
      : readWithTip(context, iid, readAgain()));
    if (sha && tip && !tip.startsWith(sha)) throw headMoved(sha, tip);
    return { mergeRequest, waited, pushed: mergeRequest.sha && tip !== mergeRequest.sha ? tip : undefined };
  };
  const isSettled = ({ mergeRequest, pushed }: Current): boolean =>
    mergeRequest.state !== 'opened' ||
    (!pushed && hasDiff(mergeRequest) && !(checked && isBeingChecked(mergeRequest)));
  return poll(look, isSettled, PAUSES_MS);
}

/** The merge request at the commit that was read, and that commit in full. */
export async function readPinned<Read extends MergeRequest = MergeRequest>(
  context: ProjectContext,
  iid: number,
  options: Options<Read> & { sha: string },
): Promise<{ mergeRequest: Read; head: string }> {
  const { mergeRequest, pushed } = await readCurrent(context, iid, options);
  if (!pushed) return { mergeRequest, head: pinnedHead(mergeRequest, options.sha) };
  throw conflict(
    `GitLab has not yet added ${shortSha(pushed)} to the merge request. Send the same call again in a few seconds.`,
  );
}
