import type { DeploymentSchema, EnvironmentSchema } from '@gitbeaker/core';
import type { Project } from '../../gate/tool.ts';
import { type Loose, MAX_PER_PAGE, type Pager } from '../../gitlab/gitlab.ts';
import type { Page } from '../../gitlab/reader.ts';
import { once, orUndefined } from '../reading.ts';

/** GitLab's list leaves the deployments out, and each that has had none lately costs two requests. */
export const MAX_ENVIRONMENTS = 20;
/** Of one environment. Most of the newest ones only wait for a person. */
const MAX_DEPLOYMENTS = 20;

const NEWEST = { orderBy: 'id', sort: 'desc' };
/** The order in which GitLab itself picks an environment's last deployment. */
const LAST_SUCCEEDED = { status: 'success', orderBy: 'finished_at', sort: 'desc' };

type Deployment = Loose<DeploymentSchema>;
/** The start of one of a project's lists of deployments. Undefined where GitLab does not give it. */
type Latest = Page<Deployment> | undefined;

/** `last_deployment` is the last that succeeded, and `attempt` a later one that failed or still runs. */
export type Environment = Loose<EnvironmentSchema> & { attempt?: Deployment };

function deployments({ gitlab }: Project, query: object, count = MAX_PER_PAGE): Promise<Latest> {
  const list = gitlab.pager((api, id) => api.deployments.all(id, query));
  return orUndefined(list(undefined, count), 'not_found', 'gitlab_forbidden', 'gitlab_refused', 'too_large');
}

function hasRun({ status }: Deployment): boolean {
  return ['running', 'failed', 'success'].includes(status ?? '');
}

async function withDeployments(
  project: Project,
  listed: Environment,
  newest: Latest,
  succeeded: Latest,
): Promise<Environment> {
  /** The environment's first that has run. It is asked for alone only if it may lie further down the list. */
  async function firstIn(
    latest: Latest,
    ask: () => Promise<Deployment | null | undefined>,
  ): Promise<Deployment | undefined> {
    const found = latest?.items.find((each) => each.environment?.id === listed.id && hasRun(each));
    return found ?? (latest && !latest.next ? undefined : ((await ask()) ?? undefined));
  }
  const [success, last] = await Promise.all([
    firstIn(succeeded, async () => {
      const whole = await project.gitlab.find((api, id) => api.environments.show(id, listed.id ?? 0));
      return whole?.last_deployment as Deployment;
    }),
    firstIn(newest, async () =>
      (await deployments(project, { ...NEWEST, environment: listed.name }, MAX_DEPLOYMENTS))?.items.find(
        hasRun,
      ),
    ),
  ]);
  return {
    ...listed,
    last_deployment: success,
    attempt: last?.status === 'success' ? undefined : last,
  } as Environment;
}

export function environmentPager(
  project: Project,
  search: string | undefined,
  states: 'available' | 'stopped',
): Pager<Environment> {
  const list = project.gitlab.pager((api, id) => api.environments.all(id, { search, states } as object));
  const latest = once(() =>
    Promise.all([deployments(project, NEWEST), deployments(project, LAST_SUCCEEDED)]),
  );
  return async (position, perPage) => {
    const [{ items, next }, lists] = await Promise.all([
      list(position, Math.min(perPage, MAX_ENVIRONMENTS)),
      latest(),
    ]);
    return { items: await Promise.all(items.map((item) => withDeployments(project, item, ...lists))), next };
  };
}
