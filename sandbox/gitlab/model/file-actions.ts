import type { TreeEntry } from '../git/trees.ts';
import type { Edit } from '../git/write.ts';
import { refusal } from '../http/errors.ts';

export const ACTIONS = ['create', 'update', 'move', 'delete', 'chmod'] as const;

export interface FileAction {
  action: (typeof ACTIONS)[number];
  path: string;
  previousPath?: string;
  content?: Buffer;
  executable?: boolean;
  lastCommitId?: string;
}

export function cleanPath(path: string): string {
  const segments = path.split('/').filter((segment) => segment !== '' && segment !== '.');
  if (segments.includes('..')) throw refusal(400, 'Path cannot include directory traversal');
  if (segments.length === 0) throw refusal(400, 'You must provide a file path');
  if (path.includes('\0') || path.includes('//') || segments.includes('.git'))
    throw refusal(400, `invalid path: "${path}"`);
  return segments.join('/');
}

/** Turns actions into edits as Gitaly does: in order, and with no care for a directory that is in the way. */
export function planEdits(tree: Map<string, TreeEntry>, actions: FileAction[]): Edit[] {
  const edits: Edit[] = [];

  const current = (path: string): Edit | undefined => {
    const edit = edits.findLast((earlier) => path === earlier.path || path.startsWith(`${earlier.path}/`));
    if (!edit) return tree.get(path);
    return edit.path === path && (edit.content || edit.id) ? edit : undefined;
  };
  const isFile = (entry: Edit | undefined): entry is Edit => entry !== undefined && entry.mode !== '040000';
  const existing = (path: string, orDirectory = false): Edit => {
    const entry = current(path);
    if (entry && (orDirectory || isFile(entry))) return entry;
    throw refusal(400, "A file with this name doesn't exist");
  };
  const add = (edit: Edit): void => {
    if (isFile(current(edit.path))) throw refusal(400, 'A file with this name already exists');
    edits.push(edit);
  };

  for (const { action, path, previousPath = '', content, executable } of actions) {
    const mode = executable ? '100755' : '100644';
    if (action === 'create') add({ path, mode, content: content ?? Buffer.alloc(0) });
    else if (action === 'update')
      edits.push({ path, mode: existing(path).mode, content: content ?? Buffer.alloc(0) });
    else if (action === 'chmod') edits.push({ ...existing(path), mode });
    else if (action === 'delete') edits.push({ path: existing(path, true).path });
    else {
      const source = existing(previousPath);
      edits.push({ path: previousPath });
      add({ ...source, path, content: content ?? source.content });
    }
  }
  return edits;
}
