import { selectPage } from '../collaboration/filters.ts';
import { mergeRequestList } from '../collaboration/merge-request-entity.ts';
import { type MergeRequest, mergeRequestsOf } from '../collaboration/records.ts';
import { userBasic } from '../entities/accounts.ts';
import { projectSimple } from '../entities/projects.ts';
import { log } from '../git/history.ts';
import { type Call, type Json, Reply } from '../http/call.ts';
import { invalidParameter, refusal } from '../http/errors.ts';
import { isInPeriod, matchesSearch, paginate, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { now } from '../model/instance.ts';
import { requireRole, requireWrite, ROLE } from '../model/permissions.ts';
import type { Project } from '../model/types.ts';
import { existing, findFeature } from './access.ts';
import { jobEntity } from './entities.ts';
import { ensureEnvironment, type Environment, environments } from './environments.ts';
import { jobsOf } from './pipelines.ts';
import type { Job, Status } from './types.ts';

function findReadable(call: Call): Project {
  const project = findFeature(call, 'environments');
  requireRole(call, project, ROLE.reporter);
  return project;
}

function findEnvironment(call: Call, project: Project): Environment {
  return existing(
    [...project.state.of(environments).values()].find(
      ({ id }) => id === call.params.integer('environment_id'),
    ),
  );
}

/** Each job that names an environment is a deployment. */
const deploymentsOf = (project: Project): Job[] =>
  jobsOf(project)
    .filter(({ environment }) => environment)
    .sort((a, b) => a.id - b.id);

const DEPLOYMENT_STATUS: Partial<Record<Status, string>> = {
  manual: 'blocked',
  running: 'running',
  success: 'success',
  failed: 'failed',
  canceled: 'canceled',
  skipped: 'skipped',
};

const DEPLOYMENT_ID_OFFSET = 4000;

const statusOf = (job: Job): string => DEPLOYMENT_STATUS[job.status] ?? 'created';

async function deploymentEntity(call: Call, job: Job): Promise<Json> {
  const { gitlab, project, ref, sha } = job.pipeline;
  const { id, name, slug, external_url, created_at, updated_at } = ensureEnvironment(
    gitlab,
    project,
    job.environment ?? '',
  );
  return {
    id: job.id + DEPLOYMENT_ID_OFFSET,
    iid: deploymentsOf(project).indexOf(job) + 1,
    ref,
    sha,
    created_at: job.createdAt,
    updated_at: job.updatedAt,
    user: userBasic(gitlab, job.user),
    environment: { id, name, slug, external_url, created_at, updated_at },
    deployable: await jobEntity(call, job),
    status: statusOf(job),
  };
}

function findDeployment(call: Call): Job {
  const wanted = Number(call.params.integer('deployment_id')) - DEPLOYMENT_ID_OFFSET;
  return existing(deploymentsOf(findReadable(call)).find(({ id }) => id === wanted));
}

/** The merge requests that a successful deployment brought since the one before it. */
async function shippedBy(job: Job): Promise<MergeRequest[]> {
  if (job.status !== 'success') return [];
  const { project, sha } = job.pipeline;
  const previous = deploymentsOf(project).findLast(
    ({ id, environment, status }) => id < job.id && environment === job.environment && status === 'success',
  );
  const commits = await log(project.repository, [previous ? `${previous.pipeline.sha}..${sha}` : sha]);
  return mergeRequestsOf(project).filter(
    ({ merge, headSha }) =>
      merge && commits.some(({ id }) => id === (merge.commit ?? merge.squashCommit ?? headSha)),
  );
}

export function environmentRoutes(api: Router): void {
  const base = '/projects/:id/environments';
  // The list has no `last_deployment`.
  api.get(base, async (call) => {
    const { params } = call;
    const project = findReadable(call);
    const [exact, search] = [params.string('name'), params.string('search')];
    const wanted = params.oneOf('states', ['available', 'stopping', 'stopped']);
    if (exact && search) throw invalidParameter('name, search cannot be used together');
    if (search && search.length < 3)
      throw refusal(400, '400 Bad request - Search query is less than 3 characters');
    const matching = [...project.state.of(environments).values()].filter(
      ({ name, state }) =>
        (!exact || name === exact) && (!wanted || state === wanted) && matchesSearch(search, name),
    );
    const owner = await projectSimple(call, project);
    return paginate(call, matching).map((environment) => ({ ...environment, project: owner }));
  });

  // The last deployment is the last that succeeded.
  api.get(`${base}/:environment_id`, async (call) => {
    const project = findReadable(call);
    const environment = findEnvironment(call, project);
    const last = deploymentsOf(project).findLast(
      (job) => job.environment === environment.name && job.status === 'success',
    );
    return { ...environment, last_deployment: last ? await deploymentEntity(call, last) : null };
  });

  api.get('/projects/:id/deployments', (call) => {
    const { params } = call;
    const [name, status] = [params.string('environment'), params.string('status')];
    const jobs = deploymentsOf(findReadable(call)).filter(
      (job) =>
        (!name || job.environment === name) &&
        (!status || statusOf(job) === status) &&
        isInPeriod(params, 'updated', job.updatedAt),
    );
    const byChange = /^(updated|finished)_at$/.test(params.string('order_by') ?? '');
    const sorted = sortBy(
      jobs,
      (job) => (byChange ? job.updatedAt : job.id),
      params.oneOf('sort', ['asc', 'desc']) ?? 'asc',
    );
    return Promise.all(paginate(call, sorted).map((job) => deploymentEntity(call, job)));
  });

  const deployment = '/projects/:id/deployments/:deployment_id';
  api.get(deployment, (call) => deploymentEntity(call, findDeployment(call)));
  api.get(`${deployment}/merge_requests`, async (call) => {
    const shipped = await shippedBy(findDeployment(call));
    return mergeRequestList(call, selectPage(call, 'MergeRequest', shipped, 'all'));
  });

  api.post(base, (call) => {
    const { gitlab, params } = call;
    const project = findReadable(call);
    requireWrite(call, project);
    const name = params.filled('name');
    if (project.state.of(environments).has(name)) throw refusal(400, ['Name has already been taken']);
    const environment = ensureEnvironment(gitlab, project, name);
    return Object.assign(environment, {
      external_url: params.string('external_url') ?? null,
      description: params.string('description') ?? null,
      tier: params.string('tier') ?? environment.tier,
    });
  });

  api.post(`${base}/:environment_id/stop`, (call) => {
    const project = findReadable(call);
    requireWrite(call, project);
    return new Reply(
      200,
      Object.assign(findEnvironment(call, project), { state: 'stopped', updated_at: now() }),
    );
  });
}
