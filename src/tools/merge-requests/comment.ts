import * as z from 'zod';
import { markdown } from '../../domain/inputs.ts';
import { type Comment, type Outcome, postComments } from '../../domain/merge-requests/comments.ts';
import { deleteComment, editComment } from '../../domain/merge-requests/own-comment.ts';
import {
  noteId,
  subjectKind,
  subjectName,
  subjectNumber,
  subjectOf,
  subjectUrl,
} from '../../domain/merge-requests/subject.ts';
import { shortThreadId, type Subject } from '../../domain/merge-requests/threads.ts';
import { invalidArgument } from '../../errors/errors.ts';
import { type ArgsOf, type ProjectContext, projectTool } from '../../gate/tool.ts';
import type { Fields, Reply } from '../../replies/replies.ts';

/** Each takes two requests, and gitlab.com's Free plan allows 100 a minute. */
const MAX_REPLIES = 40;
const REPEATED =
  'The same call posted this within the last ten minutes, so it was not posted again. To say it once more, change its wording.';

const threadId = z.string().max(100).toLowerCase();
const answer = { body: markdown.optional(), resolve: z.boolean().optional() };

const input = {
  on: subjectKind,
  iid: subjectNumber,
  body: answer.body,
  thread: threadId.optional(),
  resolve: answer.resolve,
  replies: z
    .array(z.object({ thread: threadId, ...answer }))
    .max(MAX_REPLIES)
    .optional(),
  note: noteId.optional(),
  delete: z.boolean().optional(),
};

type Args = ArgsOf<typeof input>;

function commentsOf({ body, thread, resolve, replies, delete: removes }: Args): Comment[] {
  if (removes)
    throw invalidArgument('note is missing: delete needs the id of your comment, from list_threads.');
  if (replies?.length && (body || thread || resolve))
    throw invalidArgument('With replies, put body, thread and resolve in each reply.');
  const comments = replies?.length ? replies : [{ body, thread, resolve }];
  if (resolve && !thread)
    throw invalidArgument('thread is missing: resolve needs its id, from list_threads.');
  if (comments.some((each) => !each.body && (!each.thread || each.resolve === undefined)))
    throw invalidArgument('body is missing. Give it, or thread and resolve.');
  if (new Set(comments.map((each) => shortThreadId({ id: each.thread }))).size < comments.length)
    throw invalidArgument('replies names a thread twice. Join those replies.');
  return comments;
}

function outcomeRow({ thread, note, isRepeat, status, error }: Outcome): Fields {
  const result = [note && (isRepeat ? 'already posted' : 'posted'), status, error && 'failed'];
  return {
    thread: shortThreadId({ id: thread }),
    note: note?.id,
    result: result.filter(Boolean).join(', ') || 'not sent',
  };
}

async function post(context: ProjectContext, subject: Subject, args: Args): Promise<Reply> {
  const outcomes = await postComments(context, subject, commentsOf(args));
  const error = outcomes.find((each) => each.error)?.error;
  const changed = outcomes.some(({ wrote }) => wrote) ? subjectName(subject) : undefined;
  if (error && !changed) throw error;
  if (outcomes.some(({ isRepeat }) => isRepeat)) context.note(REPEATED);
  const [{ note, isRepeat, status } = {}] = outcomes;
  const url = subjectUrl(context, subject);
  const posted = isRepeat ? 'nothing new' : args.thread ? 'reply' : 'comment';
  return {
    changed,
    failed: !!error,
    data: {
      ...(args.replies?.length
        ? { replies: outcomes.map(outcomeRow), url }
        : { posted: note && posted, url: url + (note?.id ? `#note_${note.id}` : ''), status }),
      error: error?.message,
      next: error && 'Send the same call again to finish: no reply is posted twice.',
    },
  };
}

async function change(context: ProjectContext, subject: Subject, note: number, args: Args): Promise<Reply> {
  const { body } = args;
  if (args.resolve || args.replies?.length || !body === !args.delete)
    throw invalidArgument(
      'With note, give either body to replace your comment, or delete. To answer a comment, give its thread instead.',
    );
  const wrote = await (body
    ? editComment(context, subject, note, body)
    : deleteComment(context, subject, note));
  return {
    changed: wrote ? `a comment on ${subjectName(subject)}` : undefined,
    data: {
      result: `${wrote ? '' : 'already '}${body ? 'changed' : 'deleted'}`,
      url: subjectUrl(context, subject) + (body ? `#note_${note}` : ''),
    },
  };
}

export const comment = projectTool({
  name: 'comment',
  title: 'Comment',
  access: 'write',
  overwrites: true,
  description:
    'Comment on an issue or merge request. With `thread` or `replies`, reply, resolve or reopen. With `note`, replace or delete your own.',
  input,
  run(args, context): Promise<Reply> {
    const subject = subjectOf(context, args);
    // A thread beside it could mean a reply to that note, which must never overwrite it.
    if (args.note && args.thread)
      throw invalidArgument('Give thread to reply, or note to change your own comment, but not both.');
    return args.note ? change(context, subject, args.note, args) : post(context, subject, args);
  },
});
