import type { Instance } from '../model/instance.ts';
import { referencedIn } from './activity.ts';
import { type Issuable, type Issue, type MergeRequest, mergeRequestsOf } from './records.ts';

const CLOSING =
  /\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):? +((?:(?:issues? +)?[\w./-]*#\d+(?: *,? +and +| *, *| +)?)+)/gi;

/** The issues that a text closes once it reaches the default branch. */
export const closedByText = (gitlab: Instance, home: Pick<Issuable, 'project'>, text: string): Issue[] =>
  [...text.matchAll(CLOSING)]
    .flatMap(([, references = '']) => referencedIn(gitlab, home, references))
    .filter((item) => item.kind === 'Issue');

export function issuesClosedBy(gitlab: Instance, request: MergeRequest): Issue[] {
  if (request.targetBranch !== request.project.defaultBranch) return [];
  const texts = [request.title, request.description, ...request.commits.map(({ message }) => message)];
  return [...new Set(closedByText(gitlab, request, texts.join('\n')))];
}

export const closingMergeRequests = (gitlab: Instance, issue: Issue): MergeRequest[] =>
  mergeRequestsOf(issue.project).filter((request) => issuesClosedBy(gitlab, request).includes(issue));

/** Those that the issue's text and notes name, which includes the notes left by being mentioned. */
export function relatedMergeRequests(gitlab: Instance, issue: Issue): MergeRequest[] {
  const named = referencedIn(
    gitlab,
    issue,
    [issue.description, ...issue.notes.map(({ body }) => body)].join('\n'),
  );
  return [
    ...new Set([
      ...named.filter((item) => item.kind === 'MergeRequest'),
      ...closingMergeRequests(gitlab, issue),
    ]),
  ];
}
