import type { Access, Principal } from '../principal.ts';
import { allowOnly, EVERYTHING, type Allowlist } from './allowlist.ts';
import { ALL_NAMESPACES, type TeamEntry } from './schema.ts';
import type { Team, Teams, WriteTarget } from './teams.ts';

export interface Verdict {
  allowed: boolean;
  /** Names the team and the rule. It never names a team that the person is not in. */
  reason: string;
}

export type TeamSummary = { team: string } & Omit<TeamEntry, 'groups' | 'subjects' | 'keys'>;

/** What one caller may do. Rights never add up across teams: one team must grant the whole of a call. */
export interface Grants {
  readonly teams: readonly string[];
  tool(tool: string, access: Access): Verdict;
  project(tool: string, access: Access, projectPath: string): Verdict;
  /** Whether any of the caller's teams has the project. */
  sees(projectPath: string): boolean;
  /** For a new project. */
  namespace(tool: string, access: Access, path: string): Verdict;
  /** What listings made with this tool may show. */
  reach(tool: string): Allowlist;
  write(
    tool: string,
    access: Access,
    projectPath: string,
    target: WriteTarget,
    paths: readonly string[],
  ): Verdict;
  /** Whether `write` needs the paths at all. */
  limitsPaths(tool: string, access: Access, projectPath: string): boolean;
  describe(): TeamSummary[];
}

/** The rules that hold whatever the team. Suspended names are in lower case. */
export interface Restrictions {
  suspendedSubjects: ReadonlySet<string>;
  suspendedKeys: ReadonlySet<string>;
  suspendedTools: ReadonlySet<string>;
  keysOfTool: ReadonlyMap<string, readonly string[]>;
}

/** Open to anyone who is not suspended, so that they can learn why the rest is refused. */
const WHOAMI = 'whoami';
const MAX_TEAMS_NAMED = 5;
const NO_TEAMS: Verdict = { allowed: true, reason: 'The policy does not limit anyone by team.' };
const NOTHING = allowOnly([], []);

const allow = (reason: string): Verdict => ({ allowed: true, reason });
const refuse = (reason: string): Verdict => ({ allowed: false, reason });

function restriction(
  rules: Restrictions,
  { subject, keyName }: Principal,
  tool: string,
): Verdict | undefined {
  const suspended =
    keyName === undefined
      ? rules.suspendedSubjects.has(subject.toLowerCase())
      : rules.suspendedKeys.has(keyName.toLowerCase());
  if (suspended) return refuse(`${subject} is suspended in the policy file.`);
  if (tool === WHOAMI) return undefined;
  if (rules.suspendedTools.has(tool)) return refuse(`${tool} is suspended in the policy file.`);
  const keys = rules.keysOfTool.get(tool);
  if (keys && (keyName === undefined || !keys.includes(keyName))) {
    return refuse(`${tool} is kept for named API keys (tool_keys), and you are not using one of them.`);
  }
  return undefined;
}

/** Allows by the first team that grants everything, or else says what the teams lack. */
function decide(
  teams: readonly Team[],
  tool: string,
  access: Access,
  where: string,
  lastRule?: (team: Team) => string | undefined,
): Verdict {
  const refusals: string[] = [];
  for (const team of teams) {
    const granted = team.hasTool(tool) && team.allows(access);
    const broken = granted ? lastRule?.(team) : undefined;
    if (granted && !broken) return allow(`Team ${team.name} grants ${tool}${where}.`);
    if (refusals.length === MAX_TEAMS_NAMED) continue;
    const lack = team.hasTool(tool)
      ? `has no ${access} access (access: ${team.entry.access})`
      : `does not have ${tool} (tools)`;
    refusals.push(`Team ${team.name} ${broken ?? lack}.`);
  }
  return refuse(refusals.join(' ') || `None of your teams works${where} (projects, namespaces).`);
}

function reachOf(teams: readonly Team[]): Allowlist {
  const namespaces = teams.flatMap(({ entry }) => entry.namespaces ?? []);
  if (namespaces.includes(ALL_NAMESPACES)) return EVERYTHING;
  const projects = teams.flatMap(({ entry }) => entry.projects ?? []);
  return allowOnly(projects, namespaces);
}

export function createGrants(principal: Principal, rules: Restrictions, teams: Teams | undefined): Grants {
  const restricted = (tool: string): Verdict | undefined => restriction(rules, principal, tool);
  if (!teams) {
    const verdict = (tool: string): Verdict => restricted(tool) ?? NO_TEAMS;
    return {
      teams: [],
      tool: verdict,
      project: verdict,
      namespace: verdict,
      write: verdict,
      sees: () => true,
      reach: (tool) => (restricted(tool) ? NOTHING : EVERYTHING),
      limitsPaths: () => false,
      describe: () => [],
    };
  }

  const membership = teams.of(principal);
  const mine = [...membership];
  const isMine = (team: Team): boolean => membership.has(team);
  const mineWith = (projectPath: string): Team[] => teams.withProject(projectPath).filter(isMine);
  const barred = (tool: string): Verdict | undefined =>
    restricted(tool) ??
    (mine.length === 0 ? refuse('You are in no team of the policy. Ask its owner to add you.') : undefined);
  const reaches = new Map<string, Allowlist>();

  return {
    teams: mine.map((team) => team.name),
    tool: (tool, access) =>
      tool === WHOAMI
        ? (restricted(tool) ?? allow(`${WHOAMI} is open to everyone.`))
        : (barred(tool) ?? decide(mine, tool, access, '')),
    project: (tool, access, path) => barred(tool) ?? decide(mineWith(path), tool, access, ` in ${path}`),
    namespace: (tool, access, path) =>
      barred(tool) ?? decide(teams.withNamespace(path).filter(isMine), tool, access, ` in all of ${path}`),
    write: (tool, access, path, target, paths) =>
      barred(tool) ??
      decide(mineWith(path), tool, access, ` in ${path}`, (team) => team.writeRefusal(target, paths)),
    sees: (path) => teams.withProject(path).some(isMine),
    reach(tool) {
      let reach = reaches.get(tool);
      if (!reach) {
        reach = barred(tool) ? NOTHING : reachOf(mine.filter((team) => team.hasTool(tool)));
        reaches.set(tool, reach);
      }
      return reach;
    },
    limitsPaths(tool, access, path) {
      const granting = mineWith(path).filter((team) => team.hasTool(tool) && team.allows(access));
      return granting.every((team) => team.limitsWrites) && granting.some((team) => team.limitsPaths);
    },
    describe: () =>
      mine.map(({ name, entry: { groups, subjects, keys, ...rest } }) => ({ team: name, ...rest })),
  };
}
