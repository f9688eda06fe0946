import * as z from 'zod';
import { eachOf } from '../../domain/batch.ts';
import { numbered } from '../../domain/inputs.ts';
import { ciTool } from '../../domain/pipelines/ci-tool.ts';
import {
  planRetry,
  replacedAmong,
  RETRIED,
  retryJobs,
  withPipelineLock,
} from '../../domain/pipelines/jobs.ts';
import {
  fetchJob,
  fetchPipeline,
  isActive,
  type Job,
  jobRow,
  jobUrl,
  listJobs,
  pipelineFields,
} from '../../domain/pipelines/pipeline.ts';
import { triggerOf, triggerRow } from '../../domain/pipelines/survey.ts';
import { conflict, invalidArgument } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { excerpt, ifAny, ifSet, type Reply } from '../../replies/replies.ts';

const MAX_SHOWN = 15;

async function endedJob({ project }: ProjectContext, id: number, pipeline?: number): Promise<Job> {
  const job = await fetchJob(project, id, pipeline);
  if (isActive(job) || job.status === 'manual')
    throw conflict(`Job ${id} is ${job.status}. Only a job that has ended can be retried.`);
  return job;
}

async function retryOne(context: ProjectContext, id: number, pipeline?: number): Promise<Reply> {
  const { project } = context;
  const job = await endedJob(context, id, pipeline);
  const { next, isNew } = await withPipelineLock(context, job.pipeline?.id ?? 0, async () =>
    (await planRetry(project, job))(),
  );
  if (!isNew)
    return {
      data: { ...jobRow(next), note: `Job ${id} was already retried as this one. Nothing was changed.` },
    };

  return {
    changed: `job ${id}`,
    data: { retried: id, ...jobRow(next), url: jobUrl(project, next.id ?? id) },
  };
}

async function retrySeveral(context: ProjectContext, ids: number[], given?: number): Promise<Reply> {
  const { project } = context;
  const jobs = await Promise.all(ids.map((id) => endedJob(context, id, given)));
  const [pipeline = 0, another] = new Set(jobs.map((job) => job.pipeline?.id ?? 0));
  if (another)
    throw invalidArgument(`These jobs are in pipelines ${pipeline} and ${another}. Make a call for each.`);
  // Two attempts of one job would each start another.
  if (new Set(jobs.map(({ name }) => name)).size < jobs.length)
    throw invalidArgument('Two of these are attempts of one job. Give only the latest.');
  const { done, failures } = await withPipelineLock(context, pipeline, async () => {
    const planned = await Promise.all(jobs.map((job) => planRetry(project, job)));
    return eachOf(ids, 'job', async (id, index) => ({ id, ...(await planned[index]!()) }));
  });
  const retried = done.filter(({ isNew }) => isNew).map(({ id }) => id);
  return {
    changed: retried.length > 0 ? `jobs ${retried.join(', ')}` : undefined,
    failed: !!failures,
    data: {
      url: `${project.url}/-/pipelines/${pipeline}`,
      jobs: done.map(({ id, next, isNew }) => ({
        retried: id,
        ...jobRow(next),
        stage: undefined,
        already: ifSet(!isNew),
      })),
      failed: failures,
    },
  };
}

async function retryFailed(context: ProjectContext, id: number): Promise<Reply> {
  const { project } = context;
  const lists = Promise.all([
    listJobs(project, id, 'jobs', { scope: RETRIED }),
    listJobs(project, id, 'bridges', { scope: RETRIED }),
  ]);
  // A missing pipeline is the better explanation, so it comes first.
  lists.catch(() => {});
  const pipeline = await fetchPipeline(project, id);
  const [listed, bridges] = await lists;
  const failed = listed.items;
  const triggers = await Promise.all(
    bridges.items.slice(0, MAX_SHOWN).map((job) => triggerOf(context, project, job)),
  );
  const left = { not_retried: ifAny(triggers.map((trigger) => triggerRow(trigger, project))) };
  if (triggers.length > 0) context.note('GitLab leaves trigger jobs out. Retry their pipelines by id.');
  if (failed.length === 0) {
    context.note('It has no failed or canceled job of its own, so nothing was retried.');
    return { failed: triggers.length > 0, data: { ...pipelineFields(project, pipeline), ...left } };
  }
  const status = await retryJobs(project, pipeline, listed);
  // Only the one job that had failed can have brought the pipeline back to life.
  const evident = failed.length === 1 && !isActive(pipeline) && isActive({ id, status });
  const retried = evident
    ? failed
    : await replacedAmong(project, id, failed).catch(() => {
        context.note(
          'Whether GitLab retried each of these jobs could not be checked. get_pipeline shows it.',
        );
        return failed;
      });
  if (retried.length < failed.length)
    context.note(
      `GitLab would not retry ${failed.length - retried.length} of the jobs: they may be archived or protected.`,
    );
  return {
    changed: `pipeline ${id}`,
    commit: pipeline.sha ?? undefined,
    failed: retried.length === 0,
    data: {
      ...pipelineFields(project, { ...pipeline, status }),
      retried: retried.slice(0, MAX_SHOWN).map((job) => excerpt(job.name, 100)),
      more_retried: retried.length > MAX_SHOWN ? retried.length - MAX_SHOWN : undefined,
      ...left,
    },
  };
}

export const retryPipeline = ciTool({
  name: 'retry_pipeline',
  title: 'Retry a pipeline',
  access: 'write',
  destructiveWhen: 'it repeats a job that did not fail, or starts one that never ran',
  description: "Retry a pipeline's failed and canceled jobs, or those named.",
  input: {
    pipeline: numbered('pipelines').optional(),
    job: numbered('jobs').optional(),
    jobs: z.array(numbered('jobs')).max(MAX_SHOWN).optional(),
  },
  async run({ pipeline, job, jobs }, context): Promise<Reply> {
    const ids = [...new Set([job ?? [], jobs ?? []].flat())];
    if (ids.length > 1) return retrySeveral(context, ids, pipeline);
    if (ids[0]) return retryOne(context, ids[0], pipeline);
    if (pipeline) return withPipelineLock(context, pipeline, () => retryFailed(context, pipeline));
    throw invalidArgument('Give pipeline or job. get_pipeline shows both.');
  },
});
