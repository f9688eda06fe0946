import type { Paths, Push, Ref } from '../../gate/effect.ts';
import type { Project } from '../../gate/tool.ts';
import { ciConfigPath, type ProjectInfo } from '../../gitlab/gitlab.ts';
import { matchesWildcard } from '../../policy/globs.ts';
import { once, orUndefined } from '../reading.ts';
import { changedFiles, pathsIn } from './changed-files.ts';
import { ciFileAmong, ciFileByName } from './ci-config.ts';
import { defaultRef, findBranch, type KnownBranch } from './commits.ts';

const MAX_LINE_COMMITS = 1000;
const MAX_BRANCHES_TRIED = 5;

/** The names and wildcards that protect branches or tags. Undefined if they cannot all be read. */
async function protections(
  { gitlab }: Project,
  of: 'protectedBranches' | 'protectedTags',
): Promise<string[] | undefined> {
  const rules = await orUndefined(gitlab.all<{ name: string }>((api, id) => api[of].all(id), 1000));
  return rules?.complete ? rules.items.map(({ name }) => name ?? '*') : undefined;
}

function isCoveredBy(rules: string[] | undefined, name: string): boolean {
  return !rules || rules.some((rule) => matchesWildcard(rule, name));
}

/** Only the tip counts: the history of a new protected branch may hold a change that was taken back. */
async function isProtectedTip(project: Project, commit: string): Promise<boolean> {
  const [branches, rules] = await Promise.all([
    project.gitlab.first((api, id) => api.commits.allReferences(id, commit, { type: 'branch' })),
    protections(project, 'protectedBranches'),
  ]);
  const names = branches.flatMap(({ name }) => (name && isCoveredBy(rules, name) ? name : []));
  const found = await Promise.all(
    names.slice(0, MAX_BRANCHES_TRIED).map((name) => findBranch(project, name)),
  );
  return found.some((branch) => branch?.protected && branch.commit.id === commit);
}

/** The state of the branch at `tip` that `commit` grew from. A merge base could be any commit of a merged topic. */
async function forkPoint({ gitlab }: Project, tip: string, commit: string): Promise<string> {
  const options = { refName: `${commit}..${tip}`, firstParent: true };
  const { items, complete } = await gitlab.all((api, id) => api.commits.all(id, options), MAX_LINE_COMMITS);
  return (complete && items.at(-1)?.parent_ids?.[0]) || tip;
}

async function pathsBetween(project: Project, from: string, to: string): Promise<string[] | undefined> {
  const files = from === to ? [] : await changedFiles(project, { from, to, straight: true });
  return files && pathsIn(files);
}

/** Commits on a branch that exists. */
export function pushTo(project: Project, name: string, branch: KnownBranch, paths: Paths): Push {
  return {
    kind: 'push',
    ref: { branch: name },
    paths,
    isProtected: async () => branch.protected !== false,
    ciFileAmong: (all) => ciFileAmong(project, all, branch.commit.id),
  };
}

/** A branch or tag that a call may make. */
export interface NewRef {
  ref: Ref;
  /** Whether a rule would protect it. */
  isProtected(this: void): Promise<boolean>;
}

/** With `early`, its rules are asked for at once, beside the reads that tell whether it is to be made. */
export function newRef(project: Project, ref: Ref, { early = false } = {}): NewRef {
  const isProtected = once(async () => {
    if (project.info.empty_repo) return true;
    if ('tag' in ref) return isCoveredBy(await protections(project, 'protectedTags'), ref.tag);
    return isCoveredBy(await protections(project, 'protectedBranches'), ref.branch);
  });
  // A failure counts only if the answer is needed.
  if (early) isProtected().catch(() => {});
  return { ref, isProtected };
}

/**
 * A new branch or tag at `commit`, with `added` changed on top. It is judged by what it holds:
 * every file in which it differs from the default branch as that was when they parted.
 */
export function pushNew(
  project: Project,
  { ref, isProtected }: NewRef,
  commit: string | undefined,
  added: readonly string[] = [],
): Push {
  const trunk = once(() => findBranch(project, defaultRef(project)));
  /** Whether a protected branch is at this very commit, so that it holds nothing new. */
  const isVetted = once(async () => {
    const main = await trunk();
    return !commit || (main?.protected && main.commit.id === commit) || isProtectedTip(project, commit);
  });
  const paths = once(async () => {
    if (!commit || (await isVetted())) return added;
    const tip = (await trunk())?.commit.id;
    const held = tip && (await pathsBetween(project, await forkPoint(project, tip, commit), commit));
    return held ? [...added, ...held] : undefined;
  });
  return {
    kind: 'push',
    ref,
    paths,
    isProtected,
    async ciFileAmong(changed) {
      const found = await ciFileAmong(project, changed, commit);
      if (found || !commit || (await isVetted())) return found;
      // The default branch vouches for its past only if it is protected, and was never fast-forwarded over a topic.
      const main = await trunk();
      if (main?.protected && project.info.merge_method !== 'ff') return undefined;
      const since = main?.protected ? await pathsBetween(project, main.commit.id, commit) : undefined;
      return since ? ciFileAmong(project, since, commit) : ciConfigPath(project.info);
    },
  };
}

/** For a question that is answered without GitLab: the branch counts as protected, and CI files are known by name. */
export function assumedPush(project: ProjectInfo, branch: string, paths: readonly string[]): Push {
  return {
    kind: 'push',
    ref: { branch },
    paths: async () => paths,
    isProtected: async () => true,
    ciFileAmong: async (all) => ciFileByName(project, all),
  };
}
