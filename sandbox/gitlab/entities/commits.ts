import { diffStats } from '../git/diff.ts';
import { type Commit, readCommit } from '../git/history.ts';
import type { Json } from '../http/call.ts';
import type { Instance } from '../model/instance.ts';
import type { Project } from '../model/types.ts';
import { projectUrl } from './projects.ts';

export const commitTitle = ({ message }: Commit): string => message.split(/[\r\n]/, 1)[0] ?? '';

/** Trailers are empty unless asked for, as in GitLab. */
export function commitEntity(
  gitlab: Instance,
  project: Project,
  commit: Commit,
  { trailers = false } = {},
): Json {
  const { id, author, committer } = commit;
  const pairs = trailers ? commit.trailers : [];
  const valuesOf = (key: string): string[] =>
    pairs.filter(([name]) => name === key).map(([, value]) => value);
  return {
    id,
    short_id: id.slice(0, 8),
    created_at: committer.date,
    parent_ids: commit.parents,
    title: commitTitle(commit),
    message: commit.message,
    author_name: author.name,
    author_email: author.email,
    authored_date: author.date,
    committer_name: committer.name,
    committer_email: committer.email,
    committed_date: committer.date,
    trailers: Object.fromEntries(pairs),
    extended_trailers: Object.fromEntries(pairs.map(([key]) => [key, valuesOf(key)])),
    web_url: `${projectUrl(gitlab, project)}/-/commit/${id}`,
  };
}

export async function commitAt(gitlab: Instance, project: Project, sha: string): Promise<Json> {
  return commitEntity(gitlab, project, await readCommit(project.repository, sha));
}

export async function commitDetail(
  gitlab: Instance,
  project: Project,
  sha: string,
  withStats = true,
): Promise<Json> {
  const commit = await readCommit(project.repository, sha);
  return {
    ...commitEntity(gitlab, project, commit),
    stats: withStats ? await diffStats(project.repository, commit.parents[0], sha) : undefined,
    status: null,
    project_id: project.id,
    last_pipeline: null,
    ...gitlab.extraFieldsOf('commit', project, sha),
  };
}
