import { projectFull, projectSimple } from '../entities/projects.ts';
import type { Call, Json } from '../http/call.ts';
import { ApiError, found } from '../http/errors.ts';
import { matchesSearch, paginate, paginateByKey, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { findGroup, visibleProjects } from '../model/lookups.ts';
import { isAvailable, isWithin, memberLevel, ROLE } from '../model/permissions.ts';
import { type Project, VISIBILITIES } from '../model/types.ts';

const ORDERS: Record<string, (project: Project) => string | number> = {
  id: ({ id }) => id,
  name: ({ name }) => name,
  path: ({ path }) => path,
  created_at: ({ id }) => id,
  updated_at: ({ lastActivityAt }) => lastActivityAt,
  last_activity_at: ({ lastActivityAt }) => lastActivityAt,
  similarity: ({ path }) => -path.length,
  star_count: () => 0,
};

function filterOf({ params, user }: Call): (project: Project) => boolean {
  const search = params.string('search');
  const inNamespaces = params.boolean('search_namespaces');
  const archived = params.boolean('archived');
  const visibility = params.oneOf('visibility', VISIBILITIES);
  const topics = params.list('topic') ?? [];
  const features = (['issues', 'merge_requests'] as const).filter((name) =>
    params.boolean(`with_${name}_enabled`),
  );
  const after = params.integer('id_after') ?? 0;
  const before = params.integer('id_before') ?? Infinity;
  const activeAfter = params.date('last_activity_after')?.toISOString() ?? '';
  const level = params.boolean('owned')
    ? ROLE.owner
    : (params.integer('min_access_level') ?? (params.boolean('membership') ? 1 : 0));
  return (project) =>
    project.id > after &&
    project.id < before &&
    project.lastActivityAt > activeAfter &&
    (archived === undefined || project.archived === archived) &&
    features.every((feature) => isAvailable(user, project, feature)) &&
    (!visibility || project.visibility === visibility) &&
    topics.every((topic) => project.topics.includes(topic)) &&
    (level === 0 || memberLevel(user, project) >= level) &&
    matchesSearch(search, project.name, inNamespaces ? project.fullPath : project.path, project.description);
}

function listProjects(call: Call, candidates: Project[]): Promise<Json[]> {
  const { params } = call;
  const order = params.oneOf('order_by', Object.keys(ORDERS)) ?? 'created_at';
  const direction = params.oneOf('sort', ['asc', 'desc']) ?? 'desc';
  const keyset = params.string('pagination') === 'keyset';
  if (keyset && order !== 'id') {
    throw new ApiError(405, { error: 'Keyset pagination is not yet available for this type of request' });
  }
  const projects = sortBy(
    candidates.filter(filterOf(call)),
    ORDERS[order] as (typeof ORDERS)[string],
    direction,
  );
  const page = keyset
    ? paginateByKey(call, projects, ({ id }) => ({ [direction === 'asc' ? 'id_after' : 'id_before']: id }))
    : paginate(call, projects);
  const entity = params.boolean('simple') ? projectSimple : projectFull;
  return Promise.all(page.map((project) => entity(call, project)));
}

export function projectListRoutes(api: Router): void {
  api.get('/projects', (call) => listProjects(call, visibleProjects(call)));

  api.get('/users/:id/projects', (call) => {
    const { username } = found(call.gitlab.user(call.params.required('id')), 'User');
    return listProjects(
      call,
      visibleProjects(call).filter(({ namespace }) => namespace.fullPath === username),
    );
  });

  api.get('/groups/:id/projects', (call) => {
    const group = findGroup(call);
    const deep = call.params.boolean('include_subgroups');
    // Projects shared from elsewhere are listed unless the caller opts out.
    const shared = call.params.boolean('with_shared') ?? true;
    const belongs = (project: Project): boolean =>
      (deep ? isWithin(project, group) : project.namespace === group) ||
      (shared && project.sharedWith.has(group));
    return listProjects(call, visibleProjects(call).filter(belongs));
  });
}
