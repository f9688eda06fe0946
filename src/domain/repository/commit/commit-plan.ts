import { invalidArgument } from '../../../errors/errors.ts';
import type { Project, ProjectContext } from '../../../gate/tool.ts';
import { shortSha } from '../../../replies/replies.ts';
import { commitBySha, findBranch, isAncestor, isFullSha, type KnownBranch } from '../commits.ts';
import { type NewRef, newRef, pushNew, pushTo } from '../push.ts';
import { startingPoint } from '../refs.ts';
import type { FileChange } from './changes.ts';
import { Committer } from './committer.ts';
import { fingerprintOf } from './fingerprint.ts';
import type { Committed, Derivation } from './job.ts';
import { TouchedFiles } from './touched-files.ts';

/** A new branch starts at the commit that was read, which must then be one of `start`'s. */
async function startingCommit(
  project: Project,
  base: string | undefined,
  start: string | undefined,
  origin: string | undefined,
): Promise<string | undefined> {
  if (base === undefined || origin === undefined || base === origin) return base ?? origin;
  if (await isAncestor(project, base, origin)) return base;
  throw invalidArgument(
    `base ${shortSha(base)} is not in the history of start (${start}). Read the files at ${start}, or leave start out.`,
  );
}

export interface CommitRequest {
  branch: string;
  base?: string;
  start?: string;
  message: string;
  merge_request?: object;
  dry_run?: boolean;
}

/** Where a commit goes. */
export interface Target {
  existing: KnownBranch | undefined;
  /** In full. */
  base: string | undefined;
  /** The branch's tip, or where a new one starts. Absent in an empty repository. */
  parent: string | undefined;
  ifNew: NewRef;
}

export async function findTarget(context: ProjectContext, request: CommitRequest): Promise<Target> {
  const { project } = context;
  const { start } = request;
  const notes: string[] = [];
  const isLikelyNew = !!(start ?? request.merge_request);
  const ifNew = newRef(project, { branch: request.branch }, { early: isLikelyNew });
  const needsOrigin = start !== undefined || !(request.base || project.info.empty_repo);
  const origin = needsOrigin ? startingPoint(project, start, (note) => notes.push(note)) : undefined;
  // A branch that exists needs no origin, so a failure counts only for a new one.
  origin?.catch(() => {});
  const [existing, base] = await Promise.all([
    findBranch(project, request.branch),
    request.base && commitBySha(project, request.base).then(({ id }) => id),
  ]);
  if (existing) return { existing, base, parent: existing.commit.id, ifNew };
  const parent = await startingCommit(project, base, start, await origin);
  notes.forEach(context.note);
  return { existing, base, parent, ifNew };
}

/** Authorizes a commit, and gives the function that makes it. */
export async function authorizeCommit(
  context: ProjectContext,
  { branch, message, dry_run: dryRun = false }: CommitRequest,
  { existing, base, parent, ifNew }: Target,
  work: { changes: FileChange[]; files: TouchedFiles; derivation?: Derivation },
): Promise<() => Promise<Committed>> {
  const { project, caller } = context;
  const {
    changes,
    files: { paths },
    derivation,
  } = work;
  const writer = await project.authorize({
    ...(existing
      ? pushTo(project, branch, existing, async () => paths)
      : pushNew(project, ifNew, parent, paths)),
    deletedFile: changes.find(({ action }) => action === 'delete')?.path,
  });
  const fingerprint = derivation
    ? fingerprintOf(caller, [branch, derivation.from, message])
    : fingerprintOf(caller, [branch, base, message], changes);
  const job = { ...work, context, writer, branch, base, start: parent, message, fingerprint, dryRun };
  return () => new Committer(job).run(existing?.commit.id);
}

/** Checks and authorizes a commit of the caller's own changes. */
export async function planCommit(
  context: ProjectContext,
  request: CommitRequest,
  changes: FileChange[],
): Promise<() => Promise<Committed>> {
  const files = new TouchedFiles(context, changes);
  // The gate saw base64 and paths as typed. An operator's rule is about what they stand for.
  context.guard.checkInput({
    changes: changes.map((each) =>
      'content' in each ? { ...each, content: each.content.toString() } : each,
    ),
  });
  await context.guard.checkWrite(files.paths.join('\n'), undefined, 'the list of paths');
  if (!request.base && [...files.existing.values()].some(({ needsBase }) => needsBase)) {
    throw invalidArgument(
      'base is missing. To replace, move or delete a file, give the commit that read_files named when you read it.',
    );
  }
  const target = findTarget(context, request);
  // The files come in the same round trip. Nothing is made of them before the push has been authorized.
  if (isFullSha(request.base)) void files.read(request.base);
  return authorizeCommit(context, request, await target, { changes, files });
}
