import { z } from 'zod';
import type { Reply } from '../../gate/reply.ts';
import { projectTool } from '../../gate/tool.ts';
import { LARGEST_PAGE } from '../../gitlab/rest.ts';
import { paging } from '../inputs.ts';
import { listPage } from '../paging.ts';
import { shortSha } from '../views.ts';
import { readMergeRequest } from './merge-request.ts';
import { subjectKind, subjectNumber, subjectOf, subjectUrl } from './subject.ts';
import { discussionsOf, statusOf, threadRows } from './threads.ts';

export const listThreads = projectTool({
  name: 'list_threads',
  title: 'List threads',
  access: 'read',
  description: "List a merge request's or an issue's threads and comments, oldest first.",
  input: { iid: subjectNumber, on: subjectKind.optional(), resolved: z.boolean().optional(), ...paging },
  async run(args, context): Promise<Reply> {
    const { project, guard } = context;
    const subject = subjectOf(context, args);
    const head = subject.on === 'issue' ? undefined : (await readMergeRequest(project, subject.iid)).sha;
    const { rows, next } = await listPage(
      discussionsOf(project, subject),
      args,
      (each) =>
        args.resolved === undefined || args.resolved === (statusOf(each) === 'resolved')
          ? threadRows(each, guard, head)
          : undefined,
      { defaultLimit: Infinity, perPage: LARGEST_PAGE },
    );
    return { data: { url: subjectUrl(context, subject), sha: shortSha(head), threads: rows, ...next } };
  },
});
