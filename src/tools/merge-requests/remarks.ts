import { CodedError, hasCode } from '../../errors.ts';
import type { Project } from '../../gate/project.ts';
import { at } from '../../gitlab/endpoint.ts';
import { writeOnce } from '../outcomes.ts';
import { asStored } from '../stored-text.ts';
import { everyComment } from './posted.ts';
import { type Discussion, discussionsAt, type Note, statusOf } from './threads.ts';

const POSTED_AT_ONCE = 4;

/** An inline comment, or without a position the summary. */
export type Remark = Pick<Note, 'body' | 'position'>;

export interface Delivery extends Remark {
  result: 'posted' | 'already there' | 'already there, resolved' | 'refused' | 'unknown' | 'not sent';
  thread?: Discussion['id'];
  error?: CodedError;
}

function keyOf({ body, position: place }: Remark): string {
  return JSON.stringify([place?.head_sha, place?.new_path, place?.old_line, place?.new_line, asStored(body)]);
}

/** The threads that hold one user's comments, by what each says and where. */
export async function postedBy(
  project: Project,
  iid: number,
  user: Promise<number>,
): Promise<Map<string, Discussion>> {
  const [comments, id] = await Promise.all([everyComment(project, iid), user]);
  const own = comments.filter(({ note }) => note.author?.id === id);
  return new Map(own.map(({ note, thread }) => [keyOf(note), thread]));
}

/** The summary is a plain comment: as a thread it could block the merge until someone resolved it. */
async function send(project: Project, iid: number, { body, position }: Remark): Promise<Discussion> {
  if (!position) return { notes: [await project.rest.post<Note>(at`merge_requests/${iid}/notes`, { body })] };
  return project.rest.post(discussionsAt({ on: 'merge_request', iid }), {
    body,
    position: { position_type: 'text', ...position },
  });
}

/** A few at a time, and the summary once all the others have landed. */
function inBatches(deliveries: Delivery[]): Delivery[][] {
  const inline = deliveries.filter(({ position }) => position);
  const batches: Delivery[][] = [];
  while (inline.length > 0) batches.push(inline.splice(0, POSTED_AT_ONCE));
  return [...batches, deliveries.filter(({ position }) => !position)];
}

/** Posts each remark that is not among the `earlier` ones, once, and stops at a failure. */
export async function deliver(
  project: Project,
  iid: number,
  remarks: readonly Remark[],
  { earlier, user }: { earlier: Map<string, Discussion>; user: Promise<number> },
): Promise<Delivery[]> {
  const distinct = new Map(remarks.map((remark) => [keyOf(remark), remark]));
  const deliveries = [...distinct].map(([key, remark]): Delivery => {
    const thread = earlier.get(key);
    if (!thread) return { ...remark, result: 'not sent' };
    const result = statusOf(thread) === 'resolved' ? 'already there, resolved' : 'already there';
    return { ...remark, result, thread: thread.id };
  });
  const post = async (delivery: Delivery): Promise<void> => {
    const look = async (): Promise<Discussion | undefined> =>
      (await postedBy(project, iid, user)).get(keyOf(delivery));
    try {
      delivery.thread = (await writeOnce(send(project, iid, delivery), look)).id;
      delivery.result = 'posted';
    } catch (error) {
      if (!(error instanceof CodedError)) throw error;
      delivery.error = error;
      delivery.result = hasCode(error, 'outcome_unknown') ? 'unknown' : 'refused';
    }
  };
  for (const batch of inBatches(deliveries.filter(({ result }) => result === 'not sent'))) {
    await Promise.all(batch.map(post));
    if (batch.some(({ error }) => error)) break;
  }
  return deliveries;
}
