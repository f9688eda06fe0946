import * as z from 'zod';
import { assertOwnVerdict, planApproval } from '../../domain/merge-requests/approval.ts';
import { readPinned } from '../../domain/merge-requests/current.ts';
import { assertOpen, type MergeRequest, pinned, urlOf } from '../../domain/merge-requests/merge-request.ts';
import { merge, type Merging } from '../../domain/merge-requests/merge.ts';
import { posterId } from '../../domain/people/me.ts';
import { incompleteReply } from '../../domain/reading.ts';
import { withRefLock } from '../../domain/repository/refs.ts';
import { CodedError } from '../../errors/errors.ts';
import { type ProjectContext, projectTool } from '../../gate/tool.ts';
import { type Reply, shortSha } from '../../replies/replies.ts';

/** Both are authorized before either is done. If the merge then fails, the error says that the approval stands. */
async function approveAndMerge(
  context: ProjectContext,
  mergeRequest: MergeRequest,
  merging: Merging,
): ReturnType<typeof merge> {
  const { iid, head } = merging;
  const { approve } = await planApproval(context.project, iid, {
    mergeRequest,
    head,
    user: await posterId(context),
  });
  let changed: string | undefined;
  const first = async (): Promise<MergeRequest> => {
    if (!(await approve())) return mergeRequest;
    changed = `approval of merge request !${iid}`;
    return (await readPinned(context, iid, { sha: head, checked: true })).mergeRequest;
  };
  return merge(context, mergeRequest, { ...merging, first }).catch((error: unknown) => {
    throw changed && error instanceof CodedError
      ? new CodedError(error.code, error.message, { ...error.facts, changed })
      : error;
  });
}

export const mergeMergeRequest = projectTool({
  name: 'merge_merge_request',
  title: 'Merge a merge request',
  access: 'destructive',
  description: 'Merge, if the head is still `sha`. With `auto_merge`, once its checks pass.',
  input: {
    ...pinned,
    approve: z.boolean().optional().describe('Approve it first'),
    auto_merge: z.boolean().optional(),
    squash: z.boolean().optional(),
    remove_source_branch: z.boolean().optional(),
    message: z.string().max(50_000).optional(),
  },
  async run({ iid, sha, auto_merge: later, squash, message, ...args }, context): Promise<Reply> {
    const { project } = context;
    if (args.approve) assertOwnVerdict(context);
    const { mergeRequest, head } = await readPinned(context, iid, { sha, checked: true });
    const { target_branch: target } = mergeRequest;
    // A fast-forward makes no commit.
    const commitOf = (merged: MergeRequest): string =>
      merged.merge_commit_sha ?? merged.squash_commit_sha ?? head;
    const url = urlOf(project, iid);
    if (mergeRequest.state === 'merged')
      return { data: { result: 'already merged', target, commit: commitOf(mergeRequest), url } };
    assertOpen(mergeRequest);
    if (!target) throw incompleteReply('the target branch');

    const merging = {
      iid,
      head,
      target,
      later,
      squash,
      message,
      removeSource: args.remove_source_branch,
    };
    const approved = args.approve || undefined;
    const { now, removesBranch, byTrain, waits } = await withRefLock(
      context,
      project,
      { branch: target },
      () => (args.approve ? approveAndMerge : merge)(context, mergeRequest, merging),
    );

    if (now.state !== 'merged') {
      const next = !byTrain
        ? 'GitLab merges it once its checks pass'
        : waits
          ? 'it joins the merge train once its checks pass'
          : "added to the merge train, which merges it if the train's pipeline passes";
      const result = `not merged yet: ${next}, unless someone pushes first`;
      return {
        changed: `auto-merge of merge request !${iid}`,
        commit: head,
        data: { result, approved, target, sha: shortSha(head), url },
      };
    }
    const commit = commitOf(now);
    return {
      changed: `branch ${target}, merge request !${iid}`,
      commit,
      data: {
        result: 'merged',
        approved,
        target,
        commit,
        source_branch: removesBranch ? 'GitLab was asked to remove it' : 'kept',
        url,
      },
    };
  },
});
