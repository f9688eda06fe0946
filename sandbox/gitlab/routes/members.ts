import { userBasic } from '../entities/accounts.ts';
import type { Call, Json } from '../http/call.ts';
import { found, invalidParameter, refusal } from '../http/errors.ts';
import { matchesSearch, paginate } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { findGroup, findProject } from '../model/lookups.ts';
import { allMembers, isWithin, memberLevel, requireRole, ROLE } from '../model/permissions.ts';
import type { Members, Namespace, Project, User } from '../model/types.ts';

function readLevel({ params }: Call, name: string): number {
  const level = Number(params.required(name));
  if (!Object.values(ROLE).includes(level)) throw invalidParameter(`${name} does not have a valid value`);
  return level;
}

const matching = (members: Members, search: string | undefined): User[] =>
  [...members.keys()].filter((user) => matchesSearch(search, user.username, user.name));

/** When direct memberships end. The stand-in shows the date and never acts on it. */
const expiries = new WeakMap<Members, Map<User, string | undefined>>();

function saveMember(call: Call, place: Project | Namespace, user: User): Json {
  const level = readLevel(call, 'access_level');
  const parent = 'namespace' in place ? place.namespace : place.parent;
  const inherited = parent?.kind === 'group' ? memberLevel(user, parent) : 0;
  if (inherited > level) {
    const role = Object.entries(ROLE)
      .find(([, each]) => each === inherited)![0]
      .replace(/^./, (first) => first.toUpperCase());
    throw refusal(400, {
      access_level: [
        `should be greater than or equal to ${role} inherited membership from group ${parent!.name}`,
      ],
    });
  }
  const dates = expiries.get(place.members) ?? new Map<User, string | undefined>();
  if (call.params.has('expires_at') || !place.members.has(user))
    expiries.set(place.members, dates.set(user, call.params.string('expires_at')));
  return memberEntity(call, place.members.set(user, level), user);
}

function memberEntity({ gitlab }: Call, members: Members, user: User): Json {
  const level = found(members.get(user), 'Member');
  return {
    ...userBasic(gitlab, user),
    access_level: level,
    created_at: user.createdAt,
    expires_at: expiries.get(members)?.get(user) ?? null,
    membership_state: 'active',
  };
}

const namedUser = ({ gitlab, params }: Call): User =>
  found(gitlab.user(params.string('username') ?? params.required('user_id')), 'User');

function routesFor(
  api: Router,
  base: string,
  find: (call: Call) => Project | Namespace,
  managerLevel: number,
): void {
  const views: Record<string, (call: Call) => Members> = {
    [`${base}/all`]: (call) => allMembers(call.gitlab.users.values(), find(call)),
    [base]: (call) => find(call).members,
  };
  for (const [path, view] of Object.entries(views)) {
    api.get(path, (call) => {
      const members = view(call);
      const ids = call.params.list('user_ids') ?? [];
      const skipped = (path === base && call.params.list('skip_users')) || [];
      const wanted = matching(members, call.params.string('query')).filter(
        ({ id }) => (ids.length === 0 || ids.includes(String(id))) && !skipped.includes(String(id)),
      );
      return paginate(call, wanted).map((user) => memberEntity(call, members, user));
    });
    api.get(`${path}/:user_id`, (call) => memberEntity(call, view(call), namedUser(call)));
  }

  const managed = (call: Call): Members => {
    const place = find(call);
    requireRole(call, place, Math.max(managerLevel, call.params.integer('access_level') ?? 0));
    return place.members;
  };
  api.post(base, (call) => {
    const members = managed(call);
    const user = namedUser(call);
    if (members.has(user)) throw refusal(409, 'Member already exists');
    return saveMember(call, find(call), user);
  });
  api.put(`${base}/:user_id`, (call) => {
    const members = managed(call);
    const user = namedUser(call);
    found(members.get(user), 'Member');
    return saveMember(call, find(call), user);
  });
  api.delete(`${base}/:user_id`, (call) => {
    if (!managed(call).delete(namedUser(call))) throw refusal(404, '404 Member Not Found');
    const group = find(call);
    if ('namespace' in group || call.params.boolean('skip_subresources')) return;
    for (const inner of [...call.gitlab.namespaces.values(), ...call.gitlab.projects.values()])
      if (isWithin('namespace' in inner ? inner.namespace : inner.parent, group))
        inner.members.delete(namedUser(call));
  });
}

export function memberRoutes(api: Router): void {
  routesFor(api, '/projects/:id/members', findProject, ROLE.maintainer);
  routesFor(api, '/groups/:id/members', findGroup, ROLE.owner);

  api.get('/projects/:id/users', (call) => {
    const members = allMembers(call.gitlab.users.values(), findProject(call));
    return paginate(call, matching(members, call.params.string('search'))).map((user) =>
      userBasic(call.gitlab, user),
    );
  });
  api.post('/projects/:id/share', (call) => {
    const project = findProject(call);
    requireRole(call, project, ROLE.maintainer);
    const group = findGroup(call, 'group_id');
    const level = readLevel(call, 'group_access');
    project.sharedWith.set(group, level);
    return {
      id: call.gitlab.nextId('share'),
      project_id: project.id,
      group_id: group.id,
      group_access: level,
      expires_at: null,
    };
  });
}
