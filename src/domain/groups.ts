import { type CodedError, hasCode, invalidArgument, notFound, quoted } from '../errors/errors.ts';
import type { GroupLists } from '../gate/group-lists.ts';
import { type Context, type Project, projectName } from '../gate/tool.ts';

export const projectOrGroupInput = { project: projectName.optional(), group: projectName.optional() };

export type Scope = { project: Project; group?: undefined } | { project?: undefined; group: GroupLists };

/** What a tool that takes either is to read. A group's path or URL given as `project` means that group. */
export async function projectOrGroup(
  { projects, references }: Context,
  { project, group }: { project?: string; group?: string },
): Promise<Scope> {
  if (!project === !group)
    throw invalidArgument(
      project
        ? 'Give project or group, not both.'
        : 'project is missing. Give it, or group. my_work lists your own work in all projects.',
    );
  let missing: CodedError | undefined;
  try {
    if (project) return { project: await projects.open(project, references) };
  } catch (error) {
    // Groups and projects are numbered apart, so a project's id says nothing of a group.
    if (!hasCode(error, 'not_found') || /^\d+$/.test(project!)) throw error;
    missing = error;
  }
  const found = await projects.group((project ?? group)!);
  if (found) return { group: found };
  throw (
    missing ??
    notFound(
      `Group ${quoted(group!)} was not found, or is not open to you. lookup lists the groups. For one project, use project.`,
    )
  );
}

/** Says whether a list looked everywhere. */
export function coverageOf({ path, parts, partsLeftOut }: GroupLists, withArchived: boolean): string {
  const count = parts.namespaces.length + parts.projects.length;
  if (partsLeftOut > 0)
    return `INCOMPLETE: only ${count - partsLeftOut} of the ${count} subgroups and projects of ${path} that are open to you. Narrow the dates, leave out search, or name a subgroup or project.`;
  return `every project of ${path} that is open to you${withArchived ? '' : ', but for archived ones'}`;
}

/** Open work in an archived project is dead. A project's own list cannot leave it out, so then no list does. */
export function includesArchived({ parts }: GroupLists, state: string): boolean {
  return state !== 'opened' || parts.projects.length > 0;
}
