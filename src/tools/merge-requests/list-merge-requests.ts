import * as z from 'zod';
import { projectOrGroup, projectOrGroupInput } from '../../domain/groups.ts';
import { branchName, date, paging } from '../../domain/inputs.ts';
import { stateOf } from '../../domain/issues/issue.ts';
import { filterQuery, periodInput } from '../../domain/issues/list-filters.ts';
import { listWork } from '../../domain/issues/listing.ts';
import { nameList, oneName } from '../../domain/issues/names.ts';
import { mergeStatus } from '../../domain/merge-requests/blockers.ts';

import { type MergeRequest, urlOf, usernames } from '../../domain/merge-requests/merge-request.ts';
import { mergedBetween } from '../../domain/merge-requests/merged-between.ts';
import { standingsOf, UNKNOWN_STANDING } from '../../domain/merge-requests/standings.ts';
import { touching } from '../../domain/merge-requests/touching.ts';
import { cleanPath } from '../../domain/repository/paths.ts';
import { invalidArgument } from '../../errors/errors.ts';
import { defineTool } from '../../gate/tool.ts';
import { MAX_PER_PAGE } from '../../gitlab/gitlab.ts';
import { day, excerpt, type Fields, type Reply, shortSha, withoutRepeats } from '../../replies/replies.ts';

const LATEST_ACTIVITY = { order_by: 'updated_at', sort: 'desc' };

const PATH_PAGE = 50;
const MAY_REPEAT = ['author', 'reviewers', 'target', 'labels', 'status', 'pipeline', 'merged', 'updated'];

function rowOf(each: MergeRequest, withState: boolean): Fields {
  // A deleted fork leaves null.
  const isFromFork = each.source_project_id !== undefined && each.source_project_id !== each.project_id;
  return {
    iid: each.iid,
    title: excerpt(each.title, 120),
    state: withState ? each.state : undefined,
    author: each.author?.username,
    reviewers: usernames(each.reviewers),
    source: isFromFork ? '(a fork)' : each.source_branch,
    target: each.target_branch,
    labels: (each.labels as { name?: string }[] | undefined)?.map((label) => label?.name),
    status: each.state === 'opened' ? mergeStatus(each) : undefined,
    // Filled in once the page is known. A merge request whose pipeline has failed can be "mergeable".
    ...UNKNOWN_STANDING,
    merged: day(each.merged_at),
    updated: each.merged_at ? undefined : day(each.updated_at),
  };
}

export const listMergeRequests = defineTool({
  name: 'list_merge_requests',
  title: 'List merge requests',
  access: 'read',
  description:
    "List a project's or group's merge requests, by default the open ones, latest first. my_work spans all.",
  input: {
    ...projectOrGroupInput,
    state: stateOf('opened', 'merged', 'closed', 'all').optional(),
    search: z.string().max(255).optional(),
    author: oneName.optional(),
    assignee: oneName.optional(),
    reviewer: oneName.optional(),
    labels: nameList.optional(),
    milestone: oneName.optional(),
    source: branchName.optional(),
    target: branchName.optional(),
    path: z
      .string()
      .refine((typed) => !typed.includes('://'), 'must be a path in the repository, not a URL')
      .optional()
      .describe('That they change'),
    merged_after: date.optional(),
    merged_before: date.optional(),
    ...periodInput,
    ...paging,
  },
  async run(args, context): Promise<Reply> {
    const merged = args.merged_after || args.merged_before ? mergedBetween(args) : undefined;
    const { state = merged ? 'merged' : 'opened' } = args;
    if (merged && (state === 'opened' || state === 'closed'))
      throw invalidArgument(`A merge request that is ${state} has no merge date. Leave out state.`);
    const scope = await projectOrGroup(context, args);
    const { project } = scope;
    if (args.path && !project) throw invalidArgument('path needs one project, not a group.');
    const query = {
      state,
      source_branch: args.source,
      target_branch: args.target,
      // Only with this does GitLab skip a cache in which a status can be eight hours old.
      with_labels_details: true,
      with_merge_status_recheck: project && true,
      ...(await filterQuery(context, scope, args)),
      ...merged?.query,
    };
    const items = new Map<Fields, MergeRequest>();
    const {
      head,
      rows: listed,
      next,
    } = await listWork<MergeRequest>(
      context,
      scope,
      { kind: 'merge_requests', order: LATEST_ACTIVITY, ...merged, query },
      // One question to GitLab covers a page of at most 100.
      args.path ? { ...args, limit: Math.min(args.limit ?? PATH_PAGE, MAX_PER_PAGE) } : args,
      (each, place) => {
        const row = { ...place, ...rowOf(each, state === 'all') };
        items.set(row, each);
        return row;
      },
    );
    const iidOf = (row: Fields): number => items.get(row)!.iid ?? 0;
    const kept =
      project && args.path ? await touching(project, listed.map(iidOf), cleanPath(args.path)) : undefined;
    const rows = listed.filter((row) => kept?.has(iidOf(row)) ?? true);
    if (kept) context.note('A renamed file counts under its new path only.');
    if (kept && next.more)
      context.note(`Only ${listed.length} merge requests were checked. The cursor goes on.`);
    // In a group they would take requests for each project.
    const standings =
      project &&
      (await standingsOf(
        project,
        rows.map((row) => items.get(row)!),
      ));
    const shown = rows.map((row) => {
      const { iid, sha } = items.get(row)!;
      const { pipeline, approved_by } = standings?.get(iid ?? 0) ?? {};
      // The one that was looked for, or one that is ready, can then be approved or merged with no further read.
      const isReady = row.status === 'mergeable' && pipeline === 'success';
      return {
        ...row,
        pipeline,
        approved_by,
        sha: isReady || (rows.length === 1 && row.status) ? shortSha(sha) : undefined,
      };
    });
    const top = project ? { url: urlOf(project, '<iid>') } : { state };
    return {
      data: {
        ...top,
        ...head,
        ...(kept && { total: undefined }),
        ...withoutRepeats('merge_requests', shown, MAY_REPEAT),
        ...next,
      },
    };
  },
});
