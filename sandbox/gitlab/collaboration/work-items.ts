import { editionOf, isPaid } from '../delivery/edition.ts';
import { globalId, GraphQLError, notAvailable, operationsOf, projectAt } from '../graphql/operations.ts';
import type { Call, Json } from '../http/call.ts';
import type { Params } from '../http/params.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { canSeeGroup } from '../model/lookups.ts';
import type { Namespace } from '../model/types.ts';
import { setState } from './changes.ts';
import { actorOf } from './issuables.ts';
import { availableIterations } from './iterations.ts';
import { canAdminister, canRead, canUpdate, type Epic, type Issue, issuesOf, lineage } from './records.ts';

/** GitLab's own. The first two are open. */
export const STATUSES = ['To do', 'In progress', 'Done', "Won't do", 'Duplicate'].map((name, index) => ({
  id: globalId('WorkItems::Statuses::SystemDefined::Status', index + 1),
  name,
}));
const FIRST_CLOSED = 2;
export const WITH_STATUS = ['issue', 'task'];

export const epics = (): Epic[] => [];

export function addEpic(gitlab: Instance, group: Namespace, title: string, confidential = false): Epic {
  const all = gitlab.state.of(epics);
  const iid = gitlab.nextId(`Epic ${group.id}`);
  all.push({ kind: 'Epic', id: gitlab.nextId('Issue') + 1000, iid, group, title, confidential });
  return all.at(-1)!;
}

export const typeName = (type: string): string =>
  type.replace('_', ' ').replace(/\b\w/g, (first) => first.toUpperCase());

export const isVisible = (call: Call, item: Issue | Epic): boolean =>
  item.kind === 'Epic' ? isPaid(call.gitlab) && canSeeGroup(call, item.group) : canRead(call.user, item);

export function relative(item: Issue | Epic): Json {
  const isEpic = item.kind === 'Epic';
  return {
    id: globalId('WorkItem', item.id),
    iid: `${item.iid}`,
    title: item.title,
    state: isEpic || item.state === 'opened' ? 'OPEN' : 'CLOSED',
    confidential: item.confidential,
    namespace: { fullPath: (isEpic ? item.group : item.project).fullPath },
    workItemType: { name: isEpic ? 'Epic' : typeName(item.type) },
  };
}

/** Closing or reopening gives an item the default status of its new state. */
export function statusOf({ status = 0, state }: Issue): Json {
  const isClosed = state === 'closed';
  return STATUSES[status >= FIRST_CLOSED === isClosed ? status : isClosed ? FIRST_CLOSED : 0]!;
}

/** The Community Edition's schema lacks the paid types, so a document that names one fails whole. */
export function checkEdition({ gitlab }: Call, document: string): void {
  const [type] = /WorkItemWidget(?:Definition)?(?:Status|Iteration)/.exec(document) ?? [];
  if (type && editionOf(gitlab).tier === 'community')
    throw new GraphQLError(`No such type ${type}, so it can't be a fragment condition`);
}

function node(call: Call, issue: Issue, document: string): Json {
  const { parent, iteration } = issue;
  const children = issuesOf(issue.project).filter((each) => each.parent === issue && isVisible(call, each));
  const hierarchy = {
    parent: parent && isVisible(call, parent) ? relative(parent) : null,
    ...(document.includes('children') && {
      children: {
        pageInfo: { hasNextPage: children.length > 100 },
        nodes: children.slice(0, 100).map(relative),
      },
    }),
  };
  const paid = [
    WITH_STATUS.includes(issue.type) ? { status: statusOf(issue) } : {},
    { iteration: iteration ? { id: globalId('Iteration', iteration.id) } : null },
  ];
  const hasPaid = isPaid(call.gitlab) && document.includes('WorkItemWidgetStatus');
  return { iid: `${issue.iid}`, widgets: [{}, hierarchy, ...(hasPaid ? paid : [])] };
}

