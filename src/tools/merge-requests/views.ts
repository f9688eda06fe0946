import {
  isFromFork,
  type MergeRequest,
  sourceProject,
  usernames,
} from '../../domain/merge-requests/merge-request.ts';
import { testsHead } from '../../domain/pipelines/head.ts';
import type { Pipeline } from '../../domain/pipelines/pipeline.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { type Fields, ifAny } from '../../replies/replies.ts';

export function summaryOf(mergeRequest: MergeRequest): Fields {
  return {
    iid: mergeRequest.iid,
    title: mergeRequest.title,
    state: mergeRequest.state,
    author: mergeRequest.author?.username,
    assignees: ifAny(usernames(mergeRequest.assignees)),
    reviewers: ifAny(usernames(mergeRequest.reviewers)),
    labels: ifAny(mergeRequest.labels),
    milestone: mergeRequest.milestone?.title,
    target: mergeRequest.target_branch,
  };
}

/** The source branch and the pipeline, which may both lie in a fork. Nothing of a closed one is shown. */
export async function originOf(context: ProjectContext, mergeRequest: MergeRequest): Promise<Fields> {
  const { project } = context;
  const source = await sourceProject(context, mergeRequest);
  const pipeline = mergeRequest.head_pipeline;
  const ranHere = pipeline?.project_id === project.id;
  const owner = ranHere ? project : source;
  const { iid, sha } = mergeRequest;
  const isStale =
    !!(owner && iid && sha && pipeline?.sha) && !(await testsHead(owner!, iid!, sha!, pipeline as Pipeline));
  return {
    source: source && mergeRequest.source_branch,
    fork: isFromFork(mergeRequest, project) ? (source?.path ?? 'not open to you') : undefined,
    pipeline:
      pipeline && (source || ranHere)
        ? [
            `${pipeline.id} ${pipeline.status}`,
            !ranHere && source !== project && 'in the fork',
            isStale && 'of an older commit',
          ]
            .filter(Boolean)
            .join(', ')
        : source && pipeline === null
          ? 'none'
          : undefined,
  };
}
