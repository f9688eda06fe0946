import type { Call, Json } from '../http/call.ts';
import { found, invalidParameter, refusal } from '../http/errors.ts';
import { isInPeriod, matchesSearch, paginate, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { type Instance, now } from '../model/instance.ts';
import { PLACES, placesBelow, requirePlanner } from './places.ts';
import { isProject, lineage, type Milestone, type Place } from './records.ts';

export const milestones = (): Milestone[] => [];

export const availableMilestones = (place: Place): Milestone[] =>
  lineage(place).flatMap(({ state }) => state.of(milestones));

/** A date that cannot be read is stored as none. */
export const dayOf = (text = ''): string | null =>
  Number.isNaN(Date.parse(text)) ? null : new Date(text).toISOString().slice(0, 10);

export function milestoneEntity(gitlab: Instance, milestone: Milestone): Json {
  const { id, iid, place, title, description, state, dueDate } = milestone;
  return {
    id,
    iid,
    [isProject(place) ? 'project_id' : 'group_id']: place.id,
    title,
    description,
    state,
    created_at: milestone.createdAt,
    updated_at: milestone.updatedAt,
    due_date: dueDate,
    start_date: milestone.startDate,
    expired: dueDate !== null && dueDate < now().slice(0, 10),
    web_url: `${gitlab.url}/${isProject(place) ? '' : 'groups/'}${place.fullPath}/-/milestones/${iid}`,
  };
}

function save({ gitlab, params }: Call, milestone: Milestone): Json {
  const next = { ...milestone, updatedAt: now() };
  const verb = params.has('milestone_id') ? 'update' : 'create';
  const invalid = (field: string, why: string): Error =>
    refusal(400, `Failed to ${verb} milestone {:${field}=>["${why}"]}`);
  if (params.has('title')) next.title = params.filled('title').trim();
  if (params.has('description')) next.description = params.string('description') ?? null;
  if (params.has('due_date')) next.dueDate = dayOf(params.string('due_date'));
  if (params.has('start_date')) next.startDate = dayOf(params.string('start_date'));
  const event = params.oneOf('state_event', ['close', 'activate']);
  if (event) next.state = event === 'close' ? 'closed' : 'active';
  if (availableMilestones(next.place).some(({ id, title }) => title === next.title && id !== next.id))
    throw invalid('title', 'already being used for another group or project milestone.');
  if (next.startDate && next.dueDate && next.dueDate <= next.startDate)
    throw invalid('due_date', 'must be greater than start date');
  return milestoneEntity(gitlab, Object.assign(milestone, next));
}

function list(call: Call, place: Place): Json[] {
  const { gitlab, params } = call;
  const inherited = params.boolean('include_ancestors') ?? params.boolean('include_parent_milestones');
  const state = params.oneOf('state', ['active', 'closed', 'all']) ?? 'all';
  const below = params.boolean('include_descendants') ? placesBelow(call, place) : [];
  const rows = [...(inherited ? lineage(place) : [place]), ...below]
    .flatMap((each) => each.state.of(milestones))
    .filter(
      (milestone) =>
        [milestone.state, 'all'].includes(state) &&
        (params.string('title') || milestone.title) === milestone.title &&
        (params.list('iids')?.includes(`${milestone.iid}`) ?? true) &&
        isInPeriod(params, 'updated', milestone.updatedAt) &&
        matchesSearch(params.string('search'), milestone.title, milestone.description),
    );
  return paginate(
    call,
    sortBy(rows, ({ id }) => id, 'desc'),
  ).map((row) => milestoneEntity(gitlab, row));
}

function create(call: Call, place: Place): Json {
  const title = call.params.filled('title');
  requirePlanner(call, place);
  const own = place.state.of(milestones);
  const milestone: Milestone = {
    id: call.gitlab.nextId('milestone'),
    iid: call.gitlab.nextId(`milestone ${isProject(place) ? 'project' : 'group'} ${place.id}`),
    place,
    title,
    description: null,
    state: 'active',
    startDate: null,
    dueDate: null,
    createdAt: now(),
    updatedAt: now(),
  };
  const entity = save(call, milestone);
  own.push(milestone);
  return entity;
}

export const findMilestone = ({ params }: Call, place: Place): Milestone =>
  found(
    place.state.of(milestones).find(({ id }) => id === params.integer('milestone_id')),
    'Milestone',
  );

export function milestoneRoutes(api: Router, gitlab: Instance): void {
  for (const [prefix, find] of PLACES) {
    const base = `${prefix}/milestones`;
    api.get(base, (call) => list(call, find(call)));
    api.post(base, (call) => create(call, find(call)));
    api.get(`${base}/:milestone_id`, (call) => milestoneEntity(gitlab, findMilestone(call, find(call))));
    api.put(`${base}/:milestone_id`, (call) => {
      const fields = ['title', 'description', 'start_date', 'due_date', 'state_event'];
      if (!fields.some((name) => call.params.has(name)))
        throw invalidParameter(`${fields.join(', ')} are missing, at least one parameter must be provided`);
      requirePlanner(call, find(call));
      return save(call, findMilestone(call, find(call)));
    });
  }
  gitlab.searchScopes.set('milestones', {
    advanced: false,
    search: (_call, projects, query) =>
      projects
        .flatMap(({ state }) => state.of(milestones))
        .filter(({ title, description }) => matchesSearch(query, title, description))
        .map((milestone) => milestoneEntity(gitlab, milestone)),
  });
}