function workItems(call: Call, document: string): Json {
  checkEdition(call, document);
  const project = projectAt(call);
  if (!project) return { project: null };
  const iids = call.params.list('iids') ?? [];
  // An empty list is no filter.
  const found = issuesOf(project).filter(
    (issue) => (iids.length === 0 || iids.includes(`${issue.iid}`)) && isVisible(call, issue),
  );
  return {
    project: { workItems: { nodes: found.slice(0, 100).map((issue) => node(call, issue, document)) } },
  };
}

export function itemWith(call: Call, id: string | undefined): Issue | Epic {
  const all = [...call.gitlab.state.of(epics), ...[...call.gitlab.projects.values()].flatMap(issuesOf)];
  const item = all.find((each) => globalId('WorkItem', each.id) === id && isVisible(call, each));
  if (!item) throw notAvailable();
  return item;
}

export function whyNotAParent(parent: Issue | Epic, issue: Issue): string | undefined {
  if (parent === issue.parent) return 'Work item(s) already assigned';
  if (parent.kind === 'Epic' ? issue.type !== 'issue' : issue.type !== 'task' || parent.type === 'task')
    return `#${parent.iid} cannot be added: it's not allowed to add this type of parent item`;
  return parent.confidential && !issue.confidential
    ? `#${parent.iid} cannot be added: cannot assign a non-confidential ${issue.type} to a confidential parent.`
    : undefined;
}

/** What the tier or the role does not allow is dropped without an error. */
export function setPaidWidgets(call: Call, issue: Issue, input: Params): void {
  if (!isPaid(call.gitlab) || !canAdminister(call.user, issue)) return;
  const iteration = input.object('iterationWidget');
  if (iteration)
    issue.iteration = availableIterations(issue.project).find(
      ({ id }) => globalId('Iteration', id) === iteration.string('iterationId'),
    );
  const status = STATUSES.findIndex(({ id }) => id === input.object('statusWidget')?.string('status'));
  if (status < 0) return;
  issue.status = status;
  setState(actorOf(call), issue, status >= FIRST_CLOSED ? 'close' : 'reopen');
}

function update(call: Call, document: string): Json {
  checkEdition(call, document);
  const input = call.params.object('input')!;
  const issue = itemWith(call, input.string('id'));
  if (issue.kind === 'Epic' || !canUpdate(call.user, issue)) throw notAvailable();
  const hierarchy = input.object('hierarchyWidget');
  const parentId = hierarchy?.string('parentId');
  const parent = parentId ? itemWith(call, parentId) : undefined;
  const refusal = parent && whyNotAParent(parent, issue);
  if (refusal) return { workItemUpdate: { errors: [refusal], workItem: null } };
  if (hierarchy) issue.parent = parent;
  setPaidWidgets(call, issue, input);
  return { workItemUpdate: { errors: [], workItem: node(call, issue, document) } };
}

export function workItemOperations(_: Router, gitlab: Instance): void {
  operationsOf(gitlab)
    .set('WorkItemPlacements', workItems)
    .set('WorkItemFamily', workItems)
    .set('UpdateWorkItem', update)
    .set('Epics', (call) => {
      const project = projectAt(call);
      if (project?.namespace.kind !== 'group') return { project: project ? { group: null } : null };
      const found = gitlab.state
        .of(epics)
        .filter((epic) => lineage(project).includes(epic.group) && isVisible(call, epic))
        .filter(({ iid }) => call.params.list('iids')?.includes(`${iid}`));
      return { project: { group: { workItems: { nodes: found.map(relative) } } } };
    })
    .set('WorkItemStatuses', (call, document) => {
      checkEdition(call, document);
      const nodes = ['issue', 'incident', 'task'].map((type) => ({
        name: typeName(type),
        widgetDefinitions: [
          {},
          isPaid(gitlab) && WITH_STATUS.includes(type) ? { allowedStatuses: STATUSES } : {},
        ],
      }));
      return { project: projectAt(call) ? { workItemTypes: { nodes } } : null };
    });
}
