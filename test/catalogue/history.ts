import type { SampleCalls } from './sample.ts';

export const calls: SampleCalls = {
  get_blame: ({ project }) => ({ project, path: 'README.md' }),
  async pick_commit({ gitlab, project, canary }) {
    const sha = await gitlab.push(project, 'fix', { 'fix.txt': canary }, { message: canary });
    return { project, action: 'cherry_pick', sha, branch: 'main' };
  },
  async delete_ref({ gitlab, project, canary }) {
    return { project, branch: 'old', sha: await gitlab.push(project, 'old', { 'old.txt': canary }) };
  },
};
