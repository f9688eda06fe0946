import * as z from 'zod';
import { branchName, title } from '../../domain/inputs.ts';
import { stateOf } from '../../domain/issues/issue.ts';
import { isNone, labelsOf, milestonesOf, nameList, oneName, People } from '../../domain/issues/names.ts';
import {
  type MergeRequest,
  mergeRequestNumber,
  readMergeRequest,
  urlOf,
  usernames,
} from '../../domain/merge-requests/merge-request.ts';
import { draftTitle, isDraftTitle, planMergeRequest } from '../../domain/merge-requests/open.ts';
import { type Attributes, unapplied, updateMergeRequest } from '../../domain/merge-requests/update.ts';
import { defaultRef, findBranch } from '../../domain/repository/commits.ts';
import {
  DESCRIPTION_TEXTS,
  type DescriptionChange,
  descriptionInputs,
  descriptionVersion,
  withDescriptionChange,
} from '../../domain/text/description.ts';
import { conflict, invalidArgument, notFound, quoted } from '../../errors/errors.ts';
import { type ArgsOf, type Project, type ProjectContext, projectName, projectTool } from '../../gate/tool.ts';
import { ifAny, type Reply, shortSha } from '../../replies/replies.ts';
import { summaryOf } from './views.ts';

const input = {
  iid: mergeRequestNumber.optional(),
  source: branchName.optional(),
  source_project: projectName.optional().describe('A fork'),
  target: branchName.optional(),
  title: title.optional(),
  ...descriptionInputs,
  draft: z.boolean().optional(),
  state: stateOf('opened', 'closed').optional(),
  assignees: nameList.optional(),
  reviewers: nameList.optional(),
  add_labels: nameList.optional(),
  remove_labels: nameList.optional(),
  milestone: oneName.optional(),
  squash: z.boolean().optional(),
  remove_source_branch: z.boolean().optional(),
};

type Args = ArgsOf<typeof input>;

async function assertBranch(project: Project, name: string | undefined): Promise<void> {
  if (name === undefined || (await findBranch(project, name))) return;
  throw notFound(
    `${project.path} has no branch ${quoted(name)}. Its default branch is ${defaultRef(project)}; list_refs shows the others.`,
  );
}

/** Every name is checked before anything is written. */
async function resolveNames(context: ProjectContext, args: Args): Promise<Attributes> {
  const { project } = context;
  const people = new People(context);
  const labels = labelsOf(project);
  const idsOf = async (names: string[] | undefined): Promise<number[] | undefined> =>
    names && (await people.all(names.filter((name) => !isNone(name)))).map(({ id }) => id);
  const [assignees, reviewers, added, removed, milestone] = await Promise.all([
    idsOf(args.assignees),
    idsOf(args.reviewers),
    args.add_labels?.length ? labels.spell(args.add_labels) : undefined,
    args.remove_labels?.length ? labels.spell(args.remove_labels) : undefined,
    args.milestone && !isNone(args.milestone) ? milestonesOf(project).get(args.milestone) : undefined,

    assertBranch(project, args.target),
  ]);
  return {
    assignee_ids: assignees,
    reviewer_ids: reviewers,
    add_labels: added,
    remove_labels: removed,
    milestone_id: isNone(args.milestone) ? 0 : (milestone?.id ?? undefined),
    squash: args.squash,
    ...(args.remove_source_branch !== undefined && { remove_source_branch: args.remove_source_branch }),
  };
}

function saved(
  context: ProjectContext,
  result: string,
  now: MergeRequest,
  asked: Attributes = {},
): Reply['data'] {
  const ignored = unapplied(asked, now);
  if (ignored.length > 0) {
    context.note(
      `GitLab did not apply all of: ${ignored.join(', ')}. Its Free tier takes one assignee and one reviewer, and some changes need a higher role.`,
    );
  }
  return {
    result,
    ...summaryOf(now),
    author: undefined,
    sha: shortSha(now.sha),
    version: descriptionVersion(now.description, context.guard),
    url: now.iid ? urlOf(context.project, now.iid) : undefined,
  };
}

