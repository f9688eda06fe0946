import * as z from 'zod';
import { settledFiles } from '../../domain/merge-requests/conflicts-input.ts';
import { resolveConflicts as resolve } from '../../domain/merge-requests/conflicts-resolve.ts';
import { pinned } from '../../domain/merge-requests/merge-request.ts';
import { projectTool } from '../../gate/tool.ts';
import { type Reply, shortSha } from '../../replies/replies.ts';

export const resolveConflicts = projectTool({
  name: 'resolve_conflicts',
  title: 'Resolve conflicts',
  access: 'write',
  destructiveWhen:
    'it settles a conflict by deleting the file, or, on a protected branch, deletes any file or changes CI configuration',
  checksOwnText: ['files'],
  description: "Merge the target into a merge request's branch, settling any conflicts.",
  input: { ...pinned, files: settledFiles.optional(), message: z.string().max(50_000).optional() },
  async run(args, context): Promise<Reply> {
    const { source, tip, made, earlier } = await resolve(context, args);
    const commit = made ? tip : earlier;
    if (earlier)
      context.note('An earlier call with the same files made this commit. No second one was made.');
    else if (!made) context.note('The branch is up to date, so nothing was changed.');
    return {
      changed: made && `branch ${source.branch}`,
      commit,
      data: {
        commit,
        branch: source.branch,
        sha: shortSha(tip),
        files_settled: made?.settled,
        files_changed: made?.changed,
        url: commit && `${source.project.url}/-/commit/${commit}`,
      },
    };
  },
});
