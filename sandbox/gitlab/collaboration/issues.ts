import { isPaid } from '../delivery/edition.ts';
import type { Call, Json } from '../http/call.ts';
import { forbidden, found, refusal } from '../http/errors.ts';
import type { Router } from '../http/router.ts';
import { type Instance, now } from '../model/instance.ts';
import { findProject } from '../model/lookups.ts';
import { accessLevel, isAvailable, requireWrite, ROLE } from '../model/permissions.ts';
import type { Project } from '../model/types.ts';
import { type Actor, addNote, systemNote } from './activity.ts';
import { creationTime, newIssuable, setConfidential, setState } from './changes.ts';
import { searchItems, select, selectPage } from './filters.ts';
import {
  actorOf,
  applyFields,
  checkDescription,
  issuableEntity,
  taskCounts,
  updateIssuable,
} from './issuables.ts';
import { hasGroupPlanning, iterationEntity } from './iterations.ts';
import { availableLabels } from './labels.ts';
import { closingMergeRequests } from './mentions.ts';
import { LEVELS, readable } from './places.ts';
import { quickActions } from './quick-actions.ts';
import { canAdminister, canRead, type Common, type Issue, issues, issuesOf, reference } from './records.ts';
import { defaultTemplate } from './templates.ts';

const TYPES = ['issue', 'incident', 'test_case', 'task'];

export const findIssue = (call: Call): Issue =>
  readable(
    call,
    findProject(call)
      .state.of(issues)
      .get(call.params.integer('issue_iid') ?? 0),
  );

/** Below a reporter it is starred out, as in `ki*****@e*****.c**`. */
function replyAddress({ user }: Call, { externalAuthor, project }: Issue): string | null {
  if (!externalAuthor || accessLevel(user, project) >= ROLE.reporter) return externalAuthor ?? null;
  return externalAuthor.replace(/^(.{1,2}).*@(.).*\.(.).*$/, '$1*****@$2*****.$3**');
}

/** Without a licence these fields are left out. */
function paidFields(gitlab: Instance, { project, type, weight, parent, iteration }: Issue): Json {
  const epic = parent?.kind === 'Epic' ? parent : undefined;
  const url = `/groups/${epic?.group.fullPath}/-/epics/${epic?.iid}`;
  return {
    ...(isPaid(gitlab) && type !== 'incident' && { weight }),
    ...(hasGroupPlanning(gitlab, project) && {
      epic_iid: epic?.iid ?? null,
      epic: epic ? { id: epic.iid, iid: epic.iid, title: epic.title, url, group_id: epic.group.id } : null,
      iteration: iteration ? iterationEntity(gitlab, iteration) : null,
    }),
  };
}

export function issueEntity(call: Call, issue: Issue): Json {
  const project = `${call.gitlab.url}/api/v4/projects/${issue.project.id}`;
  const self = `${project}/issues/${issue.iid}`;
  const tasks = taskCounts(issue);
  const original = issue.duplicateOf;
  return {
    ...issuableEntity(call, issue),
    type: issue.type.toUpperCase(),
    issue_type: issue.type,
    merge_requests_count: closingMergeRequests(call.gitlab, issue).length,
    due_date: issue.dueDate,
    confidential: issue.confidential,
    blocking_issues_count: issue.links.filter((link) => link.blocks && link.source === issue).length,
    has_tasks: tasks.count > 0,
    task_status: `${tasks.completed_count} of ${tasks.count} checklist items completed`,
    _links: {
      self,
      notes: `${self}/notes`,
      award_emoji: `${self}/award_emoji`,
      project,
      closed_as_duplicate_of:
        original && canRead(call.user, original)
          ? `${call.gitlab.url}/api/v4/projects/${original.project.id}/issues/${original.iid}`
          : null,
    },
    severity: 'UNKNOWN',
    ...(call.params.has('issue_iid') || call.request.method === 'POST'
      ? { subscribed: issue.author === call.user }
      : {}),
    moved_to_id: issue.movedTo?.id ?? null,
    service_desk_reply_to: replyAddress(call, issue),
    ...paidFields(call.gitlab, issue),
    health_status: issue.healthStatus?.replace(/[A-Z]/, '_$&').toLowerCase() ?? null,
  };
}

export function addIssue(common: Common, fields: Partial<Issue>): Issue {
  const issue: Issue = {
    ...common,
    kind: 'Issue',
    type: 'issue',
    confidential: false,
    dueDate: null,
    weight: null,
    links: [],
    ...fields,
  };
  issue.project.state.of(issues).set(issue.iid, issue);
  return issue;
}

export async function createIssue(call: Call): Promise<Json> {
  const { params } = call;
  const project = findProject(call);
  const title = params.required('title');
  const fields = {
    type: params.oneOf('issue_type', TYPES) ?? 'issue',
    confidential: params.boolean('confidential') ?? false,
  };
  if (!isAvailable(requireWrite(call, project, 0), project, 'issues')) throw forbidden();
  checkDescription(call);
  const issue = addIssue(
    newIssuable(actorOf(call), project, 'Issue', title, creationTime(call, project)),
    fields,
  );
  const isBlank = !params.string('description')?.trim();
  await applyFields(call, issue, isBlank ? await defaultTemplate(project) : undefined);
  issue.updatedAt = issue.createdAt;
  return issueEntity(call, issue);
}

