import { hasCode, invalidArgument, notFound, quoted } from '../../errors/errors.ts';
import type { GroupLists } from '../../gate/group-lists.ts';
import type { Context, Project } from '../../gate/tool.ts';
import { endpoint, pageOf, type Query, rawRoute, splitLink } from '../../gitlab/gitlab.ts';
import type { Scope } from '../groups.ts';
import { date } from '../inputs.ts';
import { findMe, isMe, userNamed } from '../people/me.ts';
import { orUndefined } from '../reading.ts';
import { bareName, isNone, labelsOf, type Milestone, milestonesOf, People } from './names.ts';

export const periodInput = {
  created_after: date.optional(),
  created_before: date.optional(),
  updated_after: date.optional(),
  updated_before: date.optional(),
};

type Period = Partial<Record<`${'created' | 'updated' | 'merged'}_${'after' | 'before'}`, string>>;

/** The filters that lists of issues and of merge requests share. */
export interface Filters extends Period {
  labels?: string[];
  assignee?: string;
  author?: string;
  reviewer?: string;
  milestone?: string;
}

interface Names {
  person(typed: string): Promise<number>;
  labels(typed: string[]): Promise<string[]>;
  milestone(typed: string): Promise<string | null | undefined>;
}

/** In a group each takes a request. */
const MAX_SPELLED_LABELS = 5;

/** The values that GitLab's filters take in place of a name. */
export function wildcard(typed: string | undefined): string | undefined {
  if (isNone(typed)) return 'None';
  return typed?.toLowerCase() === 'any' ? 'Any' : undefined;
}

function isMilestoneLink(typed: string): boolean {
  return typed.includes('/-/milestones/');
}

async function linkedMilestone({ projects }: Context, project: Project, url: string): Promise<Milestone> {
  const page = pageOf(splitLink(url));
  const owner = await orUndefined(projects.open(url), 'not_found');
  const iids = page.kind === 'numbered' && owner?.id === project.id ? [page.number] : undefined;
  const [found] = iids ? await project.gitlab.first((api, id) => api.milestones.all(id, { iids })) : [];
  if (found?.title && found.iid === iids?.[0]) return found;
  throw notFound(`That link names no milestone of ${project.path}. Give its title.`);
}

function namesInProject(context: Context, project: Project): Names {
  const people = new People({ ...context, project });
  return {
    async person(typed) {
      try {
        return (await people.get(typed)).id;
      } catch (error) {
        // Outsiders and former members have issues too.
        const outsider = hasCode(error, 'not_found') && (await userNamed(context, typed));
        if (!outsider) throw error;
        return outsider.id;
      }
    },
    labels: (typed) => labelsOf(project).spell(typed),
    milestone: async (typed) =>
      (
        await (isMilestoneLink(typed)
          ? linkedMilestone(context, project, typed)
          : milestonesOf(project).get(typed))
      ).title,
  };
}

/** A group's names include those of closed projects, so they only mend letter case. None is suggested or refused. */
function namesInGroup(context: Context, group: GroupLists): Names {
  async function spell(list: 'labels' | 'milestones', search: string, options: Query): Promise<string> {
    const route = rawRoute<{ name: string; title: string }[]>('GET', endpoint`${list}`, {
      query: { search, ...options },
    });
    const known = (await orUndefined(group.names.first(route)))?.map(({ name, title }) => name ?? title);
    if (known?.includes(search)) return search;
    return known?.find((name) => name?.toLowerCase() === search.toLowerCase()) ?? search;
  }
  const everywhere = { include_descendant_groups: true, only_group_labels: false };
  return {
    async person(typed) {
      const person = await (isMe(typed) ? findMe(context) : userNamed(context, typed));
      if (!person) throw notFound(`No GitLab user is known as ${quoted(typed)}. Give the username.`);
      return person.id;
    },
    labels: (typed) =>
      Promise.all(
        typed
          .map((name) => bareName(name, '~'))
          .map(async (name, index) =>
            index < MAX_SPELLED_LABELS ? spell('labels', name, everywhere) : name,
          ),
      ),
    milestone(typed) {
      if (isMilestoneLink(typed)) throw invalidArgument("In a group, give the milestone's title.");
      return spell('milestones', bareName(typed, '%'), {
        include_ancestors: true,
        include_descendants: true,
      });
    },
  };
}

function assertInOrder(period: Period): void {
  for (const field of ['created', 'updated', 'merged'] as const) {
    if (Date.parse(period[`${field}_after`] ?? '') >= Date.parse(period[`${field}_before`] ?? ''))
      throw invalidArgument(
        `${field}_before must be later than ${field}_after. A day means its start, so for one day give the next as ${field}_before.`,
      );
  }
}

/**
 * GitLab answers a name that it does not know with an empty list, so each is settled first.
 * An author of "me" is left to `writtenByCaller`.
 */
export async function filterQuery(context: Context, scope: Scope, filters: Filters): Promise<Query> {
  assertInOrder(filters);
  const names = scope.group ? namesInGroup(context, scope.group) : namesInProject(context, scope.project);
  const { labels: typed = [], created_after, created_before, updated_after, updated_before } = filters;
  const [labels, assignee, reviewer, author, milestone] = await Promise.all([
    (typed.length === 1 && wildcard(typed[0])) || names.labels(typed).then((all) => all.join(',')),
    filters.assignee && (wildcard(filters.assignee) ?? names.person(filters.assignee)),
    filters.reviewer && (wildcard(filters.reviewer) ?? names.person(filters.reviewer)),
    filters.author && !isMe(filters.author) ? names.person(filters.author) : undefined,
    filters.milestone && (wildcard(filters.milestone) ?? names.milestone(filters.milestone)),
  ]);
  return {
    labels: labels || undefined,
    assignee_id: assignee,
    reviewer_id: reviewer,
    author_id: author,
    milestone: milestone ?? undefined,
    created_after,
    created_before,
    updated_after,
    updated_before,
  };
}
