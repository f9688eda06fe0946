import * as z from 'zod';
import { eachOf } from '../../domain/batch.ts';
import { numbered } from '../../domain/inputs.ts';
import { ciTool } from '../../domain/pipelines/ci-tool.ts';
import { planCancel, STOPPED } from '../../domain/pipelines/jobs.ts';
import { fetchPipeline, hasEnded, type Pipeline, pipelineFields } from '../../domain/pipelines/pipeline.ts';
import { invalidArgument } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import type { Reply } from '../../replies/replies.ts';

const MAX_PIPELINES = 30;

type Cancel = () => Promise<{ now: Pipeline; wrote: boolean }>;

async function plan({ project, note }: ProjectContext, id: number): Promise<Cancel> {
  const pipeline = await fetchPipeline(project, id);
  // GitLab answers 200 even when there is nothing to cancel.
  if (hasEnded(pipeline)) {
    note(`Pipeline ${id} had already ended, so it was not changed.`);
    return async () => ({ now: pipeline, wrote: false });
  }
  const cancel = await planCancel(project, pipeline);
  return async () => {
    const status = await cancel();
    if (!STOPPED.includes(status ?? ''))
      note(
        `GitLab took the request, but does not show pipeline ${id} as canceled yet. Check with get_pipeline.`,
      );
    return { now: { ...pipeline, status }, wrote: true };
  };
}

export const cancelPipeline = ciTool({
  name: 'cancel_pipeline',
  title: 'Cancel a pipeline',
  access: 'write',
  overwrites: true,
  description: 'Cancel the unfinished jobs of a pipeline, or of several.',
  input: {
    pipeline: numbered('pipelines').optional(),
    pipelines: z.array(numbered('pipelines')).max(MAX_PIPELINES).optional(),
  },
  async run({ pipeline, pipelines }, context): Promise<Reply> {
    const { project } = context;
    const ids = [...new Set([pipeline ?? [], pipelines ?? []].flat())];
    if (ids.length === 0) throw invalidArgument('pipeline is missing.');
    const planned = await Promise.all(ids.map((id) => plan(context, id)));
    if (planned.length === 1) {
      const { now, wrote } = await planned[0]!();
      return { changed: wrote ? `pipeline ${now.id}` : undefined, data: pipelineFields(project, now) };
    }
    const { done, failures } = await eachOf(ids, 'pipeline', (_, index) => planned[index]!());
    const canceled = done.filter(({ wrote }) => wrote).map(({ now }) => now.id);
    return {
      changed: canceled.length > 0 ? `pipelines ${canceled.join(', ')}` : undefined,
      failed: !!failures,
      data: {
        url: `${project.url}/-/pipelines`,
        pipelines: done.map(({ now }) => ({ pipeline: now.id, status: now.status })),
        failed: failures,
      },
    };
  },
});
