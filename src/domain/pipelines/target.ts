import { invalidArgument, notFound, quoted } from '../../errors/errors.ts';
import type { Ref } from '../../gate/effect.ts';
import type { Project } from '../../gate/tool.ts';
import { withoutRefPrefix } from '../../gitlab/gitlab.ts';
import { findBranch, findTag } from '../repository/commits.ts';

/** A branch or tag on which a pipeline can run. */
export interface Target {
  ref: Ref;
  fullName: string;
  /** The shortest that GitLab cannot mistake: in full, if a branch and a tag share the name. */
  name: string;
  commit: string;
  isProtected: boolean;
}

export function refIn(fullName: string): Ref {
  const name = withoutRefPrefix(fullName);
  return fullName.startsWith('refs/tags/') ? { tag: name } : { branch: name };
}

/** All that a name may stand for: a branch, a tag, both or neither. */
export async function targetsNamed(project: Project, typed: string): Promise<Target[]> {
  const name = withoutRefPrefix(typed);
  const [branch, tag] = await Promise.all([findBranch(project, name), findTag(project, name)]);
  return Object.entries({ [`refs/heads/${name}`]: branch, [`refs/tags/${name}`]: tag }).flatMap(
    ([fullName, found]) =>
      found && (typed === name || typed === fullName)
        ? {
            ref: refIn(fullName),
            fullName,
            name: branch && tag ? fullName : name,
            commit: found.commit.id,
            isProtected: found.protected !== false,
          }
        : [],
  );
}

export async function targetOf(project: Project, typed: string): Promise<Target> {
  const [target, other] = await targetsNamed(project, typed);
  if (!target) {
    throw notFound(
      `${project.path} has no branch or tag ${quoted(typed)}. Its default branch is ${project.info.default_branch ?? 'not known'}.`,
    );
  }
  if (!other) return target;
  throw invalidArgument(
    `${quoted(typed)} is both a branch and a tag. Give ${target.fullName} or ${other.fullName}.`,
  );
}
