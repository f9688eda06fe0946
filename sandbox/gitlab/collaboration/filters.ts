import { isAtLeast } from '../delivery/edition.ts';
import type { Call } from '../http/call.ts';
import { isInPeriod, matchesSearch, paginate, sortBy } from '../http/paging.ts';
import type { Params } from '../http/params.ts';
import { now } from '../model/instance.ts';
import { signedIn } from '../model/permissions.ts';
import type { User } from '../model/types.ts';
import { canRead, isDraft, type Issuable, votes } from './records.ts';

/** Whether an item has the value that a parameter asks for. */
type Filter = (item: Issuable, value: string) => boolean;

/** GitLab's `None` and `Any`, in any letter case, or else one of the values. */
function holds(values: (string | number)[], wanted: string): boolean {
  if (/^(none|any)$/i.test(wanted)) return values.length > 0 === /any/i.test(wanted);
  return values.some((value) => `${value}` === wanted);
}

const reviewersOf = (item: Issuable): User[] => (item.kind === 'Issue' ? [] : item.reviewers);

function byPerson(role: string, people: (item: Issuable) => User[]): Record<string, Filter> {
  return {
    [`${role}_id`]: (item, id) =>
      holds(
        people(item).map((user) => user.id),
        id,
      ),
    [`${role}_username`]: (item, name) =>
      holds(
        people(item).map((user) => user.username.toLowerCase()),
        name.toLowerCase(),
      ),
  };
}

const byMilestone: Filter = ({ milestone }, title) => holds(milestone ? [milestone.title] : [], title);
const byDraft: Filter = (item, value) => isDraft(item) === /^(yes|true)$/.test(value);

function isDue(item: Issuable, when: string): boolean {
  const due = item.kind === 'Issue' ? item.dueDate : null;
  if (due === null) return when === '0';
  const today = now().slice(0, 10);
  const days = (Date.parse(due) - Date.parse(today)) / 86_400_000;
  const sinceMonday = days + ((new Date(today).getUTCDay() + 6) % 7);
  const periods: Record<string, boolean> = {
    any: true,
    overdue: days < 0,
    today: days === 0,
    tomorrow: days === 1,
    week: sinceMonday >= 0 && sinceMonday < 7,
    month: due.slice(0, 7) === today.slice(0, 7),
  };
  return periods[when] ?? false;
}

const FILTERS: Record<string, Filter> = {
  ...byPerson('author', (item) => [item.author]),
  ...byPerson('assignee', (item) => item.assignees),
  ...byPerson('reviewer', reviewersOf),
  labels: (item, name) =>
    holds(
      item.labels.map((label) => label.name),
      name,
    ),
  approved_by_ids: (item, id) =>
    item.kind !== 'Issue' &&
    holds(
      [...item.approvals.keys()].map((user) => user.id),
      id,
    ),
  approved_by_usernames: (item, name) =>
    item.kind !== 'Issue' &&
    holds(
      [...item.approvals.keys()].map((user) => user.username),
      name,
    ),
  milestone: byMilestone,
  milestone_id: byMilestone,
  confidential: (item, value) => item.kind === 'Issue' && `${item.confidential}` === value,
  issue_type: (item, type) => item.kind === 'Issue' && item.type === type,
  iteration_id: (item, id) => item.kind === 'Issue' && holds(item.iteration ? [item.iteration.id] : [], id),
  due_date: isDue,
  source_branch: (item, name) => item.kind !== 'Issue' && item.sourceBranch === name,
  target_branch: (item, name) => item.kind !== 'Issue' && item.targetBranch === name,
  source_project_id: (item, id) => item.kind !== 'Issue' && `${item.sourceProject.id}` === id,
  wip: byDraft,
  draft: byDraft,
};
const LIST_FILTERS = new Set(['labels', 'assignee_username', 'approved_by_ids', 'approved_by_usernames']);

function conditions(params: Params | undefined): ((item: Issuable) => boolean)[] {
  return Object.entries(FILTERS).flatMap(([name, filter]) => {
    const values = LIST_FILTERS.has(name) ? (params?.list(name) ?? []) : [params?.string(name) ?? ''];
    return values.filter(Boolean).map((value) => (item: Issuable) => filter(item, value));
  });
}

