import { hasCode } from '../../errors.ts';
import type { Project } from '../../gate/project.ts';
import { at } from '../../gitlab/endpoint.ts';
import type { Guard } from '../../guardrails/guardrails.ts';
import { FileWindow, type LineRange } from '../file-window.ts';
import { defaultRef, unknownRef } from './commits.ts';

export interface ReadFile {
  window: FileWindow;
  /** The commit that `ref` named when this file was read. */
  commit: string | undefined;
  bytes: number | undefined;
}

export function isLfsPointer(text: string): boolean {
  return text.startsWith('version https://git-lfs.github.com/spec/');
}

/** Streams a file until its range has been seen. Without a ref GitLab reads the default branch. Undefined when there is no such file. */
export async function readFile(
  project: Project,
  { path, ref, range }: { path: string; ref: string | undefined; range: LineRange },
  guard: Guard,
): Promise<ReadFile | undefined> {
  const window = new FileWindow(range, guard);
  try {
    const headers = await project.rest.stream(at`repository/files/${path}/raw`, {
      query: { ref },
      onChunk: window.push,
    });
    const size = headers['x-gitlab-size'];
    return {
      window: window.end(),
      commit: headers['x-gitlab-commit-id'],
      bytes: size ? Number(size) : undefined,
    };
  } catch (error) {
    if (!hasCode(error, 'not_found')) throw error;
    if (error.facts.said?.includes('Commit')) throw unknownRef(project, ref ?? defaultRef(project));
    return undefined;
  }
}