async function create(context: ProjectContext, args: Args): Promise<Reply> {
  const { source, target = defaultRef(context.project), title, draft } = args;
  if (!source || !title)
    throw invalidArgument('Give source and title to open a merge request, or iid to change one.');
  if (args.edits?.length || args.append || args.remove_labels?.length || args.state === 'closed')
    throw invalidArgument(
      'iid is missing: edits, append, remove_labels and state change an existing merge request.',
    );
  const opened = args.source_project ? await context.projects.open(args.source_project) : context.project;
  const fork = opened.id === context.project.id ? undefined : opened;
  if (source === target && !fork)
    throw invalidArgument(`source and target are both ${source}. Name another branch.`);
  await context.guard.checkWrite(args.description ?? '', undefined, 'description');
  const [attributes] = await Promise.all([resolveNames(context, args), assertBranch(opened, source)]);
  const { add_labels: labels, ...others } = attributes;
  const open = await planMergeRequest(
    context,
    { source, target, title, description: args.description, draft, fork },
    { ...others, labels: labels?.join(',') },
  );
  const { mergeRequest, existed } = await open();
  if (existed)
    return { data: saved(context, 'already open, and left as it is: give iid to change it', mergeRequest) };
  return {
    changed: `merge request !${mergeRequest.iid ?? '?'}`,
    data: saved(context, 'opened', mergeRequest, attributes),
  };
}

/** A new title keeps a draft a draft: losing the prefix would let it be merged. */
function nextTitle({ title, draft }: Args, stored: MergeRequest): string | undefined {
  const before = stored.title ?? '';
  const next = draftTitle(title ?? before, draft ?? (title && isDraftTitle(before) ? true : undefined));
  return next === before ? undefined : next;
}

async function change(
  context: ProjectContext,
  iid: number,
  args: Args,
  description: DescriptionChange,
): Promise<Reply> {
  const { project } = context;
  const naming = resolveNames(context, args);
  const read = (): Promise<MergeRequest> => readMergeRequest(project, iid);
  // Text that is built on the stored one is read last, so that a colleague's edit has the least time to come between.
  const rewrites = [args.draft, args.title, args.description, args.edits, args.append].some(
    (each) => each !== undefined,
  );
  const [names, stored] = await Promise.all([naming, rewrites ? naming.then(read) : read()]);
  if (args.source_project || (args.source && args.source !== stored.source_branch))
    throw invalidArgument('The source of a merge request cannot change. Leave iid out to open a new one.');
  if (args.state && stored.state === 'merged')
    throw conflict('The merge request is merged, so it cannot be closed or reopened.');
  const attributes: Attributes = {
    ...names,
    title: nextTitle(args, stored),
    description: await description.next(stored.description),
    target_branch: args.target === stored.target_branch ? undefined : args.target,
    state_event:
      args.state && args.state !== stored.state ? (args.state === 'closed' ? 'close' : 'reopen') : undefined,
  };
  if (Object.values(attributes).every((value) => value === undefined))
    return { data: saved(context, 'nothing to change', stored) };
  const now = await updateMergeRequest(project, iid, attributes);
  const dropped = (role: 'assignees' | 'reviewers'): string[] | undefined =>
    now[role]
      ? ifAny(usernames(stored[role]).filter((name) => !usernames(now[role]).includes(name)))
      : undefined;
  return {
    changed: `merge request !${iid}`,
    data: {
      ...saved(context, 'updated', { ...now, iid }, attributes),
      removed_assignees: dropped('assignees'),
      removed_reviewers: dropped('reviewers'),
    },
  };
}

export const saveMergeRequest = projectTool({
  name: 'save_merge_request',
  title: 'Open or change a merge request',
  access: 'write',
  overwrites: true,
  checksOwnText: DESCRIPTION_TEXTS,
  description: 'Open a merge request from branch `source`, or with `iid` change one.',
  input,
  run(args, context): Promise<Reply> {
    const { iid } = args;
    if (!iid) return create(context, args);
    return withDescriptionChange(context, `merge request ${context.project.id} ${iid}`, args, (description) =>
      change(context, iid, args, description),
    );
  },
});
