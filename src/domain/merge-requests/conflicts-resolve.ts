import { isDeepStrictEqual } from 'node:util';
import { CodedError, conflict, hasCode } from '../../errors/errors.ts';
import type { Push } from '../../gate/effect.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import type { NewCommit } from '../../git/commit.ts';
import { commitMerge } from '../../git/conflicts.ts';
import { fetchObjects } from '../../git/fetch.ts';
import type { Merge } from '../../git/merge.ts';
import { push } from '../../git/push.ts';
import type { Writer } from '../../gitlab/gitlab.ts';
import { orUndefined } from '../reading.ts';
import { commitWith, fingerprintOf, withTrailers } from '../repository/commit/fingerprint.ts';
import { findBranch, history, isAncestor, type KnownBranch } from '../repository/commits.ts';
import { commitDetails, openGit, pushingRemote } from '../repository/git.ts';
import { pushTo } from '../repository/push.ts';
import { withRefLock } from '../repository/refs.ts';
import { branchAtHead, type Source, targetTip, writableSource } from './branch-writes.ts';
import { checkResolutions } from './conflicts-checks.ts';
import { resolutionsOf, type SettledFile } from './conflicts-input.ts';
import {
  cannotMerge,
  commitsToMerge,
  mergeTarget,
  shownVersion,
  versionOf,
  withOtherWays,
} from './conflicts.ts';
import { assertOpen, headMoved, type MergeRequest, readMergeRequest } from './merge-request.ts';

export interface Settlement {
  iid: number;
  sha: string;
  files?: SettledFile[];
  message?: string;
}

/** `made` is the merge commit of this call, `earlier` that of the same call before. With neither, it was up to date. */
export interface Resolved {
  source: Source;
  tip: string;
  made?: { settled: number; changed: number };
  earlier?: string;
}

interface Job extends Settlement {
  context: ProjectContext;
  mergeRequest: MergeRequest;
  source: Source;
  fingerprint: string;
  target: Promise<string>;
}

function effectOf(
  { project, branch }: Source,
  found: KnownBranch,
  { conflicts }: Merge,
  { changes }: NewCommit,
): Push {
  const settled = new Set(conflicts.map(({ path }) => path));
  // Keeping the source's side changes nothing on the branch, but undoes the target's change once it is merged.
  const paths = [...new Set([...changes.map(({ path }) => path), ...settled])];
  // A file that only the target deleted is not this caller's doing, unless that is a way onto a protected branch.
  const deleted = changes.find(
    ({ path, status }) => status === 'deleted' && (settled.has(path) || found.protected !== false),
  );
  return { ...pushTo(project, branch, found, async () => paths), deletedFile: deleted?.path };
}

async function send({ source }: Job, writer: Writer, commit: NewCommit): Promise<void> {
  try {
    await push(pushingRemote(writer), { branch: source.branch, commit });
  } catch (error) {
    const landed = async (): Promise<boolean> => {
      const tip = (await findBranch(source.project, source.branch))?.commit.id;
      return !!tip && (tip === commit.id || isAncestor(source.project, commit.id, tip));
    };
    if (hasCode(error, 'outcome_unknown') && (await landed().catch(() => false))) return;
    // The branch is the better witness of a push that came between.
    if (hasCode(error, 'conflict', 'gitlab_refused')) await branchAtHead(source, commit.parents[0]!);
    throw error;
  }
}

function explained(error: unknown, mergeRequest: MergeRequest): unknown {
  if (!hasCode(error, 'gitlab_refused')) return error;
  const said = error.facts.said ?? 'no reason';
  const fix = /message/i.test(said)
    ? 'Give a message that fits.'
    : 'If it stays so, this server cannot merge here.';
  return withOtherWays(
    new CodedError(error.code, `GitLab refused the merge commit: ${said}. ${fix}`, error.facts),
    mergeRequest,
  );
}

