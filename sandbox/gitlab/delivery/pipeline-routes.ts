import { operationsOf, projectAt } from '../graphql/operations.ts';
import { type Call, type Json, Reply } from '../http/call.ts';
import { forbidden, refusal } from '../http/errors.ts';
import { isInPeriod, paginate, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { canCreateTag, isAvailable, requireRole, requireWrite, ROLE } from '../model/permissions.ts';
import type { Project } from '../model/types.ts';
import { allowsVariables, canRunOn, findCi, findPipeline, requireControl } from './access.ts';
import { readProjectConfig } from './config.ts';
import { isAtLeast } from './edition.ts';
import { pipelineBasic, pipelineEntity } from './entities.ts';
import {
  advance,
  cancelPipeline,
  createConfigured,
  currentJobs,
  isChild,
  pipelinesOf,
  retryJob,
  shortRef,
} from './pipelines.ts';
import { hasRun, isComplete } from './status.ts';
import { type Pipeline, STATUSES } from './types.ts';

const SOURCES = [
  'unknown',
  'push',
  'web',
  'trigger',
  'schedule',
  'api',
  'external',
  'pipeline',
  'chat',
  'webide',
  'merge_request_event',
  'external_pull_request_event',
  'parent_pipeline',
  'ondemand_dast_scan',
  'ondemand_dast_validation',
  'security_orchestration_policy',
];

const named = (entity: (pipeline: Pipeline) => Json, pipeline: Pipeline): Json => ({
  ...entity(pipeline),
  name: pipeline.name ?? null,
});

function inScope({ params }: Call, pipelines: Pipeline[]): Pipeline[] {
  const scope = params.oneOf('scope', ['running', 'pending', 'finished', 'branches', 'tags']);
  if (!scope) return pipelines;
  if (scope === 'finished') return pipelines.filter(hasRun);
  if (scope === 'running' || scope === 'pending') return pipelines.filter(({ status }) => status === scope);
  const ofKind = pipelines.filter(
    ({ tag, mergeRequestIid }) => !mergeRequestIid && tag === (scope === 'tags'),
  );
  return [...new Map(ofKind.map((pipeline) => [pipeline.ref, pipeline])).values()];
}

function listPipelines(call: Call): Json[] {
  const { params } = call;
  const source = params.oneOf('source', SOURCES);
  const status = params.oneOf('status', STATUSES);
  const is = (name: string, value: string | undefined): boolean =>
    !params.string(name) || params.string(name) === value;
  const shown = pipelinesOf(findCi(call)).filter((pipeline) =>
    source ? pipeline.source === source : !isChild(pipeline),
  );
  const matching = inScope(call, shown).filter(
    (pipeline) =>
      (!status || pipeline.status === status) &&
      // A branch also stands for its merge requests. That was read in 18.9.
      (is('ref', pipeline.ref) || (isAtLeast(call.gitlab, 18, 9) && is('ref', pipeline.sourceBranch))) &&
      is('sha', pipeline.sha) &&
      is('name', pipeline.name) &&
      is('username', pipeline.user.username) &&
      !params.boolean('yaml_errors') &&
      isInPeriod(params, 'updated', pipeline.updatedAt) &&
      isInPeriod(params, 'created', pipeline.createdAt),
  );
  const order = params.oneOf('order_by', ['id', 'status', 'ref', 'updated_at', 'user_id']) ?? 'id';
  const key = (pipeline: Pipeline): string | number =>
    ({ ...pipeline, updated_at: pipeline.updatedAt, user_id: pipeline.user.id })[order];
  const sorted = sortBy(matching, key, params.oneOf('sort', ['asc', 'desc']) ?? 'desc');
  return paginate(call, sorted).map((pipeline) => named(pipelineBasic, pipeline));
}

/** Only a pipeline at the ref's tip counts, and to have none is 403. */
async function latestPipeline(call: Call): Promise<Json> {
  const project = findCi(call);
  const ref = call.params.string('ref') || project.defaultBranch;
  const sha = await project.repository.resolve(ref);
  const latest = pipelinesOf(project).findLast(
    (pipeline) => !isChild(pipeline) && pipeline.ref === ref && pipeline.sha === sha,
  );
  if (!latest) throw forbidden();
  return named(pipelineEntity, latest);
}

const invalid = (reason: string): Error => refusal(400, { base: [reason] });

async function runPipeline(call: Call): Promise<Json> {
  const { gitlab, params } = call;
  const given = params.required('ref');
  const variables = (params.objects('variables') ?? []).map((variable) => ({
    key: variable.required('key'),
    value: variable.string('value') ?? '',
    variable_type: variable.oneOf('variable_type', ['env_var', 'file']),
  }));
  const project = findCi(call);
  const user = requireWrite(call, project);
  const refs = await project.repository.refs();
  const [full, other] = [given, `refs/heads/${given}`, `refs/tags/${given}`].filter((name) => refs.has(name));
  if (other) throw invalid('Ref is ambiguous');
  const sha = full && (await project.repository.resolve(full));
  if (!sha) throw invalid('Reference not found');
  const ref = shortRef(full);
  const tag = full.startsWith('refs/tags/');
  if (!(tag ? canCreateTag : canRunOn)(user, project, ref))
    throw invalid(
      `You do not have sufficient permission to run a pipeline on '${ref}'. Please select a different branch or contact your administrator for assistance.`,
    );
  if (variables.length > 0 && !allowsVariables(project))
    throw invalid('Insufficient permissions to set pipeline variables');
  const config = await readProjectConfig(project, sha, params.object('inputs')?.values);
  if (!config) throw invalid('Missing CI config file');
  if (config.errors[0]) throw invalid(config.errors[0]);
  const pipeline = createConfigured(
    { gitlab, project, user, ref, sha, tag, variables, source: 'api' },
    config,
  );
  // GitLab queues the first jobs only after it has answered.
  const entity = pipelineEntity(pipeline);
  await advance(pipeline);
  return entity;
}

function commitFields(project: Project, sha: string): Json {
  const last = pipelinesOf(project).findLast((pipeline) => pipeline.sha === sha && !isChild(pipeline));
  return last ? { status: last.status, last_pipeline: pipelineBasic(last) } : {};
}

/** Only the iid finds a child pipeline. */
function pipelineErrors(call: Call): Json {
  const project = projectAt(call);
  if (!project) return { project: null };
  const visible = isAvailable(call.user, project, 'builds') ? pipelinesOf(project) : [];
  const pipeline = visible.find(({ iid }) => String(iid) === call.params.string('iid'));
  if (!pipeline) return { project: { pipeline: null } };
  const nodes = pipeline.error ? [{ content: pipeline.error }] : [];
  const failureReason = pipeline.error
    ? 'The pipeline failed due to an error on the CI/CD configuration file.'
    : null;
  return { project: { pipeline: { failureReason, errorMessages: { nodes } } } };
}

export function pipelineRoutes(api: Router, gitlab: Instance): void {
  const base = '/projects/:id/pipelines';
  gitlab.extraFields.commit.push(commitFields);
  operationsOf(gitlab).set('PipelineErrors', pipelineErrors);
  api.get(base, listPipelines);
  api.get(`${base}/latest`, latestPipeline);
  api.get(`${base}/:pipeline_id`, (call) => named(pipelineEntity, findPipeline(call)));
  api.post('/projects/:id/pipeline', runPipeline);

  api.get(`${base}/:pipeline_id/variables`, (call) => {
    const { project, user, variables } = findPipeline(call);
    requireRole(call, project, call.user === user ? ROLE.developer : ROLE.maintainer);
    return variables.map(({ key, value, variable_type = 'env_var' }) => ({
      variable_type,
      key,
      value,
      raw: false,
    }));
  });

  // Succeeds even with nothing to retry, and leaves trigger jobs and their pipelines alone.
  api.post(`${base}/:pipeline_id/retry`, async (call) => {
    const pipeline = findPipeline(call);
    const user = requireControl(call, pipeline);
    const failed = currentJobs(pipeline).filter(
      ({ bridge, external, status }) =>
        !bridge && !external && (status === 'failed' || status === 'canceled'),
    );
    for (const job of failed) retryJob(job, user, { startsAtOnce: false });
    if (failed.length > 0) await advance(pipeline);
    return pipelineEntity(pipeline);
  });

  // Answers 200 even with nothing to cancel.
  api.post(`${base}/:pipeline_id/cancel`, async (call) => {
    const pipeline = findPipeline(call);
    requireControl(call, pipeline);
    if (!isComplete(pipeline)) await cancelPipeline(pipeline);
    return new Reply(200, pipelineEntity(pipeline));
  });
}
