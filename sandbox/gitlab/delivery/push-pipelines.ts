import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import type { RefUpdate } from '../model/types.ts';
import { readProjectConfig } from './config.ts';
import { advance, createConfigured, settle } from './pipelines.ts';

const settings = (): { enabled?: boolean } => ({});

/** Unless `enabled` is set, a push starts a pipeline whenever background jobs lag, as they do in a profile. */
export const pushPipelines = (gitlab: Instance): { enabled?: boolean } => gitlab.state.of(settings);

/** Unlike a run through the API, a push keeps a pipeline whose configuration is broken. */
async function startPipeline(gitlab: Instance, { project, user, ref, after }: RefUpdate): Promise<void> {
  const [, kind, name] = /^refs\/(heads|tags)\/(.+)/.exec(ref) ?? [];
  if (!name || !after || project.settings.builds_access_level === 'disabled') return;
  const sha = await project.repository.resolve(after);
  const config = sha && (await readProjectConfig(project, sha));
  if (!config) return;
  const pipeline = createConfigured(
    {
      gitlab,
      project,
      user,
      sha,
      ref: name,
      tag: kind === 'tags',
      source: 'push',
      variables: [],
      error: config.errors[0],
    },
    config,
  );
  await (pipeline.error ? settle(pipeline, 'failed') : advance(pipeline));
}

export function pipelinesOnPush(_: Router, gitlab: Instance): void {
  gitlab.refListeners.push(async (update) => {
    if (pushPipelines(gitlab).enabled ?? gitlab.background.lagMs > 0)
      await gitlab.background.add(() => startPipeline(gitlab, update));
  });
}
