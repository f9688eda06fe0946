import * as z from 'zod';
import { paging } from '../../domain/inputs.ts';
import { blockersOf } from '../../domain/merge-requests/blockers.ts';
import { type Changed, readChanged } from '../../domain/merge-requests/changes.ts';
import { CONFLICTS_CURSOR, showConflicts } from '../../domain/merge-requests/conflicts-view.ts';
import { readCurrent } from '../../domain/merge-requests/current.ts';
import {
  type Approvals,
  approvers,
  type MergeRequest,
  mergeRequestNumber,
  readApprovals,
  readMergeRequest,
  urlOf,
} from '../../domain/merge-requests/merge-request.ts';
import { lastReviewed, reviewed } from '../../domain/merge-requests/last-review.ts';
import { allDiscussions, type Discussion, textRows } from '../../domain/merge-requests/threads.ts';
import { listPage, pagerOf } from '../../domain/paging.ts';
import { isMe } from '../../domain/people/me.ts';
import { orUndefined } from '../../domain/reading.ts';
import { tagsWith } from '../../domain/repository/commit-diff.ts';
import { showsLines } from '../../domain/repository/diffs.ts';
import { cleanPath } from '../../domain/repository/paths.ts';
import { DESCRIPTION_TOKENS, descriptionVersion } from '../../domain/text/description.ts';
import { type Guard, type ProjectContext, projectTool } from '../../gate/tool.ts';
import type { Listing } from '../../gitlab/gitlab.ts';
import {
  CONTENT_TOKENS,
  costOf,
  cutToFit,
  type Fields,
  ifAny,
  ifSet,
  prose,
  type Reply,
  shortSha,
} from '../../replies/replies.ts';
import { diffPage, type DiffRequest, nextDiffPage, prepareDiff } from './diff-page.ts';
import { chooseThreads, threadFields } from './thread-summary.ts';
import { originOf, summaryOf } from './views.ts';

/** The threads' share of a reply in which the diff wants room too. */
const THREAD_TOKENS = 1600;
const MAX_THREADS = 1000;
const DESCRIPTION_CURSOR = 'description';
const PARTS = ['description', 'diff', 'threads'] as const;

type Part = (typeof PARTS)[number];

function staleness(pushed: string | undefined): string | undefined {
  return (
    pushed &&
    `The branch is already at ${shortSha(pushed)}, which GitLab has not yet added here. Ask again in a few seconds.`
  );
}

function standing(mergeRequest: MergeRequest, approvals: Approvals | undefined): Fields {
  const isOpen = mergeRequest.state === 'opened';
  return {
    approvals: approvals ? undefined : 'unavailable on this GitLab, or to this user',
    approved_by: ifAny(approvers(approvals)),
    approvals_needed: approvals?.approvals_left || undefined,
    merge_blocked_by: isOpen ? blockersOf(mergeRequest, approvals).join('; ') || 'nothing' : undefined,
    auto_merge: ifSet(isOpen && mergeRequest.merge_when_pipeline_succeeds),
    merge_commit: isOpen
      ? undefined
      : shortSha(mergeRequest.merge_commit_sha ?? mergeRequest.squash_commit_sha),
  };
}

