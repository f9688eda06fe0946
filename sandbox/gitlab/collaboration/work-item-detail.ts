import { isPaid } from '../delivery/edition.ts';
import { connection } from '../graphql/arguments.ts';
import { globalId } from '../graphql/operations.ts';
import type { Call, Json } from '../http/call.ts';
import { issuableUrl } from './issuables.ts';
import { linkType, otherEnd } from './issue-links.ts';
import { closingMergeRequests, relatedMergeRequests } from './mentions.ts';
import {
  canRead,
  canReadNote,
  type Discussion,
  type Epic,
  type Issue,
  issuesOf,
  type MergeRequest,
} from './records.ts';
import { isVisible, relative, statusOf, WITH_STATUS } from './work-items.ts';

export const discussionId = ({ id }: Discussion): string => `gid://gitlab/Discussion/${id}`;

function summary({ gitlab }: Call, item: Issue | Epic): Json {
  const webUrl =
    item.kind === 'Epic'
      ? `${gitlab.url}/groups/${item.group.fullPath}/-/epics/${item.iid}`
      : issuableUrl(gitlab, item);
  return { ...relative(item), webUrl };
}

function hierarchy(call: Call, item: Issue | Epic): Json {
  const parent = item.kind === 'Issue' ? item.parent : undefined;
  const children = [...call.gitlab.projects.values()]
    .flatMap(issuesOf)
    .filter((each) => each.parent === item && isVisible(call, each));
  return {
    parent: parent && isVisible(call, parent) ? summary(call, parent) : null,
    children: { nodes: children.map((child) => summary(call, child)) },
  };
}

function linkedItems(call: Call, issue: Issue): Json {
  const nodes = issue.links
    .filter((link) => isVisible(call, otherEnd(link, issue)))
    .map((link) => ({ linkType: linkType(link, issue), workItem: summary(call, otherEnd(link, issue)) }));
  const open = issue.links.filter(({ blocks, source }) => blocks && source.state === 'opened');
  const blockedByCount = open.filter(({ target }) => target === issue).length;
  return {
    blocked: blockedByCount > 0,
    blockedByCount,
    blockingCount: open.length - blockedByCount,
    linkedItems: { nodes },
  };
}

function development({ gitlab, user }: Call, issue: Issue): Json {
  const nodes = (requests: MergeRequest[]): Json[] =>
    requests
      .filter((request) => canRead(user, request))
      .map((request) => {
        const { iid, title, state, sourceBranch } = request;
        return { iid: `${iid}`, title, webUrl: issuableUrl(gitlab, request), state, sourceBranch };
      });
  return {
    relatedMergeRequests: { nodes: nodes(relatedMergeRequests(gitlab, issue)) },
    closingMergeRequests: {
      nodes: nodes(closingMergeRequests(gitlab, issue)).map((mergeRequest) => ({ mergeRequest })),
    },
  };
}

function discussions(call: Call, issue: Issue): Json {
  const rows = [...issue.discussions.values()].filter(({ notes }) =>
    notes.every((note) => canReadNote(call.user, issue, note)),
  );
  if (call.params.string('sort') === 'CREATED_DESC') rows.reverse();
  const present = (discussion: Discussion): Json => ({
    id: discussionId(discussion),
    notes: {
      nodes: discussion.notes.map(({ id, body, system, internal, createdAt, author }) => ({
        id: globalId('Note', id),
        body,
        system,
        internal,
        createdAt,
        author: { username: author.username },
      })),
    },
  });
  return connection(call, rows, present, 'pageSize');
}

/** By the end of their type's name. */
function widgetsOf(call: Call, issue: Issue): Record<string, () => Json> {
  const { labels, assignees, milestone, iteration } = issue;
  return {
    Labels: () => ({
      labels: {
        nodes: labels.map(({ id, name, color }) => ({ id: globalId('Label', id), title: name, color })),
      },
    }),
    Assignees: () => ({ assignees: { nodes: assignees.map(({ username, name }) => ({ username, name })) } }),
    StartAndDueDate: () => ({ startDate: issue.startDate ?? null, dueDate: issue.dueDate }),
    Milestone: () => ({
      milestone: milestone ? { id: globalId('Milestone', milestone.id), title: milestone.title } : null,
    }),
    TimeTracking: () => ({ timeEstimate: issue.timeEstimate ?? 0, totalTimeSpent: issue.timeSpent ?? 0 }),
    LinkedItems: () => linkedItems(call, issue),
    Development: () => development(call, issue),
    Notes: () => ({ discussions: discussions(call, issue) }),
    ...(isPaid(call.gitlab) && {
      Status: () => ({ status: WITH_STATUS.includes(issue.type) ? statusOf(issue) : null }),
      Weight: () => ({ weight: issue.weight }),
      HealthStatus: () => ({ healthStatus: issue.healthStatus ?? null }),
      Iteration: () => ({
        iteration: iteration
          ? { ...iteration, id: globalId('Iteration', iteration.id), group: undefined }
          : null,
      }),
    }),
  };
}

/** A work item, with the widgets that the document names. */
export function workItemDetail(call: Call, item: Issue | Epic, document: string): Json {
  const all = { Hierarchy: () => hierarchy(call, item), ...(item.kind === 'Issue' && widgetsOf(call, item)) };
  const widgets = Object.entries(all)
    .filter(([name]) => document.includes(`WorkItemWidget${name}`))
    .map(([name, fields]) => ({ __typename: `WorkItemWidget${name}`, ...fields() }));
  return {
    ...summary(call, item),
    ...(item.kind === 'Issue' && {
      description: item.description,
      author: { username: item.author.username },
      createdAt: item.createdAt,
      closedAt: item.closure?.at ?? null,
    }),
    widgets,
  };
}
