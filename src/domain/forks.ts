import { CodedError, conflict, hasCode, invalidArgument } from '../errors/errors.ts';
import { isWider, VISIBILITIES, type Visibility } from '../gate/effect.ts';
import type { Context, Project, ProjectContext } from '../gate/tool.ts';
import type { Loose, ProjectInfo } from '../gitlab/gitlab.ts';
import { defaultRef, findBranch } from './repository/commits.ts';

interface ForkSettings {
  path?: string;
  name?: string;
  description?: string;
  visibility?: Visibility;
}

export function assertForkOf(fork: Project, upstream: Project): void {
  if (fork.info.forked_from_project?.path_with_namespace === upstream.path) return;
  throw invalidArgument(
    `${fork.path} is not a fork of ${upstream.path}. create_project with fork_of makes one.`,
  );
}

export async function upstreamOf({ project, projects }: ProjectContext): Promise<Project> {
  const path = project.info.forked_from_project?.path_with_namespace;
  // Its path is not given away unless it is open.
  if (path && (await projects.related(path))) return projects.open(path);
  throw invalidArgument(
    `${project.path} is not a fork of a project that is open to you. Leave upstream out.`,
  );
}

/** Both ends were just found, so a 404 is GitLab's word for "you may not". */
function explainRefusal(error: unknown): never {
  if (!hasCode(error, 'not_found')) throw error;
  throw new CodedError(
    'gitlab_forbidden',
    error.facts.said?.includes('Namespace')
      ? 'GitLab refused the namespace: this user may not create projects there. Give another, or ask its owner.'
      : 'GitLab does not let this user fork it: forking is switched off, or needs a higher role. Ask a maintainer of the project.',
  );
}

/** Makes a fork, no more visible than its source or its namespace, or finds the one that is at that path already. */
export async function forkProject(
  { projects }: Context,
  typed: string,
  namespace: string | undefined,
  settings: ForkSettings,
): Promise<{ fork: Loose<ProjectInfo>; existed: boolean }> {
  const source = await projects.openSource(typed);
  const { path = source.path.split('/').at(-1)! } = settings;
  const { project, namespaceId } = await projects.openNew(namespace, path);
  // Reading the repository tells the rule on private content whether only members can.
  const [existing] = await Promise.all([
    projects.related(project.path),
    findBranch(source, defaultRef(source)),
  ]);
  if (existing?.info.forked_from_project?.path_with_namespace === source.path)
    return { fork: existing.info, existed: true };
  if (existing)
    throw conflict(
      `${existing.path} exists, and is not a fork of ${source.path}. Give another name or namespace.`,
    );

  const copyOf = VISIBILITIES.find((each) => each === source.info.visibility) ?? 'private';
  const { visibility = copyOf } = settings;
  if (isWider(visibility, copyOf))
    throw invalidArgument(`${source.path} is ${copyOf}, so its fork cannot be ${visibility}.`);
  const writer = await project.authorize({
    kind: 'create_project',
    object: `${project.path}, a fork of ${source.path}`,
    visibility,
    copyOf,
  });
  const fork = await writer
    .fork(source.id, { ...settings, path, visibility, namespaceId }, async () => {
      const forks = await source.gitlab.first((api, id) => api.projects.allForks(id, { search: path }));
      return forks.find((each) => each.path_with_namespace === project.path) as
        | Loose<ProjectInfo>
        | undefined;
    })
    .catch(explainRefusal);
  return { fork, existed: false };
}
