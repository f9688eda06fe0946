import type { StandInGitLab } from '../gitlab/server.ts';

interface SeedCommit {
  by: string;
  message: string;
  /** The default branch unless given. */
  branch?: string;
  /** Makes `branch` from this one. */
  from?: string;
  create?: Record<string, string>;
  update?: Record<string, string>;
}

export interface SeedProject {
  /** The project's API path, such as `/projects/1`. */
  path: string;
  /** Commits as a person and returns the SHA. */
  commit: (commit: SeedCommit) => Promise<string>;
}

export async function openProject({ api }: StandInGitLab, fullPath: string): Promise<SeedProject> {
  const project = await api('GET', `/projects/${encodeURIComponent(fullPath)}`);
  const path = `/projects/${project.id}`;
  return {
    path,
    async commit({ by, message, branch = project.default_branch, from, create = {}, update = {} }) {
      const actions = Object.entries({ create, update }).flatMap(([action, files]) =>
        Object.entries(files).map(([file, content]) => ({ action, file_path: file, content })),
      );
      const body = { branch, start_branch: from, commit_message: message, actions, stats: false };
      return (await api('POST', `${path}/repository/commits`, body, { sudo: by })).id;
    },
  };
}

export async function addProject(
  gitlab: StandInGitLab,
  group: string,
  fields: { path: string; description: string; topics: string[]; default_branch?: string },
): Promise<SeedProject> {
  const { id } = await gitlab.api('GET', `/groups/${encodeURIComponent(group)}`);
  await gitlab.api('POST', '/projects', { ...fields, namespace_id: id });
  return openProject(gitlab, `${group}/${fields.path}`);
}
