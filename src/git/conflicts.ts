import { CodedError } from '../errors/errors.ts';
import { buildCommit, type CommitDetails, type Content, type NewCommit } from './commit.ts';
import { mapVersions, type Range, splitLines, textOf, type Versions } from './merge-text.ts';
import type { Conflict, Merge } from './merge.ts';
import type { GitSession } from './session.ts';

/** As bytes, one to a character. */
const BOM = '\xef\xbb\xbf';

export interface ConflictHunk extends Versions<string> {
  /** From 1, within the file. */
  number: number;
  /** Where it starts in our version, from 1. */
  line: number;
  /** Our lines around it. */
  before: string;
  after: string;
}

/** `both` is ours, then theirs. */
export type Choice = 'ours' | 'theirs' | 'both' | { text: string };

export type Resolution =
  | { content: string }
  | { delete: true }
  /** That side's whole file, or its deletion. */
  | { take: 'ours' | 'theirs' }
  /** One for each hunk, in order. */
  | { hunks: Choice[] };

/** Where each of a file's conflicts lies. */
export function placesOf({ text }: Conflict): Versions<Range>[] {
  return text?.pieces.filter((piece) => typeof piece !== 'string') ?? [];
}

/** A conflict's hunks, as the view shows them. */
export async function describeConflict(
  git: GitSession,
  conflict: Conflict,
  view: (text: string) => string | Promise<string>,
  context = 3,
): Promise<ConflictHunk[]> {
  if (!conflict.text) return [];
  const shown: Versions<string[]> = { base: [], ours: [], theirs: [] };
  // Each version is viewed whole, because a hunk may hold only the middle of a secret.
  for (const side of ['base', 'ours', 'theirs'] as const) {
    const text = await view(Buffer.from(conflict.text.lines[side].join(''), 'latin1').toString());
    shown[side] = await git.run(splitLines(text));
  }
  return placesOf(conflict).map((place, index, all) => {
    const [start, end] = place.ours;
    const from = Math.max(start - context, all[index - 1]?.ours[1] ?? 0);
    const to = Math.min(end + context, all[index + 1]?.ours[0] ?? Infinity);
    return {
      number: index + 1,
      line: start + 1,
      before: textOf(shown.ours, [from, start]),
      ...mapVersions(place, (range, side) => textOf(shown[side], range)),
      after: textOf(shown.ours, [end, to]),
    };
  });
}

function invalid(problem: string): CodedError {
  return new CodedError('invalid_argument', problem);
}

/** Typed text gets the file's line endings, if those are all CRLF. */
function inEndingsOf({ text }: Conflict, typed: string): string {
  const lines = text?.lines.ours.length ? text.lines.ours : (text?.lines.theirs ?? []);
  const crlf =
    lines[0]?.endsWith('\n') && lines.every((line) => line.endsWith('\r\n') || !line.endsWith('\n'));
  return crlf ? typed.replace(/\r?\n/g, '\r\n') : typed;
}

/** Nobody sees a byte order mark, so typed text at the file's start keeps one that both sides have. */
function withMarkOf({ text }: Conflict, bytes: string): Buffer {
  const hasMark = text?.lines.ours[0]?.startsWith(BOM) && text.lines.theirs[0]?.startsWith(BOM);
  return Buffer.from(hasMark && bytes !== '' && !bytes.startsWith(BOM) ? BOM + bytes : bytes, 'latin1');
}

function settleHunks(conflict: Conflict, choices: Choice[]): Buffer {
  const { path, text } = conflict;
  if (!text) throw invalid(`${path} has no hunks. Take one side, give its content, or delete it.`);
  const count = placesOf(conflict).length;
  if (choices.length !== count)
    throw invalid(`${path} has ${count} conflicts, not ${choices.length}. Settle each.`);
  const ending = inEndingsOf(conflict, '\n');
  const ended = (lines: string): string => (lines && !lines.endsWith('\n') ? lines + ending : lines);
  let next = 0;
  const pieces = text.pieces.map((piece) => {
    if (typeof piece === 'string') return piece;
    const choice = choices[next++]!;
    const { ours, theirs } = mapVersions(piece, (range, side) => textOf(text.lines[side], range));
    if (choice === 'ours') return ours;
    if (choice === 'theirs') return theirs;
    if (choice === 'both')
      return theirs
        ? ended(ours) + (ours && theirs.startsWith(BOM) ? theirs.slice(BOM.length) : theirs)
        : ours;
    const typed = Buffer.from(inEndingsOf(conflict, choice.text)).toString('latin1');
    // Only the last line of a file can lack its ending.
    return ended(ours) === ours && ended(theirs) === theirs ? ended(typed) : typed;
  });
  return withMarkOf(conflict, pieces.join(''));
}

/** What a resolution makes of the file, so that the caller can check it before the commit is built. */
export function resolved(conflict: Conflict, resolution: Resolution): Content {
  const { mode, entries } = conflict;
  if ('delete' in resolution) return undefined;
  if ('hunks' in resolution) return { mode, bytes: settleHunks(conflict, resolution.hunks) };
  if ('content' in resolution) {
    const bytes = Buffer.from(inEndingsOf(conflict, resolution.content)).toString('latin1');
    return { mode, bytes: withMarkOf(conflict, bytes) };
  }
  const taken = entries[resolution.take];
  return taken && conflict.kind !== 'mode' ? { mode, id: taken.id } : taken;
}

/** Builds the merge commit, in memory. Every conflict needs a resolution, by its path, and nothing else takes one. */
export async function commitMerge(
  git: GitSession,
  { commits, clean, conflicts, trees }: Merge,
  resolutions: Map<string, Resolution>,
  details: CommitDetails,
): Promise<NewCommit> {
  if (commits.theirs === commits.base) throw invalid('The branch is already up to date.');
  const paths = new Set(conflicts.map(({ path }) => path));
  const extra = [...resolutions.keys()].filter((path) => !paths.has(path));
  if (extra.length > 0) throw invalid(`There is no conflict in ${extra.slice(0, 20).join(', ')}.`);
  const missing = [...paths].filter((path) => !resolutions.has(path));
  if (missing.length > 0)
    throw invalid(`Settle the conflicts in ${missing.slice(0, 20).join(', ')} as well.`);
  const contents = new Map(clean);
  for (const conflict of conflicts) {
    if (git.due()) await git.pause();
    contents.set(conflict.path, resolved(conflict, resolutions.get(conflict.path)!));
  }
  return git.run(buildCommit(trees, [commits.ours, commits.theirs], contents, details));
}