/** Its tasks move with it. */
function moveIssue(actor: Actor, issue: Issue, project: Project): Issue {
  const { type, weight, timeEstimate, timeSpent, author, description, confidential, dueDate, assignees } =
    issue;
  const labels = availableLabels(project).filter(({ name }) =>
    issue.labels.some((label) => label.name === name),
  );
  const common = newIssuable(actor, project, 'Issue', issue.title, issue.createdAt);
  const copy = addIssue(common, {
    type,
    weight,
    timeEstimate,
    timeSpent,
    author,
    description,
    confidential,
    dueDate,
    assignees,
    labels,
  });
  for (const { body, system, internal, createdAt, author: user } of issue.notes)
    addNote({ ...actor, user }, copy, { body, system, internal, createdAt });
  systemNote(actor, copy, `moved from ${reference(issue)}`);
  systemNote(actor, issue, `moved to ${reference(copy)}`);
  issue.movedTo = copy;
  setState(actor, issue, 'close');
  copy.updatedAt = now();
  for (const task of issuesOf(issue.project))
    if (task.parent === issue) moveIssue(actor, task, project).parent = copy;
  return copy;
}

const mayMove = ({ user }: Actor, issue: Issue, project: Project): boolean =>
  !issue.movedTo && canAdminister(user, issue) && accessLevel(user, project) >= ROLE.planner;

export function move(call: Call): Json {
  const issue = findIssue(call);
  const project = found(call.gitlab.project(call.params.required('to_project_id')), 'Project');
  if (project === issue.project) return issueEntity(call, issue);
  if (issue.type === 'task') throw refusal(400, "Unable to move. Moving 'Task' is not supported.");
  if (!mayMove(actorOf(call), issue, project))
    throw refusal(400, 'Unable to move. You have insufficient permissions.');
  return issueEntity(call, moveIssue(actorOf(call), issue, project));
}

export function issueRoutes(api: Router, gitlab: Instance): void {
  for (const { prefix, scope, projects } of LEVELS) {
    api.get(`${prefix}/issues`, (call) =>
      selectPage(call, 'Issue', projects(call).flatMap(issuesOf), scope).map((issue) =>
        issueEntity(call, issue),
      ),
    );
  }
  api.get('/projects/:id/issues_statistics', (call) => {
    const all = select(call, 'Issue', issuesOf(findProject(call)), 'all');
    const closed = all.filter(({ state }) => state === 'closed').length;
    return { statistics: { counts: { all: all.length, closed, opened: all.length - closed } } };
  });
  api.post('/projects/:id/issues', createIssue);
  api.post('/projects/:id/issues/:issue_iid/move', move);
  api.get('/projects/:id/issues/:issue_iid', (call) => issueEntity(call, findIssue(call)));
  api.put('/projects/:id/issues/:issue_iid', async (call) => {
    const issue = findIssue(call);
    const [confidential, type] = [
      call.params.boolean('confidential'),
      call.params.oneOf('issue_type', TYPES),
    ];
    await updateIssuable(call, issue, ['confidential', 'due_date', 'issue_type', 'weight']);
    if (confidential !== undefined && canAdminister(call.user, issue))
      setConfidential(actorOf(call), issue, confidential);
    issue.type = type ?? issue.type;
    return issueEntity(call, issue);
  });

  gitlab.state.of(quickActions).set('move', (actor, item, path) => {
    const project = gitlab.project(path);
    if (item.kind !== 'Issue' || !project || project === item.project) return false;
    if (!mayMove(actor, item, project)) return false;
    moveIssue(actor, item, project);
    return `Moved this issue to ${path}.`;
  });
  gitlab.state.of(quickActions).set('duplicate', (actor, item, named) => {
    const [path, iid] = named.split('#');
    const original = (path ? gitlab.project(path) : item.project)?.state.of(issues).get(Number(iid));
    if (item.kind !== 'Issue' || !original || original === item) return false;
    if (!canAdminister(actor.user, item) || !canRead(actor.user, original)) return false;
    systemNote(actor, item, `marked this issue as a duplicate of ${reference(original, item.project)}`);
    systemNote(actor, original, `marked ${reference(item, original.project)} as a duplicate of this issue`);
    item.duplicateOf = original;
    setState(actor, item, 'close');
    return 'Closed this issue. Marked as related to, and a duplicate of, another.';
  });
  gitlab.extraFields.project.push((project) => ({
    open_issues_count: issuesOf(project).filter(({ state }) => state === 'opened').length,
  }));
  gitlab.searchScopes.set('issues', {
    advanced: false,
    search: (call, projects, query) =>
      searchItems(call, projects.flatMap(issuesOf), query).map((issue) => issueEntity(call, issue)),
  });
}
