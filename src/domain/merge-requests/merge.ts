import { CodedError, conflict, hasCode, invalidArgument, notAllowed } from '../../errors/errors.ts';
import type { Project, ProjectContext } from '../../gate/tool.ts';
import type { Route } from '../../gitlab/gitlab.ts';
import { landingPaths } from '../repository/changed-files.ts';
import { blockersOf } from './blockers.ts';
import { everyFile, targetTip, writableSource } from './branch-writes.ts';
import { readPinned } from './current.ts';
import { assertTrainCanDo, mustWait } from './merge-later.ts';
import { assertOpen, isNotPermitted, type MergeRequest, readMergeRequest } from './merge-request.ts';

export interface Merging {
  iid: number;
  head: string;
  target: string;
  /** Once its checks pass. */
  later?: boolean;
  squash?: boolean;
  message?: string;
  removeSource?: boolean;
  /** Another authorized write, to make once the merge is authorized too. */
  first?: () => Promise<MergeRequest>;
}

async function mergedPaths(
  project: Project,
  iid: number,
  mergeRequest: MergeRequest,
): Promise<string[] | undefined> {
  const [files, tip] = await Promise.all([
    everyFile(project, iid, mergeRequest),
    targetTip(project, mergeRequest),
  ]);
  const base = mergeRequest.diff_refs?.base_sha ?? '';
  return files && landingPaths(project, files, { base, tip });
}

/** Both branches can change before GitLab merges, and by then nobody checks the paths. */
function refuseUnattended(byTrain: boolean): never {
  const next = byTrain
    ? "This project merges by a merge train, so start that on the merge request's page."
    : 'Wait for the checks, then merge without auto_merge.';
  throw notAllowed(
    `Path rules apply to you, and they cannot be checked for a merge that happens later. ${next}`,
  );
}

/** The project's rule comes before the merge request's setting, and GitLab's merge can only turn squashing on. */
function squashes(
  { info }: Project,
  { squash: isSet, squash_on_merge: will }: MergeRequest,
  asked: boolean | undefined,
): boolean {
  if (asked && (info.squash_option === 'never' || (isSet && will === false)))
    throw invalidArgument('This project does not allow squashing. Leave squash out.');
  if (asked === false && (will ?? isSet)) {
    throw invalidArgument(
      isSet && info.squash_option !== 'always'
        ? 'The merge request is set to squash. Leave squash out, or first turn it off with save_merge_request.'
        : 'This project always squashes. Leave squash out.',
    );
  }
  return asked ?? will ?? !!isSet;
}

/** Whether the source branch goes. The author's wish gives way to the policy; the caller's is refused by it. */
async function removesSource(
  context: ProjectContext,
  mergeRequest: MergeRequest,
  asked: boolean | undefined,
): Promise<boolean> {
  if (!(asked ?? mergeRequest.force_remove_source_branch)) return false;
  try {
    const { project, branch } = await writableSource(context, mergeRequest);
    await project.authorize({ kind: 'delete_ref', ref: { branch }, paths: async () => [] });
    return true;
  } catch (error) {
    if (asked || !hasCode(error, 'not_allowed')) throw error;
    context.note('The source branch was kept: you may not delete it.');
    return false;
  }
}

/** GitLab's refusals are bare statuses, so the reason is read from the merge request. */
function blocked(
  before: MergeRequest,
  now: MergeRequest,
  { byTrain, waits }: { byTrain: boolean; waits: boolean },
  said?: string,
): CodedError {
  // That field outlives the attempt that set it.
  const words = (now.merge_error !== before.merge_error && now.merge_error) || said;
  const fallback = byTrain
    ? 'a merge train takes it only once its own pipeline has ended: see get_pipeline, or use auto_merge'
    : `GitLab said "${words ?? 'no'}". See the merge request's page`;
  const cannotWait =
    waits && !byTrain && now.head_pipeline?.status === 'success'
      ? ' Before release 19, GitLab sets no auto-merge once the pipeline has passed: merge again when that is settled.'
      : '';
  return conflict(`Nothing was merged, because ${blockersOf(now).join('; ') || fallback}.${cannotWait}`, {
    saysUnchanged: true,
  });
}

function notPermitted(): CodedError {
  return new CodedError(
    'gitlab_forbidden',
    'Nothing was merged: GitLab does not let this user merge into the target branch. Ask a maintainer of the project.',
    { saysUnchanged: true },
  );
}

/** Merges, or leaves that to GitLab: by an auto-merge, or by the project's merge train. */
export async function merge(
  context: ProjectContext,
  mergeRequest: MergeRequest,
  { iid, head: sha, target, later, squash, message, removeSource, first }: Merging,
): Promise<{ now: MergeRequest; removesBranch: boolean; byTrain: boolean; waits: boolean }> {
  const { project } = context;
  // GitLab's plain merge would go past the train.
  const byTrain = !!project.info.merge_trains_enabled;
  const messageField = squashes(project, mergeRequest, squash) ? 'squashCommitMessage' : 'mergeCommitMessage';
  const paths = async (): Promise<string[] | undefined> =>
    later || byTrain ? refuseUnattended(byTrain) : mergedPaths(project, iid, mergeRequest);
  const writer = await project.authorize({ kind: 'merge', ref: { branch: target }, paths });
  const removesBranch = await removesSource(context, mergeRequest, removeSource);
  if (byTrain) assertTrainCanDo(mergeRequest, message, removesBranch);
  // Its refusal must come before any write.
  if (first && later) await mustWait(project, iid, mergeRequest, sha);
  const current = (await first?.()) ?? mergeRequest;
  const waits = !!later && (await mustWait(project, iid, current, sha));
  // With `sha`, GitLab cancels a later merge when another commit is pushed.
  const options = { sha, squash, autoMerge: waits || undefined };
  const route: Route<unknown> = (api, id) =>
    byTrain
      ? api.mergeTrains.addMergeRequest(id, iid, options)
      : api.mergeRequests.merge(id, iid, {
          ...options,
          shouldRemoveSourceBranch: removesBranch,
          [messageField]: message,
        });
  const isDone = (now: MergeRequest): boolean =>
    now.state === 'merged' || ((waits || byTrain) && !!now.merge_when_pipeline_succeeds);
  const findDone = async (): Promise<MergeRequest | undefined> => {
    const now = await readMergeRequest(project, iid);
    return now.sha === sha && isDone(now) ? now : undefined;
  };
  const send = async (mayRetry: boolean): Promise<MergeRequest> => {
    try {
      return await writer.send(route as Route<MergeRequest>, findDone);
    } catch (error) {
      if (isNotPermitted(error)) throw notPermitted();
      if (!hasCode(error, 'gitlab_refused') || (error.facts.status === 400 && !byTrain)) throw error;
      const { mergeRequest: now } = await readPinned(context, iid, { sha, checked: true });
      if (isDone(now)) return now;
      assertOpen(now);
      // GitLab refuses while its own check is under way, as just after another merge into the target.
      const isClear = now.detailed_merge_status === 'mergeable' && now.target_branch === target;
      if (mayRetry && isClear && error.facts.status === 422) return send(false);
      throw blocked(mergeRequest, now, { byTrain, waits }, error.facts.said);
    }
  };
  const answer = await send(true);
  const now = isDone(answer) ? answer : await findDone();
  if (now) return { now, removesBranch, byTrain, waits };
  throw new CodedError(
    'outcome_unknown',
    'GitLab accepted the request, but shows the merge request neither as merged nor as set to merge. Check with get_merge_request.',
  );
}
