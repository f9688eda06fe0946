import { hasCode } from '../../errors/errors.ts';
import type { Project } from '../../gate/tool.ts';
import { testsHead } from '../pipelines/head.ts';
import type { Pipeline } from '../pipelines/pipeline.ts';
import { orUndefined } from '../reading.ts';
import {
  approvers,
  isFromFork,
  type MergeRequest,
  readApprovals,
  readMergeRequest,
  usernames,
} from './merge-request.ts';

/** Without GraphQL each takes two requests. */
const MAX_SINGLE_READS = 20;

const STANDINGS = `query MergeRequestStandings($fullPath: ID!, $iids: [String!]) {
  project(fullPath: $fullPath) {
    mergeRequests(iids: $iids) { nodes { iid headPipeline { status project { id } } approvedBy { nodes { username } } } }
  }
}`;

interface Node {
  iid: string;
  headPipeline: { status: string; project: { id: string } };
  approvedBy: { nodes: { username: string }[] };
}

/** What REST's lists of merge requests lack. Either is `unknown` where it could not be read. */
export interface Standing {
  pipeline: string;
  approved_by: string[];
}

export const UNKNOWN_STANDING: Standing = { pipeline: 'unknown', approved_by: ['unknown'] };

/** Of each open merge request, by iid. A pipeline in a fork, which may be closed to the caller, stays unknown. */
export async function standingsOf(
  project: Project,
  mergeRequests: MergeRequest[],
): Promise<Map<number, Standing>> {
  const open = mergeRequests.filter(({ iid, state }) => iid && state === 'opened');
  const standings = new Map(open.map(({ iid }) => [iid!, { ...UNKNOWN_STANDING }]));
  const record = (iid: number, status: string | null | undefined, ranHere: boolean): void => {
    const isLocal = open.some((each) => each.iid === iid && !isFromFork(each, project));
    if (isLocal || ranHere)
      Object.assign(standings.get(iid) ?? {}, { pipeline: status?.toLowerCase() ?? 'none' });
  };
  if (open.length === 0) return standings;
  try {
    const data = await project.gitlab.graphql<{ project: { mergeRequests: { nodes: Node[] } } }>(STANDINGS, {
      iids: open.map(({ iid }) => String(iid)),
    });
    for (const { iid, headPipeline: pipeline, approvedBy } of data.project?.mergeRequests?.nodes?.filter(
      Boolean,
    ) ?? []) {
      record(Number(iid), pipeline?.status, pipeline?.project?.id === `gid://gitlab/Project/${project.id}`);
      if (approvedBy?.nodes)
        Object.assign(standings.get(Number(iid)) ?? {}, { approved_by: usernames(approvedBy.nodes) });
    }
  } catch (error) {
    if (
      !hasCode(
        error,
        'feature_unavailable',
        'gitlab_refused',
        'gitlab_forbidden',
        'gitlab_token_scope',
        'gitlab_reply',
        'not_found',
      )
    )
      throw error;
    const read = async (iid: number): Promise<void> => {
      const [mergeRequest, approvals] = await Promise.all([
        orUndefined(readMergeRequest(project, iid)),
        orUndefined(readApprovals(project, iid)),
      ]);
      if (approvals?.approved_by) standings.get(iid)!.approved_by = approvers(approvals);
      const { head_pipeline: pipeline, sha } = mergeRequest ?? {};
      if (pipeline === undefined || !sha) return;
      const isCurrent = pipeline && (await testsHead(project, iid, sha, pipeline as Pipeline));
      record(iid, isCurrent ? pipeline.status : undefined, pipeline?.project_id === project.id);
    };
    await Promise.all([...standings.keys()].slice(0, MAX_SINGLE_READS).map(read));
  }
  return standings;
}
