import * as z from 'zod';
import { writableSource } from '../../domain/merge-requests/branch-writes.ts';
import { readCurrent, readPinned } from '../../domain/merge-requests/current.ts';
import { assertOpen, pinned, urlOf } from '../../domain/merge-requests/merge-request.ts';
import { commitSuggestions, suggestionsIn } from '../../domain/merge-requests/suggestions.ts';
import { findBranch } from '../../domain/repository/commits.ts';
import { withRefLock } from '../../domain/repository/refs.ts';
import { conflict } from '../../errors/errors.ts';
import { type ArgsOf, type ProjectContext, projectTool } from '../../gate/tool.ts';
import { type Reply, shortSha } from '../../replies/replies.ts';

const input = {
  ...pinned,
  suggestions: z.array(z.number().int().min(1)).min(1).max(100),
  message: z.string().max(50_000).optional(),
};

async function apply(
  context: ProjectContext,
  { iid, sha, message = `Apply suggestions from !${iid}`, ...args }: ArgsOf<typeof input>,
): Promise<Reply> {
  const { project, guard } = context;
  const ids = [...new Set(args.suggestions)];
  const url = urlOf(project, iid);
  const suggestions = await suggestionsIn(project, iid, ids);
  if (suggestions.every(({ applied }) => applied)) {
    const { mergeRequest, pushed } = await readCurrent(context, iid);
    return { data: { result: 'already applied', sha: shortSha(pushed ?? mergeRequest.sha), url } };
  }
  const { mergeRequest, head } = await readPinned(context, iid, { sha });
  assertOpen(mergeRequest);
  for (const { id, applied, appliable, from_content: from, to_content: to } of suggestions) {
    const problem = applied ? 'is applied already' : appliable === false && 'is outdated, or changes nothing';
    if (problem) throw conflict(`Suggestion ${id} ${problem}. Leave it out.`);
    await guard.checkWrite(to ?? '', from ?? undefined, `suggestion ${id}`);
  }

  const paths = [...new Set(suggestions.map(({ path }) => path))];
  const source = await writableSource(context, mergeRequest);
  const tip = await withRefLock(context, source.project, { branch: source.branch }, async () => {
    await commitSuggestions(context, iid, source, head, suggestions, message);
    // They are applied, whatever happens to this look.
    return (await findBranch(source.project, source.branch).catch(() => undefined))?.commit;
  });
  const commit = tip?.parent_ids?.[0] === head ? tip.id : undefined;
  if (!commit) context.note('Someone else may have pushed too. Read the merge request again for its sha.');
  return {
    changed: `branch ${source.branch}, merge request !${iid}`,
    commit,
    data: { result: 'applied', paths, sha: shortSha(commit), url },
  };
}

export const applySuggestions = projectTool({
  name: 'apply_suggestions',
  title: 'Apply suggestions',
  access: 'write',
  overwrites: true,
  destructiveWhen: 'it changes CI configuration on a protected branch',
  description: "Commit reviewers' suggestions, by the ids in the threads, if the head is still `sha`.",
  input,
  // Twins take turns, so that the second finds them applied.
  run: (args, context) => context.repeats(() => apply(context, args)),
});
