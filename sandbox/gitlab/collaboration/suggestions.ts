import { readFile, readTree } from '../git/trees.ts';
import { type Edit, writeCommit } from '../git/write.ts';
import type { Call, Json } from '../http/call.ts';
import { forbidden, found, refusal } from '../http/errors.ts';
import type { Router } from '../http/router.ts';
import { advanceRef } from '../model/commit-files.ts';
import { now } from '../model/instance.ts';
import { visibleProjects } from '../model/lookups.ts';
import { signedIn } from '../model/permissions.ts';
import { canPushToSource } from './merging.ts';
import { isAppliable, splitLines, suggestionEntity } from './positions.ts';
import { type MergeRequest, mergeRequestsOf, type Note, type Position, type Suggestion } from './records.ts';

interface Placed {
  request: MergeRequest;
  note: Note;
  position: Position;
  suggestion: Suggestion;
}

/** A suggestion's id is global: nothing in these routes names its project or merge request. */
function locate(call: Call, id: number): Placed | undefined {
  for (const request of visibleProjects(call).flatMap(mergeRequestsOf)) {
    for (const note of request.notes) {
      const suggestion = note.suggestions.find((candidate) => candidate.id === id);
      if (suggestion && note.discussion.position)
        return { request, note, position: note.discussion.position, suggestion };
    }
  }
  return undefined;
}

async function editFile(
  { project: { repository }, headSha }: MergeRequest,
  path: string,
  suggestions: Suggestion[],
): Promise<Edit> {
  const lines = splitLines(await readFile(repository, headSha, path));
  let limit = Infinity;
  for (const { fromLine, toLine, fromContent, toContent } of suggestions.toSorted(
    (a, b) => b.fromLine - a.fromLine,
  )) {
    if (toLine >= limit) throw refusal(400, 'Suggestions are not applicable as their lines cannot overlap.');
    if (lines.slice(fromLine - 1, toLine).join('') !== fromContent)
      throw refusal(400, 'A suggestion is not applicable.');
    const ending = /\r?\n$/.exec(fromContent)?.[0] ?? '';
    lines.splice(
      fromLine - 1,
      toLine - fromLine + 1,
      toContent.replace(/\n/g, (_end, index: number) =>
        index === toContent.length - 1 ? ending : ending || '\n',
      ),
    );
    limit = fromLine;
  }
  return {
    path,
    mode: (await readTree(repository, headSha)).entries.get(path)?.mode,
    content: Buffer.from(lines.join('')),
  };
}

async function apply(call: Call, ids: string[]): Promise<Json[]> {
  const user = signedIn(call);
  const all = ids.map((id) => found(locate(call, Number(id)), 'Suggestion'));
  const { request } = found(all[0], 'Suggestion');
  if (!all.every((placed) => canPushToSource(user, placed.request))) throw forbidden();
  if (all.some((placed) => placed.request !== request))
    throw refusal(400, 'Suggestions must all be on the same branch.');
  if (!all.every(({ position, suggestion }) => isAppliable(request, position, suggestion)))
    throw refusal(400, 'A suggestion is not applicable.');
  const { sourceProject: project, sourceBranch, headSha } = request;
  if ((await project.repository.tip(sourceBranch)) !== headSha)
    throw refusal(400, 'A file has been changed.');
  const paths = [...new Set(all.map(({ position }) => position.new_path ?? ''))];
  const edits = await Promise.all(
    paths.map((path) =>
      editFile(
        request,
        path,
        all.filter(({ position }) => position.new_path === path).map(({ suggestion }) => suggestion),
      ),
    ),
  );
  const message =
    call.params.string('commit_message') || `Apply ${all.length} suggestion(s) to ${paths.length} file(s)`;
  const after = await writeCommit(project.repository, { parents: [headSha], message, author: user, edits });
  await advanceRef(call, { project, user, ref: `refs/heads/${sourceBranch}`, before: headSha, after });
  return all.map(({ note, position, suggestion }) => {
    suggestion.applied = true;
    for (const each of note.discussion.notes) each.resolution ??= { by: user, at: now() };
    return suggestionEntity(request, position, suggestion);
  });
}

export function suggestionRoutes(api: Router): void {
  api.put('/suggestions/:id/apply', async (call) => (await apply(call, [call.params.required('id')]))[0]);
  api.put('/suggestions/batch_apply', (call) =>
    apply(call, call.params.list('ids') ?? [call.params.required('ids')]),
  );
}
