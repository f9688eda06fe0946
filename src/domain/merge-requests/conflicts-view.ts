import { conflict, notFound, quoted } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { type ConflictHunk, describeConflict } from '../../git/conflicts.ts';
import type { Conflict, ConflictKind, Merge } from '../../git/merge.ts';
import type { GitSession } from '../../git/session.ts';
import {
  alreadyMasked,
  CONTENT_TOKENS,
  costOf,
  type Fields,
  ifAny,
  partsOf,
  shortSha,
} from '../../replies/replies.ts';
import { listPage, pagerOf } from '../paging.ts';
import { changedFiles, pathsIn } from '../repository/changed-files.ts';
import { findBranch } from '../repository/commits.ts';
import { openGit } from '../repository/git.ts';
import { targetTip } from './branch-writes.ts';
import {
  cannotMerge,
  type Commits,
  commitsToMerge,
  mergeTarget,
  otherWays,
  shownVersion,
  versionOf,
} from './conflicts.ts';
import { assertOpen, isFromFork, readMergeRequest } from './merge-request.ts';

/** Begins every cursor of this view. */
export const CONFLICTS_CURSOR = 'conflicts-';

const MAX_NAMED_FILES = 100;
const PART_TOKENS = 2500;

const KINDS: Record<ConflictKind, string> = {
  content: 'changed on both sides',
  both_added: 'added on both sides',
  deleted_by_us: 'deleted on the source, changed on the target',
  deleted_by_them: 'changed on the source, deleted on the target',
  binary: 'binary, changed on both sides',
  too_large: 'changed on both sides, too large to show',
  link: 'a symbolic link, changed on both sides',
  mode: 'executable on one side only',
};

function withMarkers({ before, ours, base, theirs, after }: ConflictHunk): string {
  const sections = [
    before,
    '<<<<<<< source',
    ours,
    '||||||| base',
    base,
    '=======',
    theirs,
    '>>>>>>> target',
    after,
  ];
  return sections
    .map((text) => (text === '' || text.endsWith('\n') ? text : `${text}\n`))
    .join('')
    .replaceAll('\r\n', '\n');
}

async function rowsOf({ guard }: ProjectContext, git: GitSession, file: Conflict): Promise<Fields[]> {
  const { path, kind } = file;
  const hunks = await describeConflict(git, file, (text) => guard.maskLong(text));
  if (hunks.length === 0) return [{ path, whole_file: KINDS[kind] }];
  return hunks.flatMap((hunk) =>
    partsOf(withMarkers(hunk), PART_TOKENS).map((part, index) => ({
      path,
      hunk: `${hunk.number} of ${hunks.length}${index > 0 ? ', continued' : ''}`,
      line: index > 0 ? undefined : hunk.line,
      text: alreadyMasked(part),
    })),
  );
}

function namesOf(paths: readonly string[]): string[] {
  const more = paths.length - MAX_NAMED_FILES;
  return more > 0 ? [...paths.slice(0, MAX_NAMED_FILES), `and ${more} more`] : [...paths];
}

async function pageOf(
  context: ProjectContext,
  git: GitSession,
  merged: Merge,
  { path, cursor }: Wanted,
): Promise<Fields> {
  const start = `${CONFLICTS_CURSOR}${versionOf(merged)}-`;
  if (cursor && !cursor.startsWith(start))
    throw conflict('The conflicts have changed since that page. Read them again, without cursor.');
  const files = merged.conflicts.filter((each) => !path || `${each.path}/`.startsWith(`${path}/`));
  if (path && files.length === 0)
    throw notFound(`There is no conflict in ${quoted(path)}. Leave path out to see all.`);
  const rows: Fields[][] = [];
  for (const file of files) rows.push(await rowsOf(context, git, file));
  // A lock file can fill many pages, and is mostly settled unread.
  const shortestFirst = rows
    .map((each) => ({ each, cost: costOf(each) }))
    .sort((a, b) => a.cost - b.cost)
    .map(({ each }) => each);
  const names = cursor ? undefined : namesOf(merged.conflicts.map((each) => each.path));
  const page = await listPage(
    pagerOf(shortestFirst),
    { cursor: cursor?.slice(start.length) },
    (each) => each,
    {
      defaultLimit: Infinity,
      tokens: CONTENT_TOKENS - costOf(names),
    },
  );
  return {
    files_in_conflict: names,
    conflicts: page.rows,
    more: page.next.more,
    cursor: page.next.cursor && start + page.next.cursor,
    next: 'Settle all with resolve_conflicts and this sha. For each file give hunks, one for each conflict in order, or keep.',
  };
}

/** The most that REST can tell: a conflict is in one of these. */
async function changedOnBothSides(
  { project }: ProjectContext,
  { base, ours, theirs }: Commits,
): Promise<string[] | undefined> {
  const [own, other] = await Promise.all(
    [ours, theirs].map((to) => changedFiles(project, { from: base, to, straight: true })),
  );
  if (!own || !other) return undefined;
  const theirPaths = new Set(pathsIn(other));
  return ifAny(namesOf([...new Set(pathsIn(own))].filter((path) => theirPaths.has(path))));
}

interface Wanted {
  path?: string;
  cursor?: string;
}

/** A page of the conflicts between a merge request's branch and its target, as both stand now. */
export async function showConflicts(context: ProjectContext, iid: number, wanted: Wanted): Promise<Fields> {
  const { project } = context;
  const mergeRequest = await readMergeRequest(project, iid);
  assertOpen(mergeRequest);
  // The branch knows of a push before the merge request does.
  const [branch, theirs] = await Promise.all([
    isFromFork(mergeRequest, project) ? undefined : findBranch(project, mergeRequest.source_branch ?? ''),
    targetTip(project, mergeRequest),
  ]);
  const head = branch?.commit.id ?? mergeRequest.sha ?? '';
  const commits = await commitsToMerge(context, mergeRequest, head, theirs);
  const heading = {
    sha: shortSha(head),
    source: mergeRequest.source_branch,
    target: mergeRequest.target_branch,
  };

  const git = openGit(context, project);
  let merged: Merge | undefined;
  try {
    merged = await mergeTarget(git, commits);
  } catch (error) {
    if (!cannotMerge(error)) throw error;
    return {
      ...heading,
      conflicts: `cannot be shown or settled here. ${error.message}`,
      changed_on_both_sides: await changedOnBothSides(context, commits),
      next: otherWays(mergeRequest),
    };
  }
  if (!merged) return { ...heading, conflicts: 'none: the branch is up to date' };
  if (merged.conflicts.length === 0)
    return {
      ...heading,
      conflicts: 'none',
      next: 'resolve_conflicts without files brings the branch up to date.',
    };
  const page = await pageOf(context, git, merged, wanted);
  await shownVersion(context, iid, head).set(versionOf(merged));
  return { ...heading, ...page };
}
