// The resources that a project handle offers, by the names that tools use.
export {
  Branches as branches,
  Commits as commits,
  IssueLinks as issueLinks,
  Issues as issues,
  Jobs as jobs,
  MergeRequestApprovals as approvals,
  MergeRequests as mergeRequests,
  Pipelines as pipelines,
  ProjectReleases as releases,
  Projects as settings,
  Tags as tags,
} from '@gitbeaker/rest';
