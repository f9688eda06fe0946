import { isUtf8 } from 'node:buffer';
import { CodedError, invalidArgument } from '../../errors/errors.ts';
import type { Guard } from '../../gate/tool.ts';
import { placesOf, type Resolution, resolved } from '../../git/conflicts.ts';
import { fetchObjects } from '../../git/fetch.ts';
import type { Conflict } from '../../git/merge.ts';
import { bytesOf, isBinary, type Objects } from '../../git/objects.ts';
import type { GitSession } from '../../git/session.ts';
import { isRegular } from '../../git/trees.ts';
import { isLfsPointer } from '../repository/file-reader.ts';

const CONFLICT_MARKER = /^(?:<{7}|\|{7}|>{7})(?: .*)?$/;
const SIDES = { ours: 'source', theirs: 'target' } as const;

function linesOf(text: string): string[] {
  return text.split(/\r?\n/);
}

/** The side of a file that the other deleted. Only its id has been fetched. */
function survivorOf({ kind, entries }: Conflict): string | undefined {
  const entry = entries.ours ?? entries.theirs;
  return kind.startsWith('deleted') && isRegular(entry) ? entry!.id : undefined;
}

function versionsOf(file: Conflict, blobs: Objects): Buffer[] {
  if (file.text) return Object.values(file.text.lines).map((lines) => Buffer.from(lines.join(''), 'latin1'));
  const survivor = survivorOf(file);
  return survivor ? [bytesOf(blobs, survivor, 'blob')] : [];
}

/** Whether content lacks all that one side changed outside the conflicts, as when it was made from the other side's file. */
function undoesCleanChanges(file: Conflict, content: Buffer, side: keyof typeof SIDES): boolean {
  if (!file.text) return false;
  const { lines } = file.text;
  const setOf = (some: string[]): Set<string> => new Set(some.map((line) => line.trim()));
  const [base, own, other] = [
    setOf(lines.base),
    setOf(lines[side]),
    setOf(lines[side === 'ours' ? 'theirs' : 'ours']),
  ];
  const disputed = setOf(
    placesOf(file).flatMap((place) =>
      (['base', side] as const).flatMap((each) => lines[each].slice(...place[each])),
    ),
  );
  const next = setOf(linesOf(content.toString('latin1')));
  const added = [...own].filter((line) => line && !base.has(line) && !other.has(line) && !disputed.has(line));
  const removed = [...base].filter(
    (line) => line && !own.has(line) && other.has(line) && !disputed.has(line),
  );
  return (
    added.length + removed.length > 0 &&
    !added.some((line) => next.has(line)) &&
    removed.every((line) => next.has(line))
  );
}

/** Refuses text that adds a secret, or that loses or shows what is masked now. */
async function checkMasked(
  path: string,
  next: string,
  versions: string[],
  isWhole: boolean,
  guard: Guard,
): Promise<void> {
  await guard.checkWrite(next, versions.join('\n'), path);
  const refusal = (why: string): CodedError => new CodedError('guardrail', `${path} ${why}.`);
  const hidden = new Set<string>();
  for (const version of versions) {
    const masked = await guard.maskLong(version);
    if (masked === version) continue;
    if (isWhole)
      throw refusal('holds masked text, so content could lose what you did not see. Give hunks or keep');
    const shown = linesOf(masked);
    linesOf(version).forEach((line, index) => shown[index] !== line && hidden.add(line));
  }
  // Leaving out the line that opens a private key would show the rest of it.
  if (hidden.size > 0 && linesOf(await guard.maskLong(next)).some((line) => line.trim() && hidden.has(line)))
    throw refusal('would show text that is now masked. Keep one side for the whole file');
}

function checkEncoding(file: Conflict, resolution: Resolution, before: Buffer[], versions: string[]): void {
  const { path } = file;
  const isWhole = 'content' in resolution;
  const typed =
    'hunks' in resolution
      ? resolution.hunks.flatMap((hunk) => (typeof hunk === 'string' ? [] : hunk.text))
      : [];
  const isText = before.length > 0 && !before.some(isBinary) && !versions.some(isLfsPointer);
  const fitsEncoding =
    before.every((version) => isUtf8(version)) || (!isWhole && !/[^\0-\x7f]/.test(typed.join('')));
  if ((isWhole || typed.length > 0) && !(isText && fitsEncoding))
    throw invalidArgument(
      `${path} is not plain UTF-8 text, so new text could damage it. Keep the source or the target.`,
    );
}

function checkLines(file: Conflict, bytes: Buffer, versions: string[], isWhole: boolean): void {
  const { path } = file;
  const known = new Set(versions.flatMap(linesOf));
  if (linesOf(bytes.toString()).some((line) => CONFLICT_MARKER.test(line) && !known.has(line)))
    throw invalidArgument(`${path} would still hold conflict markers. Give only the lines that are to stay.`);
  for (const side of isWhole ? (['ours', 'theirs'] as const) : []) {
    if (!undoesCleanChanges(file, bytes, side)) continue;
    throw invalidArgument(
      `The content of ${path} lacks what the ${SIDES[side]} changed outside the conflicts. Give hunks, which keeps that, and make further changes with commit_changes.`,
    );
  }
}

/** Refuses a resolution that would add a secret, or lose or damage something that the caller did not see. */
export async function checkResolutions(
  git: GitSession,
  conflicts: readonly Conflict[],
  resolutions: ReadonlyMap<string, Resolution>,
  guard: Guard,
): Promise<void> {
  const rewritten = conflicts.filter(({ path }) => !('take' in resolutions.get(path)!));
  const blobs = await fetchObjects(git, { wants: rewritten.flatMap((file) => survivorOf(file) ?? []) });
  for (const file of rewritten) {
    if (git.due()) await git.pause();
    const resolution = resolutions.get(file.path)!;
    const result = resolved(file, resolution);
    if (!result || !('bytes' in result)) continue;
    const before = versionsOf(file, blobs);
    const [versions, isWhole] = [before.map(String), 'content' in resolution];
    git.timed(() => checkEncoding(file, resolution, before, versions));
    await checkMasked(file.path, result.bytes.toString(), versions, isWhole, guard);
    git.timed(() => checkLines(file, result.bytes, versions, isWhole));
  }
}
