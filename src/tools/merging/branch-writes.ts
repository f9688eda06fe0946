import { CodedError } from '../../errors.ts';
import type { Project } from '../../gate/project.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { filesAsRead, listsEveryFile } from '../merge-requests/changes.ts';
import { headMoved, type MergeRequest, sourceProject } from '../merge-requests/merge-request.ts';
import { type Branch, findBranch, incompleteReply } from '../repository/commits.ts';
import type { FileDiff } from '../repository/diffs.ts';

export interface Source {
  project: Project;
  branch: string;
}

/** Both ends of a rename count. */
export function pathsIn(files: readonly FileDiff[], isComplete: boolean): string[] {
  if (isComplete && files.every((file) => file.old_path && file.new_path))
    return [...new Set(files.flatMap((file) => [file.old_path!, file.new_path!]))];
  throw new CodedError(
    'not_allowed',
    'Path rules apply to you, and GitLab does not list every changed file, so they cannot be checked. Someone must do this in GitLab.',
  );
}

export async function changedPaths(
  project: Project,
  iid: number,
  mergeRequest: MergeRequest,
): Promise<string[]> {
  const files = await filesAsRead(project, iid, mergeRequest);
  return pathsIn(files, mergeRequest.changes_count != null && listsEveryFile(mergeRequest, files.length));
}

/** The source branch, to write. A fork must be open to this caller and tool like any other project. */
export async function writableSource(context: ProjectContext, mergeRequest: MergeRequest): Promise<Source> {
  const { source_branch: branch, source_project_id: id } = mergeRequest;
  if (!branch || id === undefined) throw incompleteReply('the source branch');
  const source = await sourceProject(context, mergeRequest);
  if (source === context.project) return { project: source, branch };
  if (source) return { project: await context.projects.open(source.path), branch };
  throw new CodedError(
    'not_allowed',
    'The source branch is in a fork that is not open to you, so it cannot be changed. Ask the author to do it.',
  );
}

/** The branch itself is asked, since a merge request learns of a push only later. */
export async function branchAtHead({ project, branch }: Source, head: string): Promise<Branch> {
  const found = await findBranch(project, branch);
  if (!found) throw new CodedError('conflict', 'The source branch no longer exists. Push it again first.');
  if (found.commit.id !== head) throw headMoved(head, found.commit.id);
  return found;
}
