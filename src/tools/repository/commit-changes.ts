import * as z from 'zod';
import { branchName, commitSha, ref } from '../../domain/inputs.ts';
import { changeInput, readChanges, touchedPaths } from '../../domain/repository/commit/changes.ts';
import { planCommit } from '../../domain/repository/commit/commit-plan.ts';
import { commitReply } from '../../domain/repository/commit/reply.ts';
import { planProposal, proposalInput } from '../../domain/repository/proposal.ts';
import { withRefLock } from '../../domain/repository/refs.ts';
import { type ArgsOf, type ProjectContext, projectTool } from '../../gate/tool.ts';
import { ifSet, type Reply } from '../../replies/replies.ts';

const input = {
  branch: branchName,
  base: commitSha.optional().describe('The commit that you read; needed to replace, move or delete'),
  start: ref.optional().describe('Ref that a new branch comes from'),
  message: z.string().max(50_000),
  changes: z.array(changeInput).min(1).max(100),
  merge_request: proposalInput.optional().describe('Also open a merge request'),
  dry_run: z.boolean().optional(),
};

async function commitAndPropose(args: ArgsOf<typeof input>, context: ProjectContext): Promise<Reply> {
  const { branch } = args;
  const changes = await readChanges(context.project, args);
  const makeCommit = await planCommit(context, args, changes);
  const propose = await planProposal(context, args);
  const committed = await makeCommit();
  const files = touchedPaths(changes).length;
  if (!committed.commit) {
    const verdict = 'Every change applies. Nothing was committed.';
    return { data: { dry_run: verdict, branch, new_branch: ifSet(committed.isNewBranch), files } };
  }
  const reply = commitReply(context.project, branch, committed, { files });
  return args.dry_run ? { data: reply.data } : propose(reply);
}

export const commitChanges = projectTool({
  name: 'commit_changes',
  title: 'Commit changes',
  access: 'write',
  destructiveWhen: 'it deletes a file, or changes CI configuration on a protected branch',
  checksOwnText: ['changes'],
  description:
    'Make up to 100 file changes in one commit, or none; prefer edit to replace. Creates `branch` if it is new. Refuses if a touched file changed since `base`.',
  input,
  run(args, context) {
    const job = (): Promise<Reply> => commitAndPropose(args, context);
    return args.dry_run ? job() : withRefLock(context, context.project, { branch: args.branch }, job);
  },
});
