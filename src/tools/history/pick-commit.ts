import * as z from 'zod';
import { branchName, commitSha, ref } from '../../domain/inputs.ts';
import { mergeRequestNumber, readMergeRequest } from '../../domain/merge-requests/merge-request.ts';
import { defaultRef } from '../../domain/repository/commits.ts';
import { planPick } from '../../domain/repository/pick.ts';
import { planProposal, proposalInput } from '../../domain/repository/proposal.ts';
import { withRefLock } from '../../domain/repository/refs.ts';
import { invalidArgument } from '../../errors/errors.ts';
import { type ArgsOf, type ProjectContext, projectTool } from '../../gate/tool.ts';
import { ifSet, type Reply, shortSha } from '../../replies/replies.ts';

const input = {
  action: z.enum(['cherry_pick', 'revert']),
  sha: commitSha.optional(),
  iid: mergeRequestNumber.optional().describe('A merged merge request, in place of sha'),
  branch: branchName,
  start: ref.optional().describe('Ref that a new branch comes from'),
  merge_request: proposalInput.optional().describe('Also open one, into start'),
};

async function commitToPick(
  { project }: ProjectContext,
  { sha, iid }: ArgsOf<typeof input>,
): Promise<{ sha: string; landedOn?: string | null }> {
  if (!sha === !iid) throw invalidArgument('Give either sha or iid.');
  if (sha) return { sha };
  const {
    state,
    sha: head,
    merge_commit_sha: merge,
    squash_commit_sha: squash,
    target_branch: landedOn,
  } = await readMergeRequest(project, iid!);
  // When a push fast-forwards the target, GitLab records the head as the merge commit.
  const whole = state === 'merged' && merge !== head && (merge ?? squash);
  if (whole) return { sha: whole, landedOn };
  throw invalidArgument(
    `No one commit holds all of !${iid}, since it ${state === 'merged' ? 'was fast-forwarded' : 'is not merged'}. Give each commit's sha.`,
  );
}

async function pickAndPropose(args: ArgsOf<typeof input>, context: ProjectContext): Promise<Reply> {
  const { branch, merge_request: proposal } = args;
  const reverts = args.action === 'revert';
  const { sha, landedOn } = await commitToPick(context, args);
  // A cherry-pick could be meant for any branch, but a revert belongs where the change landed.
  const start =
    args.start ??
    (proposal && (proposal.target ?? (reverts ? (landedOn ?? defaultRef(context.project)) : undefined)));
  const planned = await planPick(context, { branch, start, sha, reverts });
  const { id: picked, title } = planned.commit;
  const subject = context.guard.mask(title ?? picked);
  const description = `${reverts ? 'Reverts' : 'Cherry-picks'} ${picked}.`;
  const propose = await planProposal(context, {
    branch,
    start,
    message: reverts ? `Revert "${subject}"` : subject,
    merge_request: proposal && { description, ...proposal },
  });
  const { made, isNew, isNewBranch } = await planned.apply();
  const data = {
    commit: made.id,
    branch,
    new_branch: ifSet(isNewBranch),
    [reverts ? 'reverts' : 'picked_from']: shortSha(picked),
    url: made.id && `${context.project.url}/-/commit/${shortSha(made.id)}`,
    note: isNew ? undefined : 'This commit had done it already. No second one was made.',
  };
  return propose(
    isNew || isNewBranch ? { changed: `branch ${branch}`, commit: made.id ?? undefined, data } : { data },
  );
}

export const pickCommit = projectTool({
  name: 'pick_commit',
  title: 'Cherry-pick or revert a commit',
  access: 'write',
  destructiveWhen: 'it deletes a file, or changes CI configuration on a protected branch',
  description: 'Cherry-pick or revert a commit, or a whole merge request, on a branch.',
  input,
  run: (args, context) =>
    withRefLock(context, context.project, { branch: args.branch }, () => pickAndPropose(args, context)),
});
