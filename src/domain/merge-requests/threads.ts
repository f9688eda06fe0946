import { CodedError } from '../../errors/errors.ts';
import type { Guard, Project } from '../../gate/tool.ts';
import type { Api, Listing, Loose, Pager, Route } from '../../gitlab/gitlab.ts';
import { day, type Fields, ifAny, ifSet, partsOf, rowText, type Value } from '../../replies/replies.ts';
import { existing } from './merge-request.ts';

type LineNumbers = Record<'old_line' | 'new_line', number>;

type RangeEnd = LineNumbers & { line_code: string; type: string };

export type Position = Loose<
  LineNumbers &
    Record<'position_type' | 'base_sha' | 'head_sha' | 'old_path' | 'new_path', string> & {
      line_range: { start: RangeEnd; end: RangeEnd };
    }
>;

export type Suggestion = Loose<{
  id: number;
  appliable: boolean;
  applied: boolean;
  from_content: string;
  to_content: string;
}>;

export type Note = Loose<{
  id: number;
  body: string;
  author: { id: number; username: string };
  created_at: string;
  system: boolean;
  internal: boolean;
  confidential: boolean;
  resolvable: boolean;
  resolved: boolean;
  position: Position;
  suggestions: Suggestion[];
}>;

export type Discussion = Loose<{ id: string; notes: Note[] }>;

/** What a comment is on. */
export interface Subject {
  on: 'issue' | 'merge_request';
  iid: number;
}

/** A long comment comes in parts of this size, so that pages can end inside it. */
const PART_TOKENS = 1500;
const MAX_THREADS = 5000;

/** gitbeaker's resources for the comments of an issue or a merge request. */
export function commentApi(
  api: Api,
  { on }: Subject,
): { notes: Api['issueNotes']; threads: Api['issueDiscussions'] } {
  const [notes, threads] =
    on === 'issue'
      ? [api.issueNotes, api.issueDiscussions]
      : [api.mergeRequestNotes, api.mergeRequestDiscussions];
  return { notes, threads } as never;
}

function discussionsRoute(subject: Subject): Route<Discussion[]> {
  return (api, id) => commentApi(api, subject).threads.all(id, subject.iid) as Promise<Discussion[]>;
}

export function allDiscussions(
  { gitlab }: Project,
  subject: Subject,
  max: number,
): Promise<Listing<Discussion>> {
  return gitlab.all(discussionsRoute(subject), max);
}

/** All of them, or a refusal. */
export async function everyThread(project: Project, subject: Subject): Promise<Discussion[]> {
  const listing = allDiscussions(project, subject, MAX_THREADS);
  const { items, complete } = await (subject.on === 'issue'
    ? listing
    : existing(project, subject.iid, listing));
  if (complete) return items;
  throw new CodedError(
    'too_large',
    `There are more than ${MAX_THREADS} threads and events here, too many to check. Do this in GitLab.`,
  );
}

export function notesRoute(subject: Subject, sort: 'asc' | 'desc'): Route<Note[]> {
  return (api, id) =>
    commentApi(api, subject).notes.all(id, subject.iid, { orderBy: 'created_at', sort }) as Promise<Note[]>;
}

/** Comments and events, oldest first. */
export function allNotes({ gitlab }: Project, subject: Subject, max: number): Promise<Listing<Note>> {
  return gitlab.all(notesRoute(subject, 'asc'), max);
}

export function discussionsOf(project: Project, subject: Subject): Pager<Discussion> {
  return project.gitlab.pager(discussionsRoute(subject));
}

/** As unlikely to repeat among one issue's threads as a short commit id in a repository. */
export function shortThreadId({ id }: Discussion): string | undefined {
  return id?.slice(0, 8);
}

/** GitLab's own notes are left out: "mentioned in" can name a closed project. */
export function commentsIn({ notes }: Discussion): Note[] {
  return notes?.filter((note) => note && !note.system) ?? [];
}

/** Undefined for a plain comment, which cannot be resolved. */
export function statusOf(discussion: Discussion): 'open' | 'resolved' | undefined {
  const resolvable = commentsIn(discussion).filter((note) => note.resolvable);
  if (resolvable.length === 0) return undefined;
  return resolvable.every((note) => note.resolved) ? 'resolved' : 'open';
}

/** A position's lines, as review_merge_request takes them. A comment on a whole file has none. */
export function linesOf({
  new_line: line,
  old_line: old,
  line_range: range,
}: Position): Partial<Record<'start_line' | 'line' | 'old_line', number>> {
  const side = line ? 'new_line' : 'old_line';
  // A removed line has only its code to say where it lies among the new ones.
  const numberOf = (end: Loose<RangeEnd> | null | undefined): number =>
    end?.[side] ?? Number(end?.line_code?.split('_').at(line ? -1 : -2));
  // After a push GitLab may move the line and leave the range behind.
  const length = numberOf(range?.end) - numberOf(range?.start);
  return {
    start_line: length > 0 ? Math.max(1, (line ?? old ?? 0) - length) : undefined,
    line: line ?? undefined,
    old_line: line ? undefined : (old ?? undefined),
  };
}

function placeOf(position: Position | null | undefined, head: string | null | undefined): Fields {
  if (!position) return {};
  const isOutdated = head && position.head_sha && position.head_sha !== head;
  return {
    path: position.new_path ?? position.old_path,
    ...linesOf(position),
    outdated: ifSet(!!isOutdated),
  };
}

/** Masked text as one row, or as several if it is long. */
export function textRows(masked: string): Fields[] {
  const parts = partsOf(masked, PART_TOKENS);
  return parts.map((part, index) => ({
    part: parts.length > 1 ? `${index + 1} of ${parts.length}` : undefined,
    body: rowText(part),
  }));
}

/**
 * A thread as rows of a reply, for `listPage`: its first comment, which names the thread, then its replies.
 * With the merge request's `head`, a comment on lines that have changed since is marked.
 */
export function* threadRows(
  discussion: Discussion,
  guard: Guard,
  head?: string | null,
  excerpt?: Value,
): Generator<Fields> {
  for (const [index, note] of commentsIn(discussion).entries()) {
    const pending = note.suggestions?.filter((each) => each?.appliable && !each.applied);
    const heading: Fields = {
      // A reply's row leaves the thread's cells empty.
      ...(index === 0 && {
        thread: shortThreadId(discussion),
        status: statusOf(discussion),
        ...placeOf(note.position, head),
        code: excerpt,
      }),
      note: note.id,
      author: note.author?.username,
      date: day(note.created_at),
      internal: ifSet(note.internal ?? note.confidential),
      suggestion_ids: ifAny(pending?.map(({ id }) => id)),
    };
    const [first, ...rest] = textRows(guard.maskProse(note.body ?? ''));
    yield* [{ ...heading, ...first }, ...rest];
  }
}
