import { invalidArgument, quoted } from '../errors/errors.ts';
import { type Page, pageOf, splitLink } from '../gitlab/gitlab.ts';

const BY_KIND: Partial<Record<Page['kind'], string>> = {
  project: 'get_project',
  file: 'read_files',
  folder: 'list_files',
  history: 'list_commits',
  blame: 'get_blame',
  commit: 'get_diff',
  comparison: 'get_diff',
  tag: 'get_diff',
  release: 'list_releases',
  wiki: 'read_wiki',
  upload: 'get_attachment',
  artifact: 'read_artifact',
};

const BY_NUMBER: Record<string, string> = {
  issues: 'get_issue',
  merge_requests: 'get_merge_request',
  pipelines: 'get_pipeline',
  jobs: 'get_job_log',
  snippets: 'read_snippet',
  milestones: 'list_issues',
};

const BY_LIST: Record<string, string> = {
  issues: 'list_issues',
  merge_requests: 'list_merge_requests',
  pipelines: 'list_pipelines',
  commits: 'list_commits',
  branches: 'list_refs',
  tags: 'list_refs',
  releases: 'list_releases',
  labels: 'lookup',
  milestones: 'lookup',
  members: 'lookup',
  environments: 'list_environments',
  wikis: 'read_wiki',
  snippets: 'read_snippet',
  'security/vulnerability_report': 'list_vulnerabilities',
};

function toolFor(page: Page): string | undefined {
  if (page.kind === 'numbered')
    return page.note && page.of !== 'snippets' ? 'list_threads' : BY_NUMBER[page.of];
  return page.kind === 'list' ? BY_LIST[page.of] : BY_KIND[page.kind];
}

/** The call that reads a link. The gate fills its other arguments from the link, and checks its host and project. */
export function readerOf(url: string): { tool: string; args: Record<string, unknown> } {
  const link = splitLink(url);
  if (/(?:^|\/)-\/snippets\/\d/.test(link.project) || /^snippets\/\d+$/.test(link.project))
    throw invalidArgument(
      'That is a personal snippet. It belongs to no project, so this server does not reach it.',
    );
  const page = pageOf(link);
  const isGroup = /^(?:groups\/.+|\D[^/]*)\/?$/.test(link.project) && !/%2f/i.test(url);
  if (page.kind === 'project' && isGroup) return { tool: 'list_projects', args: { namespace: url } };
  if (isGroup && page.kind === 'numbered' && page.of === 'milestones')
    throw invalidArgument("For a group's milestone, give list_issues the group and the milestone's title.");
  const tool = /^merge_requests\/\d+\/pipelines/.test(link.page) ? 'get_pipeline' : toolFor(page);
  if (tool) return { tool, args: { project: url } };
  throw invalidArgument(
    `No tool reads the page ${quoted(link.page)}. Files, folders, commits, comparisons, issues, merge requests, comments, pipelines, jobs, milestones, releases, snippets and wiki pages can be read.`,
  );
}
