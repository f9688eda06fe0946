import type { SampleCalls } from './sample.ts';

export const calls: SampleCalls = {
  async search({ gitlab, project, canary }) {
    await gitlab.push(project, 'main', { 'found.txt': `needle ${canary}\n` });
    return { query: `needle project:${project}` };
  },
  fetch: ({ project }) => ({ id: `${project}/-/blob/main/README.md` }),
};
