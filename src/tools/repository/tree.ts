import type { Project } from '../../gate/project.ts';
import { at } from '../../gitlab/endpoint.ts';
import type { Loose, Pager } from '../../gitlab/rest.ts';

export type TreeEntry = Loose<{ id: string; name: string; path: string; type: string; mode: string }>;

export const SYMLINK_MODE = '120000';

export function treePager(project: Project, ref: string, path: string, recursive = false): Pager<TreeEntry> {
  const query = { ref, path: path || undefined, recursive: recursive || undefined, pagination: 'keyset' };
  return project.rest.pager(at`repository/tree`, query, 'page_token');
}

export function entryLabel({ path, type, mode }: TreeEntry): string {
  if (type === 'tree') return `${path}/`;
  return `${path}${type === 'commit' ? ' (submodule)' : mode === SYMLINK_MODE ? ' (symlink)' : ''}`;
}
