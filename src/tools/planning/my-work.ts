import * as z from 'zod';
import { date, paging } from '../../domain/inputs.ts';
import { pendingTodos, type Todo } from '../../domain/issues/todos.ts';
import {
  archivedProjects,
  openIssues,
  openMergeRequests,
  standingsAcross,
  type Work,
} from '../../domain/issues/work.ts';
import { mergeStatus } from '../../domain/merge-requests/blockers.ts';
import type { MergeRequest } from '../../domain/merge-requests/merge-request.ts';
import { UNKNOWN_STANDING } from '../../domain/merge-requests/standings.ts';
import { listPage } from '../../domain/paging.ts';
import type { Person } from '../../domain/people/me.ts';
import { joinOwn } from '../../domain/people/own.ts';
import { once } from '../../domain/reading.ts';
import { CodedError, invalidArgument } from '../../errors/errors.ts';
import { type Context, defineTool } from '../../gate/tool.ts';
import type { Pager, Query } from '../../gitlab/gitlab.ts';
import {
  CONTENT_TOKENS,
  day,
  excerpt,
  type Fields,
  ifAny,
  ifSet,
  type Reply,
  type Value,
} from '../../replies/replies.ts';
import { type Section, standUpSections } from './stand-up.ts';
import { type Whose, whose } from './whose.ts';

function todoRow(todo: Todo): Fields {
  const title = todo.target?.title;
  return {
    id: todo.id,
    why: todo.action_name,
    url: todo.target_url,
    title: excerpt(title, 100),
    from: todo.author?.username,
    since: day(todo.created_at),
    text: todo.body === title ? undefined : excerpt(todo.body, 140),
  };
}

function workRow(work: Work, person: Person): Fields {
  return {
    url: work.web_url ?? work.references?.full,
    title: excerpt(work.title, 100),
    author: work.author?.id === person.id ? undefined : work.author?.username,
    draft: ifSet(work.draft),
    status: work.detailed_merge_status && mergeStatus(work as MergeRequest),
    ...(work.detailed_merge_status && UNKNOWN_STANDING),
    due: work.due_date,
    labels: excerpt(work.labels?.join(', '), 80),
    updated: day(work.updated_at),
  };
}

/** `shown` collects the merge request behind each row. */
function sectionsFor(
  context: Context,
  { person, token, signer }: Whose,
  shown: Map<Fields, Work>,
): Map<string, Section> {
  const archived = once(() => archivedProjects(context));
  const mergeRequests = (query: Query): Pager<Work> => openMergeRequests(context, query, archived);
  const rowOf = (item: Work): Fields => {
    const row = workRow(item, person);
    if (row.pipeline) shown.set(row, item);
    return row;
  };
  const work =
    (pager: Pager<Work>, keep = (_: Work): boolean => true): Section =>
    (cursor, options) =>
      listPage(pager, { cursor }, (item) => (keep(item) ? rowOf(item) : undefined), options);
  const { id } = person;
  const byAuthor = (authorId: number): Pager<Work> => mergeRequests({ author_id: authorId });
  const sections = new Map([
    ['to_review', work(mergeRequests({ reviewer_id: id }))],
    ['own_merge_requests', work(signer ? joinOwn(context, signer.id, token.id, byAuthor) : byAuthor(id))],
    ['assigned_merge_requests', work(mergeRequests({ assignee_id: id }), (item) => item.author?.id !== id)],
    ['assigned_issues', work(openIssues(context, { assignee_id: id, order_by: 'due_date', sort: 'asc' }))],
  ]);
  if (id === token.id)
    sections.set('todos', (cursor, options) => listPage(pendingTodos(context), { cursor }, todoRow, options));
  return sections;
}

export const myWork = defineTool({
  name: 'my_work',
  title: 'My work',
  access: 'read',
  description:
    'What needs me today, across projects: reviews, merge requests, issues and to-dos. With `since`, also what was done: a stand-up.',
  input: {
    user: z.string().max(255).optional(),
    since: date.optional(),
    cursor: paging.cursor,
  },
  async run({ user, since, cursor }, context): Promise<Reply> {
    const who = await whose(context, user);
    const { person, token, is } = who;
    if (person.id !== token.id)
      context.note(
        `To-dos are not shown: GitLab shows them only to their owner, and this server acts as ${token.username}.`,
      );
    const [only, place] = cursor?.split('.') ?? [];
    const shown = new Map<Fields, Work>();
    const sections = [
      ...(since ? standUpSections(context, who, since) : []),
      ...sectionsFor(context, who, shown),
    ].filter(([name]) => !cursor || name === only);
    if (sections.length === 0 || (cursor && !place))
      throw invalidArgument(
        'That is not a cursor from my_work. Copy it from the last reply, and give the same since.',
      );
    const options = {
      defaultLimit: cursor ? 100 : 15,
      perPage: 100,
      tokens: CONTENT_TOKENS / sections.length - 50,
    };
    const pages = await Promise.allSettled(sections.map(([, section]) => section(place, options)));
    // GitLab gives up on a list across projects that takes too long, which need not cost the other sections.
    const failures = pages.flatMap((page) => (page.status === 'rejected' ? [page.reason] : []));
    if (failures.length === pages.length) throw failures[0];
    const standings = await standingsAcross(context, [...shown.values()]);
    for (const [row, work] of shown) Object.assign(row, standings.get(work));
    const data: Record<string, Value> = { work_of: `${person.username} (${is})` };
    const cursors: string[] = [];
    for (const [index, page] of pages.entries()) {
      const [name] = sections[index]!;
      if (page.status === 'rejected') {
        if (!(page.reason instanceof CodedError)) throw page.reason;
        data[name] = `not known. ${page.reason.message}`;
        continue;
      }
      const { rows, next } = page.value;
      data[name] = rows;
      if (next.more) cursors.push(`${name}.${next.cursor}`);
    }
    return { data: { ...data, more: cursors.length > 0, cursors: ifAny(cursors) } };
  },
});
