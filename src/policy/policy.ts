import * as z from 'zod';
import type { Principal } from '../common/principal.ts';
import { Grants, type Restrictions } from './grants.ts';
import { Membership } from './membership.ts';
import { readPolicyFile } from './parse.ts';
import { type AdminRole, type PolicyContext, type PolicyFile, policySchema } from './schema.ts';
import { compileSharing, type Sharing } from './sharing.ts';
import { compileTeams } from './teams.ts';

export type { Grants, Verdict } from './grants.ts';
export type { AdminRole, PolicyContext } from './schema.ts';

export interface Policy<Key, Rules> {
  readonly keys: readonly Key[];
  readonly guardrails: Rules | undefined;
  readonly sharing: Sharing;
  readonly teamNames: readonly string[];
  /** Whether the file has a `teams` section, even an empty one. */
  readonly hasTeams: boolean;
  readonly hasAdmins: boolean;
  grantsFor(principal: Principal): Grants;
  adminRolesFor(who: {
    subject: string;
    groups: readonly string[];
  }): { role: AdminRole; teams: readonly string[] | 'all' }[];
  teamsOfProject(path: string): string[];
}

function lowerCased(names: readonly string[] | null | undefined): Set<string> {
  return new Set(names?.map((name) => name.toLowerCase()));
}

function compile<Key, Rules>(
  file: PolicyFile<Key, Rules>,
  { toolsets, groupsArePaths }: Pick<PolicyContext<Key, Rules>, 'toolsets' | 'groupsArePaths'>,
): Policy<Key, Rules> {
  const groupKey = (group: string): string => (groupsArePaths ? group.toLowerCase() : group);
  const sets = new Map(Object.entries(toolsets));
  const everyTool = new Set([...sets.values()].flat());
  // A tool's own name wins over a toolset of the same name.
  const expandTools = (names: readonly string[]): Set<string> =>
    names.includes('all')
      ? everyTool
      : new Set(names.flatMap((name) => (everyTool.has(name) ? name : (sets.get(name) ?? []))));

  // A rule that keeps commits from being made must not be got around by the other tools that make them.
  const expandLimit = (names: readonly string[]): Set<string> =>
    expandTools(
      names.includes('commit_changes') ? [...names, 'replace_in_files', 'resolve_conflicts'] : names,
    );

  const keysOfTool = new Map<string, readonly string[]>();
  for (const [name, listed] of Object.entries(file.tool_keys ?? {})) {
    const keys = listed ?? [];
    for (const tool of expandLimit([name])) {
      keysOfTool.set(tool, keysOfTool.get(tool)?.filter((key) => keys.includes(key)) ?? keys);
    }
  }
  const restrictions: Restrictions = {
    suspendedSubjects: lowerCased(file.suspended?.subjects),
    suspendedKeys: lowerCased(file.suspended?.keys),
    suspendedTools: expandLimit(file.suspended?.tools ?? []),
    keysOfTool,
  };
  const teams = file.teams === undefined ? undefined : compileTeams(file.teams ?? {}, expandTools, groupKey);
  const known = new WeakMap<Principal, Grants>();

  return {
    keys: file.keys ?? [],
    guardrails: file.guardrails,
    sharing: compileSharing(file, expandLimit),
    teamNames: Object.keys(file.teams ?? {}),
    hasTeams: teams !== undefined,
    hasAdmins: Boolean(file.admins?.length),
    grantsFor(principal) {
      let grants = known.get(principal);
      if (!grants)
        known.set(
          principal,
          (grants = new Grants(principal, restrictions, teams && new Membership(teams, principal))),
        );
      return grants;
    },
    adminRolesFor({ subject, groups }) {
      if (restrictions.suspendedSubjects.has(subject.toLowerCase())) return [];
      const own = groups.map(groupKey);
      return (file.admins ?? [])
        .filter(
          (entry) =>
            entry.subjects?.includes(subject) || entry.groups?.some((group) => own.includes(groupKey(group))),
        )
        .map((entry) => ({ role: entry.role, teams: entry.teams }));
    },
    teamsOfProject: (path) => teams?.withProject(path).map((team) => team.name) ?? [],
  };
}

/** Rejects with `invalid_policy`, listing every problem with its line. */
export async function parsePolicy<Key, Rules>(
  text: string,
  context: PolicyContext<Key, Rules>,
  fileName: string,
): Promise<Policy<Key, Rules>> {
  return compile(await readPolicyFile(text, context, fileName), context);
}

/** The policy of a server with no policy file: it narrows nothing and has no admins. */
export function openPolicy<Key = never, Rules = never>(): Policy<Key, Rules> {
  return compile({}, { toolsets: {} });
}

export function policyJsonSchema<Key, Rules>(context: PolicyContext<Key, Rules>): Record<string, unknown> {
  const schema = z.toJSONSchema(policySchema(context, []), {
    io: 'input',
    target: 'draft-7',
    unrepresentable: 'any',
  });
  return { ...schema, title: 'gitlab-mcp policy file' };
}
