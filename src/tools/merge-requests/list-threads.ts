import * as z from 'zod';
import { paging } from '../../domain/inputs.ts';
import {
  existing,
  isFromFork,
  type MergeRequest,
  readMergeRequest,
} from '../../domain/merge-requests/merge-request.ts';
import {
  noteId,
  subjectKind,
  subjectName,
  subjectNumber,
  subjectOf,
  subjectUrl,
} from '../../domain/merge-requests/subject.ts';
import { threadPage } from '../../domain/merge-requests/thread-pages.ts';
import {
  commentsIn,
  type Discussion,
  discussionsOf,
  everyThread,
  statusOf,
  type Subject,
} from '../../domain/merge-requests/threads.ts';
import { notFound } from '../../errors/errors.ts';
import { type Project, projectTool } from '../../gate/tool.ts';
import { MAX_PER_PAGE, type Pager } from '../../gitlab/gitlab.ts';
import { type Reply, shortSha } from '../../replies/replies.ts';

/** GitLab's note does not name its thread, so all are searched. */
function threadOf(project: Project, subject: Subject, note: number): Pager<Discussion> {
  return async () => {
    const items = (await everyThread(project, subject)).filter((each) =>
      commentsIn(each).some(({ id }) => id === note),
    );
    if (items.length > 0) return { items };
    throw notFound(
      `There is no comment ${note} on ${subjectName(subject)}. It may have been deleted; leave note out to see the others.`,
    );
  };
}

export const listThreads = projectTool({
  name: 'list_threads',
  title: 'List threads',
  access: 'read',
  description: 'List the threads of a merge request (default) or issue, oldest first, or that of `note`.',
  input: {
    iid: subjectNumber,
    on: subjectKind.optional(),
    resolved: z.boolean().optional(),
    note: noteId.optional(),
    ...paging,
  },
  async run(args, context): Promise<Reply> {
    const { project } = context;
    const { iid, note, resolved } = args;
    const subject = subjectOf(context, args);
    const threads = note ? threadOf(project, subject, note) : discussionsOf(project, subject);
    let mergeRequest: MergeRequest | undefined;
    const besideHead: Pager<Discussion> = async (position, perPage) => {
      const [page, now] = await Promise.all([
        note ? threads(position, perPage) : existing(project, iid, threads(position, perPage)),
        mergeRequest ?? readMergeRequest(project, iid),
      ]);
      mergeRequest = now;
      return page;
    };
    const { rows, next } = await threadPage(context, subject.on === 'issue' ? threads : besideHead, args, {
      head: () => mergeRequest?.sha,
      perPage: MAX_PER_PAGE,
      omitsCode: (_, thread) => !note && statusOf(thread) === 'resolved',
      shows: (each) => !!note || resolved === undefined || resolved === (statusOf(each) === 'resolved'),
    });
    // Where a fix belongs. A fork may be closed to the caller, and get_merge_request checks that.
    const source =
      mergeRequest && !isFromFork(mergeRequest, project) ? mergeRequest.source_branch : undefined;
    const url = subjectUrl(context, subject);
    return { data: { url, source, sha: shortSha(mergeRequest?.sha), threads: rows, ...next } };
  },
});
