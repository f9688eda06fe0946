import { userBasic } from '../entities/accounts.ts';
import { type Call, type Json, Reply } from '../http/call.ts';
import { forbidden, found, refusal } from '../http/errors.ts';
import { paginate } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { type Instance, now } from '../model/instance.ts';
import { accessLevel, canCreateTag, requireWrite, ROLE, signedIn } from '../model/permissions.ts';
import type { Project, User } from '../model/types.ts';
import { canRunOn, findCi } from './access.ts';
import { readProjectConfig } from './config.ts';
import { pipelineBasic } from './entities.ts';
import { advance, createConfigured, shortRef } from './pipelines.ts';
import type { Pipeline } from './types.ts';

const DAY_MS = 86_400_000;

interface Settings {
  description: string;
  ref: string;
  cron: string;
  cron_timezone: string;
  active: boolean;
}

interface Schedule {
  id: number;
  project: Project;
  owner: User;
  settings: Settings;
  createdAt: string;
  variables: { key: string; value: string }[];
  inputs: { name: string; value: unknown }[];
  lastPipeline?: Pipeline;
}

/** Newest first. */
const schedules = (): Schedule[] => [];

export const schedulesOf = (project: Project): Schedule[] => project.state.of(schedules);

const administers = (user: User | undefined, { project, owner }: Schedule): boolean =>
  accessLevel(user, project) >= (user === owner ? ROLE.developer : ROLE.maintainer);

const mayRun = (user: User, project: Project, ref: string): boolean =>
  (ref.startsWith('refs/tags/') ? canCreateTag : canRunOn)(user, project, shortRef(ref));

/** Nothing here keeps time, so the next run is always a day after the schedule was made. */
const scheduleEntity = (gitlab: Instance, schedule: Schedule, viewer?: User): Json => ({
  id: schedule.id,
  ...schedule.settings,
  next_run_at: new Date(Date.parse(schedule.createdAt) + DAY_MS).toISOString(),
  created_at: schedule.createdAt,
  updated_at: schedule.createdAt,
  owner: userBasic(gitlab, schedule.owner),
  inputs: administers(viewer, schedule) ? schedule.inputs : undefined,
});

/** The reply to a write has no viewer, and so no variables. */
const detailsEntity = (gitlab: Instance, schedule: Schedule, viewer?: User): Json => ({
  ...scheduleEntity(gitlab, schedule, viewer),
  last_pipeline: schedule.lastPipeline ? pipelineBasic(schedule.lastPipeline) : null,
  variables: administers(viewer, schedule) ? schedule.variables : undefined,
});

function findSchedule(call: Call): Schedule {
  signedIn(call);
  const id = call.params.integer('schedule_id');
  return found(
    schedulesOf(findCi(call)).find((each) => each.id === id),
    'Pipeline Schedule',
  );
}

function isTimezone(timeZone: string): boolean {
  return timeZone === 'UTC' || Intl.supportedValuesOf('timeZone').includes(timeZone);
}

/** A short ref is stored in full. A full one is not looked up at all. */
async function nextSettings(call: Call, project: Project, old?: Settings): Promise<Settings> {
  const { params } = call;
  const text = (name: 'description' | 'ref' | 'cron'): string =>
    old ? (params.string(name) ?? old[name]) : params.required(name);
  const [description, given, cron] = [text('description'), text('ref'), text('cron').trim()];
  const timezone = params.string('cron_timezone') ?? old?.cron_timezone ?? 'UTC';
  const refs = await project.repository.refs();
  const [ref, other] =
    given === shortRef(given)
      ? [`refs/heads/${given}`, `refs/tags/${given}`].filter((name) => refs.has(name))
      : [given];
  if (!mayRun(signedIn(call), project, ref ?? given))
    throw refusal(400, {
      base: [`The current user is not authorized to ${old ? 'update' : 'create'} the pipeline schedule`],
    });
  if (!ref || other) throw refusal(400, { ref: ['is ambiguous'] });
  if (!/^[\w*,/#%-]+(?: [\w*,/#%-]+){4}$/.test(cron)) throw refusal(400, { cron: ['syntax is invalid'] });
  if (!isTimezone(timezone)) throw refusal(400, { cron_timezone: ['syntax is invalid'] });
  return {
    description,
    ref,
    cron,
    cron_timezone: timezone,
    active: params.boolean('active') ?? old?.active ?? true,
  };
}

/** As whoever played it, with the schedule's variables, and even while it is paused. */
async function run(gitlab: Instance, schedule: Schedule, user: User): Promise<void> {
  const { project, variables, settings } = schedule;
  const sha = await project.repository.resolve(settings.ref);
  const inputs = Object.fromEntries(schedule.inputs.map(({ name, value }) => [name, value]));
  const config = sha && (await readProjectConfig(project, sha, inputs));
  if (!sha || !config) return;
  const [ref, tag] = [shortRef(settings.ref), settings.ref.startsWith('refs/tags/')];
  const pipeline = createConfigured(
    { gitlab, project, user, ref, sha, tag, variables, source: 'schedule' },
    config,
  );
  schedule.lastPipeline = pipeline;
  await advance(pipeline);
}

/** Not even a maintainer may change another's schedule. */
function findOwn(call: Call): Schedule {
  const schedule = findSchedule(call);
  const user = requireWrite(call, schedule.project);
  if ((user !== schedule.owner && !user.admin) || !mayRun(user, schedule.project, schedule.settings.ref))
    throw forbidden();
  return schedule;
}

export function scheduleRoutes(api: Router, gitlab: Instance): void {
  const base = '/projects/:id/pipeline_schedules';
  api.get(base, (call) => {
    const scope = call.params.oneOf('scope', ['active', 'inactive']);
    const rows = schedulesOf(findCi(call)).map((each) => scheduleEntity(gitlab, each, signedIn(call)));
    return paginate(
      call,
      rows.filter(({ active }) => scope !== (active ? 'inactive' : 'active')),
    );
  });
  api.get(`${base}/:schedule_id`, (call) => detailsEntity(gitlab, findSchedule(call), call.user));
  api.post(base, async (call) => {
    const project = findCi(call);
    const schedule = {
      owner: requireWrite(call, project),
      settings: await nextSettings(call, project),
      id: gitlab.nextId('schedule'),
      project,
      createdAt: now(),
      variables: [],
      inputs: (call.params.objects('inputs') ?? []).map((each) => ({
        name: each.required('name'),
        value: each.values.value,
      })),
    };
    schedulesOf(project).unshift(schedule);
    return detailsEntity(gitlab, schedule);
  });
  api.put(`${base}/:schedule_id`, async (call) => {
    const schedule = findOwn(call);
    schedule.settings = await nextSettings(call, schedule.project, schedule.settings);
    return detailsEntity(gitlab, schedule);
  });
  api.delete(`${base}/:schedule_id`, (call) => {
    const schedule = findSchedule(call);
    if (!administers(call.user, schedule)) throw forbidden();
    const all = schedulesOf(schedule.project);
    all.splice(all.indexOf(schedule), 1);
  });
  api.post(`${base}/:schedule_id/play`, async (call) => {
    const schedule = findSchedule(call);
    const user = requireWrite(call, schedule.project);
    if (!mayRun(user, schedule.project, schedule.settings.ref)) throw forbidden();
    await gitlab.background.add(() => run(gitlab, schedule, user));
    return new Reply(201, { message: '201 Created' });
  });
  api.post(`${base}/:schedule_id/variables`, (call) => {
    const variable = { key: call.params.required('key'), value: call.params.required('value') };
    findOwn(call).variables.push(variable);
    return variable;
  });
}
