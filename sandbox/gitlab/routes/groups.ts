import { groupEntity, namespaceEntity } from '../entities/accounts.ts';
import type { Call, Json } from '../http/call.ts';
import { refusal } from '../http/errors.ts';
import { matchesSearch, paginate, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { createNamespace } from '../model/accounts.ts';
import { canSeeGroup, findGroup, findNamespace } from '../model/lookups.ts';
import { accessLevel, isWithin, memberLevel, requireRole, ROLE, signedIn } from '../model/permissions.ts';
import { type Namespace, VISIBILITIES } from '../model/types.ts';

type Visibility = Namespace['visibility'];

const isWider = (one: Visibility, other: Visibility): boolean =>
  VISIBILITIES.indexOf(one) > VISIBILITIES.indexOf(other);
const aboveParent = (visibility: Visibility, parent: Namespace): string =>
  `${visibility} is not allowed since the parent group has a ${parent.visibility} visibility.`;

function listGroups(call: Call, admits: (group: Namespace) => boolean): Json[] {
  const { gitlab, params, user } = call;
  const all = params.boolean('all_available') ?? (!user || user.admin);
  const level = params.boolean('owned') ? ROLE.owner : (params.integer('min_access_level') ?? 0);
  const groups = [...gitlab.namespaces.values()].filter(
    (group) =>
      admits(group) &&
      canSeeGroup(call, group) &&
      (all || group.visibility === 'private' || memberLevel(user, group) > 0) &&
      memberLevel(user, group) >= level &&
      matchesSearch(params.string('search'), group.name, group.fullPath),
  );
  const order = params.oneOf('order_by', ['name', 'path', 'id', 'similarity']) ?? 'name';
  const sorted = sortBy(
    groups,
    (group) => group[order === 'similarity' ? 'name' : order],
    params.oneOf('sort', ['asc', 'desc']),
  );
  return paginate(call, sorted).map((group) => groupEntity(gitlab, group));
}

export function groupRoutes(api: Router): void {
  api.get('/groups', (call) =>
    listGroups(call, (group) => !group.parent || !call.params.boolean('top_level_only')),
  );
  api.get('/groups/:id', (call) => groupEntity(call.gitlab, findGroup(call)));
  api.get('/groups/:id/subgroups', (call) => {
    const parent = findGroup(call);
    return listGroups(call, (group) => group.parent === parent);
  });
  api.get('/groups/:id/descendant_groups', (call) => {
    const ancestor = findGroup(call);
    return listGroups(call, (group) => isWithin(group.parent, ancestor));
  });

  api.post('/groups', (call) => {
    const { gitlab, params } = call;
    const parent = params.integer('parent_id') ? findGroup(call, 'parent_id') : undefined;
    const owner = parent ? requireRole(call, parent, ROLE.maintainer) : signedIn(call);
    const visibility = params.oneOf('visibility', VISIBILITIES) ?? 'private';
    if (parent && isWider(visibility, parent.visibility))
      throw refusal(400, `Failed to save group {:visibility_level=>["${aboveParent(visibility, parent)}"]}`);
    const group = createNamespace(gitlab, owner, {
      kind: 'group',
      parent,
      name: params.filled('name'),
      path: params.filled('path'),
      description: params.string('description'),
      visibility,
    });
    return groupEntity(gitlab, group);
  });

  api.put('/groups/:id', (call) => {
    const { gitlab, params } = call;
    const group = findGroup(call);
    requireRole(call, group, ROLE.owner);
    const visibility = params.oneOf('visibility', VISIBILITIES) ?? group.visibility;
    if (group.parent && isWider(visibility, group.parent.visibility))
      throw refusal(400, { visibility_level: [aboveParent(visibility, group.parent)] });
    if (
      [...gitlab.projects.values()].some(
        (project) => project.namespace === group && isWider(project.visibility, visibility),
      )
    )
      throw refusal(400, {
        visibility_level: [
          `${visibility} is not allowed since this group contains projects with higher visibility.`,
        ],
      });
    Object.assign(group, {
      visibility,
      name: params.string('name') ?? group.name,
      description: params.string('description') ?? group.description,
    });
    return groupEntity(gitlab, group);
  });

  api.get('/namespaces', (call) => {
    const { gitlab, params } = call;
    const user = signedIn(call);
    const namespaces = [...gitlab.namespaces.values()].filter(
      (namespace) =>
        accessLevel(user, namespace) >= (params.boolean('owned_only') ? ROLE.owner : 1) &&
        matchesSearch(params.string('search'), namespace.name, namespace.fullPath),
    );
    return paginate(call, namespaces).map((namespace) => namespaceEntity(gitlab, namespace));
  });
  api.get('/namespaces/:id', (call) => {
    signedIn(call);
    return namespaceEntity(call.gitlab, findNamespace(call, call.params.required('id')));
  });
}
