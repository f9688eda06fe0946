import type { Repository } from './repository.ts';

export interface TreeEntry {
  id: string;
  name: string;
  type: 'tree' | 'blob' | 'commit';
  path: string;
  mode: string;
}

const TYPE_ORDER = { tree: 0, blob: 1, commit: 2 };

interface Tree {
  /** Every entry at any depth, by path. */
  entries: Map<string, TreeEntry>;
  /** The same, as GitLab lists them: directories, files, submodules. */
  listing: TreeEntry[];
}

export function readTree(repository: Repository, sha: string): Promise<Tree> {
  return repository.read(['ls-tree', '-r', '-t', '-z', sha], (output) => {
    const entries = new Map<string, TreeEntry>();
    for (const line of output.toString().split('\0').slice(0, -1)) {
      const tab = line.indexOf('\t');
      const [mode, type, id] = line.slice(0, tab).split(' ') as [string, TreeEntry['type'], string];
      const path = line.slice(tab + 1);
      entries.set(path, { id, name: path.slice(path.lastIndexOf('/') + 1), type, path, mode });
    }
    return {
      entries,
      listing: [...entries.values()].sort((a, b) => TYPE_ORDER[a.type] - TYPE_ORDER[b.type]),
    };
  });
}

export const readBlob = (repository: Repository, id: string): Promise<Buffer> =>
  repository.read(['cat-file', 'blob', id], (bytes) => bytes);

export const blobSize = (repository: Repository, id: string): Promise<number> =>
  repository.read(['cat-file', '-s', id], (output) => Number(output.toString()));

export async function readFile(
  repository: Repository,
  sha: string,
  path: string,
): Promise<Buffer | undefined> {
  const entry = (await readTree(repository, sha)).entries.get(path);
  return entry?.type === 'blob' ? readBlob(repository, entry.id) : undefined;
}

/** The size in bytes of each file, by path. */
export function fileSizes(repository: Repository, sha: string): Promise<[string, number][]> {
  return repository.read(['ls-tree', '-r', '-l', '-z', sha], (output) =>
    [...output.toString().matchAll(/ (\d+)\t([^\0]*)/g)].map(([, size, path = '']) => [path, Number(size)]),
  );
}
