import type { ProjectInfo } from '../../gitlab/projects.ts';
import type { GitLabRequest } from '../../gitlab/request.ts';
import { type Effect, VISIBILITIES, type Visibility } from '../effect.ts';

type Feature =
  | 'repository'
  | 'issues'
  | 'merge_requests'
  | 'builds'
  | 'wiki'
  | 'snippets'
  | 'releases'
  | 'environments';

/** The features that a search or a list across projects can show. */
export const LISTED_FEATURES: readonly Feature[] = ['repository', 'issues', 'merge_requests', 'wiki'];

/** Whose setting decides who may read a route, by its first segment below the project. */
const FEATURES_OF_ROUTE: Record<string, readonly Feature[]> = {
  '': [],
  members: [],
  // Anyone who can see the project can fetch an upload by its URL.
  uploads: [],
  labels: ['issues'],
  milestones: ['issues'],
  iterations: ['issues'],
  issues: ['issues'],
  issues_statistics: ['issues'],
  templates: ['repository'],
  forks: [],
  merge_requests: ['merge_requests'],
  merge_trains: ['merge_requests'],
  repository: ['repository'],
  protected_branches: ['repository'],
  ci: ['repository'],
  pipelines: ['builds'],
  jobs: ['builds'],
  wikis: ['wiki'],
  snippets: ['snippets'],
  releases: ['releases'],
  environments: ['environments'],
  deployments: ['environments'],
};

/** Who can read these features of a project. What GitLab does not say counts as private. */
export function visibilityOf(project: ProjectInfo, features: readonly Feature[] = []): Visibility {
  const isOpen = (feature: Feature): boolean =>
    ['enabled', 'disabled'].includes(project[`${feature}_access_level`] as string);
  return (features.every(isOpen) && VISIBILITIES.find((each) => each === project.visibility)) || 'private';
}

/** Who else could have read what this request gives. Undefined for a route that is not known to be open to anyone. */
export function visibilityOfRead(
  project: ProjectInfo,
  { service, path, query }: GitLabRequest,
): Visibility | undefined {
  if (service)
    return visibilityOf(project, service === 'git' ? ['repository'] : ['issues', 'merge_requests', 'builds']);
  const [, , first = '', , part] = path.split('/');
  if (first === 'search')
    return visibilityOf(project, query?.scope === 'blobs' ? ['repository'] : LISTED_FEATURES);
  // Without public jobs, outsiders see a pipeline's status and nothing that its jobs made.
  if ((first === 'jobs' || (first === 'pipelines' && part)) && project.public_jobs !== true) return 'private';
  return Object.hasOwn(FEATURES_OF_ROUTE, first)
    ? visibilityOf(project, FEATURES_OF_ROUTE[first])
    : undefined;
}

/**
 * Who can read what an effect writes. What GitLab does not say counts as public. A confidential issue counts as
 * its project does, since a stranger can read the one that they opened.
 */
export function audienceOf(project: ProjectInfo, effect: Effect): Visibility {
  if ('visibility' in effect && effect.visibility) return effect.visibility;
  const inRepository = effect.kind === 'push' || effect.kind === 'merge';
  const inMergeRequest = effect.kind === 'post' && /^(?:a new )?merge request/.test(effect.object);
  if (inRepository && project.repository_access_level === 'private') return 'private';
  if (inMergeRequest && project.merge_requests_access_level === 'private') return 'private';
  return VISIBILITIES.find((each) => each === project.visibility) ?? 'public';
}
