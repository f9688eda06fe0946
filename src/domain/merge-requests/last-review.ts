import * as z from 'zod';
import { invalidArgument, notFound } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { commitSha } from '../inputs.ts';
import { isMe, posterId, sharesToken } from '../people/me.ts';
import { existing } from './merge-request.ts';
import { everyThread, type Note } from './threads.ts';

const MAX_VERSIONS = 300;
const VERDICT = /^(?:approved this merge request|requested changes)/;

/** A commit that was reviewed, or "me" for the one that the caller last reviewed. */
export const reviewed = z
  .string()
  .toLowerCase()
  .refine(
    (typed) => isMe(typed) || commitSha.safeParse(typed).success,
    'must be the commit SHA that you reviewed, or "me"',
  )
  .meta({ revision: true });

/** The merge request's head at the time of the caller's last new thread or verdict. */
export async function lastReviewed(context: ProjectContext, iid: number): Promise<string> {
  const { project } = context;
  if (sharesToken(context))
    throw invalidArgument(
      'Everyone shares one GitLab user here, so your review cannot be told from others. Give its sha.',
    );
  const [user, threads, versions] = await Promise.all([
    posterId(context),
    everyThread(project, { on: 'merge_request', iid }),
    existing(
      project,
      iid,
      project.gitlab.all((api, id) => api.mergeRequests.allDiffVersions(id, iid), MAX_VERSIONS),
    ),
  ]);
  const isReview = ({ author, system, body }: Note): boolean =>
    author?.id === user && (!system || VERDICT.test(body ?? ''));
  // A reply in a thread says nothing of what was pushed before it.
  const reviews = threads.flatMap(({ notes }) => notes?.[0] ?? []).filter(isReview);
  const at = Math.max(...reviews.map((note) => Date.parse(note.created_at ?? '')));
  // GitLab lists the newest version first.
  const sha = versions.items.find((version) => Date.parse(version.created_at ?? '') <= at)?.head_commit_sha;
  if (sha) return sha;
  throw notFound(
    'No recent comment or verdict of yours was found here. Give the sha that you reviewed, or leave since out.',
  );
}
