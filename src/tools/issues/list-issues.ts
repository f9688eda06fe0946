import * as z from 'zod';
import { projectOrGroup, projectOrGroupInput, type Scope } from '../../domain/groups.ts';
import { paging } from '../../domain/inputs.ts';
import { type Issue, issueType, issueUrl, stateOf } from '../../domain/issues/issue.ts';
import { iterationFinder, openIterations } from '../../domain/issues/iterations.ts';
import { filterQuery, periodInput, wildcard } from '../../domain/issues/list-filters.ts';
import { listWork, namesOf } from '../../domain/issues/listing.ts';
import { nameList, oneName } from '../../domain/issues/names.ts';
import { progressOf } from '../../domain/issues/progress.ts';
import { isMe } from '../../domain/people/me.ts';
import { defineTool } from '../../gate/tool.ts';
import { type Reply, withoutRepeats } from '../../replies/replies.ts';
import { issueRow, MAY_REPEAT } from './rows.ts';

/** Characters of a description: enough to triage by, and to tell a search's hits apart. */
const [PARAGRAPH, SENTENCE] = [300, 120];

const ORDERS = {
  newest: { order_by: 'created_at', sort: 'desc' },
  oldest: { order_by: 'created_at', sort: 'asc' },
  updated: { order_by: 'updated_at', sort: 'desc' },
  due: { order_by: 'due_date', sort: 'asc' },
};

async function iterationFilter(scope: Scope, typed: string): Promise<string | number | null | undefined> {
  // Where there are no iterations, GitLab would ignore the filter.
  if (wildcard(typed)) await openIterations(namesOf(scope), undefined)(undefined, 1);
  return wildcard(typed) ?? (await iterationFinder(namesOf(scope))(typed)).id;
}

export const listIssues = defineTool({
  name: 'list_issues',
  title: 'List issues',
  access: 'read',
  description: `List or search a project's or group's issues, open ones by default. A filter takes a name, "me" or "none".`,
  input: {
    ...projectOrGroupInput,
    search: z.string().max(1000).optional(),
    state: stateOf('opened', 'closed', 'all').optional(),
    labels: nameList.optional(),
    assignee: oneName.optional(),
    author: oneName.optional(),
    milestone: oneName.optional(),
    iteration: oneName.optional().describe('Title, date, current or next'),
    type: issueType.optional(),
    ...periodInput,
    sort: z.enum(['newest', 'oldest', 'updated', 'due']).optional(),
    descriptions: z.boolean().optional().describe('Show their starts'),
    ...paging,
  },
  async run(args, context): Promise<Reply> {
    const scope = await projectOrGroup(context, args);
    const { project } = scope;
    const { search, state = 'opened', sort = 'newest' } = args;
    const [shared, iteration] = await Promise.all([
      filterQuery(context, scope, args),
      args.iteration && iterationFilter(scope, args.iteration),
    ]);
    const timebox = wildcard(args.milestone);
    const milestone = timebox && { milestone: undefined, milestone_id: timebox };
    const filters = { ...shared, ...milestone, iteration_id: iteration, issue_type: args.type };
    const characters = args.descriptions ? PARAGRAPH : search && args.descriptions !== false ? SENTENCE : 0;
    // A count of hits would tell what masked text holds.
    const showsProgress = (args.milestone || args.iteration) && !args.cursor && !search && !isMe(args.author);
    const [{ head, rows, next }, progress] = await Promise.all([
      listWork<Issue>(
        context,
        scope,
        { kind: 'issues', order: ORDERS[sort], query: { state, ...filters } },
        args,
        (issue, place) => ({
          ...place,
          ...issueRow(issue, state === 'all', { characters, search }, context.guard),
        }),
      ),
      project && showsProgress ? progressOf(project, filters) : undefined,
    ]);
    const url = project && issueUrl(project, '<iid>');
    return {
      data: { url, state, ...head, progress, ...withoutRepeats('issues', rows, MAY_REPEAT), ...next },
    };
  },
});
