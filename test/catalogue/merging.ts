import { opened } from './merge-requests.ts';
import type { SampleCalls } from './sample.ts';

export const calls: SampleCalls = {
  approve_merge_request: async (scene) => (await opened(scene)).pinned,
  async apply_suggestions(scene) {
    const { pinned, suggestion } = await opened(scene);
    return { ...pinned, suggestions: [suggestion] };
  },
  async rebase_merge_request(scene) {
    const { pinned } = await opened(scene);
    await scene.gitlab.push(scene.project, 'main', { 'later.txt': scene.canary });
    return pinned;
  },
  merge_merge_request: async (scene) => (await opened(scene)).pinned,
};
