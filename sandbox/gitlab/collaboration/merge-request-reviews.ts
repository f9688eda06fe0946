import { isAtLeast, isPaid } from '../delivery/edition.ts';
import { globalId, GraphQLError, notAvailable, operationsOf, projectAt } from '../graphql/operations.ts';
import type { Call, Json } from '../http/call.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import type { User } from '../model/types.ts';
import { systemNote } from './activity.ts';
import { draftNoteRoutes } from './draft-notes.ts';
import { actorOf } from './issuables.ts';
import { progressOf } from './merge-progress.ts';
import { storedDiff } from './merge-request-entity.ts';
import { mergeStatus, pipelineOf } from './merge-status.ts';
import { canRead, canUpdate, type MergeRequest, mergeRequestsOf } from './records.ts';

// What only GraphQL tells or does.

function named(call: Call, iids: string[]): MergeRequest[] {
  const project = projectAt(call);
  return (project ? mergeRequestsOf(project) : []).filter(
    (each) => iids.includes(`${each.iid}`) && canRead(call.user, each),
  );
}

function reviewState(request: MergeRequest, user: User): string {
  if (progressOf(request).changesRequestedBy.has(user)) return 'REQUESTED_CHANGES';
  return request.approvals.has(user) ? 'APPROVED' : 'UNREVIEWED';
}

/** For someone who is no reviewer, it takes effect and reports a failure. */
function requestChanges(call: Call): Json {
  if (!isAtLeast(call.gitlab, 18, 9))
    throw new GraphQLError("Field 'mergeRequestRequestChanges' doesn't exist on type 'Mutation'");
  const [request] = named(call, [call.params.required('iid')]);
  if (!request || !canUpdate(call.user, request)) throw notAvailable();
  const actor = actorOf(call);
  Object.assign(progressOf(request), { changesBlock: isPaid(call.gitlab) }).changesRequestedBy.add(
    actor.user,
  );
  systemNote(actor, request, 'requested changes');
  const isReviewer = request.reviewers.includes(actor.user);
  if (isReviewer) request.approvals.delete(actor.user);
  return { mergeRequestRequestChanges: { errors: isReviewer ? [] : ['Reviewer not found'] } };
}

/** In 18.9 the schema tells whether there are conflicts, and not in which files. */
async function conflicts(call: Call, document: string): Promise<Json> {
  const [unknown] = /conflict(Status|Files)/.exec(document) ?? [];
  if (unknown) throw new GraphQLError(`Field '${unknown}' doesn't exist on type 'MergeRequest'`);
  const [request] = named(call, [call.params.required('iid')]);
  return { project: { mergeRequest: request ? { conflicts: (await mergeStatus(request)).broken } : null } };
}

export function reviewRoutes(api: Router, gitlab: Instance): void {
  draftNoteRoutes(api, gitlab);
  operationsOf(gitlab)
    .set('getMergeRequestConflicts', conflicts)
    .set('RequestChanges', requestChanges)
    .set('MergeRequestReviewers', (call) => {
      const [request] = named(call, [call.params.required('iid')]);
      const nodes = request?.reviewers.map((user) => ({
        id: globalId('User', user.id),
        mergeRequestInteraction: { reviewState: reviewState(request, user) },
      }));
      return { project: { mergeRequest: nodes ? { reviewers: { nodes } } : null } };
    })
    .set('MergeRequestPaths', async (call) => {
      const nodes = named(call, call.params.list('iids') ?? []).map(async (request) => ({
        iid: `${request.iid}`,
        diffStats: (await storedDiff(request)).files.map(({ new_path: path }) => ({ path })),
      }));
      return { project: { mergeRequests: { nodes: await Promise.all(nodes) } } };
    })
    .set('MergeRequestStandings', (call) => {
      const nodes = named(call, call.params.list('iids') ?? []).map((request) => {
        const pipeline = pipelineOf(request);
        const headPipeline = pipeline && {
          status: String(pipeline.status).toUpperCase(),
          project: { id: globalId('Project', Number(pipeline.project_id)) },
        };
        const approvedBy = { nodes: [...request.approvals.keys()].map(({ username }) => ({ username })) };
        return { iid: `${request.iid}`, headPipeline: headPipeline ?? null, approvedBy };
      });
      return { project: { mergeRequests: { nodes } } };
    });
}
