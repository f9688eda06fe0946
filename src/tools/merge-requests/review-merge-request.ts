import * as z from 'zod';
import { markdown } from '../../domain/inputs.ts';
import { assertOwnVerdict, planApproval } from '../../domain/merge-requests/approval.ts';
import { readChanged } from '../../domain/merge-requests/changes.ts';
import { readPinned } from '../../domain/merge-requests/current.ts';
import { assertOpen, type MergeRequest, pinned, urlOf } from '../../domain/merge-requests/merge-request.ts';
import { positionsOf } from '../../domain/merge-requests/positions.ts';
import { deliver, type Delivery, postedSoFar, type Remark } from '../../domain/merge-requests/remarks.ts';
import { planRequestingChanges } from '../../domain/merge-requests/request-changes.ts';
import { linesOf } from '../../domain/merge-requests/threads.ts';
import { posterId } from '../../domain/people/me.ts';
import { postable, signerOf } from '../../domain/text/signature.ts';
import { CodedError, invalidArgument, notAllowed } from '../../errors/errors.ts';
import { type ArgsOf, type ProjectContext, projectTool } from '../../gate/tool.ts';
import { type Fields, type Reply, shortSha } from '../../replies/replies.ts';

const lineNumber = z.number().int().min(1).optional();

const commentInput = z.object({
  path: z.string(),
  line: lineNumber,
  old_line: lineNumber.describe('Instead of line, for a removed one'),
  start_line: lineNumber,
  body: markdown,
});

const input = {
  ...pinned,
  summary: markdown.optional(),
  comments: z.array(commentInput).max(50).optional(),
  verdict: z.enum(['approve', 'request_changes']).optional(),
  draft: z.boolean().optional().describe('Leave unpublished'),
};

type Args = ArgsOf<typeof input>;

function assertPossible(context: ProjectContext, { summary, comments = [], verdict, draft }: Args): void {
  if (!summary && comments.length === 0 && !verdict)
    throw invalidArgument('Give summary, comments or verdict.');
  if (draft && verdict)
    throw invalidArgument(
      'A draft has no verdict: that is given when the review is submitted. Leave one of them out.',
    );
  if (verdict) assertOwnVerdict(context);
  if (draft && signerOf(context.caller))
    throw notAllowed(
      "Drafts would belong to this server's shared GitLab user, so you could never see them. Show the review in the chat, and post it without draft.",
    );
  for (const [index, { start_line: start, line = 0, body }] of comments.entries()) {
    if (!start || start >= line || !/^\s*`{3,}suggestion\s*$/m.test(body)) continue;
    throw invalidArgument(
      `comments[${index}]: its suggestion would replace line ${line} alone. Write suggestion:-${line - start}+0 for the whole range, or suggestion:-0+0 for that line.`,
    );
  }
}

function deliveryRow({ position, result }: Delivery): Fields {
  return { path: position?.new_path ?? '(summary)', ...(position && linesOf(position)), result };
}

/** Authorizes the verdict, and gives the function that records it, or says false if it stands already. */
async function planVerdict(
  { project }: ProjectContext,
  { iid, verdict }: Args,
  read: { mergeRequest: MergeRequest; head: string; user: number },
): Promise<(() => Promise<boolean>) | undefined> {
  if (!verdict) return undefined;
  assertOpen(read.mergeRequest);
  if (verdict === 'request_changes') return planRequestingChanges(project, iid, read.user);
  const { approve } = await planApproval(project, iid, read);
  return async () => !!(await approve());
}

async function review(context: ProjectContext, args: Args): Promise<Reply> {
  const { project } = context;
  const { iid, sha, summary, comments = [], verdict, draft } = args;
  const to = { project, iid, user: posterId(context), asDraft: draft };
  const read = comments.length > 0 ? () => readChanged(project, iid) : undefined;
  const [{ mergeRequest, head }, earlier, user] = await Promise.all([
    readPinned(context, iid, { sha, read, checked: verdict === 'approve' }),
    postedSoFar(to),
    to.user,
  ]);
  const positions = await positionsOf(project, mergeRequest, comments);
  const giveVerdict = await planVerdict(context, args, { mergeRequest, head, user });

  const texts = comments.map(({ body }) => body);
  // Naming the commit also tells this summary from the same words about another.
  if (summary) texts.push(`${summary}\n\nReviewed at ${shortSha(head)}.`);
  const remarks: Remark[] = [];
  for (const [index, text] of texts.entries())
    remarks.push({ body: await postable(context, text), position: positions[index] });

  const deliveries = remarks.length > 0 ? await deliver(to, remarks, earlier) : [];
  const posted = deliveries.filter(({ result }) => result === 'posted').length;
  let failure = deliveries.find(({ error }) => error)?.error;
  // An approval can start an auto-merge, so it comes after every comment.
  const gaveVerdict = failure
    ? undefined
    : await giveVerdict?.().catch((error: unknown) => {
        if (posted === 0 || !(error instanceof CodedError)) throw error;
        failure = error;
      });
  const all = [comments.length > 0 && 'every comment', summary && 'the summary']
    .filter(Boolean)
    .join(' and ');
  return {
    changed: posted > 0 || gaveVerdict ? `merge request !${iid}` : undefined,
    commit: head,
    failed: !!failure,
    data: {
      error: failure?.message,
      next: deliveries.some(({ error }) => error)
        ? 'Send the same review again to finish: no comment is posted twice.'
        : failure && 'The review was posted. Only its verdict is missing.',
      ...(posted === deliveries.length ? { posted: all } : { comments: deliveries.map(deliveryRow) }),
      unpublished: draft
        ? "Only your GitLab user sees these drafts, until you submit the review on the merge request's page."
        : undefined,
      verdict: verdict && (failure ? 'not given' : verdict === 'approve' ? 'approved' : 'changes requested'),
      url: urlOf(project, iid),
    },
  };
}

export const reviewMergeRequest = projectTool({
  name: 'review_merge_request',
  title: 'Review a merge request',
  access: 'write',
  description:
    'Post a summary and comments on files or lines, numbered as in the diff; ```suggestion blocks work. Refuses if the head is no longer `sha`.',
  input,
  async run(args, context): Promise<Reply> {
    assertPossible(context, args);
    return context.withLock(`review ${context.project.id} ${args.iid}`, () => review(context, args));
  },
});
