import type { ProjectContext } from '../../gate/tool.ts';
import { type Fields, shortSha } from '../../replies/replies.ts';
import { isFromFork, readMergeRequest, sourceProject } from '../merge-requests/merge-request.ts';
import { orUndefined } from '../reading.ts';
import { type Job, mergeRequestRef } from './pipeline.ts';

/** The merge request and its branch, for the ref of a merge request's own pipeline. */
export async function sourceOf(context: ProjectContext, ref: Job['ref']): Promise<Fields | undefined> {
  const iid = mergeRequestRef(ref)?.iid;
  if (!iid) return undefined;
  const request = await orUndefined(readMergeRequest(context.project, iid));
  const isFork = request && isFromFork(request, context.project);
  const fork = isFork && ((await orUndefined(sourceProject(context, request)))?.path ?? 'not open to you');
  return { merge_request: iid, branch: request?.source_branch, fork: fork || undefined };
}

/** What a job ran on, with the branch on which a fix belongs. */
export async function originOf(context: ProjectContext, job: Job): Promise<Fields> {
  const place = (await sourceOf(context, job.ref)) ?? { [job.tag ? 'tag' : 'branch']: job.ref };
  return { pipeline: job.pipeline?.id, commit: shortSha(job.pipeline?.sha), ...place };
}
