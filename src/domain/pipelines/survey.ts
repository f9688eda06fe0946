import { hasCode } from '../../errors/errors.ts';
import type { Context, Project } from '../../gate/tool.ts';
import type { Listing } from '../../gitlab/gitlab.ts';
import type { Fields } from '../../replies/replies.ts';
import { orUndefined } from '../reading.ts';
import { latestAttempts } from './attempts.ts';
import {
  isActive,
  type Job,
  type JobQuery,
  jobRow,
  listJobs,
  MAX_JOBS,
  type Pipeline,
  projectOf,
} from './pipeline.ts';

const MAX_FOLLOWED = 8;
const MAX_TRIGGERS = 15;
const FAILED: JobQuery = { scope: ['failed'] };
const NOTHING_WRONG = new Set(['success', 'skipped']);

export interface LocatedPipeline {
  project: Project;
  pipeline: Pipeline;
}

export interface Failure extends LocatedPipeline {
  job: Job;
  /** No job of its pipeline has uploaded a test report, and it has no child whose tests would count. */
  hasNoTests?: boolean;
}

/** A trigger job, with where it leads if that is open. */
interface Trigger {
  job: Job;
  downstream: LocatedPipeline | undefined;
}

export interface Survey {
  /** The first pipeline's own jobs. */
  jobs: Job[];
  /** The same, with those that were retried. */
  attempts: Job[];
  /** The pipelines that failed with no job to show for it. */
  unexplained: LocatedPipeline[];
  /** Across all the pipelines that were followed. */
  failures: Failure[];
  triggers: Trigger[];
}

export function ranTests({ artifacts }: Job): boolean {
  return !!artifacts?.some((artifact) => artifact?.file_type === 'junit');
}

export async function triggerOf(context: Context, from: Project, job: Job): Promise<Trigger> {
  const pipeline = job.downstream_pipeline;
  const project = pipeline && (await orUndefined(projectOf(context, from, pipeline)));
  return { job, downstream: project ? { project, pipeline } : undefined };
}

export function triggerRow({ job, downstream }: Trigger, home: Project): Fields {
  return {
    ...jobRow(job),
    pipeline: downstream?.pipeline.id ?? (job.downstream_pipeline && 'not open to you'),
    pipeline_status: downstream?.pipeline.status,
    project: downstream?.project.id === home.id ? undefined : downstream?.project.path,
  };
}

/** 0 when nothing is wrong with a trigger job or below it. */
export function urgency({ status, downstream_pipeline: downstream }: Job): number {
  if (status === 'failed' || downstream?.status === 'failed') return 2;
  return NOTHING_WRONG.has(downstream?.status ?? status ?? '') ? 0 : 1;
}

interface Contents {
  jobs: Listing<Job>;
  bridges: Job[];
}

export async function readContents(
  project: Project,
  id: number,
  query: JobQuery = { includeRetried: true },
): Promise<Contents> {
  const [jobs, bridges] = await Promise.all([
    listJobs(project, id, 'jobs', query),
    listJobs(project, id, 'bridges'),
  ]);
  return { jobs, bridges: bridges.items };
}

/** Lists asked for together with the pipeline may be from just before its end. Then they are read again. */
async function rootContents(
  { project, pipeline }: LocatedPipeline,
  early: Contents | undefined,
): Promise<Contents> {
  const agrees = early && (isActive(pipeline) || ![...early.jobs.items, ...early.bridges].some(isActive));
  return agrees ? early : readContents(project, pipeline.id);
}

/** Walks a pipeline and those that it started, failed ones first, with a bounded number of requests. */
export async function survey(context: Context, root: LocatedPipeline, early?: Contents): Promise<Survey> {
  const result: Survey = { jobs: [], attempts: [], unexplained: [], failures: [], triggers: [] };

  async function visit(place: LocatedPipeline): Promise<{ failed: Failure[]; bridges: Job[] }> {
    const { project, pipeline } = place;
    try {
      const { jobs, bridges } = await (place === root
        ? rootContents(root, early)
        : readContents(project, pipeline.id, FAILED));
      const current = latestAttempts(jobs.items);
      if (place === root) Object.assign(result, { jobs: current, attempts: jobs.items });
      if (!jobs.complete)
        context.note(`Pipeline ${pipeline.id} has over ${MAX_JOBS} jobs: counts are too low.`);
      const items =
        !jobs.complete && place === root
          ? (await listJobs(project, pipeline.id, 'jobs', FAILED)).items
          : current;
      const failed = items.filter(({ status }) => status === 'failed').sort((a, b) => a.id - b.id);
      if (pipeline.status === 'failed' && jobs.items.length + bridges.length === 0)
        result.unexplained.push(place);
      const hasNoTests =
        place === root &&
        jobs.complete &&
        bridges.length === 0 &&
        current.every((job) => job.artifacts && !ranTests(job));
      return { failed: failed.map((job) => ({ ...place, job, hasNoTests })), bridges };
    } catch (error) {
      if (place === root || !hasCode(error, 'not_found', 'gitlab_forbidden')) throw error;
      context.note(`GitLab does not show the jobs of pipeline ${pipeline.id}.`);
      return { failed: [], bridges: [] };
    }
  }

  const followed = new Set([root.pipeline.id]);
  for (let level = [root]; level.length > 0;) {
    const visits = await Promise.all(level.map(async (place) => ({ place, ...(await visit(place)) })));
    for (const { failed } of visits) result.failures.push(...failed);
    const bridges = visits
      .flatMap(({ place, bridges: jobs }) => jobs.map((job) => ({ job, from: place.project })))
      .sort((a, b) => urgency(b.job) - urgency(a.job));
    const shown = bridges.slice(0, MAX_TRIGGERS - result.triggers.length);
    if (shown.length < bridges.length) context.note('Not every trigger job is shown; jobs: true lists them.');
    const triggers = await Promise.all(shown.map(({ job, from }) => triggerOf(context, from, job)));
    result.triggers.push(...triggers);
    level = [];
    for (const { downstream } of triggers) {
      if (!downstream || NOTHING_WRONG.has(downstream.pipeline.status ?? '')) continue;
      if (followed.size > MAX_FOLLOWED)
        context.note(`Only ${MAX_FOLLOWED} downstream pipelines were read; ask for the others by id.`);
      else if (!followed.has(downstream.pipeline.id)) {
        followed.add(downstream.pipeline.id);
        level.push(downstream);
      }
    }
  }
  return result;
}
