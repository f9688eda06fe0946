import * as z from 'zod';
import { numbered, paging, ref } from '../../domain/inputs.ts';
import { listPage } from '../../domain/paging.ts';
import { rowWithAttempts } from '../../domain/pipelines/attempts.ts';
import { ciTool } from '../../domain/pipelines/ci-tool.ts';
import { findPipeline, MAX_WAIT_SECONDS } from '../../domain/pipelines/find.ts';
import { sourceOf } from '../../domain/pipelines/origin.ts';
import { configurationError, outsideChecks } from '../../domain/pipelines/other-causes.ts';
import { isActive, type Job, jobPager, listJobs, pipelineFields } from '../../domain/pipelines/pipeline.ts';
import {
  type LocatedPipeline,
  readContents,
  type Survey,
  survey,
  triggerOf,
  triggerRow,
  urgency,
} from '../../domain/pipelines/survey.ts';
import { once } from '../../domain/reading.ts';
import { invalidArgument } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { MAX_PER_PAGE, type Pager } from '../../gitlab/gitlab.ts';
import { excerpt, type Fields, ifAny, type Reply } from '../../replies/replies.ts';
import { diagnose } from './diagnosis.ts';

const MAX_ROWS = 25;
const MAX_RETRIED = 10;
const MAX_ERRORS = 3;
const TRIGGERS = 'triggers-';

function countsOf(jobs: readonly Job[]): string[] {
  const counts = new Map<string, number>();
  for (const job of jobs) {
    const status = job.status ?? 'unknown';
    counts.set(status, (counts.get(status) ?? 0) + 1);
  }
  return [...counts].map(([status, count]) => `${count} ${status}`);
}

/** GitLab's two lists, of jobs and of trigger jobs, as one. */
function everyJob(context: ProjectContext, { project, pipeline }: LocatedPipeline): Pager<Fields> {
  const attempts = once(() => listJobs(project, pipeline.id, 'jobs', { includeRetried: true }));
  return async (position, perPage) => {
    if (!position?.startsWith(TRIGGERS)) {
      const [{ items, next }, all] = await Promise.all([
        jobPager(project, pipeline.id, 'jobs')(position, perPage),
        attempts(),
      ]);
      return { items: items.map((job) => rowWithAttempts(job, all.items)), next: next ?? `${TRIGGERS}1` };
    }
    const bridges = jobPager(project, pipeline.id, 'bridges');
    const { items, next } = await bridges(position.slice(TRIGGERS.length), perPage);
    const triggers = await Promise.all(items.map((job) => triggerOf(context, project, job)));
    return {
      items: triggers.map((each) => triggerRow(each, context.project)),
      next: next && TRIGGERS + next,
    };
  };
}

/** What failed the pipeline or holds it up, other than a job. */
async function otherCauses(
  context: ProjectContext,
  root: LocatedPipeline,
  { attempts, unexplained }: Survey,
): Promise<Fields> {
  const { pipeline } = root;
  const mayHaveChecks = pipeline.status === 'failed' || (isActive(pipeline) && !attempts.some(isActive));
  const errorOf = async (place: LocatedPipeline): Promise<string> =>
    (place === root ? '' : `Pipeline ${place.pipeline.id}: `) + (await configurationError(context, place));
  const [checks, errors] = await Promise.all([
    mayHaveChecks ? outsideChecks(context, root, attempts) : [],
    Promise.all(
      unexplained
        .filter((place) => place.pipeline.source !== 'external')
        .slice(0, MAX_ERRORS)
        .map(errorOf),
    ),
  ]);
  return {
    configuration_error: excerpt(errors.join(' '), 600 * errors.length),
    outside_checks: ifAny<Fields>(checks),
  };
}

export const getPipeline = ciTool({
  name: 'get_pipeline',
  title: 'Get a pipeline',
  access: 'read',
  description:
    "A pipeline's state and why it failed: failed jobs and tests, downstream too, with the log lines that matter. Give one of pipeline, ref or merge_request.",
  input: {
    pipeline: numbered('pipelines').optional(),
    ref: ref.optional(),
    merge_request: numbered('merge_requests').optional(),
    wait: z
      .number()
      .int()
      .min(0)
      .optional()
      .describe(`Seconds to wait for its end, up to ${MAX_WAIT_SECONDS}`),
    jobs: z.boolean().optional().describe('List every job instead'),
    cursor: paging.cursor,
  },
  async run(args, context): Promise<Reply> {
    if ([args.pipeline, args.ref, args.merge_request].filter(Boolean).length > 1)
      throw invalidArgument('Give only one of pipeline, ref and merge_request.');
    const listsEveryJob = args.jobs || args.cursor;
    const early =
      args.pipeline && !args.wait && !listsEveryJob
        ? readContents(context.project, args.pipeline)
        : undefined;
    // A missing pipeline is the better explanation, so it comes first.
    early?.catch(() => {});
    const root = await findPipeline(context, args, args.wait ?? 0);
    const { project, pipeline, behind } = root;
    if (isActive(pipeline)) context.note('It has not ended. Call again with wait.');
    const head: Fields = {
      outdated:
        behind &&
        `This pipeline is for an older commit. The newest, ${behind}, has none; just after a push, call again with wait.`,
      ...pipelineFields(project, pipeline),
      project: project.id === context.project.id ? undefined : project.path,
      seconds: pipeline.duration || undefined,
    };
    // Who has waited for a new pipeline has seen the old one.
    if (behind && args.wait && !listsEveryJob) return { data: head };
    if (listsEveryJob) {
      const page = await listPage(everyJob(context, root), args, (row) => row, {
        defaultLimit: 2 * MAX_PER_PAGE,
      });
      return { data: { ...head, jobs: page.rows, ...page.next } };
    }

    const surveyed = await survey(context, root, await early);
    const { jobs, attempts, failures, triggers } = surveyed;
    const listsJobs = pipeline.status !== 'failed' && jobs.length <= MAX_ROWS;
    const jobRows = jobs.toSorted((a, b) => a.id - b.id).map((job) => rowWithAttempts(job, attempts));
    const retried = listsJobs ? [] : jobRows.filter((row) => row.earlier_attempts);
    if ((!listsJobs && failures.length === 0 && jobs.length > 0) || retried.length > MAX_RETRIED)
      context.note('jobs: true lists every job.');
    const relevant = triggers.filter(({ job }) => failures.length === 0 || urgency(job) > 0);
    const { title, author_name: author } = (failures.length > 0 && jobs[0]?.commit) || {};
    const data: Fields = {
      ...head,
      commit_title: excerpt(title, 100),
      commit_author: author,
      jobs: listsJobs ? jobRows : countsOf(jobs),
      retried_jobs: ifAny(retried.slice(0, MAX_RETRIED)),
      trigger_jobs: ifAny(relevant.map((trigger) => triggerRow(trigger, context.project))),
    };
    const [origin, others, diagnosis] = await Promise.all([
      // A fix belongs on the merge request's branch, which its pipeline's ref does not name.
      failures.length > 0 && project.id === context.project.id ? sourceOf(context, pipeline.ref) : undefined,
      otherCauses(context, root, surveyed),
      failures.length > 0 ? diagnose(context, root, failures, data) : {},
    ]);
    return { data: { ...data, ...origin, ...others, ...diagnosis } };
  },
});
