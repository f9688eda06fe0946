import * as z from 'zod';
import { date, paging, ref } from '../../domain/inputs.ts';
import { listPage } from '../../domain/paging.ts';
import { ciTool } from '../../domain/pipelines/ci-tool.ts';
import { pipelinePager } from '../../domain/pipelines/pipeline.ts';
import { orUndefined } from '../../domain/reading.ts';
import { findBranch, findCommit, findTag, unknownRef } from '../../domain/repository/commits.ts';
import { withoutRefPrefix } from '../../gitlab/gitlab.ts';
import { type Reply, shortSha, withoutRepeats } from '../../replies/replies.ts';
import { jobHistory } from './job-history.ts';

export const listPipelines = ciTool({
  name: 'list_pipelines',
  title: 'List pipelines',
  access: 'read',
  description: 'List pipelines, newest first.',
  input: {
    ref: ref.optional(),
    status: z.enum(['running', 'pending', 'success', 'failed', 'canceled', 'manual']).optional(),
    since: date.optional(),
    job: z.string().max(2000).optional().describe("A job's name: list its runs, and whether it is flaky"),
    ...paging,
  },
  async run(args, context): Promise<Reply> {
    const { project } = context;
    const name = args.ref && withoutRefPrefix(args.ref);
    if (args.job) return { data: await jobHistory(context, args.job, { ...args, ref: name }) };
    const commit = name && /^[\da-f]{7,64}$/i.test(name) ? await findCommit(project, name) : undefined;
    const sha = name && commit?.id.startsWith(name.toLowerCase()) ? commit.id : undefined;
    const pipelines = pipelinePager(project, {
      ...(sha ? { sha } : { ref: name }),
      status: args.status,
      updated_after: args.since,
    });
    const listed = listPage(pipelines, args, (pipeline) => ({
      pipeline: pipeline.id,
      status: pipeline.status,
      ref: pipeline.ref,
      commit: shortSha(pipeline.sha),
      source: pipeline.source,
      created: pipeline.created_at?.slice(0, 16),
    }));
    const [{ rows, next }, tag] = await Promise.all([
      listed,
      name && !sha && orUndefined(findTag(project, name)),
    ]);
    if (name && tag && (await findBranch(project, name)))
      context.note(`${name} is both a branch and a tag, and GitLab lists their pipelines together.`);
    // An unknown ref looks like one without pipelines.
    if (name && rows.length === 0 && !(await findCommit(project, name))) throw unknownRef(project, name);
    return {
      data: {
        url: `${project.url}/-/pipelines`,
        ...withoutRepeats('pipelines', rows, ['status', 'ref', 'source']),
        ...next,
      },
    };
  },
});
