import type { Json } from '../http/call.ts';
import type { Instance } from '../model/instance.ts';
import type { Project, User } from '../model/types.ts';
import { pipelineEntity } from './entities.ts';
import { ensureEnvironment } from './environments.ts';
import { compositeStatus, hasRun, isComplete, setStatus, timed } from './status.ts';
import type { Job, JobDefinition, Pipeline, Status } from './types.ts';

interface MergeRequestHead {
  iid: number;
  sourceBranch: string;
  sha?: string;
}

type FinishListener = (pipeline: Pipeline) => unknown;

const pipelines = (): Pipeline[] => [];
const finishListeners = (): FinishListener[] => [];

/** Oldest first. */
export const pipelinesOf = (project: Project): Pipeline[] => project.state.of(pipelines);

export const jobsOf = (project: Project): Job[] =>
  pipelinesOf(project).flatMap(({ jobs }) => jobs.filter(({ external }) => !external));

export const currentJobs = ({ jobs }: Pipeline): Job[] => jobs.filter(({ retried }) => !retried);

export const shortRef = (ref: string): string => ref.replace(/^refs\/(heads|tags)\//, '');

export const isChild = ({ source }: Pipeline): boolean => source === 'parent_pipeline';

export function mergeRequestPipelines(project: Project, { iid, sourceBranch }: MergeRequestHead): Pipeline[] {
  return pipelinesOf(project).filter(
    (pipeline) => !isChild(pipeline) && (pipeline.mergeRequestIid === iid || pipeline.ref === sourceBranch),
  );
}

/** A merge request's `head_pipeline`: its own pipeline at that commit, or else its branch's. */
export function headPipeline(project: Project, head: MergeRequestHead): Json | undefined {
  const atHead = mergeRequestPipelines(project, head).filter(({ sha }) => sha === head.sha);
  const pipeline = atHead.findLast(({ mergeRequestIid }) => mergeRequestIid) ?? atHead.at(-1);
  return pipeline && pipelineEntity(pipeline);
}

/** The listener is awaited when a pipeline passes, fails, or is canceled or skipped. */
export function onPipelineFinished(gitlab: Instance, listener: FinishListener): void {
  gitlab.state.of(finishListeners).push(listener);
}

export function createPipeline(
  fields: Pick<
    Pipeline,
    'gitlab' | 'project' | 'user' | 'ref' | 'sha' | 'tag' | 'source' | 'stages' | 'variables'
  > &
    Partial<Pipeline>,
): Pipeline {
  const { gitlab, project } = fields;
  const pipeline = {
    ...timed('created'),
    id: 100 + gitlab.nextId('pipeline'),
    iid: pipelinesOf(project).length + 1,
    jobs: [],
    ...fields,
  };
  pipelinesOf(project).push(pipeline);
  return pipeline;
}

/** A pipeline with the stages and jobs of a CI configuration. None of them has begun. */
export function createConfigured(
  fields: Omit<Parameters<typeof createPipeline>[0], 'stages'>,
  { stages, jobs }: { stages: string[]; jobs: JobDefinition[] },
): Pipeline {
  const pipeline = createPipeline({ ...fields, stages });
  for (const job of jobs) createJob(pipeline, job, 'created');
  return pipeline;
}

export function createJob(pipeline: Pipeline, definition: JobDefinition, status: Status): Job {
  const { name, stage, allowFailure, when, environment, bridge } = definition;
  const id = 1000 + pipeline.gitlab.nextId('job');
  const job = {
    name,
    stage,
    allowFailure,
    when,
    environment,
    bridge,
    ...timed(status),
    id,
    pipeline,
    user: pipeline.user,
    retried: false,
    result: {},
  };
  pipeline.jobs.push(job);
  if (environment) ensureEnvironment(pipeline.gitlab, pipeline.project, environment);
  return job;
}

/** A retry is a new job with a new id. Later jobs that were skipped get another chance. */
export function retryJob(job: Job, user: User, { startsAtOnce = true } = {}): Job {
  const { pipeline } = job;
  job.retried = true;
  for (const later of currentJobs(pipeline)) {
    if (later.status === 'skipped' && stageIndex(later) > stageIndex(job)) setStatus(later, 'created');
  }
  return Object.assign(createJob(pipeline, job, 'created'), { user, startsAtOnce });
}

const stageIndex = ({ pipeline, stage }: Job): number => pipeline.stages.indexOf(stage);

function statusAfter(earlier: Status, { when, startsAtOnce }: Job): Status {
  const passed = earlier === 'success' || earlier === 'skipped';
  if (!passed && earlier !== 'failed' && earlier !== 'canceled') return 'created';
  if (when === 'always') return 'pending';
  if (when === 'on_failure') return earlier === 'failed' ? 'pending' : 'skipped';
  if (!passed) return 'skipped';
  if (startsAtOnce) return 'pending';
  if (when === 'delayed') return 'scheduled';
  return when === 'manual' ? 'manual' : 'pending';
}

/** Releases the jobs whose earlier stages have ended, then works out the pipeline's status. */
export async function advance(pipeline: Pipeline): Promise<void> {
  const jobs = currentJobs(pipeline).sort((a, b) => stageIndex(a) - stageIndex(b));
  for (const job of jobs.filter(({ status }) => status === 'created')) {
    const earlier = compositeStatus(jobs.filter((other) => stageIndex(other) < stageIndex(job)));
    setStatus(job, statusAfter(earlier, job));
  }
  const status = compositeStatus(jobs);
  // A pipeline that has run does not go back to pending.
  await settle(pipeline, status === 'pending' && hasRun(pipeline) ? 'running' : status);
}

/** A trigger job follows its downstream pipeline, as with `strategy: depend`. */
export async function settle(pipeline: Pipeline, status: Status): Promise<void> {
  if (pipeline.status === status) return;
  setStatus(pipeline, status);
  const { gitlab, upstream } = pipeline;
  if (upstream) {
    setStatus(upstream, bridgeStatus(pipeline));
    await advance(upstream.pipeline);
  }
  if (isComplete(pipeline)) for (const listener of gitlab.state.of(finishListeners)) await listener(pipeline);
}

export const bridgeStatus = (downstream: Pipeline): Status =>
  isComplete(downstream) ? downstream.status : 'running';

export const isUnfinished = (job: Job): boolean => !isComplete(job) && job.status !== 'manual';

/** Manual jobs are canceled like any other. Child pipelines are canceled too; those of other projects are not. */
export async function cancelPipeline(pipeline: Pipeline): Promise<void> {
  const open = currentJobs(pipeline).filter((job) => !isComplete(job));
  for (const job of open) setStatus(job, 'canceled');
  for (const { downstream } of pipeline.jobs)
    if (downstream && isChild(downstream)) await cancelPipeline(downstream);
  if (open.length > 0) await advance(pipeline);
}