async function mergeInto(job: Job, found: KnownBranch): Promise<Resolved> {
  const { context, mergeRequest, source, iid, files = [] } = job;
  const { project, guard, caller } = context;
  const head = found.commit.id;
  const isFork = source.project !== project;
  if (isFork && mergeRequest.sha !== head)
    throw conflict(
      "GitLab has not yet added the fork's last push to the merge request. Call again in a few seconds.",
    );
  const message = job.message ?? `Merge branch '${mergeRequest.target_branch}' into '${source.branch}'`;
  const [commits, details] = await Promise.all([
    job.target.then((theirs) => commitsToMerge(context, mergeRequest, head, theirs)),
    commitDetails(context, withTrailers(message, caller, job.fingerprint)),
  ]);
  const git = openGit(context, project);
  const refuse = (error: unknown): never => {
    throw cannotMerge(error) ? withOtherWays(error, mergeRequest) : error;
  };
  const merged = await mergeTarget(git, commits).catch(refuse);
  const shown = files.length > 0 && (await shownVersion(context, iid, head).get());
  if (merged && shown && shown !== versionOf(merged)) {
    throw conflict(
      `${mergeRequest.target_branch} has moved, and the conflicts are no longer those that you read. Read them again with get_merge_request and conflicts: true.`,
    );
  }
  const resolutions = resolutionsOf(merged?.conflicts ?? [], files, guard);
  if (!merged) return { source, tip: head };
  await checkResolutions(git, merged.conflicts, resolutions, guard);

  let commit = await commitMerge(git, merged, resolutions, details);
  const writer = await source.project.authorize(effectOf(source, found, merged, commit));
  // A fork may lack the target's newer commits.
  const missing = isFork
    ? await fetchObjects(git, { wants: [commits.theirs], have: commits.base }).catch(refuse)
    : [];
  const sendCommit = (): Promise<void> =>
    send(job, writer, { ...commit, objects: new Map([...missing, ...commit.objects]) });
  try {
    await sendCommit().catch(async (error: unknown) => {
      // GitLab has no code for a push rule on authors, only its words.
      const isAboutAuthor = hasCode(error, 'gitlab_refused') && /author/i.test(error.facts.said ?? '');
      if (!isAboutAuthor || isDeepStrictEqual(details.author, details.committer)) throw error;
      commit = await commitMerge(git, merged, resolutions, { ...details, author: details.committer });
      await sendCommit();
      context.note('A push rule refused you as the author, so the commit names you only in its message.');
    });
  } catch (error) {
    throw explained(error, mergeRequest);
  }
  return { source, tip: commit.id, made: { settled: resolutions.size, changed: commit.changes.length } };
}

/** Merges the target into the source branch, if that is still at `sha`, with one commit. */
export async function resolveConflicts(context: ProjectContext, settlement: Settlement): Promise<Resolved> {
  const { iid, sha, files = [], message } = settlement;
  const mergeRequest = await readMergeRequest(context.project, iid);
  assertOpen(mergeRequest);
  const source = await writableSource(context, mergeRequest);
  const fingerprint = fingerprintOf(context.caller, [source.branch, sha.slice(0, 7), files, message]);
  return withRefLock(context, source.project, { branch: source.branch }, async () => {
    const target = targetTip(context.project, mergeRequest);
    // A call that is sent again needs no target.
    target.catch(() => {});
    const found = await findBranch(source.project, source.branch);
    if (!found) throw conflict('The source branch no longer exists. Push it again first.');
    const tip = found.commit.id;
    if (tip.startsWith(sha))
      return mergeInto({ ...settlement, context, mergeRequest, source, fingerprint, target }, found);
    const earlier = commitWith(
      fingerprint,
      (await orUndefined(history(source.project, `${sha}..${tip}`))) ?? [],
    );
    if (earlier) return { source, tip, earlier: earlier.id };
    throw headMoved(sha, tip);
  });
}
