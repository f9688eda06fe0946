import { posix } from 'node:path';
import type { Project } from '../../../gate/project.ts';
import { at } from '../../../gitlab/endpoint.ts';
import { LARGEST_PAGE } from '../../../gitlab/rest.ts';
import { unless } from '../../outcomes.ts';
import { incompleteReply } from '../commits.ts';
import { SYMLINK_MODE, type TreeEntry, treePager } from '../tree.ts';

export type Occupant =
  | { kind: 'file' | 'symlink'; blob: string; executable: boolean }
  | { kind: 'nothing' | 'folder' | 'submodule' }
  /** Nothing is there, and nothing can be: `by` is above it and is no folder. */
  | { kind: 'blocked'; by: string };

interface Listing {
  entries: Map<string, TreeEntry>;
  complete: boolean;
}

const NOTHING: Occupant = { kind: 'nothing' };

function occupantOf({ type, id, mode }: TreeEntry): Occupant {
  if (type === 'tree') return { kind: 'folder' };
  if (type === 'commit') return { kind: 'submodule' };
  if (!id) throw incompleteReply("a file's blob");
  return { kind: mode === SYMLINK_MODE ? 'symlink' : 'file', blob: id, executable: mode === '100755' };
}

/** What is at each path in one commit. Without a commit, as in an empty repository, nothing is anywhere. */
export class Snapshot {
  readonly commit: string | undefined;
  readonly #project: Project;
  readonly #listings = new Map<string, Promise<Listing>>();
  readonly #occupants = new Map<string, Promise<Occupant>>();
  #submodules: Promise<string[]> | undefined;

  constructor(project: Project, commit: string | undefined) {
    this.#project = project;
    this.commit = commit;
  }

  at(path: string): Promise<Occupant> {
    if (!this.#occupants.has(path)) this.#occupants.set(path, this.#find(path));
    return this.#occupants.get(path)!;
  }

  /** The paths that hold something else in the other commit. GitLab's own comparison can be cut short, so it is no proof. */
  async differences(other: Snapshot, paths: readonly string[]): Promise<string[]> {
    if (other.commit === this.commit) return [];
    const identity = (occupant: Occupant): string =>
      'blob' in occupant ? `${occupant.blob} ${occupant.executable}` : occupant.kind;
    const pairs = await Promise.all(paths.map((path) => Promise.all([this.at(path), other.at(path)])));
    return paths.filter((_, index) => identity(pairs[index]![0]) !== identity(pairs[index]![1]));
  }

  async #find(path: string): Promise<Occupant> {
    if (this.commit === undefined) return NOTHING;
    const folder = posix.dirname(path).replace(/^\.$/, '');
    const { entries, complete } = await this.#list(folder);
    const entry = entries.get(path);
    if (entry) return occupantOf(entry);
    if (!complete) return this.#probe(path);
    if (entries.size > 0 || folder === '') return NOTHING;
    const above = await this.at(folder);
    if (above.kind === 'nothing' || above.kind === 'blocked') return above;
    return above.kind === 'folder' ? NOTHING : { kind: 'blocked', by: folder };
  }

  #list(folder: string): Promise<Listing> {
    if (!this.#listings.has(folder)) {
      const page = unless(
        treePager(this.#project, this.commit!, folder)(undefined, LARGEST_PAGE),
        'not_found',
      );
      const listing = page.then(({ items, next } = { items: [] }) => ({
        entries: new Map(items.map((entry) => [entry.path ?? '', entry])),
        complete: next === undefined && items.length < LARGEST_PAGE,
      }));
      this.#listings.set(folder, listing);
    }
    return this.#listings.get(folder)!;
  }

  /** In a large folder, asking about one path costs less than listing on. */
  async #probe(path: string): Promise<Occupant> {
    const { rest } = this.#project;
    const query = { ref: this.commit };
    this.#submodules ??= unless(
      rest.bytes(at`repository/files/.gitmodules/raw`, { query }),
      'not_found',
    ).then((file) =>
      Array.from(String(file?.body).matchAll(/^[ \t]*path[ \t]*=(.*)$/gm), ([, named = '']) =>
        named.trim().replace(/^"|"$/g, ''),
      ),
    );
    const [file, submodules] = await Promise.all([
      rest.head(at`repository/files/${path}`, query),
      this.#submodules,
    ]);
    if (submodules.includes(path)) return { kind: 'submodule' };
    if (!file) return (await this.#list(path)).entries.size > 0 ? { kind: 'folder' } : NOTHING;
    return occupantOf({
      id: file['x-gitlab-blob-id'],
      mode: file['x-gitlab-execute-filemode'] === 'true' ? '100755' : '100644',
    });
  }
}
