import type { Call, Json } from '../http/call.ts';
import { forbidden, found, refusal } from '../http/errors.ts';
import type { Router } from '../http/router.ts';
import { now } from '../model/instance.ts';
import { canSee, requireWrite, ROLE, accessLevel } from '../model/permissions.ts';
import { systemNote } from './activity.ts';
import { actorOf } from './issuables.ts';
import { findIssue, issueEntity } from './issues.ts';
import { readable } from './places.ts';
import { canRead, type Issue, type IssueLink, issues, reference } from './records.ts';

export const otherEnd = (link: IssueLink, issue: Issue): Issue =>
  link.source === issue ? link.target : link.source;

export function linkType(link: IssueLink, from: Issue): string {
  if (!link.blocks) return 'relates_to';
  return link.source === from ? 'blocks' : 'is_blocked_by';
}

const linkEntity = (call: Call, link: IssueLink, from: Issue): Json => ({
  id: link.id,
  source_issue: issueEntity(call, from),
  target_issue: issueEntity(call, otherEnd(link, from)),
  link_type: linkType(link, from),
});

export function createLink(call: Call): Json {
  const { gitlab, params, user } = call;
  const issue = findIssue(call);
  const type = params.oneOf('link_type', ['relates_to', 'blocks', 'is_blocked_by']) ?? 'relates_to';
  const named = gitlab.project(params.required('target_project_id'));
  const project = found(named && canSee(user, named) ? named : undefined, 'Project');
  const other = readable(call, project.state.of(issues).get(Number(params.required('target_issue_iid'))));
  requireWrite(call, issue.project, ROLE.guest);
  if (accessLevel(user, project) < ROLE.guest) throw forbidden();
  if (other === issue)
    throw refusal(422, `${reference(issue, project)} cannot be added: cannot be related to itself`);
  if (issue.links.some((link) => otherEnd(link, issue) === other))
    throw refusal(409, 'Issue(s) already assigned');
  const [source, target] = type === 'is_blocked_by' ? [other, issue] : [issue, other];
  const link = {
    id: gitlab.nextId('issue link'),
    source,
    target,
    blocks: type !== 'relates_to',
    createdAt: now(),
  };
  for (const end of [source, target]) {
    end.links.push(link);
    const blocking = end === source ? 'blocking' : 'blocked by';
    systemNote(
      actorOf(call),
      end,
      `marked this issue as ${link.blocks ? blocking : 'related to'} ${reference(otherEnd(link, end), end.project)}`,
    );
  }
  return linkEntity(call, link, issue);
}

const findLink = ({ params }: Call, issue: Issue): IssueLink =>
  found(
    issue.links.find(({ id }) => id === params.integer('link_id')),
    'Issue Link',
  );

export function removeLink(link: IssueLink): void {
  for (const end of [link.source, link.target]) end.links = end.links.filter((kept) => kept !== link);
}

export function issueLinkRoutes(api: Router): void {
  const base = '/projects/:id/issues/:issue_iid/links';
  api.post(base, createLink);
  api.get(base, (call) => {
    const issue = findIssue(call);
    return issue.links
      .filter((link) => canRead(call.user, otherEnd(link, issue)))
      .map((link) => ({
        ...issueEntity(call, otherEnd(link, issue)),
        issue_link_id: link.id,
        link_type: linkType(link, issue),
        link_created_at: link.createdAt,
        link_updated_at: link.createdAt,
      }));
  });
  api.get(`${base}/:link_id`, (call) => {
    const link = findLink(call, findIssue(call));
    for (const end of [link.source, link.target]) readable(call, end);
    return linkEntity(call, link, link.source);
  });
  api.delete(`${base}/:link_id`, (call) => {
    const issue = findIssue(call);
    requireWrite(call, issue.project, ROLE.guest);
    const link = findLink(call, issue);
    removeLink(link);
    return linkEntity(call, link, issue);
  });
}
