import { z } from 'zod';
import { excerpt, type Reply } from '../../gate/reply.ts';
import { type ProjectContext, projectTool } from '../../gate/tool.ts';
import { at } from '../../gitlab/endpoint.ts';
import { branchName, paging } from '../inputs.ts';
import { nameList, oneName, People, resolveLabels } from '../issues/names.ts';
import { listPage } from '../paging.ts';
import { day } from '../views.ts';
import { isFromFork, type MergeRequest, urlOf, usernames } from './merge-request.ts';

/** A username is taken as it is, since an author need not be a member. */
async function usernameOf(context: ProjectContext, typed: string | undefined): Promise<string | undefined> {
  const name = typed?.replace(/^@/, '');
  return name && /^me$|[^\w.-]/i.test(name) ? (await new People(context).get(name)).username : name;
}

export const listMergeRequests = projectTool({
  name: 'list_merge_requests',
  title: 'List merge requests',
  access: 'read',
  description: 'List merge requests, by default the open ones, latest activity first.',
  input: {
    state: z.enum(['opened', 'merged', 'closed', 'all']).optional(),
    search: z.string().max(255).optional(),
    author: oneName.optional(),
    reviewer: oneName.optional(),
    labels: nameList.optional(),
    source: branchName.optional(),
    target: branchName.optional(),
    ...paging,
  },
  async run(args, context): Promise<Reply> {
    const { project } = context;
    const { state = 'opened' } = args;
    const [author, reviewer, labels] = await Promise.all([
      usernameOf(context, args.author),
      usernameOf(context, args.reviewer),
      resolveLabels(project, args.labels ?? []),
    ]);
    const pager = project.rest.pager<MergeRequest>(at`merge_requests`, {
      state,
      search: args.search,
      author_username: author,
      reviewer_username: reviewer,
      labels: labels.join(',') || undefined,
      source_branch: args.source,
      target_branch: args.target,
      order_by: 'updated_at',
    });
    const { rows, next } = await listPage(pager, args, (each) => ({
      iid: each.iid,
      title: excerpt(each.title, 120),
      state: state === 'all' ? each.state : undefined,
      author: each.author?.username,
      reviewers: usernames(each.reviewers),
      source: isFromFork(each, project) ? '(a fork)' : each.source_branch,
      target: each.target_branch,
      labels: each.labels,
      status: each.state === 'opened' ? each.detailed_merge_status : undefined,
      updated: day(each.updated_at),
    }));
    return { data: { url: urlOf(project, '<iid>'), merge_requests: rows, ...next } };
  },
});
