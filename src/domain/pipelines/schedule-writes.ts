import { CodedError, hasCode, invalidArgument } from '../../errors/errors.ts';
import type { Effect } from '../../gate/effect.ts';
import type { Project, ProjectContext } from '../../gate/tool.ts';
import { endpoint, rawRoute, type Writer } from '../../gitlab/gitlab.ts';
import { rememberingWrite } from '../resend.ts';
import { hasEnded, type Pipeline } from './pipeline.ts';
import {
  fetchSchedule,
  findSchedule,
  fullRef,
  refsOf,
  type Schedule,
  scheduleList,
  scheduleRoute,
  schedulingOn,
} from './schedules.ts';
import { refIn } from './target.ts';

/** Far above the 10 or 50 that gitlab.com allows a project. */
const MAX_SCHEDULES = 1000;

export interface Settings {
  description?: string;
  ref?: string;
  cron?: string;
  cron_timezone?: string;
  active?: boolean;
}

export interface Outcome {
  schedule: Schedule;
  wrote: boolean;
}

function has(schedule: Schedule, settings: Settings): boolean {
  return Object.entries(settings).every(
    ([name, value]) => value === undefined || schedule[name as keyof Settings] === value,
  );
}

async function authorizeAll(project: Project, effects: Effect[]): Promise<Writer> {
  for (const effect of effects.slice(1)) await project.authorize(effect);
  return project.authorize(effects[0]!);
}

/** The effects of setting a stored schedule going, or of deleting it with its variables. */
async function effectsOf(project: Project, stored: Schedule): Promise<Effect[]> {
  return (await refsOf(project, stored)).map((ref) => schedulingOn(ref, stored));
}

/** A schedule with the same settings is never made twice. */
export async function createSchedule(
  { project, withLock }: ProjectContext,
  given: Settings,
): Promise<Outcome> {
  if (!given.description || !given.ref || !given.cron)
    throw invalidArgument('A new schedule needs description, ref and cron. To change one, give its id.');
  const ref = await fullRef(project, given.ref);
  const settings = { ...given, ref, cron_timezone: given.cron_timezone ?? 'UTC' };
  const writer = await project.authorize(schedulingOn(refIn(ref)));
  const findAlike = async (): Promise<Schedule | undefined> => {
    const { items, complete } = await project.gitlab.all(scheduleList, MAX_SCHEDULES);
    if (!complete)
      throw new CodedError('too_large', `There are over ${MAX_SCHEDULES} schedules. Add it in GitLab.`);
    return items.find((each) => has(each, settings));
  };
  return withLock(`schedules ${project.id}`, async () => {
    const alike = await findAlike();
    if (alike) return { schedule: alike, wrote: false };
    return {
      schedule: await writer.send(scheduleRoute('POST', undefined, settings), findAlike),
      wrote: true,
    };
  });
}

/** The team's rules must allow the ref that it leaves as well as the one that it gets. */
export function changeSchedule(
  { project, withLock }: ProjectContext,
  id: number,
  given: Settings,
): Promise<Outcome> {
  const { active, ...others } = given;
  const onlyPauses = active === false && Object.values(others).every((value) => value === undefined);
  return withLock(`schedules ${project.id}`, async () => {
    const [stored, ref] = await Promise.all([
      fetchSchedule(project, id),
      given.ref && fullRef(project, given.ref),
    ]);
    const settings = { ...given, ref };
    if (has(stored, settings)) return { schedule: stored, wrote: false };
    const refs = [...(await refsOf(project, stored)), ...(ref && ref !== stored.ref ? [refIn(ref)] : [])];
    const writer = await authorizeAll(
      project,
      refs.map((each) => (onlyPauses ? { kind: 'pause_schedule', ref: each } : schedulingOn(each, stored))),
    );
    try {
      const schedule = await writer.send(scheduleRoute('PUT', id, settings), async () => {
        const now = await fetchSchedule(project, id);
        return has(now, settings) ? now : undefined;
      });
      return { schedule, wrote: true };
    } catch (error) {
      if (!hasCode(error, 'gitlab_forbidden')) throw error;
      const why = `Only a schedule's owner, here ${stored.owner?.username ?? 'nobody'}, may change or pause it, and only with the right to run its ref.`;
      throw new CodedError(error.code, `${error.message} ${why}`, error.facts);
    }
  });
}

/** GitLab makes the pipeline in the background. The same call plays it again only once that has ended. */
export function playSchedule(context: ProjectContext, id: number): Promise<Outcome> {
  const { project } = context;
  const lastOf = (schedule: Schedule): number => schedule.last_pipeline?.id ?? 0;
  return rememberingWrite<number, Outcome>(context, [project.id, id, 'play'], async (before, remember) => {
    const schedule = await fetchSchedule(project, id);
    const writer = await authorizeAll(project, await effectsOf(project, schedule));
    if (before !== undefined && (lastOf(schedule) <= before || !hasEnded(schedule.last_pipeline as Pipeline)))
      return { schedule, wrote: false };
    await remember(lastOf(schedule));
    await writer.send(
      rawRoute('POST', endpoint`pipeline_schedules/${id}/play`),
      async () => lastOf(await fetchSchedule(project, id)) > lastOf(schedule) || undefined,
    );
    return { schedule, wrote: true };
  });
}

export function deleteSchedule(context: ProjectContext, id: number): Promise<Outcome> {
  const { project } = context;
  const isGone = async (): Promise<true | undefined> => !(await findSchedule(project, id)) || undefined;
  return rememberingWrite<true, Outcome>(context, [project.id, id, 'delete'], async (wasSent, remember) => {
    if (wasSent && (await isGone())) return { schedule: { id }, wrote: false };
    const schedule = await fetchSchedule(project, id);
    const writer = await authorizeAll(project, await effectsOf(project, schedule));
    await remember(true);
    await writer.send(scheduleRoute('DELETE', id), isGone);
    return { schedule: { ...schedule, active: undefined }, wrote: true };
  });
}
