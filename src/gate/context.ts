import { Reader } from '../gitlab/reader.ts';
import type { Call } from './call.ts';
import { Projects } from './projects.ts';
import { repeatsFor } from './repeats.ts';
import type { Resources } from './resources.ts';
import type { CallServices } from './services.ts';
import type { Context } from './tool.ts';

const INSTANCE_ROUTES = /^(?:user|users(?:\/\d+)?|version)$/;

export function contextFor(
  call: Call,
  services: CallServices,
  given: Resources & Pick<Context, 'references'>,
): Context {
  const withLock: Context['withLock'] = (key, job) =>
    services.locks.withLock(key, job, call.plan.hasBegun ? undefined : call.origin.signal);
  return {
    ...given,
    projects: new Projects(call, services),
    instance: new Reader((request) => {
      if (INSTANCE_ROUTES.test(request.path)) return services.lookup.send(request);
      throw new Error(`${call.tool.name} may not read ${request.path} without opening its project.`);
    }),
    caller: call.caller,
    gitlabUser: services.connection.identity.userId,
    guard: call.guard,
    signal: call.origin.signal,
    withoutQuickActions: call.quickActions.escape,
    withLock,
    records: (name) => services.shared.store.collection(name),
    repeats: repeatsFor(call, services.shared.store, withLock),
    note: (text) => void call.notes.add(text),
  };
}