function inScope(call: Call, item: Issuable, scope: string): boolean {
  if (scope === 'all') return true;
  if (scope.startsWith('created')) return item.author === signedIn(call);
  return (scope.startsWith('assigned') ? item.assignees : reviewersOf(item)).includes(signedIn(call));
}

const SCOPES = ['all', 'created_by_me', 'assigned_to_me', 'created-by-me', 'assigned-to-me'];
const ORDERS = [
  'created_at',
  'updated_at',
  'title',
  'priority',
  'label_priority',
  'milestone_due',
  'popularity',
];
const ISSUE_ORDERS = ['due_date', 'relative_position', 'weight'];

const LAST = Number.MAX_SAFE_INTEGER;

export const byLabelPriority = ({ labels }: Issuable): number =>
  Math.min(LAST, ...labels.map(({ priority }) => priority ?? LAST));

const SORT_KEYS: Record<string, (item: Issuable) => string | number> = {
  popularity: (item) => votes(item, 'thumbsup'),
  weight: (item) => (item.kind === 'Issue' ? item.weight : null) ?? 0,
  label_priority: byLabelPriority,
  priority: (item) => `${item.milestone?.dueDate ?? '9999'} ${`${byLabelPriority(item)}`.padStart(16, '0')}`,
  milestone_due: (item) => item.milestone?.dueDate ?? '9999',
  updated_at: (item) => item.updatedAt,
  title: (item) => item.title.toLowerCase(),
  due_date: (item) => (item.kind === 'Issue' && item.dueDate) || '9999',
  merged_at: (item) => (item.kind !== 'Issue' && item.merge?.at) || '',
};

/** The items that the caller may read and the parameters select. */
export function select<T extends Issuable>(
  call: Call,
  kind: T['kind'],
  items: T[],
  defaultScope: string,
): T[] {
  const { params, user } = call;
  const merging = kind === 'MergeRequest';
  const state =
    params.oneOf('state', ['opened', 'closed', 'all', ...(merging ? ['merged', 'locked'] : [])]) ?? 'all';
  const scope = params.oneOf('scope', merging ? [...SCOPES, 'reviews_for_me'] : SCOPES) ?? defaultScope;
  const order = params.oneOf('order_by', [...ORDERS, ...(merging ? ['merged_at'] : ISSUE_ORDERS)]);
  const [wanted, unwanted] = [conditions(params), conditions(params.object('not'))];
  const [iids, search, searched] = [
    params.list('iids'),
    params.string('search'),
    params.list('in') ?? ['title', 'description'],
  ];
  const withArchived =
    call.request.path.startsWith('/projects/') ||
    // The instance's list of merge requests has no such parameter before 19.
    (merging && !params.has('id') && !isAtLeast(call.gitlab, 19, 0)) ||
    !(params.boolean('non_archived') ?? (!merging || params.has('id')));
  const rows = items.filter(
    (item) =>
      (state === 'all' || item.state === state) &&
      (withArchived || !item.project.archived) &&
      (iids?.includes(`${item.iid}`) ?? true) &&
      inScope(call, item, scope) &&
      isInPeriod(params, 'created', item.createdAt) &&
      isInPeriod(params, 'updated', item.updatedAt) &&
      wanted.every((test) => test(item)) &&
      !unwanted.some((test) => test(item)) &&
      matchesSearch(
        search,
        searched.includes('title') ? item.title : null,
        searched.includes('description') ? item.description : null,
      ) &&
      canRead(user, item),
  );
  const key = SORT_KEYS[order ?? ''] ?? ((item: Issuable) => item.createdAt);
  return sortBy(rows, key, params.oneOf('sort', ['asc', 'desc']) ?? 'desc');
}

export const selectPage: typeof select = (call, ...rest) => paginate(call, select(call, ...rest));

/** What the search API finds, newest first. */
export function searchItems<T extends Issuable>({ params, user }: Call, items: T[], query: string): T[] {
  const state = params.string('state') ?? 'all';
  const rows = items.filter(
    (item) =>
      [item.state, 'all'].includes(state) &&
      matchesSearch(query, item.title, item.description) &&
      canRead(user, item),
  );
  return sortBy(rows, (item) => item.createdAt, params.oneOf('sort', ['asc', 'desc']) ?? 'desc');
}
