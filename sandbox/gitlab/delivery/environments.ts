import { type Instance, now } from '../model/instance.ts';
import type { Project } from '../model/types.ts';

const TIER_NAMES = {
  production: /pr(o|)d|live/i,
  staging: /st(a|)g|pre|demo/i,
  testing: /test|tst|int|qa/i,
  development: /dev|review|trunk/i,
};

export interface Environment {
  id: number;
  name: string;
  slug: string;
  external_url: string | null;
  created_at: string;
  updated_at: string;
  tier: string;
  state: string;
  auto_stop_at: null;
  description: string | null;
}

export const environments = (): Map<string, Environment> => new Map();

/** A job that names an environment makes it. */
export function ensureEnvironment(gitlab: Instance, project: Project, name: string): Environment {
  const all = project.state.of(environments);
  const environment = all.get(name) ?? {
    id: gitlab.nextId('environment'),
    name,
    slug: name
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 24),
    external_url: null,
    created_at: now(),
    updated_at: now(),
    tier: Object.entries(TIER_NAMES).findLast(([, pattern]) => pattern.test(name))?.[0] ?? 'other',
    state: 'available',
    auto_stop_at: null,
    description: null,
  };
  all.set(name, environment);
  return environment;
}
