import type { ProjectInfo } from '../../gitlab/projects.ts';
import type { Call } from '../call.ts';
import { type Effect, isWider, type Visibility } from '../effect.ts';
import type { ProjectPlan } from '../plan.ts';
import type { ReadLog } from './read-log.ts';
import type { Source } from './shown.ts';
import { audienceOf, LISTED_FEATURES, visibilityOf } from './visibility.ts';

/** Past this many, a source whose visibility is not known counts as private without a lookup. */
const MAX_LOOKUPS = 25;

// oxfmt-ignore
const TEXT_EFFECTS = new Set<Effect['kind']>(['push', 'merge', 'post', 'save', 'release', 'create_project', 'schedule', 'widen_access', 'narrow_access']);

type LookUp = (path: string) => Promise<ProjectInfo | undefined>;

/** Content from a project, or from somewhere unknown, that a write could carry where it should not go. */
export interface Leak {
  from: string | undefined;
  visibility: Visibility;
}

function topLevelOf(path: string): string {
  return path.split('/', 1)[0]!.toLowerCase();
}

function carriesText(effect: Effect, hasText: boolean): boolean {
  if (effect.kind === 'run_pipeline' || effect.kind === 'play_job') return effect.withVariables;
  return hasText && TEXT_EFFECTS.has(effect.kind);
}

/** The operator chose this project, so it is not one that a stranger has added the caller to. */
function isNamed({ caller, tool }: Call, { path_with_namespace: path, isGroup }: ProjectInfo): boolean {
  return [caller.allowlist, caller.grants.reach(tool.name)].some(
    (list) => list.restricted && (isGroup ? list.admitsNamespace(path) : list.admitsProject(path)),
  );
}

/** What the caller has read that must not reach this project without a person's approval. */
export async function leaksInto(
  call: Call,
  { project, effects }: ProjectPlan,
  log: ReadLog,
  lookUp: LookUp,
): Promise<Leak[]> {
  const target = project.path_with_namespace;
  // A call that opens a second project may copy from it, whatever its own text.
  const opened = [...call.shown.sources.values()].filter(({ path }) => path !== target);
  // What was put into a project earlier becomes visible with it.
  const widening = effects.find(
    (effect) => effect.kind === 'set_visibility' && isWider(effect.visibility, visibilityOf(project)),
  );
  const carrying = effects.filter(
    (effect) => effect === widening || carriesText(effect, call.hasText() || opened.length > 0),
  );
  if (carrying.length === 0) return [];
  const audience = carrying
    .map((effect) => audienceOf(project, effect))
    .reduce((a, b) => (isWider(a, b) ? a : b));
  const named = isNamed(call, project);
  if (audience === 'private' && named) return [];

  const escapes = ({ from, visibility }: Leak): boolean =>
    visibility !== 'public' &&
    !(widening && from === target) &&
    !call.caller.sharing.opens(from, target) &&
    (isWider(audience, visibility) ||
      (!named && from !== undefined && topLevelOf(from) !== topLevelOf(target)));
  let lookups = 0;
  const resolve = async ({ path, visibility }: Source): Promise<Leak> => {
    const assumed: Leak = { from: path, visibility: visibility === 'unknown' ? 'private' : visibility };
    if (visibility !== 'unknown' || !escapes(assumed) || ++lookups > MAX_LOOKUPS) return assumed;
    const found = await lookUp(path).catch(() => undefined);
    return found ? { from: path, visibility: visibilityOf(found, LISTED_FEATURES) } : assumed;
  };
  const [sources, isComplete] = await Promise.all([log.sourcesOf(call.caller.principal), log.isComplete()]);
  const read = await Promise.all([...sources, ...opened].map(resolve));
  if (!isComplete) read.push({ from: undefined, visibility: 'private' });
  return [...new Map(read.filter(escapes).map((leak) => [leak.from, leak])).values()];
}
