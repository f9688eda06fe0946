import { userBasic } from '../entities/accounts.ts';
import { projectUrl } from '../entities/projects.ts';
import type { Call, Json } from '../http/call.ts';
import { forbidden, invalidParameter, refusal } from '../http/errors.ts';
import { type Instance, now } from '../model/instance.ts';
import { signedIn } from '../model/permissions.ts';
import type { User } from '../model/types.ts';
import { type Actor, announce, systemNote } from './activity.ts';
import { applyMetadata, setState, setTitle } from './changes.ts';
import { labelBasic } from './labels.ts';
import { milestoneEntity } from './milestones.ts';
import { commandsToRun, extractCommands, runCommands } from './quick-actions.ts';
import { canAdminister, canUpdate, type Issuable, reference, votes } from './records.ts';
import { timeStats } from './time-tracking.ts';

const MAX_DESCRIPTION = 2 ** 20;
const COMMON_FIELDS = [
  'title',
  'description',
  'state_event',
  'labels',
  'add_labels',
  'remove_labels',
  'assignee_id',
  'assignee_ids',
  'milestone_id',
  'discussion_locked',
];

export const actorOf = (call: Call): Actor => ({ gitlab: call.gitlab, user: signedIn(call) });

export const userOrNull = (gitlab: Instance, user: User | undefined): Json | null =>
  user ? userBasic(gitlab, user) : null;

export const issuableUrl = (gitlab: Instance, item: Issuable): string =>
  `${projectUrl(gitlab, item.project)}/-/${item.kind === 'Issue' ? 'issues' : 'merge_requests'}/${item.iid}`;

export function taskCounts({ description }: Issuable): { count: number; completed_count: number } {
  const boxes = description?.match(/^[ \t]*[-*+] \[[ xX]\] /gm) ?? [];
  return { count: boxes.length, completed_count: boxes.filter((box) => !box.includes('[ ]')).length };
}

/** The fields that issues and merge requests share. */
export function issuableEntity({ gitlab, params, request }: Call, item: Issuable): Json {
  const short = reference(item, item.project);
  return {
    id: item.id,
    iid: item.iid,
    project_id: item.project.id,
    title: item.title,
    description: item.description,
    state: item.state,
    created_at: item.createdAt,
    updated_at: item.updatedAt,
    closed_at: item.closure?.at ?? null,
    closed_by: userOrNull(gitlab, item.closure?.by),
    labels: item.labels.map((label) =>
      params.boolean('with_labels_details') ? labelBasic(label) : label.name,
    ),
    milestone: item.milestone ? milestoneEntity(gitlab, item.milestone) : null,
    author: userBasic(gitlab, item.author),
    assignees: item.assignees.map((user) => userBasic(gitlab, user)),
    assignee: userOrNull(gitlab, item.assignees[0]),
    user_notes_count: item.notes.filter((note) => !note.system).length,
    upvotes: votes(item, 'thumbsup'),
    downvotes: votes(item, 'thumbsdown'),
    discussion_locked: item.locked,
    web_url: issuableUrl(gitlab, item),
    references: {
      short,
      relative: request.path.startsWith('/projects/') ? short : reference(item),
      full: reference(item),
    },
    time_stats: timeStats(item),
    task_completion_status: taskCounts(item),
    imported: false,
    imported_from: 'none',
  };
}

export function checkDescription({ params }: Call): void {
  if (Buffer.byteLength(params.string('description') ?? '') > MAX_DESCRIPTION)
    throw refusal(400, { description: ['is too long (maximum size is 1 MiB)'] });
}

/** Sets what both creating and updating take. Metadata from someone without the role is dropped silently. */
export async function applyFields(call: Call, item: Issuable, template?: string): Promise<void> {
  const actor = actorOf(call);
  if (canAdminister(actor.user, item)) applyMetadata(call, actor, item);
  // Any update takes out the commands that a description still holds, as an imported one may.
  const description = template ?? call.params.string('description') ?? item.description;
  if (description === null) return;
  const before = item.description;
  item.description = extractCommands(call.gitlab, description).text;
  if (!before) announce(actor, item, item.description);
  await runCommands(actor, item, commandsToRun(call.gitlab, before ?? '', description));
}

export async function updateIssuable(call: Call, item: Issuable, ownFields: string[]): Promise<void> {
  const { params } = call;
  const actor = actorOf(call);
  const fields = [...COMMON_FIELDS, ...ownFields];
  if (!fields.some((name) => params.has(name)))
    throw invalidParameter(`${fields.join(', ')} are missing, at least one parameter must be provided`);
  const event = params.oneOf('state_event', ['close', 'reopen']);
  if (!canUpdate(actor.user, item)) throw forbidden();
  checkDescription(call);
  const { description } = item;
  if (params.has('title')) setTitle(actor, item, params.string('title') ?? '');
  await applyFields(call, item);
  if (item.description !== description) systemNote(actor, item, 'changed the description');
  if (event) setState(actor, item, event);
  item.updatedAt = now();
}
