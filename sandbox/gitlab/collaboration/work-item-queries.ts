import { isPaid } from '../delivery/edition.ts';
import { connection, withParams } from '../graphql/arguments.ts';
import { globalId, GraphQLError, operationsOf, projectAt } from '../graphql/operations.ts';
import type { Call, Json } from '../http/call.ts';
import { matchesSearch } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { canSeeGroup } from '../model/lookups.ts';
import { select } from './filters.ts';
import { availableLabels } from './labels.ts';
import { type Epic, isProject, type Issue, issuesOf, type Place } from './records.ts';
import { workItemDetail } from './work-item-detail.ts';
import { checkEdition, epics, isVisible, STATUSES, typeName, WITH_STATUS } from './work-items.ts';

export const TYPES = Object.entries({ issue: 1, incident: 2, test_case: 3, task: 5 }).map(([type, id]) => ({
  type,
  id: globalId('WorkItems::Type', id),
}));

/** The project or group that `$path` names. */
function placeAt(call: Call): Place | undefined {
  const group = call.gitlab.namespace(call.params.required('path'));
  return projectAt(call, 'path') ?? (group && canSeeGroup(call, group) ? group : undefined);
}

/** Newest first. A group's own items are its epics, without the issues of its projects. */
function itemsIn(call: Call, place: Place): (Issue | Epic)[] {
  const { state, search, labelName: labels, assigneeUsernames: assignee_username } = call.params.values;
  const hasType = (type: string): boolean => call.params.list('types')?.includes(type.toUpperCase()) ?? true;
  if (isProject(place)) {
    const filters = withParams(call, { state, search, labels, assignee_username, non_archived: false });
    return select(filters, 'Issue', issuesOf(place), 'all').filter(({ type }) => hasType(type));
  }
  if (!hasType('epic') || state === 'closed' || labels || assignee_username) return [];
  return call.gitlab.state
    .of(epics)
    .filter((epic) => epic.group === place && isVisible(call, epic))
    .filter(({ title }) => matchesSearch(call.params.string('search'), title))
    .toReversed();
}

function workItem(call: Call, place: Place, document: string): Json {
  const item = itemsIn(call, place).find(({ iid }) => `${iid}` === call.params.string('iid'));
  return { workItem: item ? workItemDetail(call, item, document) : null };
}

const workItems = (call: Call, place: Place, document: string): Json => ({
  workItems: connection(call, itemsIn(call, place), (item) => workItemDetail(call, item, document)),
});

function workItemTypes({ gitlab, params }: Call, place: Place): Json {
  if (!isProject(place)) throw new GraphQLError("The stand-in has no types for a group's work items");
  const statuses = { __typename: 'WorkItemWidgetDefinitionStatus', allowedStatuses: STATUSES };
  const nodes = TYPES.filter(({ type }) => type === (params.string('typeName')?.toLowerCase() ?? type)).map(
    ({ id, type }) => ({
      id,
      name: typeName(type),
      widgetDefinitions: isPaid(gitlab) && WITH_STATUS.includes(type) ? [statuses] : [],
    }),
  );
  return { workItemTypes: { nodes } };
}

/** Each label is asked for by its title, under an alias. */
function labelsByTitle({ params }: Call, place: Place, document: string): Json {
  const fields = [...document.matchAll(/(\w+): labels\(title: \$(\w+)/g)].map(([, alias, variable = '']) => {
    const found = availableLabels(place).filter(({ name }) => name === params.string(variable));
    return [alias, { nodes: found.map(({ id }) => ({ id: globalId('Label', id) })) }];
  });
  return Object.fromEntries(fields);
}

function usersNamed({ gitlab, params }: Call): Json {
  const names = params.list('usernames')?.map((name) => name.toLowerCase());
  const found = [...gitlab.users.values()].filter(({ username }) => names?.includes(username.toLowerCase()));
  return { nodes: found.map(({ id, username }) => ({ id: globalId('User', id), username })) };
}

/** Queries without a name, as other clients than ours send them. */
export function workItemQueries(_: Router, gitlab: Instance): void {
  const fields = { workItem, workItems, workItemTypes, labels: labelsByTitle, __typename: () => ({}) };
  for (const root of ['namespace', 'project', 'group'])
    for (const [field, resolve] of Object.entries(fields))
      operationsOf(gitlab).set(`${root}.${field}`, (call, document) => {
        checkEdition(call, document);
        const place = placeAt(call);
        return {
          [root]: place ? resolve(call, place, document) : null,
          ...(call.params.has('usernames') && { users: usersNamed(call) }),
        };
      });
}
