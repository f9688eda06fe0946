import { userBasic } from '../entities/accounts.ts';
import type { Call, Json } from '../http/call.ts';
import { found, refusal, unauthorized } from '../http/errors.ts';
import { paginate } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { type Instance, now } from '../model/instance.ts';
import { signedIn } from '../model/permissions.ts';
import { finishTodos } from './activity.ts';
import { actorOf } from './issuables.ts';
import { findIssue } from './issues.ts';
import { findMergeRequest } from './merge-requests.ts';
import { canReadNote, type Issuable, type Note, type Reaction, reactions } from './records.ts';

/** A few of GitLab's emoji, and of the aliases that it stores under another name. */
const EMOJI = ['thumbsup', 'thumbsdown', 'tada', 'heart', 'eyes', 'rocket', 'white_check_mark', 'laughing'];
const ALIASES = new Map(Object.entries({ '+1': 'thumbsup', '-1': 'thumbsdown', satisfied: 'laughing' }));

const reactionEntity = (gitlab: Instance, { id, name, user, createdAt, on }: Reaction): Json => ({
  id,
  name,
  user: userBasic(gitlab, user),
  created_at: createdAt,
  updated_at: createdAt,
  awardable_id: on.id,
  awardable_type: 'kind' in on ? on.kind : 'Note',
  url: null,
});

function awardable(call: Call, item: Issuable): { on: Issuable | Note; given: Reaction[] } {
  const noteId = call.params.integer('note_id');
  const note = item.notes.find((each) => each.id === noteId && canReadNote(call.user, item, each));
  const on = noteId ? found(note, 'Note') : item;
  return { on, given: [...item.project.state.of(reactions)].filter((each) => each.on === on) };
}

/** Every refusal is a 404, with the reason inside its message. */
function add(call: Call, item: Issuable): Json {
  const { gitlab, params } = call;
  const user = signedIn(call);
  const { on, given } = awardable(call, item);
  const name = ALIASES.get(params.required('name')) ?? params.required('name');
  const refused = (why: string): Error => refusal(404, `404 Award Emoji ${why}Not Found`);
  if (item.project.archived) throw refused('');
  if ('system' in on && on.system) throw refused('Awardable cannot add emoji reactions ');
  if (!EMOJI.includes(name)) throw refused('Name is not a valid emoji name ');
  if (given.some((each) => each.user === user && each.name === name))
    throw refused('Name has already been taken ');
  const reaction = { id: gitlab.nextId('reaction'), name, user, createdAt: now(), on };
  item.project.state.of(reactions).add(reaction);
  finishTodos(actorOf(call), item);
  return reactionEntity(gitlab, reaction);
}

function remove(call: Call, item: Issuable): void {
  const id = call.params.integer('award_id');
  const reaction = found(
    awardable(call, item).given.find((each) => each.id === id),
    'Award Emoji',
  );
  if (reaction.user !== call.user && !call.user?.admin) throw unauthorized();
  item.project.state.of(reactions).delete(reaction);
}

export function reactionRoutes(api: Router, gitlab: Instance): void {
  const subjects = { 'issues/:issue_iid': findIssue, 'merge_requests/:merge_request_iid': findMergeRequest };
  for (const [subject, find] of Object.entries(subjects)) {
    for (const part of ['', '/notes/:note_id']) {
      const path = `/projects/:id/${subject}${part}/award_emoji`;
      api.get(path, (call) =>
        paginate(call, awardable(call, find(call)).given).map((each) => reactionEntity(gitlab, each)),
      );
      api.post(path, (call) => add(call, find(call)));
      api.delete(`${path}/:award_id`, (call) => remove(call, find(call)));
    }
  }
}
