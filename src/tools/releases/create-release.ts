import * as z from 'zod';
import { commitSha, markdown, tagName, title } from '../../domain/inputs.ts';
import { correctRelease } from '../../domain/releases/correct.ts';
import {
  assertAt,
  createTag,
  findRelease,
  holds,
  type NewTag,
  publishRelease,
  releasedOtherwise,
  releaseUrl,
} from '../../domain/releases/release.ts';
import { commitBySha, findBranch, findTag } from '../../domain/repository/commits.ts';
import { newRef } from '../../domain/repository/push.ts';
import { withRefLock } from '../../domain/repository/refs.ts';
import { postable } from '../../domain/text/signature.ts';
import { conflict, invalidArgument } from '../../errors/errors.ts';
import { type ArgsOf, type ProjectContext, projectTool } from '../../gate/tool.ts';
import { inUrl, type Reply } from '../../replies/replies.ts';

const input = {
  tag: tagName,
  sha: commitSha.optional(),
  name: title.optional(),
  notes: markdown.optional(),
  tag_only: z.boolean().optional(),
  version: z.string().max(100).optional().describe('From list_releases, to correct name or notes'),
};

type Args = ArgsOf<typeof input>;

/** The commit to tag, and the tag to make unless it is there already. */
async function findPlace(
  { project }: ProjectContext,
  { tag, sha }: Args,
): Promise<{ commit: string; newTag?: NewTag }> {
  if (!sha) throw invalidArgument('sha is missing. Give the commit that prepare_release named.');
  const made = newRef(project, { tag }, { early: true });
  const [{ id: commit }, existing, branch] = await Promise.all([
    commitBySha(project, sha),
    findTag(project, tag),
    findBranch(project, tag),
  ]);
  if (existing) assertAt(existing, tag, commit);
  else if (branch) {
    throw conflict(
      `A branch is named ${tag}, and git would then read the tag wherever the branch is meant. Choose another name.`,
    );
  }
  return { commit, newTag: existing ? undefined : { ...made, commit } };
}

async function release(context: ProjectContext, args: Args): Promise<Reply> {
  const { project } = context;
  const { tag, name = tag, notes = '' } = args;
  const [{ commit, newTag }, released, description] = await Promise.all([
    findPlace(context, args),
    findRelease(project, tag),
    postable(context, notes),
  ]);
  const data = { tag, url: releaseUrl(project, tag) };
  if (!newTag && holds(released, { name, description }))
    return { data: { ...data, note: 'This release was already there. No second one was made.' } };
  if (released) throw releasedOtherwise(tag);
  await publishRelease(project, tag, { name, description }, newTag);
  return { changed: `${newTag ? 'tag and ' : ''}release ${tag}`, commit, data };
}

async function tagAlone(context: ProjectContext, args: Args): Promise<Reply> {
  const { tag, name, notes, version } = args;
  if (name || version)
    throw invalidArgument("tag_only takes no name or version. Its notes become the tag's message.");
  const { commit, newTag } = await findPlace(context, args);
  const data = { tag, commit, url: `${context.project.url}/-/tags/${inUrl(tag)}` };
  if (!newTag)
    return { data: { ...data, note: 'The tag was already there, at this commit, and is left as it is.' } };
  await createTag(context.project, tag, newTag, notes);
  return { changed: `tag ${tag}`, commit, data };
}

async function correct(context: ProjectContext, args: Args, version: string): Promise<Reply> {
  const { tag, name, notes, sha } = args;
  if (!name && !notes) throw invalidArgument('Give the name or the notes that the release should have.');
  const existing = sha && (await findTag(context.project, tag));
  if (existing && !existing.commit.id.startsWith(sha)) assertAt(existing, tag, sha);
  const data = { tag, url: releaseUrl(context.project, tag) };
  if (await correctRelease(context, { tag, name, notes, version }))
    return { changed: `release ${tag}`, data };
  return { data: { ...data, note: 'The release had this name and these notes already.' } };
}

export const createRelease = projectTool({
  name: 'create_release',
  title: 'Create or correct a release',
  access: 'write',
  overwrites: true,
  destructiveWhen: 'a new protected tag holds changed CI configuration',
  description: 'Tag `sha`, the commit from prepare_release, and publish a release. Safe to send again.',
  input,
  run: (args, context) =>
    withRefLock(context, context.project, { tag: args.tag }, () => {
      if (args.tag_only) return tagAlone(context, args);
      return args.version ? correct(context, args, args.version) : release(context, args);
    }),
});
