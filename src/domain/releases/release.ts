import type { ReleaseSchema } from '@gitbeaker/core';
import { CodedError, conflict, hasCode } from '../../errors/errors.ts';
import type { Project } from '../../gate/tool.ts';
import type { Loose, Pager, Writer } from '../../gitlab/gitlab.ts';
import { shortSha } from '../../replies/replies.ts';
import { findTag, type KnownTag } from '../repository/commits.ts';
import { type NewRef, pushNew } from '../repository/push.ts';

export type Release = Loose<ReleaseSchema & { upcoming_release: boolean }>;

export function findRelease(project: Project, tag: string): Promise<Release | undefined> {
  return project.gitlab.find((api, id) => api.releases.show(id, tag));
}

export function releasePager({ gitlab }: Project): Pager<Release> {
  return gitlab.pager((api, id) => api.releases.all(id));
}

export function releaseUrl(project: Project, tag: string): string {
  return `${project.url}/-/releases/${encodeURIComponent(tag)}`;
}

export function assertAt({ commit: { id } }: KnownTag, tag: string, commit: string): void {
  if (id === commit) return;
  throw conflict(
    `The tag ${tag} already exists, at ${shortSha(id)} and not at ${shortSha(commit)}. Choose another name.`,
  );
}

/** A step of its own: asked for both at once, GitLab would release a tag of that name wherever it points. */
async function sendTag(
  project: Project,
  writer: Writer,
  tag: string,
  commit: string,
  message?: string,
): Promise<void> {
  try {
    await writer.send((api, id) => api.tags.create(id, tag, commit, { message }));
  } catch (error) {
    if (!hasCode(error, 'outcome_unknown', 'gitlab_refused')) throw error;
    const found = await findTag(project, tag).catch(() => undefined);
    if (!found) throw error;
    assertAt(found, tag, commit);
  }
}

export type NewTag = NewRef & { commit: string };

/** With a message, the tag is an annotated one. */
export async function createTag(
  project: Project,
  tag: string,
  { commit, ...made }: NewTag,
  message: string | undefined,
): Promise<void> {
  await sendTag(project, await project.authorize(pushNew(project, made, commit)), tag, commit, message);
}

export interface ReleaseText {
  name: string;
  description: string;
}

export function holds(release: Release | undefined, { name, description }: ReleaseText): boolean {
  return release?.name === name && (release.description ?? '') === description;
}

export function releasedOtherwise(tag: string): CodedError {
  return conflict(
    `${tag} is already released, with another name or other notes. To correct them, give the version that list_releases shows for the tag.`,
  );
}

/** Publishes a release of a tag, and first makes the tag if `made` is given. */
export async function publishRelease(
  project: Project,
  tag: string,
  text: ReleaseText,
  made: NewTag | undefined,
): Promise<void> {
  const tagWriter = made && (await project.authorize(pushNew(project, made, made.commit)));
  const writer = await project.authorize({ kind: 'release', ref: { tag } });
  if (tagWriter) await sendTag(project, tagWriter, tag, made.commit);
  try {
    await writer.send((api, id) => api.releases.create(id, { tagName: tag, ...text }));
  } catch (error) {
    if (!(error instanceof CodedError)) throw error;
    // A pipeline that the new tag started may have published a release of its own.
    const isThere = error.code === 'outcome_unknown' || error.facts.status === 409;
    const found = isThere ? await findRelease(project, tag).catch(() => undefined) : undefined;
    if (holds(found, text)) return;
    const cause = found ? releasedOtherwise(tag) : error;
    if (!made) throw cause;
    throw new CodedError(
      cause.code,
      `${cause.message}${found ? '' : ' The same call again finishes the release.'}`,
      {
        ...cause.facts,
        changed: `tag ${tag} at ${shortSha(made.commit)}`,
      },
    );
  }
}
