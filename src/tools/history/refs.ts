import { CodedError } from '../../errors.ts';
import type { Project } from '../../gate/project.ts';
import { at } from '../../gitlab/endpoint.ts';
import type { Loose } from '../../gitlab/rest.ts';
import { type Commit, findCommit, incompleteReply, type KnownCommit } from '../repository/commits.ts';

export type Tag = Loose<{ name: string; message: string; commit: Commit; release: object }>;
export type KnownTag = Tag & { commit: KnownCommit };

/** A tag and its commit. Unlike a commit lookup, it cannot be misled by a branch of the same name. */
export async function findTag(project: Project, name: string): Promise<KnownTag | undefined> {
  const tag = await project.rest.find<Tag>(at`repository/tags/${name}`);
  if (tag && !tag.commit?.id) throw incompleteReply("the tag's commit");
  return tag as KnownTag | undefined;
}

/** The commit with this SHA, and never the tip of a branch that is named like one. */
export async function commitBySha(project: Project, sha: string): Promise<KnownCommit> {
  const commit = await findCommit(project, sha);
  if (commit?.id.startsWith(sha)) return commit;
  throw new CodedError('not_found', `${sha} is not a commit of ${project.path}. list_commits shows them.`);
}
