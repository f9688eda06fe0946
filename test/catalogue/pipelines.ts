import { addPipeline, type JobSpec } from '../../sandbox/gitlab/delivery/setup.ts';
import type { SampleCalls, Scene } from './sample.ts';

/** A pipeline with one job, failed unless `spec` says otherwise. */
export async function oneJob({ gitlab, project, canary }: Scene, spec: Partial<JobSpec> = {}) {
  const { id, jobs } = await addPipeline(gitlab, project, {
    jobs: [{ name: canary, status: 'failed', log: `error: ${canary}\n`, ...spec }],
  });
  return { pipeline: id, job: jobs[canary] };
}

export const calls: SampleCalls = {
  async list_pipelines(scene) {
    await oneJob(scene);
    return { project: scene.project };
  },
  get_pipeline: async (scene) => ({ project: scene.project, pipeline: (await oneJob(scene)).pipeline }),
  get_job_log: async (scene) => ({ project: scene.project, job: (await oneJob(scene)).job }),
  retry_pipeline: async (scene) => ({ project: scene.project, pipeline: (await oneJob(scene)).pipeline }),
};
