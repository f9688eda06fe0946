import { createHash } from 'node:crypto';
import { type Instance, now } from '../model/instance.ts';
import type { User } from '../model/types.ts';
import {
  canRead,
  type Discussion,
  type Issuable,
  issues,
  mergeRequests,
  type Note,
  reference,
} from './records.ts';

/** Who is doing something, and where. */
export interface Actor {
  gitlab: Instance;
  user: User;
}

export interface Todo {
  id: number;
  owner: User;
  author: User;
  action: 'assigned' | 'review_requested' | 'mentioned' | 'directly_addressed';
  target: Issuable;
  note?: Note;
  state: 'pending' | 'done';
  createdAt: string;
  updatedAt: string;
}

export const todos = (): Todo[] => [];

export function addTodo(
  { gitlab, user }: Actor,
  owner: User,
  action: Todo['action'],
  target: Issuable,
  note?: Note,
): Todo {
  const todo: Todo = {
    id: gitlab.nextId('todo'),
    owner,
    author: user,
    action,
    target,
    note,
    state: 'pending',
    createdAt: now(),
    updatedAt: now(),
  };
  gitlab.state.of(todos).push(todo);
  return todo;
}

export function finishTodos({ gitlab, user }: Actor, target: Issuable): void {
  for (const todo of gitlab.state.of(todos))
    if (todo.owner === user && todo.target === target) todo.state = 'done';
}

export function newDiscussion(gitlab: Instance, fields: Partial<Discussion> = {}): Discussion {
  const id = createHash('sha1')
    .update(`discussion ${gitlab.nextId('discussion')}`)
    .digest('hex');
  return { id, individual: true, notes: [], ...fields };
}

export function addNote(
  { gitlab, user }: Actor,
  item: Issuable,
  fields: Pick<Note, 'body'> & Partial<Note>,
): Note {
  const { discussion = newDiscussion(gitlab), createdAt = now() } = fields;
  const note = {
    id: gitlab.nextId('note'),
    author: user,
    system: false,
    internal: false,
    suggestions: [],
    ...fields,
    discussion,
    createdAt,
    updatedAt: createdAt,
  };
  discussion.notes.push(note);
  item.discussions.set(discussion.id, discussion);
  item.notes.push(note);
  if (createdAt > item.updatedAt) item.updatedAt = createdAt;
  return note;
}

export function systemNote(actor: Actor, item: Issuable, body: string): void {
  addNote(actor, item, { body, system: true });
}

/** The issues and merge requests that a text refers to, read as written in `home`. */
export function referencedIn(gitlab: Instance, home: Pick<Issuable, 'project'>, text: string): Issuable[] {
  const matches = text.matchAll(/(?<![\w/.&-])(\w[\w.-]{0,254}(?:\/[\w.-]{1,255}){1,20})?([#!])(\d+)\b/g);
  return [...matches].flatMap(([, path, sign, iid]) => {
    const state = (path ? gitlab.project(path) : home.project)?.state;
    return (sign === '#' ? state?.of(issues) : state?.of(mergeRequests))?.get(Number(iid)) ?? [];
  });
}

/** Gives to-dos to the people that new text mentions, and a system note to what it refers to. */
export function announce(actor: Actor, item: Issuable, text: string, note?: Note): void {
  const { gitlab, user } = actor;
  for (const { 1: name = '', index } of text.matchAll(/(?<![\w`])@(\w(?:[\w.-]*\w)?)/g)) {
    const person = gitlab.user(name);
    if (person && canRead(person, item))
      addTodo(actor, person, index === 0 ? 'directly_addressed' : 'mentioned', item, note);
  }
  for (const other of referencedIn(gitlab, item, text)) {
    const body = `mentioned in ${item.kind === 'Issue' ? 'issue' : 'merge request'} ${reference(item, other.project)}`;
    if (other !== item && canRead(user, other) && !other.notes.some((known) => known.body === body))
      systemNote(actor, other, body);
  }
}

export const isResolvable = (item: Issuable, { individual, notes }: Discussion): boolean =>
  item.kind === 'MergeRequest' && !individual && !notes[0]?.system;

export const hasOpenThreads = (item: Issuable): boolean =>
  item.notes.some((note) => !note.resolution && isResolvable(item, note.discussion));
