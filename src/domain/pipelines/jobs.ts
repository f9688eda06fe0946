import type { JobScope } from '@gitbeaker/core';
import { CodedError, conflict, hasCode, invalidArgument } from '../../errors/errors.ts';
import type { Ref } from '../../gate/effect.ts';
import type { Project, ProjectContext } from '../../gate/tool.ts';
import type { Listing, Writer } from '../../gitlab/gitlab.ts';
import { readMergeRequest } from '../merge-requests/merge-request.ts';
import { incompleteReply } from '../reading.ts';
import { fetchJob, fetchPipeline, type Job, listJobs, mergeRequestRef, type Pipeline } from './pipeline.ts';
import { asVariables, type NamedValues, WITHOUT_VARIABLES } from './variables.ts';

/** Jobs act with their ref's rights, so only a team that may write to the ref starts or stops them. */
async function refOf(project: Project, { ref, tag }: Pipeline | Job): Promise<Ref> {
  if (!ref) throw incompleteReply("the pipeline's branch");
  const { iid, kind } = mergeRequestRef(ref) ?? {};
  if (!iid) return tag ? { tag: ref } : { branch: ref };
  const request = await readMergeRequest(project, iid);
  // A fork's branch names mean nothing here, and a merge train that passes moves its target.
  const branch =
    request.source_project_id === project.id && kind !== 'train'
      ? request.source_branch
      : request.target_branch;
  if (!branch) throw incompleteReply("the merge request's branch");
  return { branch };
}

export const RETRIED: JobScope[] = ['failed', 'canceled'];
export const STOPPED = ['canceled', 'canceling'];

async function authorizeRetry(project: Project, of: Pipeline | Job, jobs: Job[]): Promise<Writer> {
  return project.authorize({
    kind: 'retry_jobs',
    ref: await refOf(project, of),
    jobs: jobs.map((job) => ({
      name: `job ${job.id}`,
      passed: !RETRIED.includes(job.status as JobScope),
      wasQueued: !!job.started_at || job.queued_duration != null,
    })),
  });
}

/** Authorizes a retry. The function gives the job that replaces this one; `isNew` is false if it had been retried already. */
export async function planRetry(
  project: Project,
  job: Job,
): Promise<() => Promise<{ next: Job; isNew: boolean }>> {
  const successor = async (): Promise<Job | undefined> => {
    const kind = 'downstream_pipeline' in job ? 'bridges' : 'jobs';
    const jobs = job.pipeline?.id ? (await listJobs(project, job.pipeline.id, kind)).items : [];
    return jobs.find((each) => each.name === job.name && each.id > job.id);
  };
  const [writer, earlier] = await Promise.all([authorizeRetry(project, job, [job]), successor()]);
  return async () => ({
    next: earlier ?? ((await writer.send((api, id) => api.jobs.retry(id, job.id), successor)) as Job),
    isNew: !earlier,
  });
}

/** Those of `failed` that have been retried. GitLab passes over some, such as archived ones, without saying so. */
export async function replacedAmong(project: Project, pipeline: number, failed: Job[]): Promise<Job[]> {
  const still = new Set(
    (await listJobs(project, pipeline, 'jobs', { scope: RETRIED })).items.map((job) => job.id),
  );
  return failed.filter((job) => !still.has(job.id));
}

/** Retries all of a pipeline's failed and canceled jobs, which `failed` lists, and gives its status. */
export async function retryJobs(
  project: Project,
  pipeline: Pipeline,
  failed: Listing<Job>,
): Promise<Pipeline['status']> {
  // A job that is not listed may be any kind.
  const writer = await authorizeRetry(
    project,
    pipeline,
    failed.complete ? failed.items : [...failed.items, { id: 0, status: 'canceled' }],
  );
  const findResult = async (): Promise<Pipeline | undefined> =>
    (await replacedAmong(project, pipeline.id, failed.items)).length > 0
      ? fetchPipeline(project, pipeline.id)
      : undefined;
  return (await writer.send((api, id) => api.pipelines.retry(id, pipeline.id), findResult)).status;
}

/** Authorizes canceling a pipeline. The function does it, and gives the status. */
export async function planCancel(
  project: Project,
  pipeline: Pipeline,
): Promise<() => Promise<Pipeline['status']>> {
  const writer = await project.authorize({ kind: 'cancel_jobs', ref: await refOf(project, pipeline) });
  const findResult = (): Promise<Pipeline | undefined> =>
    fetchPipeline(project, pipeline.id).then((now) => (STOPPED.includes(now.status ?? '') ? now : undefined));
  return async () =>
    (await writer.send((api, id) => api.pipelines.cancel(id, pipeline.id), findResult)).status;
}

function waits({ status }: Job): boolean {
  return status === 'manual' || status === 'scheduled';
}

/** For reading a pipeline's jobs and then retrying some: GitLab would retry twice for two requests at once. */
export function withPipelineLock<Result>(
  { project, withLock }: ProjectContext,
  pipeline: number,
  job: () => Promise<Result>,
): Promise<Result> {
  return withLock(`pipeline ${project.id} ${pipeline}`, job);
}

export interface Play {
  job: number;
  pipeline?: number;
  variables?: NamedValues;
}

async function sendPlay(project: Project, writer: Writer, job: Job, variables: NamedValues): Promise<Job> {
  const jobVariablesAttributes = asVariables(variables);
  try {
    const played = await writer.send(
      (api, id) => api.jobs.play(id, job.id, jobVariablesAttributes && { jobVariablesAttributes }),
      () =>
        fetchJob(project, job.id, job.pipeline?.id ?? undefined).then((now) =>
          waits(now) ? undefined : now,
        ),
    );
    return { ...job, id: played.id ?? job.id, status: played.status } as Job;
  } catch (error) {
    if (!jobVariablesAttributes || !hasCode(error, 'gitlab_forbidden')) throw error;
    throw new CodedError(error.code, `GitLab does not permit this. ${WITHOUT_VARIABLES}`, error.facts);
  }
}

/** `isNew` is false if the same call has started it already. */
export function startJob(
  { project, repeats, withLock }: ProjectContext,
  { job: id, pipeline, variables }: Play,
): Promise<{ job: Job; isNew: boolean }> {
  return repeats((wasStarted: true | undefined, remember) =>
    withLock(`job ${project.id} ${id}`, async () => {
      const job = await fetchJob(project, id, pipeline);
      const withVariables = !!variables?.length;
      const writer = await project.authorize({
        kind: 'play_job',
        ref: await refOf(project, job),
        withVariables,
      });
      // GitLab would run a manual job again once it has run, and so deploy twice.
      if (!waits(job)) {
        if (wasStarted) return { job, isNew: false };
        throw conflict(
          `Job ${id} is ${job.status}, not waiting to be started. retry_pipeline runs a job again.`,
        );
      }
      if (withVariables && 'downstream_pipeline' in job)
        throw invalidArgument(
          'GitLab drops variables that are given to a trigger job. Call again without them.',
        );
      const played = await sendPlay(project, writer, job, variables);
      await remember(true);
      return { job: played, isNew: true };
    }),
  );
}
