import type { SampleCalls } from './sample.ts';

export const calls: SampleCalls = {
  async read_wiki({ gitlab, project, canary }) {
    await gitlab.api('POST', `/projects/${encodeURIComponent(project)}/wikis`, {
      title: 'home',
      content: canary,
    });
    return { project, page: 'home' };
  },
  save_wiki_page: ({ project }) => ({ project, page: 'guides/setup', content: 'Run npm start.' }),
};
