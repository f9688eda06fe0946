import type { SampleCalls } from './sample.ts';

export const calls: SampleCalls = {
  async list_releases({ gitlab, project, commit, canary }) {
    const release = { tag_name: 'v0.1.0', ref: commit, description: canary };
    await gitlab.api('POST', `/projects/${encodeURIComponent(project)}/releases`, release);
    return { project };
  },
  async prepare_release({ gitlab, project, canary }) {
    await gitlab.push(project, 'next', { 'next.txt': 'next' }, { message: canary });
    return { project, ref: 'next' };
  },
  create_release: ({ project, commit }) => ({ project, tag: 'v1.0.0', sha: commit, notes: 'First.' }),
};
