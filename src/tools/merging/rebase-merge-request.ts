import type { Project } from '../../gate/project.ts';
import type { Reply } from '../../gate/reply.ts';
import { projectTool } from '../../gate/tool.ts';
import { at } from '../../gitlab/endpoint.ts';
import type { Loose } from '../../gitlab/rest.ts';
import {
  assertOpen,
  type MergeRequest,
  pinned,
  pinnedHead,
  poll,
  readMergeRequest,
  urlOf,
} from '../merge-requests/merge-request.ts';
import { writeOnce } from '../outcomes.ts';
import { findBranch, incompleteReply } from '../repository/commits.ts';
import type { FileDiff } from '../repository/diffs.ts';
import { shortSha } from '../views.ts';
import { branchAtHead, changedPaths, pathsIn, type Source, writableSource } from './branch-writes.ts';

const PAUSES_MS = [100, 300, 600, 1000, 2000, 3000, 3000];
/** By default GitLab stops a comparison here without saying so. */
const GITLAB_FILE_LIMIT = 1000;

type Comparison = Loose<{ diffs: FileDiff[]; compare_timeout: boolean }>;

/** What the target has changed since the branches parted. A rebase writes that to the source branch too. */
async function incomingPaths(project: Project, mergeRequest: MergeRequest): Promise<string[]> {
  const target = mergeRequest.target_branch && (await findBranch(project, mergeRequest.target_branch));
  if (!target) throw incompleteReply('the target branch');
  const query = { from: mergeRequest.sha, to: target.commit.id };
  const { diffs, compare_timeout: isCut } = await project.rest.get<Comparison>(at`repository/compare`, query);
  return pathsIn(diffs ?? [], !!diffs && !isCut && diffs.length < GITLAB_FILE_LIMIT);
}

/** Undefined while the end is not known. */
async function finished(
  read: () => Promise<MergeRequest>,
  source: Source,
): Promise<{ tip: string; error: MergeRequest['merge_error'] } | undefined> {
  const now = await poll(read, (each) => !each.rebase_in_progress, PAUSES_MS);
  const branch = now.rebase_in_progress ? undefined : await findBranch(source.project, source.branch);
  return branch && { tip: branch.commit.id, error: now.merge_error };
}

export const rebaseMergeRequest = projectTool({
  name: 'rebase_merge_request',
  title: 'Rebase a merge request',
  access: 'destructive',
  description: 'Rebase the source branch onto the target, if the head is still `sha`.',
  input: pinned,
  async run({ iid, sha }, context): Promise<Reply> {
    const { project } = context;
    const mergeRequest = await readMergeRequest(project, iid);
    assertOpen(mergeRequest);
    const head = pinnedHead(mergeRequest, sha);
    const source = await writableSource(context, mergeRequest);
    let listing: Promise<string[][]> | undefined;
    const paths = async (): Promise<string[]> =>
      (
        await (listing ??= Promise.all([
          changedPaths(project, iid, mergeRequest),
          incomingPaths(project, mergeRequest),
        ]))
      ).flat();
    for (const each of new Set([source.project, project]))
      await each.authorizeRef({ branch: source.branch }, paths);
    await branchAtHead(source, head);

    const read = (): Promise<MergeRequest> =>
      readMergeRequest(project, iid, {
        include_rebase_in_progress: true,
        include_diverged_commits_count: true,
      });
    await writeOnce(project.api.mergeRequests.rebase(iid), async () => {
      const now = await read();
      return now.rebase_in_progress || (now.sha !== head && now.diverged_commits_count === 0)
        ? now
        : undefined;
    });
    const end = await finished(read, source).catch(() => undefined);
    const changed = `branch ${source.branch}, merge request !${iid}`;
    const url = urlOf(project, iid);
    if (!end)
      return {
        changed,
        data: { result: 'started: get_merge_request shows the new sha once it is done', url },
      };
    if (end.tip === head && !end.error)
      return { data: { result: 'already up to date', sha: shortSha(head), url } };
    if (end.error) {
      const next = 'Nothing was rebased. If the branches conflict, resolve that on the source branch.';
      return { failed: true, data: { error: end.error, next, url } };
    }
    return {
      changed,
      commit: end.tip,
      data: { result: 'rebased', sha: shortSha(end.tip), was: shortSha(head), url },
    };
  },
});
