import { listPage } from '../../domain/paging.ts';
import { flakyCommits, type JobFilter, projectJobPager } from '../../domain/pipelines/job-history.ts';
import { fetchJob, type Job, jobRow } from '../../domain/pipelines/pipeline.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { MAX_PER_PAGE } from '../../gitlab/gitlab.ts';
import { excerpt, type Fields, ifAny, shortSha } from '../../replies/replies.ts';

const MAX_NAMES = 20;

function verdict(runs: readonly Job[]): string {
  const commits = flakyCommits(runs);
  const failures = `${runs.filter(({ status }) => status === 'failed').length} of these ${runs.length} runs failed`;
  return commits.length > 0
    ? `yes: it both failed and passed at ${commits.map(shortSha).join(', ')}; ${failures}`
    : `no sign: ${failures}, and no commit has both a failure and a pass`;
}

/** The runs of one job, which `typed` gives by name, or by the id or URL of one of them. */
export async function jobHistory(
  { project }: ProjectContext,
  typed: string,
  args: JobFilter & { cursor?: string; limit?: number },
): Promise<Fields> {
  const id = /^#?(\d+)$|\/jobs\/(\d+)/.exec(typed)?.slice(1).find(Boolean);
  const name = (id && (await fetchJob(project, Number(id))).name) || typed;
  const runs: Job[] = [];
  const otherNames = new Set<string>();
  const row = (job: Job): Fields | undefined => {
    if (job.name?.toLowerCase() !== name.toLowerCase()) return void otherNames.add(job.name ?? '');
    runs.push(job);
    return {
      job: job.id,
      status: job.status,
      reason: jobRow(job).reason,
      pipeline: job.pipeline?.id,
      ref: job.ref,
      commit: shortSha(job.pipeline?.sha),
      created: job.created_at?.slice(0, 16),
    };
  };
  const { rows, next } = await listPage(projectJobPager(project, args), args, row, { perPage: MAX_PER_PAGE });
  const names = rows.length > 0 ? [] : [...otherNames].slice(0, MAX_NAMES);
  return {
    name: excerpt(name, 100),
    url: `${project.url}/-/jobs`,
    flaky: rows.length > 0 && !args.status ? verdict(runs.slice(0, rows.length)) : undefined,
    runs: rows,
    other_names: ifAny(names.map((each) => excerpt(each, 100))),
    ...next,
  };
}
