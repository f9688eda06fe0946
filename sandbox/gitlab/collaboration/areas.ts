import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { eventRoutes } from './events.ts';
import { issueLinkRoutes } from './issue-links.ts';
import { findIssue, issueRoutes } from './issues.ts';
import { labelRoutes } from './labels.ts';
import { approvalRoutes } from './approvals.ts';
import { diffRoutes } from './merge-request-diffs.ts';
import { relationRoutes } from './merge-request-relations.ts';
import { findMergeRequest, MERGE_REQUEST, mergeRequestRoutes } from './merge-requests.ts';
import { mergeRoutes } from './merging.ts';
import { resourceEventRoutes } from './resource-events.ts';
import { suggestionRoutes } from './suggestions.ts';
import { templateRoutes } from './templates.ts';
import { iterationRoutes } from './iterations.ts';
import { timeTrackingRoutes } from './time-tracking.ts';
import { workItemMutations } from './work-item-mutations.ts';
import { workItemQueries } from './work-item-queries.ts';
import { workItemOperations } from './work-items.ts';
import { todoRoutes } from './todos.ts';
import { milestoneItemRoutes } from './milestone-items.ts';
import { milestoneRoutes } from './milestones.ts';
import { noteRoutes, noteSearch } from './notes.ts';
import { uploadRoutes } from './uploads.ts';

export const COLLABORATION_AREAS: readonly ((api: Router, gitlab: Instance) => void)[] = [
  labelRoutes,
  milestoneRoutes,
  milestoneItemRoutes,
  issueRoutes,
  issueLinkRoutes,
  iterationRoutes,
  workItemOperations,
  workItemQueries,
  workItemMutations,
  (api) => timeTrackingRoutes(api, '/projects/:id/issues/:issue_iid', findIssue),
  (api, gitlab) => noteRoutes(api, gitlab, '/projects/:id/issues/:issue_iid', findIssue),
  (api) => resourceEventRoutes(api, '/projects/:id/issues/:issue_iid', findIssue),
  mergeRequestRoutes,
  (api) => timeTrackingRoutes(api, MERGE_REQUEST, findMergeRequest),
  diffRoutes,
  relationRoutes,
  approvalRoutes,
  mergeRoutes,
  suggestionRoutes,
  (api, gitlab) => noteRoutes(api, gitlab, MERGE_REQUEST, findMergeRequest),
  noteSearch,
  todoRoutes,
  eventRoutes,
  templateRoutes,
  uploadRoutes,
];
