import type { Project } from '../../../gate/tool.ts';
import { type Fields, ifAny, ifSet, type Reply, shortSha } from '../../../replies/replies.ts';
import type { Committed } from './job.ts';

const MAX_NAMED_FILES = 20;

/** The reply for a commit that this call made, or found. `details` are about the files. */
export function commitReply(
  project: Project,
  branch: string,
  { commit, isNewBranch, earlier }: Committed,
  details: Fields,
): Reply {
  const changedSince = ifAny(earlier?.changedSince.slice(0, MAX_NAMED_FILES));
  return {
    changed: `branch ${branch}`,
    commit,
    data: {
      commit,
      branch,
      new_branch: ifSet(isNewBranch),
      ...(earlier ? { files: earlier.files } : details),
      url: `${project.url}/-/commit/${shortSha(commit)}`,
      changed_since: changedSince,
      note:
        earlier &&
        `An earlier call with the same changes made this commit. No second one was made.${changedSince ? ' Later commits changed its files: read them to see what remains.' : ''} To make it again, change the message.`,
    },
  };
}
