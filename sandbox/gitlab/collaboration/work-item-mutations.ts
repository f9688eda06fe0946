import { isPaid } from '../delivery/edition.ts';
import { inputOf, withParams } from '../graphql/arguments.ts';
import { globalId, GraphQLError, notAvailable, operationsOf, projectAt } from '../graphql/operations.ts';
import { type Call, type Json, Reply } from '../http/call.ts';
import { ApiError, found, refusal } from '../http/errors.ts';
import type { Params } from '../http/params.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { requireWrite, ROLE } from '../model/permissions.ts';
import type { Project } from '../model/types.ts';
import { newDiscussion } from './activity.ts';
import { setConfidential } from './changes.ts';
import { actorOf, updateIssuable } from './issuables.ts';
import { createLink, otherEnd, removeLink } from './issue-links.ts';
import { createIssue, move } from './issues.ts';
import { availableLabels } from './labels.ts';
import { postNote } from './notes.ts';
import { canAdminister, canReadNote, type Epic, type Issue, issues } from './records.ts';
import { discussionId, workItemDetail } from './work-item-detail.ts';
import { TYPES } from './work-item-queries.ts';
import { checkEdition, itemWith, setPaidWidgets, whyNotAParent } from './work-items.ts';

/** `call.params` holds the mutation's `input`. */
type Mutation = (call: Call, document: string) => Json | Promise<Json>;

const LINK_TYPES: Json = { RELATED: 'relates_to', BLOCKS: 'blocks', BLOCKED_BY: 'is_blocked_by' };

