import { CodedError } from '../../errors.ts';
import type { Project } from '../../gate/project.ts';
import { at } from '../../gitlab/endpoint.ts';
import { unless } from '../outcomes.ts';
import type { FileDiff } from '../repository/diffs.ts';
import { existing, type MergeRequest, poll, readMergeRequest } from './merge-request.ts';

const PREPARING_PAUSES_MS = [200, 600, 1200];

/** A merge request with the files of exactly its `diff_refs`. */
export type Changed = MergeRequest & { changes?: FileDiff[] | null };

function hasDiff({ diff_refs: refs }: MergeRequest): boolean {
  return !!(refs?.base_sha && refs.start_sha && refs.head_sha);
}

/** A new merge request gets its diff a moment later, so this waits a little for it. */
function oncePrepared<Read extends MergeRequest>(read: () => Promise<Read>): Promise<Read> {
  return poll(read, (each) => hasDiff(each) || each.state !== 'opened', PREPARING_PAUSES_MS);
}

export function readPrepared(project: Project, iid: number): Promise<MergeRequest> {
  return oncePrepared(() => readMergeRequest(project, iid));
}

/**
 * Only `changes` gives the head and its diff in one reply, so that no push can come between them. Its
 * successor, `diffs`, names no commit. GitLab keeps the older route for as long as version 4 of its API.
 */
export function readChanged(project: Project, iid: number): Promise<Changed> {
  const read = (uncollapsed: boolean): Promise<Changed> =>
    existing(
      project,
      iid,
      project.rest.get(at`merge_requests/${iid}/changes`, { access_raw_diffs: uncollapsed }),
    );
  return oncePrepared(async () => (await unless(read(true), 'too_large')) ?? read(false));
}

/** Undefined while GitLab has not worked out the diff. */
export function filesIn(changed: Changed): FileDiff[] | undefined {
  return hasDiff(changed) ? changed.changes?.filter(Boolean) : undefined;
}

export function requireFiles(changed: Changed): FileDiff[] {
  const files = filesIn(changed);
  if (files) return files;
  throw new CodedError('conflict', 'GitLab has not worked out the diff yet. Try again in a few seconds.');
}

/** Differs whenever the diff can. */
export function diffVersion({ sha, diff_refs: refs }: MergeRequest): string {
  return [sha, refs?.base_sha].map((each) => each?.slice(0, 7)).join('');
}

/** A count such as "1000+" means that GitLab dropped files. */
export function listsEveryFile({ changes_count: count }: MergeRequest, files: readonly FileDiff[]): boolean {
  return Number(count ?? 0) <= files.length;
}
