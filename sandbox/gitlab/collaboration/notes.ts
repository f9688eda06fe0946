import { userBasic } from '../entities/accounts.ts';
import { type Call, type Json, Reply } from '../http/call.ts';
import { forbidden, found, refusal } from '../http/errors.ts';
import { matchesSearch, paginate, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { type Instance, now } from '../model/instance.ts';
import { accessLevel, requireRole, requireWrite, ROLE } from '../model/permissions.ts';
import type { User } from '../model/types.ts';
import { addNote, announce, finishTodos, isResolvable, newDiscussion } from './activity.ts';
import { creationTime } from './changes.ts';
import { actorOf, userOrNull } from './issuables.ts';
import { readPosition, readSuggestions, suggestionEntity } from './positions.ts';
import { extractCommands, runCommands } from './quick-actions.ts';
import {
  canRead,
  canReadNote,
  canUpdate,
  type Discussion,
  type Issuable,
  issuesOf,
  mergeRequestsOf,
  type Note,
} from './records.ts';

const MAX_NOTE = 1_000_000;

function noteEntity(gitlab: Instance, item: Issuable, note: Note): Json {
  const { discussion, resolution } = note;
  const { position } = discussion;
  const resolvable = isResolvable(item, discussion);
  const threaded = position ? 'DiffNote' : 'DiscussionNote';
  return {
    id: note.id,
    type: discussion.individual ? null : threaded,
    body: note.body,
    attachment: null,
    author: userBasic(gitlab, note.author),
    created_at: note.createdAt,
    updated_at: note.updatedAt,
    system: note.system,
    noteable_id: item.id,
    noteable_type: item.kind,
    project_id: item.project.id,
    ...(position && {
      commit_id: null,
      position,
      suggestions: note.suggestions.map((one) => suggestionEntity(item, position, one)),
    }),
    resolvable,
    ...(resolvable && {
      resolved: resolution !== undefined,
      resolved_by: userOrNull(gitlab, resolution?.by),
      resolved_at: resolution?.at ?? null,
    }),
    confidential: note.internal,
    internal: note.internal,
    imported: false,
    imported_from: 'none',
    noteable_iid: item.iid,
    commands_changes: {},
  };
}

const discussionEntity = (gitlab: Instance, item: Issuable, { id, individual, notes }: Discussion): Json => ({
  id,
  individual_note: individual,
  notes: notes.map((note) => noteEntity(gitlab, item, note)),
});

const visibleNotes = ({ user }: Call, item: Issuable): Note[] =>
  item.notes.filter((note) => canReadNote(user, item, note));

const isVisible = ({ user }: Call, item: Issuable, { notes }: Discussion): boolean =>
  notes.every((note) => canReadNote(user, item, note));

const findNote = (call: Call, item: Issuable): Note =>
  found(
    visibleNotes(call, item).find(({ id }) => id === call.params.integer('note_id')),
    'Note',
  );

function findDiscussion(call: Call, item: Issuable): Discussion {
  const discussion = item.discussions.get(call.params.required('discussion_id'));
  return found(discussion && isVisible(call, item, discussion) ? discussion : undefined, 'Discussion');
}

const invalidNote = (errors: string): Error => refusal(400, `400 Bad request - Note {${errors}}`);

/** Runs the body's commands, and stores what is left of it. */
export async function postNote(
  call: Call,
  item: Issuable,
  discussion: Discussion,
  present = (note: Note): Json => noteEntity(call.gitlab, item, note),
): Promise<Json | Reply> {
  const { gitlab, params } = call;
  const body = params.required('body');
  requireWrite(call, item.project, item.locked ? ROLE.guest : 0);
  if (body.length > MAX_NOTE) throw invalidNote(`:note=>["is too long (maximum is ${MAX_NOTE} characters)"]`);
  const actor = actorOf(call);
  const { text, commands } = extractCommands(gitlab, body);
  if (text === '') {
    const { changes, summary } = await runCommands(actor, item, commands);
    if (summary.length === 0) throw invalidNote(':note=>["can\'t be blank"]');
    return new Reply(202, { commands_changes: changes, summary: [summary.join(' ')] });
  }
  const { position, notes } = discussion;
  const [first] = notes;
  const note = addNote(actor, item, {
    body: text,
    discussion,
    createdAt: creationTime(call, item.project),
    internal: first?.internal ?? params.boolean('internal') ?? params.boolean('confidential') ?? false,
    // A reply to a resolved thread leaves it resolved.
    resolution: notes.every(({ resolution }) => resolution) ? first?.resolution : undefined,
    suggestions:
      position && item.kind === 'MergeRequest' ? await readSuggestions(gitlab, item, position, text) : [],
  });
  if (first) discussion.individual = false;
  finishTodos(actor, item);
  announce(actor, item, text, note);
  await runCommands(actor, item, commands);
  return present(note);
}

export const canResolve = (user: User, item: Issuable, { notes }: Discussion): boolean =>
  canUpdate(user, item) || notes[0]?.author === user;

function resolve(call: Call, item: Issuable, discussion: Discussion, notes: Note[]): void {
  const { user } = actorOf(call);
  call.params.required('resolved');
  if (!canResolve(user, item, discussion)) throw forbidden();
  if (!isResolvable(item, discussion)) throw refusal(400, '400 Bad request - Discussion is not resolvable');
  for (const note of notes)
    note.resolution = call.params.boolean('resolved')
      ? (note.resolution ?? { by: user, at: now() })
      : undefined;
}

async function editNote(call: Call, item: Issuable): Promise<Json> {
  const note = findNote(call, item);
  if (call.params.has('resolved')) resolve(call, item, note.discussion, [note]);
  else {
    if (note.system || (note.author !== call.user && accessLevel(call.user, item.project) < ROLE.maintainer))
      throw forbidden();
    const { text, commands } = extractCommands(call.gitlab, call.params.filled('body'));
    Object.assign(note, { body: text, updatedAt: now() });
    await runCommands(actorOf(call), item, commands);
  }
  return noteEntity(call.gitlab, item, note);
}

function deleteNote(call: Call, item: Issuable): void {
  const note = findNote(call, item);
  if (note.author !== call.user) requireRole(call, item.project, ROLE.maintainer);
  for (const holder of [item, note.discussion]) holder.notes = holder.notes.filter((kept) => kept !== note);
  if (note.discussion.notes.length === 0) item.discussions.delete(note.discussion.id);
}

/** The notes and discussions below an issue's or a merge request's path. */
export function noteRoutes(
  api: Router,
  gitlab: Instance,
  base: string,
  find: (call: Call) => Issuable,
): void {
  const route = (
    method: 'get' | 'post' | 'put' | 'delete',
    path: string,
    handler: (call: Call, item: Issuable) => unknown,
  ): void => api[method](`${base}/${path}`, (call) => handler(call, find(call)));

  route('get', 'notes', (call, item) => {
    const { params } = call;
    const key =
      params.oneOf('order_by', ['created_at', 'updated_at']) === 'updated_at' ? 'updatedAt' : 'createdAt';
    const filter = params.oneOf('activity_filter', ['all_notes', 'only_comments', 'only_activity']);
    const rows = visibleNotes(call, item).filter(
      ({ system }) => filter !== (system ? 'only_comments' : 'only_activity'),
    );
    const sorted = sortBy(rows, (note) => note[key], params.oneOf('sort', ['asc', 'desc']) ?? 'desc');
    return paginate(call, sorted).map((note) => noteEntity(gitlab, item, note));
  });
  route('post', 'notes', (call, item) => postNote(call, item, newDiscussion(gitlab)));
  for (const path of ['notes/:note_id', 'discussions/:discussion_id/notes/:note_id']) {
    route('get', path, (call, item) => noteEntity(gitlab, item, findNote(call, item)));
    route('put', path, editNote);
    route('delete', path, deleteNote);
  }

  route('get', 'discussions', (call, item) =>
    paginate(
      call,
      [...item.discussions.values()].filter((one) => isVisible(call, item, one)),
    ).map((one) => discussionEntity(gitlab, item, one)),
  );
  route('post', 'discussions', async (call, item) => {
    const given = call.params.object('position');
    const position = given && item.kind === 'MergeRequest' ? await readPosition(item, given) : undefined;
    const discussion = newDiscussion(gitlab, { individual: false, position });
    return postNote(call, item, discussion, () => discussionEntity(gitlab, item, discussion));
  });
  route('get', 'discussions/:discussion_id', (call, item) =>
    discussionEntity(gitlab, item, findDiscussion(call, item)),
  );
  route('put', 'discussions/:discussion_id', (call, item) => {
    const discussion = findDiscussion(call, item);
    resolve(call, item, discussion, discussion.notes);
    return discussionEntity(gitlab, item, discussion);
  });
  route('post', 'discussions/:discussion_id/notes', (call, item) => {
    const discussion = findDiscussion(call, item);
    if (discussion.notes[0]?.system)
      throw refusal(400, '400 Bad request - Replies to system notes are not allowed.');
    return postNote(call, item, discussion);
  });
}

export function noteSearch(_api: Router, gitlab: Instance): void {
  gitlab.searchScopes.set('notes', {
    advanced: true,
    search: (call, projects, query) =>
      projects
        .flatMap((project) => [...issuesOf(project), ...mergeRequestsOf(project)])
        .filter((item) => canRead(call.user, item))
        .flatMap((item) =>
          visibleNotes(call, item)
            .filter(({ system, body }) => !system && matchesSearch(query, body))
            .map((note) => noteEntity(gitlab, item, note)),
        ),
  });
}
