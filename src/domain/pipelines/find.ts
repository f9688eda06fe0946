import { notFound } from '../../errors/errors.ts';
import type { Project, ProjectContext } from '../../gate/tool.ts';
import { withoutRefPrefix } from '../../gitlab/gitlab.ts';
import { shortSha } from '../../replies/replies.ts';
import { readWithTip } from '../merge-requests/current.ts';
import { mergeRequestsRoute, readMergeRequest } from '../merge-requests/merge-request.ts';
import { orUndefined } from '../reading.ts';
import { defaultRef, findBranch, findCommit, unknownRef } from '../repository/commits.ts';
import { testsHead } from './head.ts';
import {
  fetchPipeline,
  isActive,
  newestPipeline,
  type Pipeline,
  pipelinePager,
  projectOf,
} from './pipeline.ts';

/** Leaves time to read the logs before a client gives up, which most do after 60 seconds. */
export const MAX_WAIT_SECONDS = 40;
const MAX_PAUSE_MS = 5000;
/** Looking for a pipeline that has not begun takes several requests each time. */
const MAX_SEARCH_PAUSE_MS = 12_000;
const MAX_CANDIDATES = 5;

export interface Wanted {
  pipeline?: number;
  ref?: string;
  merge_request?: number;
}

export interface Found {
  project: Project;
  pipeline: Pipeline;
  /** The newest commit, when the pipeline is for an older one. */
  behind?: string;
}

async function ofMergeRequest(
  context: ProjectContext,
  iid: number,
  tip?: string,
): Promise<Found | undefined> {
  const reading = readMergeRequest(context.project, iid);
  // Just after a push, only the branch knows the new head.
  const [request, head] = tip ? [await reading, tip] : await readWithTip(context, iid, reading);
  const pipeline = request.head_pipeline as Pipeline | null | undefined;
  // GitLab leaves the field out when it would refuse to show pipelines. Asking for them brings the reason.
  if (pipeline === undefined) await newestPipeline(context.project, {});
  if (!pipeline) return undefined;
  const project = await projectOf(context, context.project, pipeline);
  if (!project) throw notFound(`The pipeline of !${iid} ran in a project that is not open to you.`);
  const isCurrent = !head || (await testsHead(project, iid, head, pipeline));
  return { project, pipeline, behind: isCurrent ? undefined : shortSha(head) };
}

/** GitLab's list does not say whether a pipeline is of the branch or the tag of a name, so each is fetched in turn. */
async function newestOfKind(
  project: Project,
  listed: Pipeline[],
  isTag: boolean | undefined,
): Promise<Pipeline | undefined> {
  for (const { id } of listed) {
    const pipeline = await fetchPipeline(project, id);
    if (isTag === undefined || !!pipeline.tag === isTag) return pipeline;
  }
  return undefined;
}

async function ofRef(context: ProjectContext, typed: string): Promise<Found | undefined> {
  const { project } = context;
  const ref = withoutRefPrefix(typed);
  const [latest, branch] = await Promise.all([
    // This answers 403 when the tip has no pipeline, and takes a tag's commit for the tip of a branch of its name.
    orUndefined(project.gitlab.get((api, id) => api.pipelines.showLatest(id, { ref })) as Promise<Pipeline>),
    typed.startsWith('refs/tags/') ? undefined : orUndefined(findBranch(project, ref)),
  ]);
  const isTag = typed === ref && !branch ? undefined : typed.startsWith('refs/tags/');
  const isOfKind = isTag === undefined || !!latest?.tag === isTag;
  if (latest && isOfKind && (!branch || latest.sha === branch.commit.id))
    return { project, pipeline: latest };
  if (latest?.tag && branch && typed === ref)
    context.note(`The branch ${ref} was taken. For the tag of that name, give refs/tags/${ref}.`);

  const [tip, { items }, [request] = []] = await Promise.all([
    findCommit(project, branch?.commit.id ?? typed),
    pipelinePager(project, { ref })(undefined, MAX_CANDIDATES),
    branch &&
      orUndefined(project.gitlab.first(mergeRequestsRoute({ source_branch: ref, state: 'opened' }), 1)),
  ]);
  // The list also holds the pipelines of the branch's merge requests.
  const own = items.filter((each) => each.ref === ref);
  if (!tip && own.length === 0) throw unknownRef(project, typed);
  const ownAtTip = await newestOfKind(
    project,
    own.filter(({ sha }) => sha === tip?.id),
    isTag,
  );
  if (ownAtTip) return { project, pipeline: ownAtTip };
  const atTip = (tip as { last_pipeline?: Pipeline | null } | undefined)?.last_pipeline;
  if (atTip && atTip.ref !== ref) return { project, pipeline: await fetchPipeline(project, atTip.id) };
  const ofRequest =
    request?.iid &&
    request.source_project_id === project.id &&
    (await ofMergeRequest(context, request.iid, tip?.id));
  if (ofRequest) return ofRequest;
  const older = await newestOfKind(
    project,
    own.filter(({ sha }) => sha !== tip?.id),
    isTag,
  );
  return older && { project, pipeline: older, behind: shortSha(tip?.id) };
}

async function findOnce(context: ProjectContext, wanted: Wanted): Promise<Found | undefined> {
  const { project } = context;
  if (wanted.pipeline) return { project, pipeline: await fetchPipeline(project, wanted.pipeline) };
  if (wanted.merge_request) return ofMergeRequest(context, wanted.merge_request);
  return ofRef(context, wanted.ref ?? defaultRef(project));
}

/** Finds the pipeline that is meant, and waits up to `seconds` for it to appear and to end. */
export async function findPipeline(context: ProjectContext, wanted: Wanted, seconds: number): Promise<Found> {
  const deadline = performance.now() + Math.min(seconds, MAX_WAIT_SECONDS) * 1000;
  let found = await findOnce(context, wanted);
  for (let pause = 500; !found || found.behind || isActive(found.pipeline); pause *= 2) {
    const left = deadline - performance.now();
    if (left <= 0) break;
    const current = found?.behind ? undefined : found;
    context.progress(
      current ? `Pipeline ${current.pipeline.id} is ${current.pipeline.status}.` : 'No pipeline yet.',
    );
    const pauseMs = Math.min(pause, current ? MAX_PAUSE_MS : MAX_SEARCH_PAUSE_MS, left);
    if (
      !(await orUndefined(
        context.sleep(pauseMs).then(() => true),
        'overloaded',
      ))
    ) {
      context.note('Too many calls are waiting on this server, so this one did not wait.');
      break;
    }
    found = current
      ? { ...current, pipeline: await fetchPipeline(current.project, current.pipeline.id) }
      : await findOnce(context, wanted);
  }
  if (found) return found;
  const what = wanted.merge_request
    ? `!${wanted.merge_request}`
    : (wanted.ref ?? defaultRef(context.project));
  throw notFound(
    `${what} has no pipeline. Just after a push, call again with wait. Otherwise the project may have no CI configuration, or its rules skip this ref.`,
  );
}
