import { ciConfigPath, type ProjectInfo } from '../gitlab/projects.ts';
import type { Ref } from '../policy/teams.ts';

export type { Ref };

export const VISIBILITIES = ['private', 'internal', 'public'] as const;
export type Visibility = (typeof VISIBILITIES)[number];

export function isWider(one: Visibility, other: Visibility): boolean {
  return VISIBILITIES.indexOf(one) > VISIBILITIES.indexOf(other);
}

/** The paths that an effect changes, or undefined if they cannot all be listed. Asked only when a rule needs them. */
export type Paths = () => Promise<readonly string[] | undefined>;

/** Adds commits to a branch, or makes a branch or tag. A new ref changes all that it holds of its own. */
export interface Push {
  kind: 'push';
  ref: Ref;
  paths: Paths;
  /** Asked only when a rule needs it. What cannot be known counts as protected. */
  isProtected(): Promise<boolean>;
  /** The first of these paths that is CI configuration. */
  ciFileAmong(paths: readonly string[]): Promise<string | undefined>;
  deletedFile?: string;
}

/** What a write is about to do, as facts. What they amount to is decided here and nowhere else. */
export type Effect =
  | Push
  | { kind: 'merge' | 'rebase' | 'replace_default_branch'; ref: Ref; paths: Paths }
  /** `at` is the ref's commit, for the audit log of a call that deletes several. */
  | { kind: 'delete_ref'; ref: Ref; paths: Paths; at?: string }
  | { kind: 'run_pipeline'; ref: Ref; isProtected: boolean; withVariables: boolean }
  | { kind: 'play_job' | 'schedule'; ref: Ref; withVariables: boolean }
  | { kind: 'retry_jobs'; ref: Ref; jobs: { name: string; passed: boolean; wasQueued: boolean }[] }
  | { kind: 'cancel_jobs' | 'pause_schedule' | 'release'; ref: Ref }
  /** `post` is Markdown in which GitLab runs quick actions, `save` is other text, and `mark` has none. */
  | { kind: 'post' | 'save' | 'mark'; object: string }
  | { kind: 'approve' | 'disclose_issue' | 'unlink_forks' | 'delete_project'; object: string }
  /** Changes who may do what, in a project or a group. A branch's rule has its `ref`. */
  | ({ kind: 'widen_access' | 'narrow_access'; object: string } & (
      | { ref: Ref; paths: Paths }
      | { visibility?: Visibility }
    ))
  /** A fork discloses nothing up to the visibility of the project that it is a copy of. */
  | {
      kind: 'create_project' | 'set_visibility';
      object: string;
      visibility: Visibility;
      copyOf?: Visibility;
    };

async function whyPushIsDestructive(push: Push): Promise<string | undefined> {
  if (push.deletedFile) return `delete a file (${push.deletedFile})`;
  if (!(await push.isProtected())) return undefined;
  const where = `a protected ${'tag' in push.ref ? 'tag' : 'branch'}`;
  const paths = await push.paths();
  if (!paths) return `put changes that GitLab cannot list in full on ${where}`;
  const ciFile = await push.ciFileAmong(paths);
  return ciFile && `change CI configuration (${ciFile}) on ${where}`;
}

/** What makes an effect destructive, in words that follow "To …", or undefined for an ordinary write. */
export async function whyDestructive(effect: Effect, project: ProjectInfo): Promise<string | undefined> {
  switch (effect.kind) {
    case 'post':
    case 'save':
    case 'mark':
    case 'approve':
    case 'cancel_jobs':
    case 'pause_schedule':
    case 'release':
      return undefined;
    case 'push':
      return whyPushIsDestructive(effect);
    case 'run_pipeline':
      if (!effect.isProtected) return undefined;
      // A variable such as BASH_ENV runs any code beside the protected secrets. An old tag may deploy an old release.
      if (effect.withVariables) return 'pass variables or inputs to a protected branch or tag';
      return 'tag' in effect.ref ? 'run the pipeline of a protected tag' : undefined;
    case 'retry_jobs': {
      // It may be a deployment, which would put an old version back.
      if (effect.jobs.some(({ passed }) => passed)) return 'repeat a job that did not fail';
      // GitLab's API does not say whether such a job was manual or delayed, and a retry would start it.
      const waiting = effect.jobs.find(({ wasQueued }) => !wasQueued);
      return waiting && `start a job that never ran (${waiting.name}), which may be a manual or delayed one`;
    }
    case 'create_project':
    case 'set_visibility': {
      const before = effect.copyOf ?? VISIBILITIES.find((each) => each === project.visibility) ?? 'private';
      return isWider(effect.visibility, before) ? `make a project ${effect.visibility}` : undefined;
    }
    case 'disclose_issue':
      return 'show an issue to people who could not see it';
    case 'unlink_forks':
      return 'archive a fork or a project with forks, which cuts their link for good and closes the merge requests between them';
    // It runs as its owner, long after the call and without any of this server's checks.
    case 'schedule':
      return 'schedule pipelines';
    case 'widen_access':
    case 'narrow_access':
      return effect.kind.replace('_', ' ');
    // It swaps all that people and pipelines get by default, without any review.
    case 'replace_default_branch':
      return 'change the default branch';
    case 'merge':
    case 'rebase':
    case 'delete_ref':
    case 'play_job':
    case 'delete_project':
      return effect.kind.replace('_', ' a ');
  }
}

/** The files that a team's path rules judge. Variables can change what any job does, so they count as CI configuration. */
export function pathsOf(effect: Effect, project: ProjectInfo): Paths {
  if ('paths' in effect) return effect.paths;
  return async () => ('withVariables' in effect && effect.withVariables ? [ciConfigPath(project)] : []);
}

/** A tool whose switch, teams and `ask` hold for this effect whichever tool has it, since operators know it by that name. */
export function governingTool({ kind }: Effect): string | undefined {
  return kind === 'approve' ? 'approve_merge_request' : undefined;
}

/** Neither the policy nor an earlier approval stands in for the person here. */
export function alwaysNeedsApproval({ kind }: Effect): boolean {
  return kind === 'widen_access';
}

/** Whether it can change what a project's lookup tells, apart from the activity. */
export function mayChangeProject({ kind }: Effect): boolean {
  return kind !== 'post';
}

/** The body fields in which this effect's text would run quick actions. */
export function quickActionFields({ kind }: Effect): readonly string[] {
  return kind === 'post' ? ['description', 'body', 'note'] : [];
}

/** For the audit log: `push branch main`. */
export function describeEffect(effect: Effect): string {
  const object = 'object' in effect ? effect.object : Object.entries(effect.ref)[0]!.join(' ');
  return `${effect.kind} ${object}${'at' in effect && effect.at ? ` at ${effect.at}` : ''}`;
}
