import { headPipeline } from '../delivery/pipelines.ts';
import { mergeBase } from '../git/history.ts';
import { mergeTrees } from '../git/write.ts';
import type { Json } from '../http/call.ts';
import { canWriteBranch } from '../model/permissions.ts';
import type { Project, User } from '../model/types.ts';
import { hasOpenThreads } from './activity.ts';
import { isDraft, type MergeRequest } from './records.ts';

/**
 * How long GitLab's background work takes: `gitlab.instance.state.of(mergeRequestDelays).prepareReads = 2`.
 * A new merge request has no diff for `prepareMs`, nor for its first `prepareReads` reads.
 */
export const mergeRequestDelays = (): Record<'prepareMs' | 'prepareReads' | 'rebaseMs', number> => ({
  prepareMs: 0,
  prepareReads: 0,
  rebaseMs: 0,
});

export const approvalSettings = (): {
  rules: { id: number; name: string; approvals_required: number }[];
  byAuthor: boolean;
} => ({ rules: [], byAuthor: true });

const trialMerges = (): Map<string, Promise<string | undefined>> => new Map();

export const isPreparing = ({ preparing }: MergeRequest): boolean =>
  preparing.reads > 0 || Date.now() < preparing.until;

export const canMerge = (user: User | undefined, request: MergeRequest): boolean =>
  canWriteBranch(user, request.project, request.targetBranch, 'mergeLevel') ||
  canWriteBranch(user, request.project, request.targetBranch);

export const approvalsRequired = (project: Project): number =>
  Math.max(0, ...project.state.of(approvalSettings).rules.map((rule) => rule.approvals_required));

export const approvalsLeft = (request: MergeRequest): number =>
  Math.max(approvalsRequired(request.project) - request.approvals.size, 0);

export const threadsBlock = (request: MergeRequest): boolean =>
  request.project.settings.only_allow_merge_if_all_discussions_are_resolved === true &&
  hasOpenThreads(request);

export function pipelineOf({
  project,
  sourceProject,
  iid,
  sourceBranch,
  headSha: sha,
}: MergeRequest): Json | undefined {
  return (
    headPipeline(project, { iid, sourceBranch, sha }) ??
    headPipeline(sourceProject, { iid, sourceBranch, sha })
  );
}

export const isRunning = (pipeline: Json | undefined): boolean =>
  ['created', 'waiting_for_resource', 'preparing', 'pending', 'running'].includes(pipeline?.status as string);

/** The tree that merging into `target` would give, or nothing on a conflict. */
export function mergedTree({ project, headSha }: MergeRequest, target: string): Promise<string | undefined> {
  const known = project.state.of(trialMerges);
  const tree = known.get(target + headSha) ?? mergeTrees(project.repository, target, headSha);
  known.set(target + headSha, tree);
  return tree;
}

function pipelineBlocker(request: MergeRequest): string | undefined {
  const { settings } = request.project;
  if (!settings.only_allow_merge_if_pipeline_succeeds && !request.autoMerge) return undefined;
  const pipeline = pipelineOf(request);
  if (!pipeline && !settings.only_allow_merge_if_pipeline_succeeds) return undefined;
  if (
    pipeline?.status === 'success' ||
    (pipeline?.status === 'skipped' && settings.allow_merge_on_skipped_pipeline)
  )
    return undefined;
  return isRunning(pipeline) ? 'ci_still_running' : 'ci_must_pass';
}

/** `status` names the first blocker only, as `detailed_merge_status` does. */
export async function mergeStatus(request: MergeRequest): Promise<{ status: string; broken: boolean }> {
  if (request.state !== 'opened') return { status: 'not_open', broken: false };
  if (isPreparing(request)) return { status: 'preparing', broken: false };
  const { repository, settings } = request.project;
  const target = await repository.tip(request.targetBranch);
  if (!target || request.commits.length === 0) return { status: 'commits_status', broken: true };
  const behind =
    target !== request.versions[0].base && (await mergeBase(repository, target, request.headSha)) !== target;
  const broken = behind && !(await mergedTree(request, target));
  const blockers = [
    isDraft(request) && 'draft_status',
    pipelineBlocker(request),
    threadsBlock(request) && 'discussions_not_resolved',
    broken && 'conflict',
    behind && (settings.merge_method ?? 'merge') !== 'merge' && 'need_rebase',
    approvalsLeft(request) > 0 && 'not_approved',
  ];
  return { status: blockers.find(Boolean) || 'mergeable', broken };
}

export function squashes({ project, squash }: MergeRequest): boolean {
  return (
    project.settings.squash_option === 'always' || (squash && project.settings.squash_option !== 'never')
  );
}
