import { isPaid } from '../delivery/edition.ts';
import type { Call, Json } from '../http/call.ts';
import { found, invalidParameter, refusal } from '../http/errors.ts';
import { matchesSearch, paginate, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { visibleProjects } from '../model/lookups.ts';
import type { Project } from '../model/types.ts';
import { PLACES, placesBelow, requirePlanner } from './places.ts';
import {
  type Issuable,
  isProject,
  issuesOf,
  type Label,
  lineage,
  mergeRequestsOf,
  type Place,
} from './records.ts';

const labels = (): Label[] => [];

const COLOR_NAMES: Record<string, string> = {
  red: '#FF0000',
  green: '#008000',
  blue: '#0000FF',
  yellow: '#FFFF00',
  orange: '#FFA500',
  purple: '#800080',
  black: '#000000',
  white: '#FFFFFF',
  gray: '#808080',
  grey: '#808080',
};

export const availableLabels = (place: Place): Label[] =>
  lineage(place).flatMap(({ state }) => state.of(labels));

function addLabel(gitlab: Instance, place: Place, fields: Pick<Label, 'name'> & Partial<Label>): Label {
  const label = {
    id: gitlab.nextId('label'),
    place,
    color: '#6699cc',
    description: null,
    priority: null,
    ...fields,
  };
  place.state.of(labels).push(label);
  return label;
}

/** Names match in their exact letter case, and one that matches nothing becomes a new label. */
export const findOrCreateLabel = (gitlab: Instance, place: Place, name: string): Label =>
  availableLabels(place).find((label) => label.name === name) ?? addLabel(gitlab, place, { name });

/** Of labels that share a scope (`priority::`), the last one stays, on a paid tier. */
export function exclusive(gitlab: Instance, list: Label[]): Label[] {
  const scopeOf = (label: Label): unknown => (isPaid(gitlab) && /^.*::/.exec(label.name)?.[0]) || label;
  return sortBy([...new Map(list.map((label) => [scopeOf(label), label])).values()], ({ name }) => name);
}

export function labelBasic({ id, name, description, color }: Label): Json {
  return {
    id,
    name,
    description,
    description_html: description ?? '',
    text_color: '#FFFFFF',
    color,
    archived: false,
  };
}

function labelEntity(call: Call, place: Place, label: Label): Json {
  const projects = (): Project[] => (isProject(place) ? [place] : visibleProjects(call, place));
  const count = (items: Issuable[], state: string): number =>
    items.filter((item) => item.state === state && item.labels.includes(label)).length;
  return {
    ...labelBasic(label),
    ...(call.params.boolean('with_counts') && {
      open_issues_count: count(projects().flatMap(issuesOf), 'opened'),
      closed_issues_count: count(projects().flatMap(issuesOf), 'closed'),
      open_merge_requests_count: count(projects().flatMap(mergeRequestsOf), 'opened'),
    }),
    subscribed: false,
    ...(isProject(place) && { priority: label.priority, is_project_label: isProject(label.place) }),
  };
}

function readFields({ params }: Call, place: Place, name: string | undefined, self?: Label): Partial<Label> {
  const given = params.string('color')?.trim();
  const color = COLOR_NAMES[given?.toLowerCase() ?? ''] ?? given;
  if (color !== undefined && !/^#([\da-f]{3}){1,2}$/i.test(color))
    throw refusal(400, { color: ['must be a valid color code'] });
  if (name?.includes(',')) throw refusal(400, { title: ['is invalid'] });
  if (availableLabels(place).some((label) => label.name === name && label !== self))
    throw self ? refusal(400, { title: ['has already been taken'] }) : refusal(409, 'Label already exists');
  return {
    ...(name && { name }),
    ...(color && { color }),
    ...(params.has('description') && { description: params.string('description') ?? null }),
    ...(params.has('priority') && { priority: params.integer('priority') ?? null }),
  };
}

function findLabel({ params }: Call, among: Label[]): Label {
  const key = params.string('label_id') ?? params.required('name');
  return found(among.find(({ id }) => `${id}` === key) ?? among.find(({ name }) => name === key), 'Label');
}

function updateLabel(call: Call, place: Place): Json {
  requirePlanner(call, place);
  if (!['new_name', 'color', 'description', 'priority'].some((name) => call.params.has(name)))
    throw invalidParameter(
      'new_name, color, description, priority are missing, at least one parameter must be provided',
    );
  // An inherited label is not found here: it is changed through its group.
  const label = findLabel(call, place.state.of(labels));
  Object.assign(label, readFields(call, place, call.params.string('new_name')?.trim(), label));
  return labelEntity(call, place, label);
}

function deleteLabel(call: Call, place: Place): void {
  const own = place.state.of(labels);
  const label = findLabel(call, own);
  requirePlanner(call, place);
  own.splice(own.indexOf(label), 1);
  for (const project of call.gitlab.projects.values())
    for (const item of [...issuesOf(project), ...mergeRequestsOf(project)])
      item.labels = item.labels.filter((kept) => kept !== label);
}

export function labelRoutes(api: Router): void {
  for (const [prefix, find] of PLACES) {
    const base = `${prefix}/labels`;
    api.get(base, (call) => {
      const { params } = call;
      const place = find(call);
      const all =
        params.boolean('include_ancestor_groups') === false ? place.state.of(labels) : availableLabels(place);
      const below =
        params.boolean('only_group_labels') === false && params.boolean('include_descendant_groups');
      const rows = [
        ...all,
        ...(below ? placesBelow(call, place).flatMap(({ state }) => state.of(labels)) : []),
      ].filter(({ name, description }) => matchesSearch(params.string('search'), name, description));
      return paginate(
        call,
        sortBy(rows, ({ name }) => name),
      ).map((label) => labelEntity(call, place, label));
    });
    api.get(`${base}/:label_id`, (call) =>
      labelEntity(call, find(call), findLabel(call, availableLabels(find(call)))),
    );
    api.post(base, (call) => {
      const place = find(call);
      const name = call.params.filled('name').trim();
      call.params.filled('color');
      requirePlanner(call, place);
      return labelEntity(
        call,
        place,
        addLabel(call.gitlab, place, { name, ...readFields(call, place, name) }),
      );
    });
    api.delete(`${base}/:label_id`, (call) => deleteLabel(call, find(call)));
    for (const path of [base, `${base}/:label_id`]) api.put(path, (call) => updateLabel(call, find(call)));
  }
}
