import { type CodedError, invalidArgument, notFound } from '../../errors/errors.ts';
import type { Project, ProjectContext } from '../../gate/tool.ts';
import { endpoint, rawRoute, type Route, type Writer } from '../../gitlab/gitlab.ts';
import { posterId } from '../people/me.ts';
import { postable } from '../text/signature.ts';
import { asStored } from '../text/stored-text.ts';
import { readWithTip } from './current.ts';
import { readMergeRequest } from './merge-request.ts';
import { inBatches } from './remarks.ts';
import { subjectName } from './subject.ts';
import {
  commentApi,
  type Discussion,
  everyThread,
  type Note,
  notesRoute,
  shortThreadId,
  statusOf,
  type Subject,
} from './threads.ts';

/** How far back a comment that may have been posted is looked for. */
const MAX_RECENT_NOTES = 500;
const THREAD_ID_LENGTH = 40;

/** A new comment, or with `thread` a reply, a change of its status, or both. */
export interface Comment {
  thread?: string;
  body?: string;
  resolve?: boolean;
}

export interface Outcome {
  thread?: string;
  note?: Note;
  /** An earlier call posted the note. */
  isRepeat?: boolean;
  status?: 'resolved' | 'open';
  wrote?: boolean;
  error?: CodedError;
}

/** What a call saw before it wrote: the newest note, and the source branch's tip. */
interface Memo {
  newestNote: number;
  tip?: string;
}

function unknownThread({ path }: Project, subject: Subject, thread: string): CodedError {
  return notFound(
    `${path} has no ${subjectName(subject)} with the thread ${thread}. Copy its id from list_threads.`,
  );
}

/** The thread, or without one the latest notes. */
async function readPlace(
  project: Project,
  subject: Subject,
  thread: string | undefined,
  count: number,
): Promise<Discussion> {
  if (!thread) return { notes: (await project.gitlab.all(notesRoute(subject, 'desc'), count)).items };
  const found = await project.gitlab.find(
    (api, id) => commentApi(api, subject).threads.show(id, subject.iid, thread) as Promise<Discussion>,
  );
  if (found) return found;
  throw unknownThread(project, subject, thread);
}

async function readPlaces(
  project: Project,
  subject: Subject,
  comments: Comment[],
  count: number,
): Promise<Discussion[]> {
  const { thread: only } = comments[0]!;
  // GitLab finds a thread only by its whole id, and replies show the start of it.
  if (comments.length === 1 && (!only || only.length >= THREAD_ID_LENGTH))
    return [await readPlace(project, subject, only, count)];
  const threads = await everyThread(project, subject);
  return comments.map(({ thread }) => {
    const [found, another] = threads.filter(
      (each) => each.id?.startsWith(thread!) && thread!.startsWith(shortThreadId(each)!),
    );
    if (another)
      throw invalidArgument(
        `Two threads' ids begin with ${thread}. Give one whole: ${found!.id} or ${another.id}.`,
      );
    if (found) return found;
    throw unknownThread(project, subject, thread!);
  });
}

function postRoute(subject: Subject, thread: string | undefined, body: string): Route<Note> {
  return (api, id) => {
    const { notes, threads } = commentApi(api, subject);
    return (
      thread ? threads.addNote(id, subject.iid, thread, body) : notes.create(id, subject.iid, body)
    ) as Promise<Note>;
  };
}

function setResolved(
  project: Project,
  writer: Writer,
  subject: Subject,
  thread: string,
  resolved: boolean,
): Promise<unknown> {
  // gitbeaker cannot resolve an issue's thread.
  const route = rawRoute('PUT', endpoint`${subject.on}s/${subject.iid}/discussions/${thread}`, {
    body: { resolved },
  });
  return writer.send(
    route,
    async () =>
      (statusOf(await readPlace(project, subject, thread, 0)) === 'resolved') === resolved || undefined,
  );
}

/**
 * Checks every comment, then posts them. The same call again posts only what is missing, unless there has been
 * a push since: then words such as "retest" are meant anew.
 */
export function postComments(
  context: ProjectContext,
  subject: Subject,
  comments: Comment[],
): Promise<Outcome[]> {
  const { project } = context;
  return context.repeats(async (earlier: Memo | undefined, remember) => {
    const posts = comments.some(({ body }) => body);
    const [places, poster, tip] = await Promise.all([
      readPlaces(project, subject, comments, earlier ? MAX_RECENT_NOTES : 1),
      posterId(context),
      posts && subject.on === 'merge_request'
        ? readWithTip(context, subject.iid, readMergeRequest(project, subject.iid)).then(([, id]) => id)
        : undefined,
    ]);
    const bodies: (string | undefined)[] = [];
    for (const [index, { thread, body, resolve }] of comments.entries()) {
      // A reply turns a plain comment into a thread.
      if (resolve && !statusOf(places[index]!) && !(body && subject.on === 'merge_request'))
        throw invalidArgument(`${thread} is a plain comment, which cannot be resolved. Leave resolve out.`);
      bodies.push(body && (await postable(context, body)));
    }
    const writer = await project.authorize({ kind: posts ? 'post' : 'mark', object: subjectName(subject) });
    const ids = places.flatMap(({ notes }) => notes?.map((note) => note?.id ?? 0) ?? []);
    const memo =
      earlier && earlier.tip === tip ? earlier : { newestNote: ids.reduce((a, b) => Math.max(a, b), 0), tip };
    await remember(memo);

    const outcomes = comments.map(({ thread }): Outcome => ({ thread }));
    await inBatches(outcomes, async (outcome, index) => {
      const [{ thread: named, resolve }, body, place] = [comments[index]!, bodies[index], places[index]!];
      const thread = named && (place.id ?? named);
      const postedIn = ({ notes }: Discussion): Note | undefined =>
        notes?.find(
          (note) =>
            (note?.id ?? 0) > memo.newestNote &&
            note.author?.id === poster &&
            asStored(note.body) === asStored(body),
        );
      if (body) {
        const posted = postedIn(place);
        const findPosted = (): Promise<Note | undefined> =>
          readPlace(project, subject, thread, MAX_RECENT_NOTES).then(postedIn);
        outcome.note = posted ?? (await writer.send(postRoute(subject, thread, body), findPosted));
        [outcome.isRepeat, outcome.wrote] = [!!posted, !posted];
      }
      if (!thread || resolve === undefined || !(resolve || statusOf(place))) return;
      const status = resolve ? 'resolved' : 'open';
      if (outcome.wrote || statusOf(place) !== status) {
        await setResolved(project, writer, subject, thread, resolve);
        outcome.wrote = true;
      }
      outcome.status = status;
    });
    return outcomes;
  });
}
