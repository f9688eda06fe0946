import { CodedError } from '../../errors.ts';
import type { Project } from '../../gate/project.ts';
import { at } from '../../gitlab/endpoint.ts';
import type { Pager } from '../../gitlab/rest.ts';
import type { FileDiff } from '../repository/diffs.ts';
import { type MergeRequest, pinnedHead, poll, readMergeRequest } from './merge-request.ts';

/** GitLab serves no more, whatever is asked. */
export const FILES_PER_PAGE = 30;
/** The highest limit that an administrator can give GitLab. */
const MOST_FILES = 3000;
const PREPARING_PAUSES_MS = [200, 600, 1200];

export function hasDiff({ diff_refs: refs }: MergeRequest): boolean {
  return !!(refs?.base_sha && refs.start_sha && refs.head_sha);
}

/** A new merge request gets its diff a moment later, so this waits a little for it. */
export function readPrepared(project: Project, iid: number): Promise<MergeRequest> {
  return poll(
    () => readMergeRequest(project, iid),
    (mergeRequest) => hasDiff(mergeRequest) || mergeRequest.state !== 'opened',
    PREPARING_PAUSES_MS,
  );
}

/** GitLab serves only its latest diff and does not say which that is. This is equal before and after a sound read. */
export function diffVersion({ sha, diff_refs: refs }: MergeRequest): string {
  return [sha, refs?.base_sha].map((each) => each?.slice(0, 8)).join('');
}

export function filePager(project: Project, iid: number): Pager<FileDiff> {
  return project.rest.pager(at`merge_requests/${iid}/diffs`);
}

export async function listedFiles(project: Project, iid: number): Promise<FileDiff[]> {
  return (await project.rest.all<FileDiff>(at`merge_requests/${iid}/diffs`, {}, MOST_FILES)).items;
}

/** A count such as "1000+" means that GitLab dropped files. */
export function listsEveryFile({ changes_count: count }: MergeRequest, listed: number): boolean {
  return Number(count ?? 0) <= listed;
}

/** The files that GitLab lists for exactly this state of the merge request. */
export async function filesAsRead(
  project: Project,
  iid: number,
  mergeRequest: MergeRequest,
): Promise<FileDiff[]> {
  if (!hasDiff(mergeRequest))
    throw new CodedError('conflict', 'GitLab has not worked out the diff yet. Try again in a few seconds.');
  const files = await listedFiles(project, iid);
  const now = await readMergeRequest(project, iid);
  pinnedHead(now, mergeRequest.sha ?? '');
  if (diffVersion(now) === diffVersion(mergeRequest) && now.target_branch === mergeRequest.target_branch)
    return files;
  throw new CodedError('conflict', 'The target has changed just now. Read the merge request again.');
}
