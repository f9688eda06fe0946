import * as z from 'zod';
import { paging } from '../../domain/inputs.ts';
import { listPage } from '../../domain/paging.ts';
import { ciTool } from '../../domain/pipelines/ci-tool.ts';
import { environmentPager, MAX_ENVIRONMENTS } from '../../domain/pipelines/environments.ts';
import { excerpt, type Reply, shortSha } from '../../replies/replies.ts';

export const listEnvironments = ciTool(
  {
    name: 'list_environments',
    title: 'List environments',
    access: 'read',
    description: 'List environments and what was last deployed to each.',
    input: {
      search: z.string().min(3).max(255).optional(),
      state: z.enum(['available', 'stopped']).default('available'),
      ...paging,
    },
    async run({ search, state, cursor, limit = MAX_ENVIRONMENTS }, { project }): Promise<Reply> {
      const { rows, next } = await listPage(
        environmentPager(project, search, state),
        { cursor, limit: Math.min(limit, MAX_ENVIRONMENTS) },
        ({ name, tier, external_url: address, last_deployment: last, attempt }) => ({
          name,
          tier,
          address: excerpt(address, 200),
          ref: last?.ref,
          commit: shortSha(last?.sha),
          status: last?.status,
          deployed: last?.created_at?.slice(0, 16),
          by: last?.user?.username,
          pipeline: last?.deployable?.pipeline?.id,
          job: last?.deployable?.id,
          later_attempt:
            attempt &&
            `${attempt.deployable ? `job ${attempt.deployable.id} ` : ''}${attempt.status} at ${shortSha(attempt.sha)}`,
        }),
      );
      return { data: { url: `${project.url}/-/environments`, state, environments: rows, ...next } };
    },
  },
  'environments',
);
