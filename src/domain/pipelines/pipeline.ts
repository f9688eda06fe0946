import type { ExpandedPipelineSchema, JobSchema, JobScope } from '@gitbeaker/core';
import { hasCode, invalidArgument, notFound } from '../../errors/errors.ts';
import type { Context, Project } from '../../gate/tool.ts';
import {
  endpoint,
  type Listing,
  type Loose,
  type Pager,
  type Query,
  rawRoute,
  type Route,
} from '../../gitlab/gitlab.ts';
import { excerpt, type Fields, ifSet, shortSha } from '../../replies/replies.ts';

export type Pipeline = { id: number } & Loose<ExpandedPipelineSchema>;

/** A trigger job (a bridge) has a downstream pipeline in place of a log. */
export type Job = { id: number; downstream_pipeline?: Pipeline | null } & Loose<JobSchema>;

export const MAX_JOBS = 500;

const ACTIVE = new Set(
  'created waiting_for_resource waiting_for_callback preparing pending running canceling'.split(' '),
);

export function isActive({ status }: Pipeline | Job): boolean {
  return ACTIVE.has(status ?? '');
}

/** One that waits for a person or a timer has not ended. */
export function hasEnded({ status }: Pipeline): boolean {
  return ['success', 'failed', 'skipped', 'canceled', 'canceling'].includes(status ?? '');
}

/** A merge request's own pipelines run on refs of the kinds `head`, `merge` and `train`. */
export function mergeRequestRef(ref: string | null | undefined): { iid: number; kind: string } | undefined {
  const [, iid, kind] = /^refs\/merge-requests\/(\d+)\/(\w+)$/.exec(ref ?? '') ?? [];
  return kind ? { iid: Number(iid), kind } : undefined;
}

export function pipelineFields(project: Project, pipeline: Pipeline): Fields {
  return {
    pipeline: pipeline.id,
    status: pipeline.status,
    ref: pipeline.ref,
    commit: shortSha(pipeline.sha),
    url: `${project.url}/-/pipelines/${pipeline.id}`,
  };
}

export function jobRow(job: Job): Fields {
  return {
    job: job.id,
    name: excerpt(job.name, 100),
    stage: excerpt(job.stage, 40),
    status: job.status,
    // That is the usual one, and the log says more.
    reason: job.failure_reason === 'script_failure' ? undefined : job.failure_reason,
    allowed_to_fail: ifSet(job.status === 'failed' && job.allow_failure),
  };
}

export function jobUrl(project: Project, job: number): string {
  return `${project.url}/-/jobs/${job}`;
}

export async function fetchPipeline(project: Project, id: number): Promise<Pipeline> {
  const pipeline = await project.gitlab.find((api, projectId) => api.pipelines.show(projectId, id));
  if (pipeline) return { ...pipeline, id } as Pipeline;
  throw notFound(
    `${project.path} has no pipeline ${id}. Give the id from its URL; list_pipelines shows them.`,
  );
}

export function pipelinePager({ gitlab }: Project, query: Query): Pager<Pipeline> {
  return gitlab.pager((api, id) => api.pipelines.all(id, query)) as Pager<Pipeline>;
}

export async function newestPipeline(project: Project, query: Query): Promise<Pipeline | undefined> {
  return (await pipelinePager(project, query)(undefined, 1)).items[0];
}

type JobKind = 'jobs' | 'bridges';

export interface JobQuery {
  scope?: JobScope[];
  includeRetried?: boolean;
}

async function readJobs<Result>(
  pipelineId: number,
  kind: JobKind,
  query: JobQuery,
  read: (route: Route<unknown[]>) => Promise<Result>,
): Promise<Result> {
  if (kind === 'jobs') return read((api, id) => api.jobs.all(id, { ...(query as object), pipelineId }));
  try {
    return await read((api, id) => api.jobs.allPipelineBridges(id, pipelineId, query as object));
  } catch (error) {
    if (!hasCode(error, 'not_found')) throw error;
    // GitLab 19.2 has renamed the route, and may remove the older name.
    return read(
      rawRoute('GET', endpoint`pipelines/${pipelineId}/trigger_jobs`, { query: { scope: query.scope } }),
    );
  }
}

export function jobPager({ gitlab }: Project, pipeline: number, kind: JobKind): Pager<Job> {
  return (position, perPage) =>
    readJobs(pipeline, kind, {}, (route) => (gitlab.pager(route) as Pager<Job>)(position, perPage));
}

export function listJobs(
  { gitlab }: Project,
  pipeline: number,
  kind: JobKind,
  query: JobQuery = {},
): Promise<Listing<Job>> {
  return readJobs(pipeline, kind, query, (route) => gitlab.all(route, MAX_JOBS) as Promise<Listing<Job>>);
}

/** GitLab shows a trigger job only in its pipeline's list. */
export async function fetchJob(project: Project, id: number, pipeline?: number): Promise<Job> {
  let job = await project.gitlab.find((api, projectId) => api.jobs.show(projectId, id));
  if (!job && pipeline)
    job = (await listJobs(project, pipeline, 'bridges')).items.find((each) => each.id === id);
  if (!job) {
    throw notFound(
      `${project.path} has no job ${id}, or it is a trigger job: that has no log or artifacts, and is played or retried with its pipeline given too. get_pipeline shows the jobs.`,
    );
  }
  const actual = job.pipeline?.id;
  if (pipeline && actual && actual !== pipeline)
    throw invalidArgument(`Job ${id} is in pipeline ${actual}, not in ${pipeline}.`);
  return { ...job, id, pipeline: { ...job.pipeline, id: actual ?? pipeline } };
}

/** The project of a pipeline that `from` points to, if it is open. */
export async function projectOf(
  { projects }: Context,
  from: Project,
  { project_id: id }: Pipeline,
): Promise<Project | undefined> {
  if (!id) return undefined;
  return id === from.id ? from : projects.related(id);
}
