import * as z from 'zod';
import { eachOf } from '../../domain/batch.ts';
import { branchName, commitSha, tagName } from '../../domain/inputs.ts';
import { orUndefined } from '../../domain/reading.ts';
import { deleteTag, planBranchDeletion, withRefLock } from '../../domain/repository/refs.ts';
import { invalidArgument } from '../../errors/errors.ts';
import { type ProjectContext, projectTool } from '../../gate/tool.ts';
import { type Fields, ifAny, prose, type Reply, shortSha } from '../../replies/replies.ts';

/** As many as one audit record can name. */
const MAX_BRANCHES = 15;

/** All are checked before any is deleted. */
function deleteSeveral(context: ProjectContext, branches: { branch: string; sha: string }[]): Promise<Reply> {
  const { project } = context;
  const names = branches.map(({ branch }) => branch);
  if (new Set(names).size < names.length) throw invalidArgument('branches names a branch twice.');
  const deleteAll = async (): Promise<Reply> => {
    const planned = await Promise.all(
      branches.map(({ branch, sha }) =>
        orUndefined(planBranchDeletion(project, branch, sha, true), 'not_found'),
      ),
    );
    const deleteOne = async (branch: string, index: number): Promise<Fields | undefined> => {
      const was = await planned[index]?.();
      return was && { branch, commit: shortSha(was.commit.id), merged: was.merged };
    };
    // One at a time, so that each is deleted right after its last check.
    const { done, failures } = await eachOf(names, 'branch', deleteOne, 1);
    const deleted = ifAny(done.filter((each) => !!each));
    return {
      changed: deleted && `branches ${deleted.map(({ branch }) => branch as string).join(', ')}`,
      failed: !!failures,
      data: {
        deleted,
        already_gone: ifAny(names.filter((_, index) => !planned[index])),
        failed: failures,
        restore: deleted && 'create_branch at the commit, before GitLab prunes unreferenced commits.',
      },
    };
  };
  // Every call takes its locks in one order, so that two cannot wait for each other.
  return names
    .toSorted()
    .reduce((job, branch) => () => withRefLock(context, project, { branch }, job), deleteAll)();
}

export const deleteRef = projectTool({
  name: 'delete_ref',
  title: 'Delete a branch or tag',
  access: 'destructive',
  description:
    'Delete a `branch`, several `branches` or a `tag`, if still at `sha`, the commit that you read.',
  input: {
    branch: branchName.optional(),
    tag: tagName.optional(),
    sha: commitSha.optional(),
    branches: z
      .array(z.object({ branch: branchName, sha: commitSha }))
      .max(MAX_BRANCHES)
      .optional(),
  },
  async run({ branch, tag, sha, branches }, context): Promise<Reply> {
    const { project } = context;
    if ([branch, tag, branches?.length].filter(Boolean).length !== 1)
      throw invalidArgument('Give either branch or tag, or else branches.');
    if (branches?.length) return deleteSeveral(context, branches);
    if (!sha) throw invalidArgument('sha is missing.');
    const deleted = branch ? `branch ${branch}` : `tag ${tag}`;
    if (branch) {
      const { commit, merged } = await withRefLock(context, project, { branch }, async () =>
        (await planBranchDeletion(project, branch, sha))(),
      );
      const restore = `create_branch with ref ${commit.id}, before GitLab prunes unreferenced commits.`;
      return { changed: deleted, commit: commit.id, data: { deleted, merged, restore } };
    }
    const { commit, message } = await withRefLock(context, project, { tag: tag! }, () =>
      deleteTag(project, tag!, sha),
    );
    const restore = `Tag ${commit.id} again, with create_release and tag_only.`;
    const itsMessage = prose(message, { tokens: 4000, rest: 'A clone that has the tag holds it all.' });
    return { changed: deleted, commit: commit.id, data: { deleted, restore, its_message: itsMessage } };
  },
});
