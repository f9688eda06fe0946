import { editionOf } from '../delivery/edition.ts';
import { userBasic } from '../entities/accounts.ts';
import type { Call, Json } from '../http/call.ts';
import { ApiError, refusal, unauthorized } from '../http/errors.ts';
import type { Router } from '../http/router.ts';
import { type Instance, now } from '../model/instance.ts';
import { findProject } from '../model/lookups.ts';
import { requireRole, ROLE } from '../model/permissions.ts';
import type { User } from '../model/types.ts';
import { type Actor, finishTodos, systemNote } from './activity.ts';
import { actorOf } from './issuables.ts';
import { continueAutoMerge } from './merge-later.ts';
import { progressOf } from './merge-progress.ts';
import { findMergeRequest, MERGE_REQUEST } from './merge-requests.ts';
import { approvalSettings, approvalsLeft, approvalsRequired, mergeStatus } from './merge-status.ts';
import { checkSha } from './merging.ts';
import { quickActions } from './quick-actions.ts';
import { canAdminister, type MergeRequest } from './records.ts';

const canApprove = (user: User | undefined, request: MergeRequest): boolean =>
  user !== undefined &&
  request.state !== 'merged' &&
  canAdminister(user, request) &&
  !request.approvals.has(user) &&
  (user !== request.author || request.project.state.of(approvalSettings).byAuthor);

/** The community edition knows no rules, so there `approved` means approved by anyone. */
async function approvalState({ gitlab, user }: Call, request: MergeRequest): Promise<Json> {
  const { id, iid, project, title, description, state, approvals } = request;
  const basic = {
    user_has_approved: user !== undefined && approvals.has(user),
    user_can_approve: canApprove(user, request),
    approved: approvals.size > 0,
    approved_by: [...approvals].map(([approver, at]) => ({
      user: userBasic(gitlab, approver),
      approved_at: at,
    })),
  };
  const { tier } = editionOf(gitlab);
  if (tier === 'community') return basic;
  const { rules } = project.state.of(approvalSettings);
  return {
    id,
    iid,
    project_id: project.id,
    title,
    description,
    state,
    created_at: request.createdAt,
    updated_at: request.updatedAt,
    merge_status: (await mergeStatus(request)).broken ? 'cannot_be_merged' : 'can_be_merged',
    ...basic,
    approved: approvalsLeft(request) === 0,
    approvals_required: approvalsRequired(project),
    approvals_left: approvalsLeft(request),
    require_password_to_approve: false,
    suggested_approvers: [],
    approvers: [],
    approver_groups: [],
    approval_rules_left: rules
      .filter((rule) => rule.approvals_required > approvals.size)
      .map((rule) => ({ id: rule.id, name: rule.name, rule_type: 'any_approver' })),
    has_approval_rules: rules.length > 0,
    merge_request_approvers_available: tier !== 'free',
    multiple_approval_rules_available: tier !== 'free',
    invalid_approvers_rules: [],
  };
}

async function approve(actor: Actor, request: MergeRequest): Promise<boolean> {
  if (!canApprove(actor.user, request)) return false;
  request.approvals.set(actor.user, now());
  progressOf(request).changesRequestedBy.delete(actor.user);
  systemNote(actor, request, 'approved this merge request');
  finishTodos(actor, request);
  await continueAutoMerge(actor.gitlab, request);
  return true;
}

function unapprove(actor: Actor, request: MergeRequest): boolean {
  if (!request.approvals.delete(actor.user)) return false;
  systemNote(actor, request, 'unapproved this merge request');
  return true;
}

const ruleEntity = (rule: object): Json => ({
  ...rule,
  rule_type: 'any_approver',
  eligible_approvers: [],
  users: [],
  groups: [],
});

function settingsToChange(call: Call): ReturnType<typeof approvalSettings> {
  const project = findProject(call);
  requireRole(call, project, ROLE.maintainer);
  return project.state.of(approvalSettings);
}

export function approvalRoutes(api: Router, gitlab: Instance): void {
  api.get(`${MERGE_REQUEST}/approvals`, (call) => approvalState(call, findMergeRequest(call)));
  api.get(`${MERGE_REQUEST}/approval_state`, (call) => {
    if (editionOf(gitlab).tier === 'community') throw new ApiError(404, { error: '404 Not Found' });
    const { project, approvals } = findMergeRequest(call);
    const rules = project.state.of(approvalSettings).rules.map((rule) => ({
      ...ruleEntity(rule),
      approved_by: [...approvals.keys()].map((user) => userBasic(gitlab, user)),
      approved: approvals.size >= rule.approvals_required,
    }));
    return { approval_rules_overwritten: false, rules };
  });
  api.post(`${MERGE_REQUEST}/approve`, async (call) => {
    const request = findMergeRequest(call);
    checkSha(call, request);
    // Approving twice is a 401 too.
    if (!(await approve(actorOf(call), request))) throw unauthorized();
    return approvalState(call, request);
  });
  api.post(`${MERGE_REQUEST}/unapprove`, (call) => {
    const request = findMergeRequest(call);
    if (!unapprove(actorOf(call), request)) throw refusal(404, '404 Not found');
    return approvalState(call, request);
  });
  api.post('/projects/:id/approval_rules', (call) => {
    const { params } = call;
    params.required('approvals_required');
    const rule = {
      id: gitlab.nextId('approval rule'),
      name: params.filled('name'),
      approvals_required: params.integer('approvals_required') ?? 0,
    };
    settingsToChange(call).rules.push(rule);
    return { ...ruleEntity(rule), protected_branches: [] };
  });
  api.post('/projects/:id/approvals', (call) => {
    const settings = settingsToChange(call);
    settings.byAuthor = call.params.boolean('merge_requests_author_approval') ?? settings.byAuthor;
    return { reset_approvals_on_push: true, merge_requests_author_approval: settings.byAuthor };
  });
  gitlab.state
    .of(quickActions)
    .set(
      'approve',
      async (actor, item) =>
        item.kind === 'MergeRequest' && (await approve(actor, item)) && 'Approved the current merge request.',
    )
    .set(
      'unapprove',
      (actor, item) =>
        item.kind === 'MergeRequest' && unapprove(actor, item) && 'Unapproved the current merge request.',
    );
}
