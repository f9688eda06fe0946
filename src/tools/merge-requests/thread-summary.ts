import { type ThreadOptions, threadPage } from '../../domain/merge-requests/thread-pages.ts';
import { commentsIn, type Discussion, statusOf } from '../../domain/merge-requests/threads.ts';
import { pagerOf } from '../../domain/paging.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import type { Listing } from '../../gitlab/gitlab.ts';
import { type Fields, ifAny } from '../../replies/replies.ts';

/** Bots post plain comments by the dozen, and the latest say how things stand. */
const LATEST_COMMENTS = 3;

interface Chosen {
  shown: Discussion[];
  counts: Fields;
  isComplete: boolean;
}

/** The open threads, then the plain comments. Those that are left out are counted. */
export function chooseThreads(
  { items, complete }: Listing<Discussion>,
  which: 'asked' | 'latest' | 'none',
): Chosen {
  const having = (status: ReturnType<typeof statusOf>): Discussion[] =>
    items.filter((each) => statusOf(each) === status && commentsIn(each).length > 0);
  const [open, plain] = [having('open'), having(undefined)];
  const latest = plain.slice(-LATEST_COMMENTS);
  // Who asks for the threads wants the open ones, or where there are none, the whole conversation.
  const comments = { asked: open.length > 0 ? latest : plain, latest, none: [] }[which];
  return {
    shown: which === 'none' ? [] : [...open, ...comments],
    counts: {
      open_threads: `${open.length}${complete ? '' : ' or more'}`,
      resolved_threads: having('resolved').length || undefined,
      comments_not_shown: plain.length - comments.length || undefined,
    },
    isComplete: complete,
  };
}

export async function threadFields(
  context: ProjectContext,
  { shown, counts, isComplete }: Chosen,
  options: ThreadOptions,
): Promise<Fields> {
  const { rows, next } = await threadPage(context, pagerOf(shown), {}, options);
  const more = next.more || !isComplete;
  return { ...counts, threads: ifAny(rows), more_threads: more ? 'list_threads shows them all.' : undefined };
}
