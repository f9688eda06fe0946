import { z } from 'zod';
import { CodedError } from '../../errors.ts';
import { costOf } from '../../gate/render.ts';
import { code, type Fields, type Reply } from '../../gate/reply.ts';
import { CONTENT_TOKENS, cutToFit } from '../../gate/tokens.ts';
import { type ProjectContext, projectTool } from '../../gate/tool.ts';
import { LARGEST_PAGE } from '../../gitlab/rest.ts';
import type { Guard } from '../../guardrails/guardrails.ts';
import { numbered, paging } from '../inputs.ts';
import { discussionsOf, threadRows } from '../merge-requests/threads.ts';
import { listPage, pagerOf } from '../paging.ts';
import { day, ifAny, ifSet } from '../views.ts';
import { descriptionVersion, digest } from './description.ts';
import { assigneesOf, type Issue, issueUrl, readIssue } from './issue.ts';
import { linkedIssues, relatedMergeRequests } from './related.ts';

/** The parts of an issue in the order in which they are read. A cursor names one, and a place in it. */
const PARTS = ['description', 'related', 'comments'] as const;
const [DESCRIPTION, RELATED, COMMENTS] = [0, 1, 2];
/** A list is begun only with room for its longest row. */
const ROW_TOKENS = 1700;

interface Place {
  part: number;
  within: string | undefined;
}

function parseCursor(cursor: string | undefined): Place {
  if (!cursor) return { part: DESCRIPTION, within: undefined };
  const [name, within] = cursor.split('.');
  const part = PARTS.findIndex((each) => each === name);
  if (part !== -1) return { part, within };
  throw new CodedError(
    'invalid_argument',
    'That is not a cursor from get_issue. Copy it from the last reply.',
  );
}

function summary(issue: Issue): Fields {
  return {
    title: issue.title,
    state: issue.moved_to_id ? 'moved to another project' : issue.state,
    type: issue.issue_type === 'issue' ? undefined : issue.issue_type,
    confidential: ifSet(issue.confidential),
    locked: ifSet(issue.discussion_locked),
    author: issue.author?.username,
    assignees: assigneesOf(issue),
    labels: ifAny(issue.labels),
    milestone: issue.milestone?.title,
    due: issue.due_date,
    weight: issue.weight,
    created: day(issue.created_at),
    updated: day(issue.updated_at),
    comment_count: issue.user_notes_count,
  };
}

/** The place holds a digest, so that pieces of two different texts are never joined. */
function descriptionFrom(
  stored: string,
  within: string | undefined,
  tokens: number,
  guard: Guard,
): { shown: string; next?: string } {
  const text = guard.maskProse(stored);
  const [offset = '0', seen] = within?.split('-') ?? [];
  if (within && (seen !== digest(text) || !/^\d+$/.test(offset)))
    throw new CodedError(
      'conflict',
      'The description has changed since that cursor. Start again without it.',
    );
  const shown = cutToFit(text.slice(Number(offset)), tokens);
  const end = Number(offset) + shown.length;
  return { shown, next: end < text.length ? `${end}-${digest(text)}` : undefined };
}

async function read(
  context: ProjectContext,
  { iid, mentions }: { iid: number; mentions?: boolean },
  from: Place,
): Promise<{ fields: Fields; next?: Place }> {
  const { project, guard } = context;
  const within = (part: number): string | undefined => (part === from.part ? from.within : undefined);
  // An issue counts its comments and the merge requests that close it, but not its links.
  const [issue, links] = await Promise.all([
    readIssue(project, iid),
    from.part <= RELATED ? linkedIssues(context, iid) : [],
  ]);
  let fields: Fields = { iid, url: issue.web_url ?? issueUrl(project, iid) };
  if (from.part === DESCRIPTION && !from.within) fields = { ...fields, ...summary(issue) };
  const room = (): number => Math.max(CONTENT_TOKENS - costOf(fields), 100);

  if (from.part === DESCRIPTION && issue.description) {
    const { shown, next } = descriptionFrom(issue.description, from.within, room(), guard);
    fields = { ...fields, version: descriptionVersion(issue.description, guard), description: code(shown) };
    if (next) return { fields, next: { part: DESCRIPTION, within: next } };
  }

  const wantsMergeRequests = from.part <= RELATED && (mentions || issue.merge_requests_count !== 0);
  const hasComments = issue.user_notes_count !== 0;
  const discussions = discussionsOf(project, { on: 'issue', iid });
  const [mergeRequests, firstPage] = await Promise.all([
    wantsMergeRequests ? relatedMergeRequests(context, iid) : [],
    hasComments && !within(COMMENTS) ? discussions(undefined, LARGEST_PAGE) : undefined,
  ]);
  const list = { perPage: LARGEST_PAGE, defaultLimit: Infinity };

  if (links.length + mergeRequests.length > 0) {
    const tokens = room();
    if (tokens < ROW_TOKENS && from.part < RELATED)
      return { fields, next: { part: RELATED, within: undefined } };
    const related = pagerOf([...mergeRequests, ...links]);
    const { rows, next } = await listPage(related, { cursor: within(RELATED) }, (row) => row, {
      ...list,
      tokens,
    });
    fields = { ...fields, related: rows };
    if (next.more) return { fields, next: { part: RELATED, within: next.cursor } };
  }

  if (!hasComments) return { fields };
  const tokens = room();
  if (tokens < ROW_TOKENS) return { fields, next: { part: COMMENTS, within: undefined } };
  const { rows, next } = await listPage(
    async (position, perPage) => (!position && firstPage) || discussions(position, perPage),
    { cursor: within(COMMENTS) },
    (discussion) => threadRows(discussion, guard),
    { ...list, tokens },
  );
  return {
    fields: { ...fields, comments: rows },
    next: next.more ? { part: COMMENTS, within: next.cursor } : undefined,
  };
}

export const getIssue = projectTool({
  name: 'get_issue',
  title: 'Get an issue',
  access: 'read',
  description: 'Read an issue with its comments, linked issues and the merge requests that close it.',
  input: {
    iid: numbered('issues'),
    mentions: z.boolean().optional().describe('Also merge requests that only mention it'),
    cursor: paging.cursor,
  },
  async run(args, context): Promise<Reply> {
    const { fields, next } = await read(context, args, parseCursor(args.cursor));
    const cursor = next && [PARTS[next.part], next.within].filter(Boolean).join('.');
    return { data: { ...fields, more: !!next, cursor } };
  },
});
