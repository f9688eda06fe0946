import { type Call, type Json, Reply } from '../http/call.ts';
import { ApiError, refusal } from '../http/errors.ts';
import { Params } from '../http/params.ts';
import type { Router } from '../http/router.ts';
import { type Instance, now } from '../model/instance.ts';
import { signedIn } from '../model/permissions.ts';
import type { User } from '../model/types.ts';
import { isResolvable, newDiscussion } from './activity.ts';
import { findMergeRequest, MERGE_REQUEST } from './merge-requests.ts';
import { canResolve, postNote } from './notes.ts';
import { readPosition } from './positions.ts';
import type { Discussion, MergeRequest } from './records.ts';

interface Draft {
  id: number;
  request: MergeRequest;
  author: User;
  note: string;
  position?: Params;
  replyTo?: Discussion;
  resolves: boolean;
}

const NO_POSITION = { head_sha: null, new_path: null, position_type: 'text', old_line: null, new_line: null };

const drafts = (): Set<Draft> => new Set();

const draftEntity = ({ id, request, author, note, position, replyTo, resolves }: Draft): Json => ({
  id,
  author_id: author.id,
  merge_request_id: request.id,
  resolve_discussion: resolves,
  discussion_id: replyTo?.id ?? null,
  note,
  commit_id: null,
  line_code: null,
  position: { ...NO_POSITION, ...position?.values },
});

function ownDrafts(call: Call): Draft[] {
  const [user, request] = [signedIn(call), findMergeRequest(call)];
  return [...call.gitlab.state.of(drafts)].filter((each) => each.request === request && each.author === user);
}

function findDraft(call: Call): Draft {
  const draft = ownDrafts(call).find(({ id }) => id === call.params.integer('draft_note_id'));
  if (!draft) throw refusal(404, '404 Not found');
  return draft;
}

/** A draft's line is not checked, and its quick actions run only when it is published. */
function create(call: Call): Json {
  const { gitlab, params } = call;
  const [author, request] = [signedIn(call), findMergeRequest(call)];
  const threadId = params.string('in_reply_to_discussion_id');
  const replyTo = request.discussions.get(threadId ?? '');
  const resolves = params.boolean('resolve_discussion') ?? false;
  if (threadId && !replyTo) throw refusal(400, { base: ['Thread to reply to cannot be found'] });
  if (resolves && !(replyTo && isResolvable(request, replyTo) && canResolve(author, request, replyTo)))
    throw refusal(400, { base: ['User is not allowed to resolve thread'] });
  if (replyTo && ownDrafts(call).some((other) => other.replyTo === replyTo))
    throw refusal(400, { author_id: ['has already been taken'] });
  const fields = { note: params.filled('note'), position: params.object('position') };
  const draft = { id: gitlab.nextId('draft note'), request, author, replyTo, resolves, ...fields };
  gitlab.state.of(drafts).add(draft);
  return draftEntity(draft);
}

async function threadFor(gitlab: Instance, { request, replyTo, position }: Draft): Promise<Discussion> {
  if (replyTo) return replyTo;
  const isPlaced =
    position?.string('position_type') !== 'text' ||
    position.integer('old_line') ||
    position.integer('new_line');
  return newDiscussion(gitlab, {
    individual: false,
    position: position && isPlaced ? await readPosition(request, position) : undefined,
  });
}

/** A draft that makes no valid note, such as one on a line outside the diff, is dropped without a word. */
async function publish(call: Call, chosen: Draft[]): Promise<Reply> {
  for (const draft of chosen) {
    const { request, author, note, replyTo, resolves } = draft;
    try {
      const thread = await threadFor(call.gitlab, draft);
      await postNote({ ...call, params: new Params({ body: note }) }, request, thread);
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 400) throw error;
    }
    // Unlike a plain reply, a draft that does not resolve its thread reopens it.
    for (const each of replyTo?.notes ?? [])
      each.resolution = resolves ? (each.resolution ?? { by: author, at: now() }) : undefined;
    call.gitlab.state.of(drafts).delete(draft);
  }
  return new Reply(204);
}

export function draftNoteRoutes(api: Router, gitlab: Instance): void {
  const base = `${MERGE_REQUEST}/draft_notes`;
  api.get(base, (call) => ownDrafts(call).map(draftEntity));
  api.post(base, create);
  api.post(`${base}/bulk_publish`, (call) => publish(call, ownDrafts(call)));
  api.get(`${base}/:draft_note_id`, (call) => draftEntity(findDraft(call)));
  // A change that gives no position takes the draft off its line.
  api.put(`${base}/:draft_note_id`, (call) => {
    const note = call.params.string('note');
    if (!note) throw refusal(400, '400 Bad request - Missing params to modify');
    return draftEntity(Object.assign(findDraft(call), { note, position: call.params.object('position') }));
  });
  api.delete(`${base}/:draft_note_id`, (call) => void gitlab.state.of(drafts).delete(findDraft(call)));
  api.put(`${base}/:draft_note_id/publish`, (call) => publish(call, [findDraft(call)]));
}
