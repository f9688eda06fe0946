import { CodedError, hasCode } from '../../errors.ts';
import type { Reply } from '../../gate/reply.ts';
import { projectTool } from '../../gate/tool.ts';
import { branchName, ref } from '../inputs.ts';
import { writeOnce } from '../outcomes.ts';
import { shortSha } from '../views.ts';
import { findBranch, resolveCommit } from './commits.ts';
import { repositoryUrl } from './paths.ts';

export const createBranch = projectTool({
  name: 'create_branch',
  title: 'Create a branch',
  access: 'write',
  description: 'Create a branch at `ref`. Not needed before commit_changes, which creates its branch.',
  input: { branch: branchName, ref: ref.optional() },
  async run({ branch, ref: start }, { project }): Promise<Reply> {
    await project.authorizeRef({ branch }, () => []);
    const { id: commit } = await resolveCommit(project, start);
    const data = { branch, commit, url: repositoryUrl(project, 'tree', branch) };
    try {
      await writeOnce(project.api.branches.create(branch, commit), async () =>
        (await findBranch(project, branch))?.commit.id === commit ? true : undefined,
      );
    } catch (error) {
      const existing = hasCode(error, 'gitlab_refused') && (await findBranch(project, branch));
      if (!existing) throw error;
      if (existing.commit.id === commit)
        return { data: { ...data, note: 'The branch was already there, at this commit.' } };
      throw new CodedError(
        'conflict',
        `The branch ${branch} already exists, at ${shortSha(existing.commit.id)}. Use it, or choose another name.`,
      );
    }
    return { changed: `branch ${branch}`, commit, data };
  },
});
