import * as z from 'zod';
import { numbered, paging } from '../../domain/inputs.ts';
import { assigneesOf, type Issue, issueUrl, readIssue } from '../../domain/issues/issue.ts';
import { iterationName } from '../../domain/issues/iterations.ts';
import { originalOf } from '../../domain/issues/move.ts';
import { linksOf, relatedRows } from '../../domain/issues/related.ts';
import { discussionsOf, threadRows } from '../../domain/merge-requests/threads.ts';
import { listPage, pagerOf } from '../../domain/paging.ts';
import { orUndefined } from '../../domain/reading.ts';
import { versionIfWhole } from '../../domain/text/description.ts';
import { isVersion, versionOf } from '../../domain/text/stored-text.ts';
import { conflict, invalidArgument } from '../../errors/errors.ts';
import { type ProjectContext, projectTool } from '../../gate/tool.ts';
import { MAX_PER_PAGE, type Pager } from '../../gitlab/gitlab.ts';
import {
  alreadyMasked,
  CONTENT_TOKENS,
  costOf,
  cutToFit,
  day,
  type Fields,
  ifAny,
  ifSet,
  type Reply,
  type Value,
} from '../../replies/replies.ts';
import { epicOf, familyOf } from './family.ts';

/** The parts of an issue in the order in which they are read. A cursor names one, and a place in it. */
const PARTS = ['description', 'related', 'comments'] as const;
const [DESCRIPTION, RELATED, COMMENTS] = [0, 1, 2];
/** A list is begun only with room for its longest row. */
const ROW_TOKENS = 1700;

interface Place {
  part: number;
  within?: string;
}

/** A reply's fields, filled in part by part. */
type Draft = Record<string, Value>;

function parseCursor(cursor: string | undefined): Place {
  if (!cursor) return { part: DESCRIPTION };
  const [name, within] = cursor.split('.');
  const part = PARTS.findIndex((each) => each === name);
  if (part !== -1) return { part, within };
  throw invalidArgument('That is not a cursor from get_issue. Copy it from the last reply.');
}

function stateOf({ project }: ProjectContext, issue: Issue): Value {
  if (issue.moved_to_id) return 'moved to another project';
  const [projectId, iid] = (issue.state === 'closed' && originalOf(issue)) || [];
  return projectId ? `closed as a duplicate${projectId === project.id ? ` of #${iid}` : ''}` : issue.state;
}

function summary(context: ProjectContext, issue: Issue, iid: number, url: string): Fields {
  return {
    iid,
    url,
    title: issue.title,
    state: stateOf(context, issue),
    type: issue.issue_type === 'issue' ? undefined : issue.issue_type,
    confidential: ifSet(issue.confidential),
    locked: ifSet(issue.discussion_locked),
    author: issue.author?.username,
    assignees: assigneesOf(issue),
    labels: ifAny(issue.labels),
    milestone: issue.milestone?.title,
    due: issue.due_date,
    iteration: issue.iteration ? iterationName(issue.iteration) : undefined,
    epic: epicOf(context, issue),
    weight: issue.weight,
    estimate: issue.time_stats?.human_time_estimate,
    spent: issue.time_stats?.human_total_time_spent,
    created: day(issue.created_at),
    updated: day(issue.updated_at) === day(issue.created_at) ? undefined : day(issue.updated_at),
    comment_count: issue.user_notes_count,
  };
}

function roomBeside(draft: Draft): number {
  return Math.max(CONTENT_TOKENS - costOf(draft), 100);
}

/** The place that it gives holds a version, so that pieces of two different texts are never joined. */
function addDescription(draft: Draft, stored: string, masked: string, within?: string): Place | undefined {
  const [offset = '0', seen] = within?.split('-') ?? [];
  if (within && (!isVersion(seen, versionOf(masked)) || !/^\d+$/.test(offset)))
    throw conflict('The description has changed since that cursor. Start again without it.');
  const shown = cutToFit(masked.slice(Number(offset)), roomBeside(draft));
  draft.version = versionIfWhole(stored, masked);
  draft.description = alreadyMasked(shown);
  const end = Number(offset) + shown.length;
  return end < masked.length ? { part: DESCRIPTION, within: `${end}-${versionOf(masked)}` } : undefined;
}

