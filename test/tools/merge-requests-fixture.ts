import type { Files } from '../../sandbox/gitlab/model/push.ts';
import type { StandInGitLab } from '../../sandbox/gitlab/server.ts';

export const lines = (count: number, word = 'line') =>
  Array.from({ length: count }, (_, index) => `${word} ${index + 1}\n`).join('');

/** Helpers for a project that exists. `open` pushes a branch and opens its merge request. */
export function inProject(gitlab: StandInGitLab, project: string) {
  const root = `/projects/${encodeURIComponent(project)}`;
  const api = (method: string, path: string, body?: unknown, sudo?: string) =>
    gitlab.api(method, root + path, body, { sudo });

  function handle({ iid, sha, source_branch: branch }: { iid: number; sha: string; source_branch: string }) {
    const at = (method: string, path = '', body?: unknown, sudo?: string) =>
      api(method, `/merge_requests/${iid}${path}`, body, sudo);
    return {
      iid,
      sha,
      branch,
      api: at,
      on: { project, iid },
      pinned: { project, iid, sha },
      push: (files: Files) => gitlab.push(project, branch, files),
      comments: async () =>
        (await at('GET', '/notes?per_page=100&sort=asc')).filter((note: { system: boolean }) => !note.system),
      /** A thread on an added line. */
      async thread(path: string, line: number, body: string) {
        const position = { position_type: 'text', old_path: path, new_path: path, new_line: line };
        return at('POST', '/discussions', {
          body,
          position: { ...position, ...(await at('GET')).diff_refs },
        });
      },
    };
  }

  return {
    project,
    api,
    push: (files: Files, branch = 'main') => gitlab.push(project, branch, files),
    file: (path: string, ref = 'main') =>
      api('GET', `/repository/files/${encodeURIComponent(path)}/raw?ref=${ref}`),
    branches: async () =>
      (await api('GET', '/repository/branches')).map(({ name }: { name: string }) => name),
    async open(files: Files, { branch = 'change', ...attributes }: Record<string, any> = {}) {
      const sha = await gitlab.push(project, branch, files);
      const request = { source_branch: branch, target_branch: 'main', title: 'Fix cart', ...attributes };
      return handle({ ...(await api('POST', '/merge_requests', request)), sha });
    },
    /** A merge request from a fork in the administrator's own namespace. */
    async openFromFork(files: Files, attributes = {}) {
      const { id } = await api('GET', '');
      const fork = await api('POST', '/fork', { name: `hush-${id}`, path: `hush-${id}` });
      const sha = await gitlab.push(fork.id, 'hush-branch', files);
      const request = {
        source_branch: 'hush-branch',
        target_branch: 'main',
        title: 'From outside',
        target_project_id: id,
      };
      const opened = await gitlab.api('POST', `/projects/${fork.id}/merge_requests`, {
        ...request,
        ...attributes,
      });
      return { ...handle({ ...opened, sha }), fork: inProject(gitlab, fork.path_with_namespace) };
    },
  };
}

/** A new project of the group `team`, whose member `bob` is a developer. */
export async function newProject(gitlab: StandInGitLab, files: Files = { 'README.md': '# Shop\n' }) {
  if (!gitlab.instance.namespace('team')) {
    await gitlab.api('POST', '/groups', { name: 'team', path: 'team' });
    const person = {
      username: 'bob',
      name: 'Bob Berg',
      email: 'bob@example.com',
      force_random_password: true,
    };
    const { id } = await gitlab.api('POST', '/users', person);
    await gitlab.api('POST', '/groups/team/members', { user_id: id, access_level: 30 });
  }
  const { id } = await gitlab.api('GET', '/groups/team');
  const path = `shop-${gitlab.instance.projects.size + 1}`;
  await gitlab.api('POST', '/projects', { path, namespace_id: id });
  await gitlab.push(`team/${path}`, 'main', files);
  return inProject(gitlab, `team/${path}`);
}
