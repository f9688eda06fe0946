import { isDeepStrictEqual } from 'node:util';
import { CodedError, conflict, hasCode } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { withoutRefPrefix } from '../../gitlab/gitlab.ts';
import { tokenUser } from '../people/me.ts';
import { orUndefined } from '../reading.ts';
import { fetchPipeline, hasEnded, newestPipeline, type Pipeline, pipelinePager } from './pipeline.ts';
import { type Target, targetOf } from './target.ts';
import { asVariables, type NamedValues, WITHOUT_VARIABLES } from './variables.ts';

/** Each costs a request when a lost reply is looked into. */
const MAX_CANDIDATES = 10;

export interface Run {
  ref: string;
  variables?: NamedValues;
  inputs?: NamedValues;
}

/** What the same call started, or while that is unknown, the last pipeline from before it. */
type Memo = { pipeline: number } | { after: number };

/** The first pipeline after another that this GitLab user started on the ref through the API, with these variables. */
async function findAlike(context: ProjectContext, run: Run, after: number): Promise<Pipeline | undefined> {
  const { project } = context;
  const username = (await tokenUser(context))?.username;
  if (!username) return undefined;
  const pager = pipelinePager(project, { ref: withoutRefPrefix(run.ref), source: 'api', username });
  const wanted = new Map(run.variables?.map(({ name, value }) => [name, value]));
  for (const pipeline of (await pager(undefined, MAX_CANDIDATES)).items.toReversed()) {
    if (pipeline.id <= after) continue;
    const given = await project.gitlab.get((api, id) => api.pipelines.allVariables(id, pipeline.id));
    if (isDeepStrictEqual(new Map(given.map((each) => [each?.key, each?.value])), wanted)) return pipeline;
  }
  return undefined;
}

/** The earlier call's pipeline, unless it has ended or the ref has moved: then another one is meant. */
async function stillRunning(
  context: ProjectContext,
  run: Run,
  { commit }: Target,
  earlier: Memo,
): Promise<Pipeline | undefined> {
  const pipeline = await ('after' in earlier
    ? findAlike(context, run, earlier.after)
    : orUndefined(fetchPipeline(context.project, earlier.pipeline), 'not_found'));
  if (!pipeline || pipeline.sha !== commit || hasEnded(pipeline)) return undefined;
  if ('pipeline' in earlier || !run.inputs?.length) return pipeline;
  throw conflict(
    `Pipeline ${pipeline.id} may be from your earlier call, whose reply was lost: GitLab does not show a pipeline's inputs. Look at it with get_pipeline. Once it has ended or is canceled, this call starts another.`,
  );
}

function explained(error: unknown): unknown {
  // GitLab gives this refusal no code of its own.
  if (!hasCode(error, 'gitlab_refused') || !error.facts.said?.includes('set pipeline variables'))
    return error;
  return new CodedError(error.code, `${error.message} ${WITHOUT_VARIABLES}`, error.facts);
}

/** `isNew` is false if the same call has started it already. */
export function startPipeline(
  context: ProjectContext,
  run: Run,
): Promise<{ pipeline: Pipeline; isNew: boolean }> {
  const { project, repeats, note } = context;
  const { variables, inputs } = run;
  return repeats(async (earlier: Memo | undefined, remember) => {
    const [target, before] = await Promise.all([
      targetOf(project, run.ref),
      newestPipeline(project, { ref: withoutRefPrefix(run.ref), source: 'api' }),
    ]);
    const writer = await project.authorize({
      kind: 'run_pipeline',
      ref: target.ref,
      isProtected: target.isProtected,
      withVariables: !!(variables?.length || inputs?.length),
    });
    const running = earlier && (await stillRunning(context, run, target, earlier));
    if (running) return { pipeline: running, isNew: false };

    const after = before?.id ?? 0;
    await remember({ after });
    const options = {
      variables: asVariables(variables),
      inputs: inputs?.length ? Object.fromEntries(inputs.map((each) => [each.name, each.value])) : undefined,
    };
    const findResult = async (): Promise<Pipeline | undefined> => {
      const alike = inputs?.length ? undefined : await findAlike(context, run, after);
      if (alike)
        note("GitLab's reply was lost. This pipeline began just then, with the same user and variables.");
      return alike;
    };
    try {
      const pipeline = (await writer.send(
        (api, id) => api.pipelines.create(id, target.name, options),
        findResult,
      )) as Pipeline;
      if (pipeline.id) await remember({ pipeline: pipeline.id });
      return { pipeline, isNew: true };
    } catch (error) {
      if (!hasCode(error, 'outcome_unknown')) await remember(undefined);
      throw explained(error);
    }
  });
}