const numberIn = (id: string): string => id.replace(/.*\//, '');

function issueWith(call: Call, id = call.params.string('id')): Issue {
  const item = itemWith(call, id);
  if (item.kind === 'Epic') throw new GraphQLError('The stand-in cannot change an epic');
  return item;
}

/** The input under REST's names. Null clears a field, and undefined leaves it. */
function restFields(input: Params, project: Project): Json {
  const widget = (name: string): Params | undefined => input.object(`${name}Widget`);
  const labels = (field: string): string[] =>
    availableLabels(project)
      .filter(({ id }) => widget('labels')?.list(field)?.map(numberIn).includes(`${id}`))
      .map(({ name }) => name);
  return {
    title: input.string('title'),
    description: widget('description')?.string('description'),
    confidential: input.boolean('confidential'),
    state_event: input.string('stateEvent')?.toLowerCase(),
    add_labels: [...labels('labelIds'), ...labels('addLabelIds')],
    remove_labels: labels('removeLabelIds'),
    assignee_ids: widget('assignees')?.list('assigneeIds')?.map(numberIn),
    milestone_id: widget('milestone') && numberIn(widget('milestone')?.string('milestoneId') ?? ''),
    weight: widget('weight')?.values.weight,
    due_date: widget('startAndDueDate')?.values.dueDate,
  };
}

function checkParent(parent: Issue | Epic, child: Issue): void {
  const reason = whyNotAParent(parent, child);
  if (reason) throw refusal(400, reason);
}

function parentFor(call: Call, child: Issue): Issue | Epic | undefined {
  const id = call.params.object('hierarchyWidget')?.string('parentId');
  const parent = id ? itemWith(call, id) : undefined;
  if (parent) checkParent(parent, child);
  return parent;
}

/** What REST has no parameter for. */
function setWidgets(call: Call, issue: Issue): void {
  const { params } = call;
  setPaidWidgets(call, issue, params);
  if (!canAdminister(call.user, issue)) return;
  const [dates, health] = [params.object('startAndDueDateWidget'), params.object('healthStatusWidget')];
  if (dates?.has('startDate')) issue.startDate = dates.string('startDate');
  if (health && isPaid(call.gitlab)) issue.healthStatus = health.string('healthStatus');
}

const workItemCreate: Mutation = async (call, document) => {
  const { params } = call;
  const project = found(projectAt(call, 'namespacePath'), 'Project');
  const { type } = found(
    TYPES.find(({ id }) => id === params.string('workItemTypeId')),
    'Type',
  );
  // Checked first, so that a refused parent leaves no new item behind.
  const parent = parentFor(call, { type, confidential: params.boolean('confidential') } as Issue);
  const fields = { ...restFields(params, project), id: project.id, issue_type: type };
  const { iid } = await createIssue(withParams(call, fields));
  const issue = project.state.of(issues).get(Number(iid))!;
  issue.parent = parent;
  setWidgets(call, issue);
  return { workItem: workItemDetail(call, issue, document) };
};

const workItemUpdate: Mutation = async (call, document) => {
  const { params } = call;
  const issue = issueWith(call);
  if (params.has('customFieldsWidget')) throw new GraphQLError('The stand-in has no custom fields');
  const hierarchy = params.object('hierarchyWidget');
  const parent = parentFor(call, issue);
  const children = hierarchy?.list('childrenIds')?.map((id) => issueWith(call, id)) ?? [];
  for (const child of children) checkParent(issue, child);
  await updateIssuable(withParams(call, restFields(params, issue.project)), issue, []);
  if (canAdminister(call.user, issue))
    setConfidential(actorOf(call), issue, params.boolean('confidential') ?? issue.confidential);
  if (hierarchy?.has('parentId')) issue.parent = parent;
  for (const child of children) child.parent = issue;
  setWidgets(call, issue);
  return { workItem: workItemDetail(call, issue, document) };
};

const linkTargets = (call: Call): Issue[] =>
  call.params.list('workItemsIds')?.map((id) => issueWith(call, id)) ?? [];

const workItemAddLinkedItems: Mutation = (call) => {
  const issue = issueWith(call);
  const link_type = LINK_TYPES[call.params.string('linkType') ?? 'RELATED'];
  for (const { project, iid } of linkTargets(call)) {
    const target = { target_project_id: project.id, target_issue_iid: iid };
    createLink(withParams(call, { id: issue.project.id, issue_iid: issue.iid, link_type, ...target }));
  }
  return {};
};

const workItemRemoveLinkedItems: Mutation = (call) => {
  const [issue, targets] = [issueWith(call), linkTargets(call)];
  requireWrite(call, issue.project, ROLE.guest);
  issue.links.filter((link) => targets.includes(otherEnd(link, issue))).forEach(removeLink);
  return {};
};

const issueMove: Mutation = (call) => {
  const { projectPath, iid, targetProjectPath } = call.params.values;
  const copy = move(withParams(call, { id: projectPath, issue_iid: iid, to_project_id: targetProjectPath }));
  return { issue: { id: globalId('Issue', Number(copy.id)), iid: String(copy.iid), webUrl: copy.web_url } };
};

const createNote: Mutation = async (call) => {
  const issue = issueWith(call, call.params.required('noteableId'));
  const thread = call.params.string('discussionId');
  const discussion = thread ? issue.discussions.get(numberIn(thread)) : newDiscussion(call.gitlab);
  if (!discussion?.notes.every((note) => canReadNote(call.user, issue, note))) throw notAvailable();
  const note = await postNote(call, issue, discussion, ({ id, body }) => ({
    id: globalId('Note', id),
    body,
    discussion: { id: discussionId(discussion) },
  }));
  // Quick actions alone leave no note.
  return { note: note instanceof Reply ? null : note };
};

const MUTATIONS = {
  workItemCreate,
  workItemUpdate,
  workItemAddLinkedItems,
  workItemRemoveLinkedItems,
  issueMove,
  createNote,
};

/** Mutations without a name. What REST refuses as invalid goes in the payload's `errors`. */
export function workItemMutations(_: Router, gitlab: Instance): void {
  for (const [name, mutate] of Object.entries(MUTATIONS))
    operationsOf(gitlab).set(name, async (call, document) => {
      checkEdition(call, document);
      try {
        return {
          [name]: { ...(await mutate({ ...call, params: inputOf(call, document) }, document)), errors: [] },
        };
      } catch (error) {
        if (!(error instanceof ApiError) || [403, 404].includes(error.status)) throw error;
        const { message = error.body } = error.body as Json;
        return { [name]: { errors: [typeof message === 'string' ? message : JSON.stringify(message)] } };
      }
    });
}
