import { userBasic } from '../entities/accounts.ts';
import type { Call, Json } from '../http/call.ts';
import { paginate } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { findCommit } from '../routes/commits.ts';
import { findIssue, issueEntity } from './issues.ts';
import { closingMergeRequests, issuesClosedBy, relatedMergeRequests } from './mentions.ts';
import { mergeRequestDetail, mergeRequestList } from './merge-request-entity.ts';
import { findMergeRequest, MERGE_REQUEST } from './merge-requests.ts';
import { canRead, type Issuable, mergeRequestsOf } from './records.ts';

const readablePage = <T extends Issuable>(call: Call, items: T[]): T[] =>
  paginate(
    call,
    items.filter((item) => canRead(call.user, item)),
  );

async function introducing(call: Call): Promise<Json[]> {
  const { project, commit } = await findCommit(call);
  const requests = mergeRequestsOf(project).filter(
    ({ commits, merge, state }) =>
      (call.params.string('state') ?? state) === state &&
      [merge?.commit, merge?.squashCommit, ...commits.map(({ id }) => id)].includes(commit.id),
  );
  return mergeRequestList(call, readablePage(call, requests));
}

/** What leads from a merge request to issues and people, and from issues and commits to merge requests. */
export function relationRoutes(api: Router, gitlab: Instance): void {
  const issue = '/projects/:id/issues/:issue_iid';
  api.get(`${issue}/related_merge_requests`, (call) =>
    Promise.all(
      readablePage(call, relatedMergeRequests(gitlab, findIssue(call))).map((request) =>
        mergeRequestDetail(call, request),
      ),
    ),
  );
  api.get(`${issue}/closed_by`, (call) =>
    mergeRequestList(call, readablePage(call, closingMergeRequests(gitlab, findIssue(call)))),
  );
  api.get('/projects/:id/repository/commits/:sha/merge_requests', introducing);
  api.get(`${MERGE_REQUEST}/closes_issues`, (call) =>
    readablePage(call, issuesClosedBy(gitlab, findMergeRequest(call))).map((closed) =>
      issueEntity(call, closed),
    ),
  );
  api.get(`${MERGE_REQUEST}/reviewers`, (call) => {
    const { reviewers, approvals, createdAt } = findMergeRequest(call);
    return paginate(call, reviewers).map((user) => ({
      user: userBasic(gitlab, user),
      state: approvals.has(user) ? 'approved' : 'unreviewed',
      created_at: createdAt,
    }));
  });
}
