import type { ExpandedPipelineScheduleSchema } from '@gitbeaker/core';
import { notFound } from '../../errors/errors.ts';
import type { Effect, Ref } from '../../gate/effect.ts';
import type { Project } from '../../gate/tool.ts';
import {
  endpoint,
  type Loose,
  type Pager,
  rawRoute,
  type Route,
  withoutRefPrefix,
} from '../../gitlab/gitlab.ts';
import { type Fields, ifSet } from '../../replies/replies.ts';
import { incompleteReply } from '../reading.ts';
import { refIn, targetOf, targetsNamed } from './target.ts';

type Schema = Pick<
  ExpandedPipelineScheduleSchema,
  | 'id'
  | 'description'
  | 'ref'
  | 'cron'
  | 'cron_timezone'
  | 'next_run_at'
  | 'active'
  | 'owner'
  | 'last_pipeline'
> & {
  /** Both hold values, which may be secrets. They are only ever counted. */
  variables: unknown[];
  inputs: unknown[];
};

export type Schedule = Loose<Schema>;

/** The list, or with `id` one schedule. */
export function scheduleRoute(
  method: 'GET' | 'POST' | 'PUT' | 'DELETE',
  id?: number,
  body?: Record<string, unknown>,
): Route<Schema> {
  return rawRoute(method, id ? endpoint`pipeline_schedules/${id}` : endpoint`pipeline_schedules`, { body });
}

export const scheduleList: Route<Schema[]> = rawRoute('GET', endpoint`pipeline_schedules`);

export function schedulePager({ gitlab }: Project): Pager<Schedule> {
  return gitlab.pager(scheduleList);
}

export function findSchedule({ gitlab }: Project, id: number): Promise<Schedule | undefined> {
  return gitlab.find(scheduleRoute('GET', id));
}

export async function fetchSchedule(project: Project, id: number): Promise<Schedule> {
  const schedule = await findSchedule(project, id);
  if (!schedule) throw notFound(`${project.path} has no schedule ${id}. list_schedules shows them.`);
  return schedule;
}

export function scheduleFields({
  id,
  ref,
  cron,
  cron_timezone: timezone,
  active,
  next_run_at: next,
}: Schedule): Fields {
  return {
    id,
    ref: ref?.replace(/^refs\/heads\//, ''),
    cron,
    timezone,
    paused: ifSet(active === false),
    next_run: active ? next : undefined,
  };
}

/** In full, so that a tag that takes the branch's name later is never run instead. GitLab would accept one that does not exist. */
export async function fullRef(project: Project, typed: string): Promise<string> {
  return (await targetOf(project, typed)).fullName;
}

/** Every ref on which a stored schedule could run. Old schedules hold short names. */
export async function refsOf(project: Project, { ref }: Schedule): Promise<Ref[]> {
  if (!ref) throw incompleteReply("the schedule's ref");
  const existing = ref === withoutRefPrefix(ref) ? await targetsNamed(project, ref) : [];
  return existing.length > 0 ? existing.map((each) => each.ref) : [refIn(ref)];
}

/** GitLab hides the variables of someone else's schedule from a developer, so then it may have some. */
export function schedulingOn(ref: Ref, stored?: Schedule): Effect {
  const withVariables = !!stored && (stored.variables?.length !== 0 || !!stored.inputs?.length);
  return { kind: 'schedule', ref, withVariables };
}
