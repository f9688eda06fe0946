import { CodedError } from '../../errors.ts';
import type { Fields } from '../../gate/reply.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import type { Page, Pager } from '../../gitlab/rest.ts';
import { listPage, pagerOf } from '../paging.ts';
import { diffRows, type FileDiff, touchesPath } from '../repository/diffs.ts';
import { diffVersion, filePager, FILES_PER_PAGE, hasDiff, listedFiles, listsEveryFile } from './changes.ts';
import { type MergeRequest, readMergeRequest } from './merge-request.ts';

const NOT_READY =
  'GitLab has not worked out the diff yet, so it is missing here. That does not mean that nothing changed. Ask again in a few seconds.';
const FILES_MISSING =
  'GitLab does not list every changed file, so this diff is incomplete. list_commits and get_diff show it commit by commit.';

interface DiffRequest {
  iid: number;
  path: string;
  cursor?: string;
  tokens: number;
  /** GitLab's first page, if it was asked for once the merge request had been read. */
  firstPage?: Page<FileDiff>;
}

function startAgain(): CodedError {
  return new CodedError(
    'conflict',
    'The merge request changed while you were reading its diff, so the pages would not fit together. Start again without cursor.',
  );
}

/** One reply's worth of the diff of `mergeRequest` as it was read. A cursor holds to that same diff. */
export async function diffPage(
  { project, guard }: ProjectContext,
  mergeRequest: MergeRequest,
  { iid, path, cursor, tokens, firstPage }: DiffRequest,
): Promise<Fields> {
  const version = diffVersion(mergeRequest);
  const [, cursorVersion = version, place = cursor] = /^([\da-f]+)\.(.+)$/.exec(cursor ?? '') ?? [];
  if (cursorVersion !== version) throw startAgain();
  if (!hasDiff(mergeRequest)) return { missing: NOT_READY };

  // One file can be on any page, so those are asked for together.
  const source = path ? pagerOf(await listedFiles(project, iid)) : filePager(project, iid);
  let isComplete = !String(mergeRequest.changes_count).endsWith('+');
  const pager: Pager<FileDiff> = async (position, perPage) => {
    const page = firstPage && position === undefined ? firstPage : await source(position, perPage);
    const listed = (Number(position ?? 1) - 1) * perPage + page.items.length;
    if (page.next === undefined) isComplete = listsEveryFile(mergeRequest, listed);
    return page;
  };
  const { rows, next } = await listPage(
    pager,
    { cursor: place },
    (file) => (touchesPath(file, path) ? diffRows(file, guard) : undefined),
    { defaultLimit: Infinity, perPage: FILES_PER_PAGE, tokens },
  );
  if (diffVersion(await readMergeRequest(project, iid)) !== version) throw startAgain();
  return {
    files: rows,
    missing: isComplete ? undefined : FILES_MISSING,
    more: next.more,
    cursor: next.cursor && `${version}.${next.cursor}`,
  };
}
