import * as z from 'zod';
import { CodedError, invalidArgument } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { type Fields, ifAny, ifSet, type Reply } from '../../replies/replies.ts';
import { upstreamOf } from '../forks.ts';
import { branchName, markdown, title } from '../inputs.ts';
import { labelsOf, nameList, People } from '../issues/names.ts';
import { urlOf } from '../merge-requests/merge-request.ts';
import { planMergeRequest } from '../merge-requests/open.ts';
import { unapplied } from '../merge-requests/update.ts';
import { defaultRef, findBranch } from './commits.ts';

/** The merge request that a tool opens for the commit that it makes. */
export const proposalInput = z.object({
  title: title.optional(),
  description: markdown.optional(),
  target: branchName.optional(),
  draft: z.boolean().optional(),
  reviewers: nameList.optional(),
  labels: nameList.optional(),
  upstream: z.boolean().optional().describe('From a fork'),
});

export type Proposal = z.output<typeof proposalInput>;

/** Opens the merge request, and adds what became of it to the commit's reply. */
export type Propose = (committed: Reply) => Promise<Reply>;

/** Checks every name and authorizes the merge request, before the commit is made. */
export async function planProposal(
  own: ProjectContext,
  {
    branch,
    start,
    message,
    merge_request: proposal,
  }: { branch: string; start?: string; message: string; merge_request?: Proposal },
): Promise<Propose> {
  if (!proposal) return async (committed) => committed;
  const fork = proposal.upstream ? own.project : undefined;
  const context = fork ? { ...own, project: await upstreamOf(own) } : own;
  const { project } = context;
  const [startBranch, people, labels] = await Promise.all([
    !proposal.target && start && start !== branch ? findBranch(project, start) : undefined,
    new People(context).all(proposal.reviewers ?? []),
    labelsOf(project).spell(proposal.labels ?? []),
  ]);
  const target = proposal.target ?? startBranch?.name ?? defaultRef(project);
  if (target === branch && !fork) {
    throw invalidArgument(
      `A merge request cannot go from ${branch} to itself. Commit to a new branch, or name another target.`,
    );
  }
  const reviewers = ifAny(people.map(({ id }) => id));
  const subject = message.split(/\r?\n/)[0]!.slice(0, 240);
  const open = await planMergeRequest(
    context,
    { title: subject, ...proposal, source: branch, target, fork },
    { reviewer_ids: reviewers, labels: ifAny(labels)?.join(',') },
  );

  return async (committed) => {
    // The merge request's link is the one to cite.
    const adding = (fields: Fields): Fields => ({
      ...committed.data,
      ...(!!fields.url && { url: undefined }),
      merge_request: fields,
    });
    try {
      const { mergeRequest, existed } = await open();
      const { iid } = mergeRequest;
      const missing = ifAny(unapplied({ reviewer_ids: reviewers, add_labels: labels }, mergeRequest));
      if (missing && !existed)
        context.note("GitLab's Free tier takes one reviewer, and labels need a high enough role.");
      return {
        ...committed,
        changed: [committed.changed, iid && `merge request !${iid}`].filter(Boolean).join(', '),
        data: adding({
          iid,
          target,
          already_open: ifSet(existed),
          not_applied: missing,
          url: iid ? urlOf(project, iid) : undefined,
        }),
      };
    } catch (error) {
      if (!(error instanceof CodedError)) throw error;
      // The commit stands whatever happens here, so the failure is reported beside it.
      const next =
        'The commit landed, but the merge request may not have. Send the same call again to finish: it makes no second commit.';
      return { ...committed, failed: true, data: adding({ error: error.message, next }) };
    }
  };
}
