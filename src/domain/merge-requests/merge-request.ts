import type { ExpandedMergeRequestSchema, MergeRequestSchemaWithBasicLabels } from '@gitbeaker/core';
import { type CodedError, conflict, hasCode, notFound } from '../../errors/errors.ts';
import type { Project, ProjectContext } from '../../gate/tool.ts';
import type { Loose, Query, Route } from '../../gitlab/gitlab.ts';
import { shortSha } from '../../replies/replies.ts';
import { commitSha, numbered } from '../inputs.ts';
import type { Person } from '../people/me.ts';
import { incompleteReply, orUndefined } from '../reading.ts';

export type MergeRequest = Loose<
  MergeRequestSchemaWithBasicLabels &
    Pick<
      ExpandedMergeRequestSchema,
      | 'diff_refs'
      | 'changes_count'
      | 'head_pipeline'
      | 'merge_error'
      | 'rebase_in_progress'
      | 'diverged_commits_count'
    > & { squash_on_merge: boolean }
>;

export type Approvals = Loose<{ approvals_left: number; approved_by: { user: Person }[] }>;

export const mergeRequestNumber = numbered('merge_requests');

/** The arguments of every tool that acts on the commit that was read. */
export const pinned = { iid: mergeRequestNumber, sha: commitSha };

export function urlOf(project: Project, iid: number | string): string {
  return `${project.url}/-/merge_requests/${iid}`;
}

export function usernames(users: Loose<Person>[] | null | undefined): string[] {
  return users?.flatMap((user) => user?.username ?? []) ?? [];
}

export function approvers(approvals: Approvals | undefined): string[] {
  return usernames(approvals?.approved_by?.flatMap((approval) => approval?.user ?? []));
}

/** For any read of a merge request, so that of several at once it does not matter which fails first. */
export async function existing<Read>(project: Project, iid: number, read: Promise<Read>): Promise<Read> {
  const found = await orUndefined(read, 'not_found');
  if (found) return found;
  throw notFound(
    `${project.path} has no merge request !${iid}. list_merge_requests shows those that it has.`,
  );
}

export function readMergeRequest(project: Project, iid: number, options?: object): Promise<MergeRequest> {
  return existing(
    project,
    iid,
    project.gitlab.get((api, id) => api.mergeRequests.show(id, iid, options)) as Promise<MergeRequest>,
  );
}

export function readApprovals(project: Project, iid: number): Promise<Approvals> {
  return project.gitlab.get((api, id) =>
    api.approvals.showConfiguration(id, { mergerequestIId: iid }),
  ) as Promise<Approvals>;
}

export function mergeRequestsRoute(query: Query): Route<MergeRequest[]> {
  return (api, projectId) => api.mergeRequests.all({ ...query, projectId }) as Promise<MergeRequest[]>;
}

export function headMoved(sha: string, head: string): CodedError {
  return conflict(
    `The merge request's head is ${shortSha(head)}, not ${shortSha(sha)}: it has moved since you read it. Read it again with get_merge_request, and use the new sha.`,
  );
}

/** The head in full, if it is the commit that was read. */
export function pinnedHead({ sha: head }: MergeRequest, sha: string): string {
  if (!head) throw incompleteReply("the merge request's head");
  if (!head.startsWith(sha)) throw headMoved(sha, head);
  return head;
}

/** The credential has just worked, so a bare 401 to a merge or an approval is GitLab's word for "you may not". */
export function isNotPermitted(error: unknown): boolean {
  return (
    hasCode(error, 'gitlab_credential', 'gitlab_refused', 'gitlab_forbidden') && error.facts.status === 401
  );
}

export function assertOpen({ state }: MergeRequest): void {
  if (state === 'opened') return;
  const next = state === 'closed' ? ' save_merge_request can reopen it.' : '';
  throw conflict(`The merge request is ${state ?? 'in an unknown state'}.${next}`);
}

/** A deleted fork leaves null. */
export function isFromFork({ source_project_id: source }: MergeRequest, project: Project): boolean {
  return source !== undefined && source !== project.id;
}

/** The project of the source branch, to read. Undefined for a fork that is closed or gone. */
export async function sourceProject(
  { project, projects }: ProjectContext,
  mergeRequest: MergeRequest,
): Promise<Project | undefined> {
  if (!isFromFork(mergeRequest, project)) return project;
  return mergeRequest.source_project_id ? projects.related(mergeRequest.source_project_id) : undefined;
}
