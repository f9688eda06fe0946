import { notACursor } from '../../domain/paging.ts';
import { whyNotRun } from '../../domain/search/code-query.ts';
import {
  MAX_PROJECTS_IN_A_CALL,
  openProjects,
  searchEach,
  type Searched,
  searchIndex,
} from '../../domain/search/group-code.ts';
import { CodedError, invalidArgument } from '../../errors/errors.ts';
import { type GroupLists, MAX_SEARCHES } from '../../gate/group-lists.ts';
import type { Context } from '../../gate/tool.ts';
import { CONTENT_TOKENS, costOf, type Fields, ifAny } from '../../replies/replies.ts';

interface Wanted {
  query: string;
  regex?: boolean;
  context?: number;
  ref?: string;
  cursor?: string;
  limit?: number;
}

const DEFAULT_LIMIT = 60;
/** How many projects were searched, or the next page of GitLab's index. */
const CURSOR = /^(after|index)-(\d{1,6})$/;

/** Every project that matches is named. The rows are shared out among them, since another page would search again. */
function resultsOf(searched: Searched[], limit: number): Fields {
  const matching = searched.filter(({ matches }) => matches.length > 0);
  const names = matching.map(({ path }) => path);
  const gaps = searched.flatMap(({ path, gap }) => (gap ? { project: path, why: gap } : []));
  const shown = new Map(matching.map((each) => [each, [] as Fields[]]));
  const turns = matching
    .flatMap((each) => each.matches.map((match, rank) => ({ each, match, rank })))
    .sort((one, other) => one.rank - other.rank);
  let left = CONTENT_TOKENS - 2 * costOf(names) - costOf(gaps);
  for (const { each, match } of turns.slice(0, limit)) {
    const row = { project: each.path, ...match };
    if ((left -= costOf(row)) < 0) break;
    shown.get(each)!.push(row);
  }
  const cut = matching.filter((each) => each.hasMore || shown.get(each)!.length < each.matches.length);
  return {
    not_searched: ifAny(gaps),
    projects: ifAny(names),
    more_matches_in: ifAny(cut.map(({ path }) => path)),
    matches: [...shown.values()].flat(),
  };
}

/** Searches the default branches of a group's open projects, and says which it did not reach. */
export async function searchGroup(context: Context, group: GroupLists, wanted: Wanted): Promise<Fields> {
  const { query, regex, cursor, limit = DEFAULT_LIMIT } = wanted;
  if (wanted.ref) throw invalidArgument("A group's default branches are searched. ref needs one project.");
  if (wanted.context) context.note('Only a search of one project shows context.');
  if (regex && !context.caller.gitEnabled)
    throw new CodedError('feature_unavailable', 'regex needs git over HTTP, which is off. Search for text.');
  const [, kind, place] = CURSOR.exec(cursor ?? '') ?? [];
  if (cursor && !kind) throw notACursor();
  const offset = kind === 'after' ? Number(place) : 0;
  const { listed, complete } = await openProjects(context, group, offset + MAX_PROJECTS_IN_A_CALL);

  const { namespaces, projects } = group.parts;
  const isOnePart = namespaces.length === 1 && projects.length === 0;
  if (kind !== 'after' && isOnePart && listed.length > MAX_SEARCHES && !regex && !whyNotRun(query)) {
    const found = await searchIndex(context, namespaces[0]!, listed, query, Number(place) || 1);
    if (found) {
      return {
        covers: `${found.next ? 'INCOMPLETE: the first matches in ' : ''}GitLab's index of ${namespaces[0]}, which may lag and leaves out large files`,
        ...resultsOf(found.searched, limit),
        more: !!found.next,
        cursor: found.next && `index-${found.next}`,
      };
    }
  }
  if (kind === 'index') throw notACursor();

  const searched = await searchEach(context, listed, offset, wanted);
  const end = offset + searched.length;
  const count = searched.filter(({ gap }) => !gap).length;
  const more = end < listed.length;
  const of = `${complete ? '' : 'over '}${listed.length} projects of ${group.path} that are open to you`;
  if (more)
    context.note(
      'GitLab limits searches, so the other projects were not searched. Send the cursor in a minute, or name a subgroup.',
    );
  else if (!complete) context.note('The other projects cannot be reached from here. Name a subgroup.');
  return {
    covers:
      complete && count === listed.length
        ? `the default branches of all ${of}`
        : `INCOMPLETE: the default branches of ${count}${offset ? ' more' : ''} of the ${of}`,
    ...resultsOf(searched, limit),
    more,
    cursor: more ? `after-${end}` : undefined,
  };
}
