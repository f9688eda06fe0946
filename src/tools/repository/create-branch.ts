import { branchName, ref } from '../../domain/inputs.ts';
import { repositoryUrl } from '../../domain/repository/paths.ts';
import { createBranchFrom } from '../../domain/repository/refs.ts';
import { projectTool } from '../../gate/tool.ts';
import type { Reply } from '../../replies/replies.ts';

export const createBranch = projectTool({
  name: 'create_branch',
  title: 'Create a branch',
  access: 'write',
  destructiveWhen: 'a new protected branch holds changed CI configuration',
  description: 'Create a branch at `ref`. commit_changes creates its own.',
  input: { branch: branchName, ref: ref.optional() },
  async run({ branch, ref: start }, context): Promise<Reply> {
    const { commit, isNew } = await createBranchFrom(context, branch, start);
    const data = { branch, commit, url: repositoryUrl(context.project, 'tree', branch) };
    if (isNew) return { changed: `branch ${branch}`, commit, data };
    return { data: { ...data, note: 'The branch was already there, at this commit.' } };
  },
});
