import { setTimeout as sleep } from 'node:timers/promises';
import { onPipelineFinished } from '../delivery/pipelines.ts';
import { type Call, type Json, Reply } from '../http/call.ts';
import { forbidden, refusal, unauthorized } from '../http/errors.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { canWriteBranch, protectionsOf } from '../model/permissions.ts';
import type { User } from '../model/types.ts';
import { type Actor, systemNote } from './activity.ts';
import { actorOf } from './issuables.ts';
import { continueAutoMerge, enableAutoMerge, merge, rebase } from './merge.ts';
import { mergeRequestDetail } from './merge-request-entity.ts';
import { findMergeRequest, MERGE_REQUEST } from './merge-requests.ts';
import { canMerge, isRunning, mergeRequestDelays, mergeStatus, pipelineOf } from './merge-status.ts';
import { quickActions } from './quick-actions.ts';
import { type MergeRequest, mergeRequestsAround } from './records.ts';

/** The blockers that an automatic merge waits out. */
const PASSING = ['draft_status', 'ci_still_running', 'discussions_not_resolved', 'not_approved'];

export function checkSha({ params }: Call, { headSha }: MergeRequest): void {
  if ((params.string('sha') ?? headSha) !== headSha)
    throw refusal(409, `SHA does not match HEAD of source branch: ${headSha}`);
}

export const canPushToSource = (user: User, request: MergeRequest): boolean =>
  canWriteBranch(user, request.sourceProject, request.sourceBranch) ||
  (request.allowCollaboration && canMerge(user, request));

async function accept(call: Call): Promise<Json> {
  const { gitlab, params } = call;
  const request = findMergeRequest(call);
  const { user } = actorOf(call);
  if (!canMerge(user, request)) throw unauthorized();
  checkSha(call, request);
  // False does not turn it off.
  if (params.boolean('squash')) request.squash = true;
  const options = {
    user,
    message: params.string('merge_commit_message'),
    squashMessage: params.string('squash_commit_message'),
    removeSourceBranch: params.boolean('should_remove_source_branch'),
  };
  const automatic = params.boolean('auto_merge') || params.boolean('merge_when_pipeline_succeeds');
  const { status, broken } = await mergeStatus(request);
  const pipeline = pipelineOf(request);
  if (automatic && !broken && (PASSING.includes(status) || (status === 'mergeable' && isRunning(pipeline)))) {
    enableAutoMerge(gitlab, request, options);
  } else if (automatic ? pipeline && pipeline.status !== 'success' : status !== 'mergeable') {
    throw refusal(405, '405 Method Not Allowed');
  } else if (status !== 'mergeable' || !(await merge(gitlab, request, options))) {
    throw refusal(422, 'Branch cannot be merged');
  }
  return mergeRequestDetail(call, request);
}

async function rebaseLater(actor: Actor, request: MergeRequest): Promise<void> {
  await sleep(actor.gitlab.state.of(mergeRequestDelays).rebaseMs, undefined, { ref: false });
  const done = await rebase(actor, request).catch(() => false);
  request.mergeError = done
    ? null
    : 'Rebase failed: Rebase locally, resolve all conflicts, then push the branch.';
  request.rebasing = false;
}

async function startRebase(call: Call): Promise<Reply> {
  const request = findMergeRequest(call);
  const actor = actorOf(call);
  const { sourceProject, sourceBranch } = request;
  if (!(await sourceProject.repository.tip(sourceBranch))) throw forbidden('Source branch does not exist');
  if (!canPushToSource(actor.user, request)) throw forbidden('Cannot push to source branch');
  if (protectionsOf(sourceProject, sourceBranch).some((rule) => !rule.allowForcePush))
    throw forbidden('Source branch is protected from force push');
  if (request.rebasing || request.state !== 'opened')
    throw refusal(
      409,
      'Failed to enqueue the rebase operation, possibly due to a long-lived transaction. Try again later.',
    );
  request.rebasing = true;
  void rebaseLater(actor, request);
  return new Reply(202, { rebase_in_progress: true });
}

export function mergeRoutes(api: Router, gitlab: Instance): void {
  api.put(`${MERGE_REQUEST}/merge`, accept);
  api.put(`${MERGE_REQUEST}/rebase`, startRebase);
  api.post(`${MERGE_REQUEST}/cancel_merge_when_pipeline_succeeds`, (call) => {
    const request = findMergeRequest(call);
    if (!canMerge(call.user, request) && request.author !== call.user) throw unauthorized();
    if (!request.autoMerge)
      return { status: 'error', message: "Can't cancel the automatic merge", http_status: 406 };
    request.autoMerge = undefined;
    systemNote(actorOf(call), request, 'canceled the automatic merge');
    return { status: 'success' };
  });
  onPipelineFinished(gitlab, async ({ project }) => {
    for (const request of mergeRequestsAround(project)) await continueAutoMerge(gitlab, request);
  });
  gitlab.state.of(quickActions).set('merge', async ({ user }, item) => {
    if (item.kind !== 'MergeRequest' || !canMerge(user, item)) return false;
    const { status } = await mergeStatus(item);
    if (status === 'mergeable' && !isRunning(pipelineOf(item)))
      return (await merge(gitlab, item, { user })) && 'Merged this merge request.';
    if (status !== 'mergeable' && !PASSING.includes(status)) return false;
    enableAutoMerge(gitlab, item, { user });
    return 'Scheduled to merge this merge request (Merge when checks pass).';
  });
}