async function addList<Item>(
  draft: Draft,
  part: number,
  from: Place,
  pager: Pager<Item>,
  view: (item: Item) => Fields | Iterable<Fields>,
): Promise<Place | undefined> {
  const tokens = roomBeside(draft);
  if (tokens < ROW_TOKENS) return { part };
  const cursor = part === from.part ? from.within : undefined;
  const options = { perPage: MAX_PER_PAGE, defaultLimit: Infinity, tokens };
  const { rows, next } = await listPage(pager, { cursor }, view, options);
  draft[PARTS[part]!] = rows;
  return next.more ? { part, within: next.cursor } : undefined;
}

function reply(draft: Draft, next: Place | undefined): Reply {
  draft.more = !!next;
  if (next) draft.cursor = [PARTS[next.part], next.within].filter(Boolean).join('.');
  return { data: draft };
}

export const getIssue = projectTool({
  name: 'get_issue',
  title: 'Get an issue',
  access: 'read',
  description: 'Read an issue with its comments, linked issues and the merge requests that close it.',
  input: {
    iid: numbered('issues'),
    comments: z.boolean().default(true),
    mentions: z.boolean().optional().describe('Also merge requests that only mention it'),
    planning: z.boolean().optional().describe('Also status, parent and children'),
    cursor: paging.cursor,
  },
  async run({ iid, comments, mentions, planning, cursor }, context): Promise<Reply> {
    const { project, guard } = context;
    const from = parseCursor(cursor);
    const wantsRelated = from.part <= RELATED;
    // An issue counts its comments and the merge requests that close it. Nothing in it tells of its links:
    // even `updated_at` stays as it is when a link follows another change within a minute.
    const [issue, links] = await Promise.all([
      readIssue(project, iid),
      wantsRelated ? orUndefined(linksOf(project, iid)) : [],
    ]);
    if (!links) context.note('Linked issues are not available from this GitLab.');
    const url = issue.web_url ?? issueUrl(project, iid);
    const draft: Draft =
      from.part === DESCRIPTION && !from.within ? summary(context, issue, iid, url) : { iid, url };
    const family =
      wantsRelated && (planning || issue.issue_type === 'task')
        ? await familyOf(context, iid, issue)
        : undefined;
    if (family?.status) draft.status = family.status;
    const stored = from.part === DESCRIPTION && issue.description;
    let next = stored ? addDescription(draft, stored, guard.maskProse(stored), from.within) : undefined;

    const withMergeRequests = wantsRelated && (mentions || issue.merge_requests_count !== 0);
    const hasRelated = withMergeRequests || !!links?.length || !!family?.rows.length;
    const hasComments = comments && issue.user_notes_count !== 0;
    if (next || !(hasRelated || hasComments)) return reply(draft, next);

    const discussions = discussionsOf(project, { on: 'issue', iid });
    const [linked, firstPage] = await Promise.all([
      hasRelated ? relatedRows(context, iid, links ?? [], withMergeRequests) : [],
      hasComments && from.part < COMMENTS ? discussions(undefined, MAX_PER_PAGE) : undefined,
    ]);
    const related = [...(family?.rows ?? []), ...linked];
    if (related.length > 0) next = await addList(draft, RELATED, from, pagerOf(related), (row) => row);
    if (hasComments)
      next ??= await addList(
        draft,
        COMMENTS,
        from,
        async (position, perPage) => (!position && firstPage) || discussions(position, perPage),
        (discussion) => threadRows(discussion, guard),
      );
    return reply(draft, next);
  },
});
