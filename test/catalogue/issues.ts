import type { SampleCalls, Scene } from './sample.ts';

export function api({ gitlab, project }: Scene, route: string, body: unknown) {
  return gitlab.api('POST', `/projects/${encodeURIComponent(project)}/${route}`, body);
}

export async function addIssue(scene: Scene): Promise<number> {
  return (await api(scene, 'issues', { title: scene.canary, description: scene.canary })).iid;
}

export const calls: SampleCalls = {
  async list_issues(scene) {
    await addIssue(scene);
    return { project: scene.project };
  },
  get_issue: async (scene) => ({ project: scene.project, iid: await addIssue(scene) }),
  create_issue: ({ project }) => ({ project, title: 'A new issue' }),
  update_issues: async (scene) => ({
    project: scene.project,
    updates: [{ iid: await addIssue(scene), state: 'closed' }],
  }),
};
