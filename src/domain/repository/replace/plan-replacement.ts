import { CodedError, hasCode } from '../../../errors/errors.ts';
import type { ProjectContext } from '../../../gate/tool.ts';
import { listRefs } from '../../../git/fetch.ts';
import { type Fields, ifAny, ifSet, type Reply } from '../../../replies/replies.ts';
import { authorizeCommit, type CommitRequest, findTarget, type Target } from '../commit/commit-plan.ts';
import { commitReply } from '../commit/reply.ts';
import { defaultRef } from '../commits.ts';
import { openGit } from '../git.ts';
import { planProposal, type Proposal } from '../proposal.ts';
import { newRef } from '../push.ts';
import { deriveChanges, type Replacement } from './derive.ts';
import type { PathFilter } from './path-filter.ts';
import { preview } from './preview.ts';

export type ReplaceRequest = Replacement & CommitRequest & { merge_request?: Proposal };

export interface PlannedReplacement {
  /** Of the new files. */
  bytes: number;
  /** Its data has `result` if there was nothing to change. */
  apply(): Promise<Reply>;
}

/** The first rows of a list, and a last one that counts the rest. */
function firstRows(rows: Fields[], max: number): Fields[] | undefined {
  return ifAny(
    rows.length > max ? [...rows.slice(0, max), { path: `… and ${rows.length - max} more` }] : rows,
  );
}

function nothingToDo(data: Fields): PlannedReplacement {
  return { bytes: 0, apply: async () => ({ data }) };
}

function withOtherWay(error: unknown): never {
  if (!hasCode(error, 'feature_unavailable')) throw error;
  const next = 'Find the files with search_code, and change them with commit_changes, whose edits take all.';
  throw new CodedError(error.code, `${error.message} ${next}`, error.facts);
}

function requestOf(args: ReplaceRequest): ReplaceRequest {
  return { ...args, start: args.merge_request?.target };
}

/**
 * Where the commit goes in one of many projects. GitLab counts git's requests apart from the API's, so git is asked
 * first. That settles the usual case, a new branch, without two of the API's six requests for each project.
 */
export async function targetByGit(context: ProjectContext, args: ReplaceRequest): Promise<Target> {
  const request = requestOf(args);
  const { project } = context;
  const [own, origin] = [`refs/heads/${args.branch}`, `refs/heads/${request.start ?? defaultRef(project)}`];
  const listing = listRefs(openGit(context, project), [own, origin]);
  // The API can say what is wrong, and serves a repository with SHA-256 ids.
  const tips = await listing.catch(() => undefined);
  const parent = tips?.has(own) ? undefined : tips?.get(origin);
  if (!parent) return findTarget(context, request);
  const ifNew = newRef(project, { branch: args.branch }, { early: true });
  return { existing: undefined, base: undefined, parent, ifNew };
}

/** Reads one project, and authorizes its commit and merge request. Its reply has lists of up to `maxRows`. */
export async function planReplacement(
  context: ProjectContext,
  args: ReplaceRequest,
  filter: PathFilter,
  maxRows: number,
  found = findTarget(context, requestOf(args)),
): Promise<PlannedReplacement> {
  const { project } = context;
  const { branch, dry_run: dryRun } = args;
  const request = requestOf(args);
  const target = await found;
  if (!target.parent) return nothingToDo({ result: 'The repository is empty.' });
  const derived = await deriveChanges(context, target.parent, args, filter).catch(withOtherWay);
  if (!derived) return nothingToDo({ result: 'No file matches paths. list_files shows what is there.' });
  const { work, changed, leftAlone, searched } = derived;
  const left = firstRows(leftAlone, maxRows);
  const unchanged = nothingToDo({
    result: `Nothing to change on ${target.existing ? branch : (request.start ?? defaultRef(project))}. Text files searched: ${searched}.`,
    left_alone: left,
  });
  // A branch that exists may hold the commit of an earlier call, whose merge request is still to be opened.
  if (changed.length === 0 && !target.existing) return unchanged;

  const makeCommit = await authorizeCommit(context, request, target, work);
  const propose = await planProposal(context, request);
  const places = changed.reduce((sum, { spans }) => sum + spans.length, 0);
  const rows = changed.map(({ file, spans }) => ({ path: file.path, places: spans.length }));
  const lines = dryRun ? preview(changed, Math.ceil(maxRows / 2)) : [];
  const details = {
    files: changed.length,
    places,
    changed: firstRows(rows, dryRun ? maxRows : Math.ceil(maxRows / 5)),
    left_alone: left,
  };
  return {
    bytes: changed.reduce((sum, { bytes }) => sum + bytes.length, 0),
    async apply() {
      const committed = await makeCommit();
      if (committed.commit) {
        const reply = commitReply(project, branch, committed, details);
        return dryRun ? { data: { dry_run: 'Nothing was committed.', ...reply.data } } : propose(reply);
      }
      if (places === 0) return unchanged.apply();
      return {
        data: {
          dry_run: 'Nothing was committed.',
          branch,
          new_branch: ifSet(committed.isNewBranch),
          ...details,
          first_lines: lines,
        },
      };
    },
  };
}
