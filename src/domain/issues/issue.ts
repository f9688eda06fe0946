import type { IssueSchemaWithBasicLabels } from '@gitbeaker/core';
import * as z from 'zod';
import { hasCode, notFound } from '../../errors/errors.ts';
import { projectOfRow } from '../../gate/group-lists.ts';
import type { Context, Project } from '../../gate/tool.ts';
import type { Loose, Pager, Query } from '../../gitlab/gitlab.ts';
import { ifAny } from '../../replies/replies.ts';
import { isoDate } from '../dates.ts';
import { orUndefined } from '../reading.ts';
import type { Iteration } from './iterations.ts';
import { isNone } from './names.ts';

export type Issue = Loose<
  IssueSchemaWithBasicLabels & {
    issue_type: string;
    moved_to_id: number;
    iteration: Iteration;
    _links: { closed_as_duplicate_of: string };
  }
>;

export const issueType = z.enum(['issue', 'task', 'incident']);

export const dayOrNone = z
  .string()
  .overwrite((typed) => (isNone(typed) ? '' : (isoDate(typed)?.slice(0, 10) ?? typed)))
  .refine((day) => day === '' || isoDate(day) !== undefined, 'must be a date such as 2027-01-31, or "none"');

/** GitLab says `opened`, and people say `open`. */
export function stateOf<const States extends readonly ['opened', ...string[]]>(
  ...states: States
): z.ZodType<States[number]> {
  const spellings = new Map([
    ['open', 'opened'],
    ['reopen', 'opened'],
    ['close', 'closed'],
  ]);
  return z.preprocess((typed) => spellings.get(String(typed).toLowerCase()) ?? typed, z.enum(states));
}

export function assigneesOf(issue: Issue): string[] | undefined {
  return ifAny(issue.assignees?.flatMap((user) => user?.username ?? []));
}

export function issueUrl(project: Project, iid: number | string): string {
  return `${project.url}/-/issues/${iid}`;
}

/** Says which issue is missing, where GitLab says only "404 Not found". */
export function explainMissing(project: Project, iid: number): (error: unknown) => never {
  return (error) => {
    if (!hasCode(error, 'not_found')) throw error;
    throw notFound(`${project.path} has no issue #${iid}. list_issues finds it.`);
  };
}

export function readIssue(project: Project, iid: number): Promise<Issue> {
  return (
    project.gitlab.get((api, projectId) => api.issues.show(iid, { projectId })) as Promise<Issue>
  ).catch(explainMissing(project, iid));
}

/** Up to 100 issues in one request, by number. It may lack any of them, and lacks all if they are very large. */
export async function readIssues({ gitlab }: Project, iids: number[]): Promise<Map<number, Issue>> {
  const list = gitlab.first((api, projectId) => api.issues.all({ projectId, iids }) as Promise<Issue[]>);
  return new Map(
    ((await orUndefined(list, 'too_large')) as Issue[] | undefined)?.map((issue) => [issue.iid ?? 0, issue]),
  );
}

export function issuePager({ gitlab }: Project, query: Query): Pager<Issue> {
  return gitlab.pager((api, projectId) => api.issues.all({ ...query, projectId })) as Pager<Issue>;
}

/** Issues or merge requests of every open project. */
export function workAcross(
  { projects }: Context,
  kind: 'issues' | 'mergeRequests',
  query: Query,
): Pager<Issue> {
  return projects.across(
    (api) => (kind === 'issues' ? api.issues.all(query) : api.mergeRequests.all(query)) as Promise<Issue[]>,
    projectOfIssue,
  );
}

/** The path of the project that holds an issue or merge request, or else its id. */
export function projectOfIssue(issue: Issue): string | number | undefined {
  return projectOfRow(issue) ?? (issue.project_id || undefined);
}
