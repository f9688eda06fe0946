import { isPaid } from '../delivery/edition.ts';
import type { Call } from '../http/call.ts';
import { refusal } from '../http/errors.ts';
import { now } from '../model/instance.ts';
import { accessLevel, ROLE } from '../model/permissions.ts';
import type { Project, User } from '../model/types.ts';
import { type Actor, addTodo, finishTodos, systemNote } from './activity.ts';
import { exclusive, findOrCreateLabel } from './labels.ts';
import { availableMilestones, dayOf } from './milestones.ts';
import { canRead, type Common, isDraft, type Issuable, type Issue, readyTitle } from './records.ts';
import { recordState, setLabels } from './resource-events.ts';

const MAX_TITLE = 255;

export function checkTitle(title: string): string {
  if (title.trim() === '') throw refusal(400, { title: ["can't be blank"] });
  if (title.length > MAX_TITLE)
    throw refusal(400, { title: [`is too long (maximum is ${MAX_TITLE} characters)`] });
  return title.trim();
}

/** Only owners and administrators may backdate; for others the parameter is dropped. */
export const creationTime = ({ params, user }: Call, project: Project): string =>
  (accessLevel(user, project) >= ROLE.owner && params.date('created_at')?.toISOString()) || now();

export function newIssuable(
  { gitlab, user }: Actor,
  project: Project,
  kind: Issuable['kind'],
  title: string,
  createdAt = now(),
): Common {
  return {
    title: checkTitle(title),
    id: gitlab.nextId(kind) + 1000,
    iid: gitlab.nextId(`${kind} ${project.id}`),
    project,
    description: null,
    state: 'opened',
    author: user,
    assignees: [],
    labels: [],
    locked: null,
    createdAt,
    updatedAt: createdAt,
    discussions: new Map(),
    notes: [],
  };
}

export function setTitle(actor: Actor, item: Issuable, title: string): void {
  const before = { title: readyTitle(item), draft: isDraft(item) };
  item.title = checkTitle(title);
  if (item.kind === 'MergeRequest' && before.draft !== isDraft(item))
    systemNote(actor, item, `marked this merge request as **${before.draft ? 'ready' : 'draft'}**`);
  if (before.title !== readyTitle(item))
    systemNote(actor, item, `changed title from **{-${before.title}-}** to **{+${readyTitle(item)}+}**`);
}

/** State, labels and milestone are resource events in GitLab, so they leave no system note. */
export function setState(actor: Actor, item: Issuable, event: 'close' | 'reopen'): void {
  if (item.state !== (event === 'close' ? 'opened' : 'closed')) return;
  item.state = event === 'close' ? 'closed' : 'opened';
  item.closure = event === 'close' ? { by: actor.user, at: now() } : undefined;
  item.updatedAt = now();
  recordState(actor, item, event === 'close' ? 'closed' : 'reopened');
  finishTodos(actor, item);
}

const WORDING = {
  assignees: { added: 'assigned to', removed: 'unassigned', todo: 'assigned' },
  reviewers: {
    added: 'requested review from',
    removed: 'removed review request for',
    todo: 'review_requested',
  },
} as const;

/** Whoever cannot see the project is left out without a word, and so is an issue's second assignee on Free. */
export function setPeople(actor: Actor, item: Issuable, role: keyof typeof WORDING, wanted: User[]): void {
  const holder: Partial<Record<typeof role, User[]>> = item;
  const before = holder[role];
  if (!before) return;
  const most = isPaid(actor.gitlab) || item.kind !== 'Issue' ? Infinity : 1;
  const after = [...new Set(wanted)]
    .slice(0, most)
    .filter((person) => canRead(person, { ...item, assignees: [person] }));
  holder[role] = after;
  const added = after.filter((person) => !before.includes(person));
  const removed = before.filter((person) => !after.includes(person));
  const phrase = (verb: string, people: User[]): string[] =>
    people.length > 0 ? [`${verb} ${people.map(({ username }) => `@${username}`).join(' and ')}`] : [];
  const body = [...phrase(WORDING[role].added, added), ...phrase(WORDING[role].removed, removed)].join(
    ' and ',
  );
  if (body) systemNote(actor, item, body);
  for (const person of added) addTodo(actor, person, WORDING[role].todo, item);
}

export function setConfidential(actor: Actor, issue: Issue, confidential: boolean): void {
  if (issue.confidential === confidential) return;
  issue.confidential = confidential;
  systemNote(actor, issue, `made the issue ${confidential ? 'confidential' : 'visible to everyone'}`);
}

/** Labels, people, milestone and dates. An id that names nothing is no error. */
export function applyMetadata(call: Call, actor: Actor, item: Issuable): void {
  const { gitlab, params } = call;
  const labels = [
    ...(params.list('labels')?.map((name) => findOrCreateLabel(gitlab, item.project, name)) ?? item.labels),
    ...(params.list('add_labels') ?? []).map((name) => findOrCreateLabel(gitlab, item.project, name)),
  ];
  const kept = labels.filter(({ name }) => !params.list('remove_labels')?.includes(name));
  setLabels(actor, item, exclusive(gitlab, kept));
  for (const [role, names] of [
    ['assignees', ['assignee_ids', 'assignee_id']],
    ['reviewers', ['reviewer_ids']],
  ] as const) {
    const name = names.find((candidate) => params.has(candidate));
    if (name)
      setPeople(
        actor,
        item,
        role,
        (params.list(name) ?? []).flatMap((id) => gitlab.users.get(Number(id)) ?? []),
      );
  }
  if (params.has('milestone_id'))
    item.milestone = availableMilestones(item.project).find(
      ({ id }) => id === params.integer('milestone_id'),
    );
  item.locked = params.boolean('discussion_locked') ?? item.locked;
  if (item.kind !== 'Issue') return;
  if (params.has('weight') && isPaid(gitlab)) item.weight = params.integer('weight') ?? null;
  if (params.has('due_date')) item.dueDate = dayOf(params.string('due_date'));
}
