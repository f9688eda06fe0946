import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { issueLinkRoutes } from './issue-links.ts';
import { findIssue, issueRoutes } from './issues.ts';
import { labelRoutes } from './labels.ts';
import { milestoneRoutes } from './milestones.ts';
import { noteRoutes, noteSearch } from './notes.ts';
import { uploadRoutes } from './uploads.ts';

export const COLLABORATION_AREAS: readonly ((api: Router, gitlab: Instance) => void)[] = [
  labelRoutes,
  milestoneRoutes,
  issueRoutes,
  issueLinkRoutes,
  (api, gitlab) => noteRoutes(api, gitlab, '/projects/:id/issues/:issue_iid', findIssue),
  noteSearch,
  uploadRoutes,
];
