import type { Context } from '../../gate/tool.ts';
import { type Loose, MAX_PER_PAGE, type Pager, type Query } from '../../gitlab/gitlab.ts';

import type { MergeRequest } from '../merge-requests/merge-request.ts';
import { type Standing, standingsOf } from '../merge-requests/standings.ts';
import { orUndefined } from '../reading.ts';
import { type Issue, workAcross } from './issue.ts';

export type Work = Issue & Loose<{ draft: boolean; detailed_merge_status: string }>;

const MAX_ARCHIVED_PAGES = 3;
/** Each costs two requests. */
const MAX_PROJECTS_WITH_PIPELINES = 10;

/** The ids of the archived projects that the GitLab user is a member of, latest first. */
export async function archivedProjects({ projects }: Context): Promise<Set<unknown>> {
  const pager = projects.across(
    (api) =>
      api.projects.all({
        archived: true,
        membership: true,
        simple: true,
        orderBy: 'updated_at',
        sort: 'desc',
      }),
    (project) => project.path_with_namespace,
  );
  const ids = new Set<unknown>();
  let position: string | undefined;
  for (let pages = 0; pages < MAX_ARCHIVED_PAGES; pages++) {
    const page = await orUndefined(pager(position, MAX_PER_PAGE));
    for (const { id } of page?.items ?? []) ids.add(id);
    position = page?.next;
    if (!position) break;
  }
  return ids;
}

const OPEN = { scope: 'all', state: 'opened', non_archived: true, order_by: 'updated_at' };

export function openIssues(context: Context, query: Query): Pager<Work> {
  return workAcross(context, 'issues', { ...OPEN, ...query });
}

/** Before GitLab 19 this list ignores `non_archived`. */
export function openMergeRequests(
  context: Context,
  query: Query,
  archived: () => Promise<Set<unknown>>,
): Pager<Work> {
  const pager = workAcross(context, 'mergeRequests', { ...OPEN, ...query });
  return async (position, perPage) => {
    // It goes out beside the list, and matters only if that has rows.
    archived().catch(() => {});
    const { items, next } = await pager(position, perPage);
    const ids = items.length > 0 ? await archived() : undefined;
    return { items: items.filter((item) => !ids?.has(item.project_id)), next };
  };
}

/** Each merge request's pipeline and approvals, which GitLab's lists lack. One that could not be read is left out. */
export async function standingsAcross(
  { projects }: Context,
  mergeRequests: Work[],
): Promise<Map<Work, Standing | undefined>> {
  const ids = [...new Set(mergeRequests.flatMap(({ project_id: id }) => id ?? []))];
  const standings = new Map<Work, Standing | undefined>();
  const readProject = async (id: number): Promise<void> => {
    const project = await projects.related(id);
    const own = mergeRequests.filter(({ project_id: each }) => each === id);
    const byIid = project && (await standingsOf(project, own as MergeRequest[]));
    for (const work of own) standings.set(work, byIid?.get(work.iid ?? 0));
  };
  await Promise.all(
    ids
      .slice(0, MAX_PROJECTS_WITH_PIPELINES)
      .map((id) => orUndefined(readProject(id), 'gitlab_rate_limited', 'gitlab_unavailable')),
  );
  return standings;
}
