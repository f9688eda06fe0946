import { CodedError, hasCode } from '../../errors.ts';
import type { Context } from '../../gate/tool.ts';
import { at, type Endpoint } from '../../gitlab/endpoint.ts';
import type { ProjectInfo } from '../../gitlab/projects.ts';
import type { Found, Hit, Source } from './sources.ts';
import type { Territory } from './territory.ts';

export interface Result extends Found {
  project: ProjectInfo;
}

/** What one source gave. */
export interface Sweep {
  /** One list for each place that was searched. */
  results: Result[][];
  /** How many of the territory's projects were searched. */
  covered: number;
  more: boolean;
  failure?: CodedError;
}

const HITS_PER_REQUEST = 20;
const MOST_GROUPS = 4;

/** Searches groups as a whole where GitLab can, and then up to `mostProjects` of the others one by one. */
export async function sweep(
  { projects, guard }: Context,
  territory: Territory,
  source: Source,
  text: string,
  mostProjects: number,
): Promise<Sweep> {
  const known = new Map(territory.projects.map((project) => [project.id, project]));
  const covered = new Set<ProjectInfo>();
  const outcome: Omit<Sweep, 'results' | 'covered'> = { more: false };

  async function ask(endpoint: Endpoint, only?: ProjectInfo): Promise<Result[]> {
    const listed = (hit: Hit): ProjectInfo | undefined => only ?? known.get(hit.project_id ?? 0);
    const pager = projects.across<Hit>(
      endpoint,
      source.query(text),
      (hit) => listed(hit)?.path_with_namespace ?? hit.project_id,
    );
    const { items, next } = await pager(undefined, HITS_PER_REQUEST);
    const results: Result[] = [];
    for (const hit of items) {
      const found = source.view(hit, text, guard);
      const project = found && (listed(hit) ?? (await projects.related(hit.project_id!))?.info);
      if (found && project) results.push({ ...found, project });
    }
    // Hits that are all withheld must not show as "more" either.
    outcome.more ||= next !== undefined && results.length > 0;
    return results;
  }

  async function inGroup([path, members]: [string, ProjectInfo[]]): Promise<Result[]> {
    try {
      const results = await ask(at`groups/${path}/${source.route}`);
      for (const member of members) covered.add(member);
      return results;
    } catch (error) {
      // No advanced search, a person's namespace, or a search too wide to finish: its projects are tried next.
      if (error instanceof CodedError) return [];
      throw error;
    }
  }

  async function inProject(project: ProjectInfo): Promise<Result[]> {
    try {
      const results = await ask(at`projects/${project.id}/${source.route}`, project);
      covered.add(project);
      return results;
    } catch (error) {
      if (!(error instanceof CodedError)) throw error;
      // The feature is switched off there, so there is nothing to miss.
      if (hasCode(error, 'gitlab_forbidden', 'not_found')) covered.add(project);
      else outcome.failure ??= error;
      return [];
    }
  }

  // Without advanced search a group's code search only spends the rate limit.
  const needsGroups = source.route !== 'search' || territory.projects.length > mostProjects;
  const groups = [...territory.groups].filter(([, members]) => needsGroups && members.length > 1);
  const wide = await Promise.all(groups.slice(0, MOST_GROUPS).map(inGroup));
  const left = territory.projects.filter((project) => !covered.has(project));
  const narrow = await Promise.all(left.slice(0, mostProjects).map(inProject));
  return { ...outcome, results: [...wide, ...narrow], covered: covered.size };
}