async function overview(context: ProjectContext, request: DiffRequest, asked?: Part[]): Promise<Fields> {
  const { project, guard } = context;
  const { iid, since } = request;
  // A second look at a merge request need not repeat its description.
  const shows = (part: Part): boolean => asked?.includes(part) ?? !(since && part === 'description');
  const showsDiff = shows('diff') || !!since || request.diff !== undefined;
  const readBeside = (): Promise<[Approvals | undefined, Listing<Discussion> | undefined]> =>
    Promise.all([
      orUndefined(readApprovals(project, iid)),
      orUndefined(allDiscussions(project, { on: 'merge_request', iid }, MAX_THREADS)),
    ]);
  const [{ mergeRequest, pushed, waited }, beside] = await Promise.all([
    readCurrent<Changed>(context, iid, {
      checked: true,
      read: showsDiff ? () => readChanged(project, iid) : undefined,
    }),
    readBeside(),
  ]);
  // Catching up with a push resets approvals and moves threads.
  const [approvals, discussions] = waited ? await readBeside() : beside;
  const landed =
    mergeRequest.state === 'merged' && (mergeRequest.merge_commit_sha ?? mergeRequest.squash_commit_sha);
  const [tags, origin, prepared] = await Promise.all([
    landed ? tagsWith(project, landed) : undefined,
    originOf(context, mergeRequest),
    showsDiff ? prepareDiff(context, mergeRequest, request) : undefined,
  ]);
  const { description, sha } = mergeRequest;
  const heading = {
    ...summaryOf(mergeRequest),
    sha: shortSha(sha),
    stale: staleness(pushed),
    ...origin,
    ...standing(mergeRequest, approvals),
    in_tags: tags,
    url: urlOf(project, iid),
    ...(shows('description') && {
      version: descriptionVersion(description, guard),
      description: prose(description, {
        tokens: DESCRIPTION_TOKENS,
        rest: `Give cursor "${DESCRIPTION_CURSOR}" for the rest.`,
      }),
    }),
  };
  const left = CONTENT_TOKENS - costOf(heading);
  const threads =
    discussions && chooseThreads(discussions, shows('threads') ? (asked ? 'asked' : 'latest') : 'none');
  const diff = showsDiff
    ? await diffPage(context, prepared, left - (threads?.shown.length ? THREAD_TOKENS : 0))
    : {};
  const isWhole = !!prepared?.isPlain && !diff.more && !diff.missing && !since;
  return {
    ...heading,
    files_changed: isWhole ? undefined : mergeRequest.changes_count,
    ...diff,
    ...(threads
      ? await threadFields(context, threads, {
          tokens: left - costOf(diff),
          head: () => sha,
          omitsCode: ({ commit, path, from, to }) =>
            isWhole && commit === sha && showsLines(prepared.files, path, [from, to]),
        })
      : { threads: 'unavailable to this user' }),
  };
}

async function restOfDescription(mergeRequest: MergeRequest, cursor: string, guard: Guard): Promise<Fields> {
  const whole = guard.maskProse(mergeRequest.description ?? '');
  const { rows, next } = await listPage(
    pagerOf(textRows(whole.slice(cutToFit(whole, DESCRIPTION_TOKENS).length))),
    { cursor: cursor.slice(DESCRIPTION_CURSOR.length) },
    (row) => row,
  );
  return { description: rows, more: next.more, cursor: next.cursor && DESCRIPTION_CURSOR + next.cursor };
}

export const getMergeRequest = projectTool({
  name: 'get_merge_request',
  title: 'Get a merge request',
  access: 'read',
  description:
    "Show a merge request's status, with what blocks it, and the parts in `show` (default: all; [] for none). With `path`, only that part of the diff.",
  input: {
    iid: mergeRequestNumber,
    show: z.array(z.enum(PARTS)).optional(),
    path: z.string().optional(),
    since: reviewed.optional().describe('Only what changed since a sha, or "me": my last review'),
    diff: z.boolean().optional().describe('false: file names only'),
    conflicts: z.boolean().optional().describe('Show its merge conflicts instead'),
    cursor: paging.cursor,
  },
  async run({ cursor, conflicts, show, path = '', ...args }, context): Promise<Reply> {
    const { project, guard } = context;
    const { iid } = args;
    const since = isMe(args.since) ? await lastReviewed(context, iid) : args.since;
    const request = { ...args, since, path: cleanPath(path) };
    if (conflicts || cursor?.startsWith(CONFLICTS_CURSOR))
      return { data: await showConflicts(context, iid, { path: request.path, cursor }) };
    if (cursor?.startsWith(DESCRIPTION_CURSOR))
      return { data: await restOfDescription(await readMergeRequest(project, iid), cursor, guard) };
    if (cursor) return { data: await nextDiffPage(context, request, cursor) };
    if (!request.path) return { data: await overview(context, request, show) };
    const { mergeRequest, pushed } = await readCurrent(context, iid, {
      read: () => readChanged(project, iid),
    });
    const diff = await diffPage(context, await prepareDiff(context, mergeRequest, request));
    return { data: { sha: shortSha(mergeRequest.sha), stale: staleness(pushed), ...diff } };
  },
});
