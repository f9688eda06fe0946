import { z } from 'zod';
import { CodedError, hasCode } from '../../errors.ts';
import type { Project } from '../../gate/project.ts';
import type { Fields, Reply } from '../../gate/reply.ts';
import { projectTool } from '../../gate/tool.ts';
import { at } from '../../gitlab/endpoint.ts';
import { markdown } from '../inputs.ts';
import { writeOnce } from '../outcomes.ts';
import { shortSha } from '../views.ts';
import { readPrepared } from './changes.ts';
import { pinned, pinnedHead, urlOf } from './merge-request.ts';
import { positionsOf } from './positions.ts';
import { asStored, everyComment, posterId } from './posted.ts';
import { type Discussion, discussionsAt, type Note, statusOf } from './threads.ts';

const MOST_COMMENTS = 50;
const POSTED_AT_ONCE = 4;

const lineNumber = z.number().int().min(1).optional();

const commentInput = z
  .object({
    path: z.string(),
    line: lineNumber,
    old_line: lineNumber.describe('Instead of line, for a removed one'),
    body: markdown,
  })
  .refine(({ line, old_line: old }) => line ?? old, 'needs line, or old_line for a removed line');

/** An inline comment, or without a position the summary. */
type Remark = Pick<Note, 'body' | 'position'>;

function keyOf({ body, position: place }: Remark): string {
  return JSON.stringify([place?.head_sha, place?.new_path, place?.old_line, place?.new_line, asStored(body)]);
}

/** The threads that hold this user's comments, by what each says and where. */
async function postedBy(
  project: Project,
  iid: number,
  user: Promise<number>,
): Promise<Map<string, Discussion>> {
  const [comments, id] = await Promise.all([everyComment(project, iid), user]);
  const own = comments.filter(({ note }) => note.author?.id === id);
  return new Map(own.map(({ note, thread }) => [keyOf(note), thread]));
}

/** The summary is a plain comment: as a thread it would block the merge until someone resolved it. */
async function send(project: Project, iid: number, { body, position }: Remark): Promise<Discussion> {
  if (!position) return { notes: [await project.rest.post<Note>(at`merge_requests/${iid}/notes`, { body })] };
  return project.rest.post(discussionsAt({ on: 'merge_request', iid }), {
    body,
    position: { position_type: 'text', ...position },
  });
}

/** A few at a time, and the summary once all the others have landed. */
function inBatches(remarks: Remark[]): Remark[][] {
  const inline = remarks.filter(({ position }) => position);
  const batches: Remark[][] = [];
  while (inline.length > 0) batches.push(inline.splice(0, POSTED_AT_ONCE));
  return [...batches, remarks.filter(({ position }) => !position)];
}

export const reviewMergeRequest = projectTool({
  name: 'review_merge_request',
  title: 'Review a merge request',
  access: 'write',
  description:
    'Post a summary and comments on lines, numbered as in the diff. Refuses if the head is no longer `sha`. Safe to send again.',
  input: {
    ...pinned,
    summary: markdown.optional(),
    comments: z.array(commentInput).max(MOST_COMMENTS).optional(),
  },
  async run({ iid, sha, summary, comments = [] }, context): Promise<Reply> {
    const { project, postable } = context;
    if (!summary && comments.length === 0)
      throw new CodedError('invalid_argument', 'Give summary, comments or both.');
    const user = posterId(context);
    const placing = readPrepared(project, iid).then(async (mergeRequest) => ({
      head: pinnedHead(mergeRequest, sha),
      positions: await positionsOf(project, iid, mergeRequest, comments),
    }));
    const [{ head, positions }, earlier] = await Promise.all([placing, postedBy(project, iid, user)]);

    // Naming the commit also tells this summary from the same words about another.
    const texts = [
      ...comments.map(({ body }) => body),
      summary && `${summary}\n\nReviewed at ${shortSha(head)}.`,
    ];
    const remarks = new Map<string, Remark>();
    for (const [index, text] of texts.entries()) {
      const remark = text && { body: await postable(text, { signed: true }), position: positions[index] };
      if (remark) remarks.set(keyOf(remark), remark);
    }

    const results = new Map<Remark, Fields>();
    for (const [key, remark] of remarks) {
      const thread = earlier.get(key);
      const result = `already there${thread && statusOf(thread) === 'resolved' ? ', resolved' : ''}`;
      if (thread) results.set(remark, { result, thread: thread.id });
    }
    let failure: CodedError | undefined;
    let posted = 0;
    const post = async (remark: Remark): Promise<void> => {
      try {
        const look = async (): Promise<Discussion | undefined> =>
          (await postedBy(project, iid, user)).get(keyOf(remark));
        results.set(remark, {
          result: 'posted',
          thread: (await writeOnce(send(project, iid, remark), look)).id,
        });
        posted++;
      } catch (error) {
        if (!(error instanceof CodedError)) throw error;
        failure ??= error;
        results.set(remark, { result: hasCode(error, 'outcome_unknown') ? 'unknown' : 'refused' });
      }
    };
    for (const batch of inBatches([...remarks.values()].filter((remark) => !results.has(remark))))
      if (!failure) await Promise.all(batch.map(post));

    const rows = [...remarks.values()].map((remark) => {
      const place = remark.position;
      return {
        path: place?.new_path ?? '(summary)',
        line: place?.new_line,
        old_line: place?.new_line ? undefined : place?.old_line,
        ...(results.get(remark) ?? { result: 'not sent' }),
      };
    });
    return {
      changed: posted > 0 ? `merge request !${iid}` : undefined,
      commit: head,
      failed: !!failure,
      data: {
        error: failure?.message,
        next: failure && 'Send the same review again to finish: no comment is posted twice.',
        sha: shortSha(head),
        url: urlOf(project, iid),
        comments: rows,
      },
    };
  },
});
