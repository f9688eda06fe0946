import { readDiff } from '../git/diff.ts';
import { readFile } from '../git/trees.ts';
import type { Json } from '../http/call.ts';
import { invalidParameter, refusal } from '../http/errors.ts';
import type { Params } from '../http/params.ts';
import type { Instance } from '../model/instance.ts';
import type { DiffVersion, Issuable, MergeRequest, Position, Suggestion } from './records.ts';

/** With their line ends. */
export const splitLines = (bytes: Buffer | undefined): string[] =>
  bytes?.toString().match(/[^\n]*\n|[^\n]+/g) ?? [];

/** Every line of a file's diff as old and new numbers, with the unchanged lines outside its hunks. */
function* linePairs(patch: string, length: number): Generator<[number | null, number | null]> {
  let [before, after] = [1, 1];
  for (const line of patch.split('\n')) {
    const [, start, count] = /^@@ \S+ \+(\d+)(?:,(\d+))?/.exec(line) ?? [];
    if (start) while (after < Number(start) + Number(count === '0')) yield [before++, after++];
    else if (line[0] === '+') yield [null, after++];
    else if (line[0] === '-') yield [before++, null];
    else if (line[0] === ' ') yield [before++, after++];
  }
  while (after <= length) yield [before++, after++];
}

/** The line must exist in the diff between the SHAs given, which need not be the merge request's current ones. */
export async function readPosition(request: MergeRequest, params: Params): Promise<Position> {
  const { repository } = request.project;
  const missing = ['base_sha', 'start_sha', 'head_sha', 'position_type'].filter(
    (name) => !params.string(name),
  );
  if (missing.length > 0)
    throw invalidParameter(missing.map((name) => `position[${name}] is missing`).join(', '));
  const position = {
    base_sha: params.required('base_sha'),
    start_sha: params.required('start_sha'),
    head_sha: params.required('head_sha'),
    old_path: params.string('old_path') ?? null,
    new_path: params.string('new_path') ?? null,
    position_type: params.oneOf('position_type', ['text', 'image', 'file']),
    old_line: params.integer('old_line') ?? null,
    new_line: params.integer('new_line') ?? null,
    line_range: params.object('line_range')?.values ?? null,
  };
  const [base, head] = await Promise.all([
    repository.resolve(position.base_sha),
    repository.resolve(position.head_sha),
  ]);
  const files = base && head ? await readDiff(repository, base, head) : [];
  const file = files.find(({ old_path, new_path, renamed_file }) =>
    renamed_file
      ? old_path === position.old_path && new_path === position.new_path
      : new_path === (position.new_path ?? position.old_path),
  );
  if (file && head) {
    if (position.position_type !== 'text') return position;
    // Only an unchanged line can lie past the last hunk.
    const length =
      position.old_line && position.new_line
        ? splitLines(await readFile(repository, head, file.new_path)).length
        : 0;
    for (const [before, after] of linePairs(file.diff, length))
      if (before === position.old_line && after === position.new_line) return position;
  }
  throw refusal(400, '400 Bad request - Note {:line_code=>["can\'t be blank", "must be a valid line code"]}');
}

export async function readSuggestions(
  gitlab: Instance,
  request: MergeRequest,
  position: Position,
  body: string,
): Promise<Suggestion[]> {
  const { new_line: line, new_path: path, head_sha: head } = position;
  const blocks = [...body.matchAll(/^(`{3,})suggestion(?::-(\d+)\+(\d+))?[ \t]*\n([^]*?)^\1`*[ \t]*$/gm)];
  if (!line || !path || blocks.length === 0) return [];
  const lines = splitLines(await readFile(request.project.repository, head, path));
  return blocks.map(([, , above = 0, below = 0, toContent = '']) => {
    const [fromLine, toLine] = [
      Math.max(line - Number(above), 1),
      Math.min(line + Number(below), lines.length),
    ];
    const fromContent = lines.slice(fromLine - 1, toLine).join('');
    return { id: gitlab.nextId('suggestion'), fromLine, toLine, fromContent, toContent, applied: false };
  });
}

export const isAppliable = (
  item: Issuable,
  position: Position,
  { applied, fromContent, toContent }: Suggestion,
): boolean =>
  item.kind === 'MergeRequest' &&
  item.state === 'opened' &&
  item.headSha === position.head_sha &&
  !applied &&
  fromContent !== toContent;

export function suggestionEntity(item: Issuable, position: Position, suggestion: Suggestion): Json {
  return {
    id: suggestion.id,
    from_line: suggestion.fromLine,
    to_line: suggestion.toLine,
    appliable: isAppliable(item, position, suggestion),
    applied: suggestion.applied,
    from_content: suggestion.fromContent,
    to_content: suggestion.toContent,
  };
}

/** Carries threads over to a new version. One whose line has changed keeps its old SHAs, and so is outdated. */
export async function tracePositions(
  request: MergeRequest,
  from: DiffVersion,
  to: DiffVersion,
): Promise<void> {
  const trace = async (
    side: 'base' | 'head',
    path: string | null,
    line: number | null,
  ): Promise<number | null | undefined> => {
    if (line === null || from[side] === to[side]) return line;
    const file = (await readDiff(request.project.repository, from[side], to[side])).find(
      ({ old_path }) => old_path === path,
    );
    if (file?.renamed_file) return undefined;
    for (const [before, after] of linePairs(file?.diff ?? '', Infinity))
      if (before === line) return after ?? undefined;
    return undefined;
  };
  for (const { position, notes } of request.discussions.values()) {
    if (position?.head_sha !== from.head) continue;
    const oldLine = await trace('base', position.old_path, position.old_line);
    const newLine = await trace('head', position.new_path, position.new_line);
    if (oldLine === undefined || newLine === undefined) continue;
    const shift = (newLine ?? 0) - (position.new_line ?? 0);
    for (const suggestion of notes.flatMap(({ suggestions }) => suggestions)) {
      suggestion.fromLine += shift;
      suggestion.toLine += shift;
    }
    Object.assign(position, diffRefs(to), { old_line: oldLine, new_line: newLine });
  }
}

export const diffRefs = ({ base, head, start }: DiffVersion): Json => ({
  base_sha: base,
  head_sha: head,
  start_sha: start,
});
