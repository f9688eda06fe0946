import { findMergeRequest } from '../collaboration/merge-requests.ts';
import { paginate } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { findCi } from './access.ts';
import { pipelineBasic } from './entities.ts';
import { mergeRequestPipelines } from './pipelines.ts';

export function mergeRequestPipelineRoutes(api: Router): void {
  // Its own pipelines come before its branch's, even newer ones, so the first need not be at its head.
  api.get('/projects/:id/merge_requests/:merge_request_iid/pipelines', (call) => {
    const mergeRequest = findMergeRequest(call);
    const projects = new Set([findCi(call), mergeRequest.sourceProject]);
    const pipelines = [...projects]
      .flatMap((project) => mergeRequestPipelines(project, mergeRequest))
      .filter(({ project, mergeRequestIid }) =>
        mergeRequestIid ? project === mergeRequest.project : project === mergeRequest.sourceProject,
      )
      .sort((a, b) => (b.mergeRequestIid ?? 0) - (a.mergeRequestIid ?? 0) || b.id - a.id);
    return paginate(call, pipelines).map(pipelineBasic);
  });
}
