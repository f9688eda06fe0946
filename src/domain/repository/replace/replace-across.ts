import { Semaphore } from '../../../common/semaphore.ts';
import { CodedError } from '../../../errors/errors.ts';
import type { Context, Project } from '../../../gate/tool.ts';
import type { Fields, Reply } from '../../../replies/replies.ts';
import { MAX_REWRITTEN_BYTES, tooMuchToRewrite } from '../commit/touched-files.ts';
import { withRefLock } from '../refs.ts';
import { pathFilter } from './path-filter.ts';
import {
  type PlannedReplacement,
  planReplacement,
  type ReplaceRequest,
  targetByGit,
} from './plan-replacement.ts';

/** For all of a reply's projects together. */
const MAX_ROWS = 100;
const COMMITS_AT_ONCE = 5;

/** Always in the order of their ids, so that two calls cannot each wait for the other. */
function withLocks(
  context: Context,
  projects: Project[],
  { branch, dry_run }: ReplaceRequest,
  job: () => Promise<Reply>,
): Promise<Reply> {
  const locked = dry_run ? [] : projects.toSorted((a, b) => a.id - b.id);
  return locked.reduceRight(
    (inner, project) => () => withRefLock(context, project, { branch }, inner),
    job,
  )();
}

export function replaceInOne(context: Context, project: Project, args: ReplaceRequest): Promise<Reply> {
  const filter = pathFilter(args.paths);
  return withLocks(context, [project], args, async () => {
    const planned = await planReplacement({ ...context, project }, args, filter, MAX_ROWS);
    if (planned.bytes > MAX_REWRITTEN_BYTES) throw tooMuchToRewrite();
    const reply = await planned.apply();
    return { ...reply, failed: reply.failed || 'result' in reply.data };
  });
}

async function planAll(
  context: Context,
  projects: Project[],
  args: ReplaceRequest,
): Promise<Map<Project, PlannedReplacement>> {
  const filter = pathFilter(args.paths);
  const plans = new Map<Project, PlannedReplacement>();
  let bytes = 0;
  const targets = projects.map((project) => targetByGit({ ...context, project }, args));
  // A failure is reported when its project's turn comes.
  for (const target of targets) target.catch(() => {});
  // One at a time, since each holds a repository's files in memory while it is planned.
  for (const [index, project] of projects.entries()) {
    context.progress(`Reading ${project.path}`);
    try {
      const planned = await planReplacement(
        { ...context, project },
        args,
        filter,
        Math.floor(MAX_ROWS / projects.length),
        targets[index],
      );
      if ((bytes += planned.bytes) > MAX_REWRITTEN_BYTES) throw tooMuchToRewrite();
      plans.set(project, planned);
    } catch (error) {
      if (!(error instanceof CodedError)) throw error;
      const fewer =
        error.code === 'gitlab_rate_limited' && plans.size > 0
          ? ` Name at most ${Math.ceil(plans.size / 2)} projects at a time.`
          : '';
      throw new CodedError(error.code, `${project.path}: ${error.message}${fewer}`, error.facts);
    }
  }
  return plans;
}

/** Plans and authorizes every project before it writes to one. From then on, one's failure does not stop the others. */
export function replaceInMany(context: Context, projects: Project[], args: ReplaceRequest): Promise<Reply> {
  return withLocks(context, projects, args, async () => {
    let [committed, failures] = [0, 0];
    const change = async (project: Project, planned: PlannedReplacement): Promise<Fields> => {
      context.progress(`Changing ${project.path}`);
      const reply = await planned.apply().catch((error: unknown): Reply => {
        if (!(error instanceof CodedError)) throw error;
        return { failed: true, data: { error: error.message, already_done: error.facts.changed } };
      });
      committed += Number(!!reply.commit);
      failures += Number(!!reply.failed);
      return { project: project.path, ...briefly(reply.data) };
    };
    const turns = new Semaphore(COMMITS_AT_ONCE);
    const plans = await planAll(context, projects, args);
    const results = await Promise.all(Array.from(plans, (plan) => turns.run(() => change(...plan))));
    const next =
      failures > 0
        ? 'Send the same call again to finish what is left. It makes no second commit.'
        : undefined;
    return {
      changed: committed > 0 ? `branch ${args.branch} in ${committed} projects` : undefined,
      failed: failures > 0,
      data: {
        dry_run: args.dry_run ? 'Nothing was committed.' : undefined,
        committed: args.dry_run ? undefined : committed,
        failed: failures || undefined,
        next,
        projects: results,
      },
    };
  });
}

/** Without what is the same for every project, so that fifty fit in a reply. */
function briefly({ commit, note, merge_request: proposed, url, ...data }: Fields): Fields {
  const { url: link, error, not_applied } = (proposed ?? {}) as Fields;
  const common = {
    dry_run: undefined,
    branch: undefined,
    new_branch: undefined,
    changed: commit ? undefined : data.changed,
  };
  return {
    ...data,
    ...common,
    made_earlier: note ? true : undefined,
    url: link ?? url,
    merge_request_error: error,
    not_applied,
  };
}
