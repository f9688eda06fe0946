import { userBasic } from '../entities/accounts.ts';
import { log } from '../git/history.ts';
import type { Call, Json } from '../http/call.ts';
import { found } from '../http/errors.ts';
import { pageWindow, setPageHeaders, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { type Instance, now } from '../model/instance.ts';
import { findProject, visibleProjects } from '../model/lookups.ts';
import { canReadCode, memberLevel, signedIn } from '../model/permissions.ts';
import type { Project, RefUpdate, User } from '../model/types.ts';
import { canRead, canReadNote, type Issuable, issuesOf, mergeRequestsOf } from './records.ts';

interface Event {
  author: User;
  project: Project;
  at: string;
  /** As the parameters `action` and `target_type` name them. */
  action: string;
  target?: string;
  isVisible: boolean;
  fields: () => Json | Promise<Json>;
}

const ACTIONS: Record<string, string> = {
  opened: 'created',
  accepted: 'merged',
  'commented on': 'commented',
};

const pushes = (): (RefUpdate & { at: string })[] => [];

/** GitLab keeps these as records. Here they are read off the item, so a reopened one loses its closing. */
function eventsOn({ user, gitlab }: Call, item: Issuable): Event[] {
  const { project, id, iid, kind, title } = item;
  const event = (author: User, at: string, action: string, more: Json = {}, isVisible = true): Event => ({
    author,
    project,
    at,
    action: ACTIONS[action] ?? action,
    target: ((more.target_type as string | undefined) ?? kind).replaceAll(/\B(?=[A-Z])/g, '_').toLowerCase(),
    isVisible: isVisible && canRead(user, item),
    fields: () => ({
      action_name: action,
      target_id: id,
      target_iid: iid,
      target_type: kind,
      target_title: title,
      ...more,
    }),
  });
  const [merge, approvals] = kind === 'MergeRequest' ? [item.merge, [...item.approvals]] : [undefined, []];
  const comments = item.notes.filter(({ system }) => !system);
  return [
    event(item.author, item.createdAt, 'opened'),
    ...comments.map((each) => {
      const { individual, position } = each.discussion;
      const note = {
        id: each.id,
        body: each.body,
        author: userBasic(gitlab, each.author),
        system: false,
        noteable_id: id,
        noteable_type: kind,
        noteable_iid: iid,
        confidential: each.internal,
        internal: each.internal,
      };
      const type = position ? 'DiffNote' : individual ? 'Note' : 'DiscussionNote';
      // A note has no iid, so GitLab gives its id.
      const more = { target_id: each.id, target_iid: each.id, target_type: type, note };
      return event(each.author, each.createdAt, 'commented on', more, canReadNote(user, item, each));
    }),
    ...approvals.map(([approver, at]) => event(approver, at, 'approved')),
    ...(merge ? [event(merge.user, merge.at, 'accepted')] : []),
    ...(item.closure ? [event(item.closure.by, item.closure.at, 'closed')] : []),
  ];
}

async function pushFields({ project, ref, before, after }: RefUpdate): Promise<Json> {
  const isDefault = ref === `refs/heads/${project.defaultBranch}`;
  const start = before ?? (isDefault ? undefined : await project.repository.tip(project.defaultBranch));
  const commits = after ? await log(project.repository, [start ? `${start}..${after}` : after]) : [];
  return {
    action_name: after ? (before ? 'pushed to' : 'pushed new') : 'deleted',
    target_id: null,
    target_iid: null,
    target_type: null,
    target_title: null,
    push_data: {
      commit_count: commits.length,
      action: after ? (before ? 'pushed' : 'created') : 'removed',
      ref_type: ref.startsWith('refs/tags/') ? 'tag' : 'branch',
      commit_from: before ?? null,
      commit_to: after ?? null,
      ref: ref.replace(/^refs\/\w+\//, ''),
      commit_title: commits[0]?.message.split('\n')[0]?.slice(0, 70) ?? null,
      ref_count: null,
    },
  };
}

function listEvents(call: Call, projects: Project[], author?: User): Promise<Json[]> {
  const { gitlab, params, user } = call;
  // Both are days, and neither is included.
  const [after = '', before = '9999'] = ['after', 'before'].map((end) =>
    params.date(end)?.toISOString().slice(0, 10),
  );
  const all = [...gitlab.projects.values()].flatMap((project) => [
    ...project.state.of(pushes).map((push): Event => ({
      author: push.user,
      project,
      at: push.at,
      action: 'pushed',
      isVisible: canReadCode(user, project),
      fields: () => pushFields(push),
    })),
    ...[...issuesOf(project), ...mergeRequestsOf(project)].flatMap((item) => eventsOn(call, item)),
  ]);
  const events = sortBy(all, ({ at }) => at)
    .map((event, index) => ({ ...event, id: index + 1 }))
    .filter(
      ({ author: by, project, at, action, target }) =>
        projects.includes(project) &&
        (author ?? by) === by &&
        (params.string('action') ?? action) === action &&
        (params.string('target_type') ?? target) === target &&
        at.slice(0, 10) > after &&
        at.slice(0, 10) < before,
    );
  const { page, size, offset } = pageWindow(call);
  setPageHeaders(call, page, size, offset + size < events.length, events.length);
  // What the caller may not read is dropped after the page is cut.
  const shown = sortBy(events, ({ at }) => at, params.oneOf('sort', ['asc', 'desc']) ?? 'desc')
    .slice(offset, offset + size)
    .filter(({ isVisible }) => isVisible);
  return Promise.all(
    shown.map(async ({ id, author: by, project, at, fields }) => ({
      id,
      project_id: project.id,
      ...(await fields()),
      created_at: at,
      author_id: by.id,
      author: userBasic(gitlab, by),
      author_username: by.username,
    })),
  );
}

export function eventRoutes(api: Router, gitlab: Instance): void {
  gitlab.refListeners.push((update) => update.project.state.of(pushes).push({ ...update, at: now() }));
  api.get('/users/:id/events', (call) =>
    listEvents(call, visibleProjects(call), found(gitlab.user(call.params.required('id')), 'User')),
  );
  api.get('/projects/:id/events', (call) => listEvents(call, [findProject(call)]));
  api.get('/events', (call) => {
    const [user, visible] = [signedIn(call), visibleProjects(call)];
    return call.params.string('scope') === 'all'
      ? listEvents(
          call,
          visible.filter((project) => memberLevel(user, project) > 0),
        )
      : listEvents(call, visible, user);
  });
}
