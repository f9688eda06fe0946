import { CodedError } from '../../../errors/errors.ts';
import type { Project, ProjectContext } from '../../../gate/tool.ts';
import { fetchObjects, fetchTrees } from '../../../git/fetch.ts';
import { bytesOf, type Objects } from '../../../git/objects.ts';
import type { GitSession } from '../../../git/session.ts';
import { orUndefined } from '../../reading.ts';
import { describeFile, streamFile } from '../file-reader.ts';
import { openGit } from '../git.ts';
import { existingFiles, type FileChange, touchedPaths } from './changes.ts';
import { GitSnapshot } from './git-snapshot.ts';
import { fileDescribedBy, type Occupant, Snapshot } from './snapshot.ts';

/** All of them are held in memory and sent whole, since GitLab takes no patches. */
export const MAX_REWRITTEN_BYTES = 20 * 1024 * 1024;
/** REST takes a request for each path. Git takes two for all of them, but sends every tree of the commit. */
const MAX_PATHS_BY_REST = 10;

export type Occupants = ReadonlyMap<string, Occupant>;

export interface Reading {
  occupants: Occupants;
  /** The files that are edited or replaced. One that is not there is left out. */
  contents: ReadonlyMap<string, Buffer>;
  /** REST gives a symlink as a file, and takes a request to tell them apart. */
  isSymlink(path: string): Promise<boolean>;
  /** For what is made of the files. They are counted already. */
  countMemory: (bytes: number) => void;
}

/** The trees of a commit that has been fetched already. */
interface Fetched {
  git: GitSession;
  commit: string;
  trees: Objects;
}

/** The paths that hold something else in the two. GitLab's own comparison can be cut short, so it is no proof. */
export function differences(some: Occupants, others: Occupants): string[] {
  const identity = (occupant: Occupant): string =>
    'blob' in occupant ? `${occupant.blob} ${occupant.executable}` : occupant.kind;
  return [...some.keys()].filter((path) => identity(some.get(path)!) !== identity(others.get(path)!));
}

/** The paths that one call changes, as they are at any commit. */
export class TouchedFiles {
  readonly paths: readonly string[];
  readonly existing: ReturnType<typeof existingFiles>;
  readonly #project: Project;
  readonly #countMemory: (bytes: number) => void;
  readonly #occupants = new Map<string | undefined, Promise<Occupants>>();
  #git: GitSession | undefined;
  #fetched: Fetched | undefined;
  #counted = 0;
  /** One is kept, so another try's files take the place of the last one's. */
  #latest: { commit: string | undefined; reading: Promise<Reading> } | undefined;

  constructor(context: ProjectContext, changes: readonly FileChange[], fetched?: Fetched) {
    this.paths = touchedPaths(changes);
    this.existing = existingFiles(changes);
    this.#project = context.project;
    this.#countMemory = context.countMemory;
    this.#fetched = fetched;
    this.#git =
      fetched?.git ?? (this.paths.length > MAX_PATHS_BY_REST ? openGit(context, context.project) : undefined);
  }

  /** What is at each path. */
  occupants(commit: string | undefined): Promise<Occupants> {
    if (!this.#occupants.has(commit)) this.#occupants.set(commit, this.#list(commit));
    return this.#occupants.get(commit)!;
  }

  /** The same with the files themselves. It may be begun early, and awaited later. */
  read(commit: string | undefined): Promise<Reading> {
    if (!this.#latest || this.#latest.commit !== commit) {
      const reading = this.#byGit(commit, this.#readByGit).then((found) => found ?? this.#readByRest(commit));
      this.#latest = { commit, reading };
      reading.then(
        ({ occupants }) => this.#occupants.set(commit, Promise.resolve(occupants)),
        () => {},
      );
    }
    return this.#latest.reading;
  }

  async #each(find: (path: string) => Promise<Occupant>): Promise<Occupants> {
    return new Map(await Promise.all(this.paths.map(async (path) => [path, await find(path)] as const)));
  }

  /** Undefined where git is not used, cannot be, or would send too much. */
  async #byGit<Result>(
    commit: string | undefined,
    job: (git: GitSession, commit: string) => Promise<Result>,
  ): Promise<Result | undefined> {
    if (!this.#git || !commit) return undefined;
    const result = await orUndefined(job(this.#git, commit), 'feature_unavailable', 'too_large');
    if (result === undefined) this.#git = undefined;
    return result;
  }

  async #list(commit: string | undefined): Promise<Occupants> {
    const snapshot = new Snapshot(this.#project, commit);
    return (await this.#byGit(commit, this.#listByGit)) ?? this.#each((path) => snapshot.at(path));
  }

  readonly #listByGit = async (git: GitSession, commit: string): Promise<Occupants> => {
    const trees = commit === this.#fetched?.commit ? this.#fetched.trees : await fetchTrees(git, [commit]);
    // Trees are large, and what was found in them is kept.
    if (trees === this.#fetched?.trees) this.#fetched = undefined;
    const snapshot = new GitSnapshot(git, trees, commit);
    const occupants = new Map<string, Occupant>();
    for (const path of this.paths) occupants.set(path, await snapshot.at(path));
    return occupants;
  };

  readonly #readByGit = async (git: GitSession, commit: string): Promise<Reading> => {
    const occupants = await this.#listByGit(git, commit);
    const ids = new Map<string, string>();
    for (const [path, occupant] of occupants)
      if ('blob' in occupant && this.existing.get(path)?.rewritten) ids.set(path, occupant.blob);
    const blobs = await fetchObjects(git, { wants: [...ids.values()] });
    const contents = new Map(Array.from(ids, ([path, id]) => [path, bytesOf(blobs, id, 'blob')]));
    this.#grownTo([...contents.values()].reduce((sum, { length }) => sum + length, 0));
    return {
      occupants,
      contents,
      countMemory: this.#countMemory,
      isSymlink: async (path) => occupants.get(path)?.kind === 'symlink',
    };
  };

  async #readByRest(commit: string | undefined): Promise<Reading> {
    const snapshot = new Snapshot(this.#project, commit);
    const contents = new Map<string, Buffer>();
    let bytes = 0;
    const occupants = await this.#each(async (path) => {
      const file = this.existing.get(path);
      if (!file || commit === undefined) return snapshot.at(path);
      const chunks: Buffer[] = [];
      const onChunk = (chunk: Buffer): boolean => {
        this.#grownTo((bytes += chunk.length));
        return chunks.push(chunk) > 0;
      };
      const headers = await (file.rewritten
        ? orUndefined(streamFile(this.#project, path, commit, onChunk), 'not_found')
        : describeFile(this.#project, path, commit));
      if (!headers) return snapshot.at(path);
      const content = file.rewritten ? Buffer.concat(chunks) : undefined;
      const size = headers['x-gitlab-size'];
      if (content && size && Number(size) !== content.length) {
        throw new CodedError(
          'gitlab_reply',
          `${path} arrived with another size than GitLab gave for it, so it is not changed. Try again.`,
        );
      }
      if (content) contents.set(path, content);
      return fileDescribedBy(headers) ?? snapshot.listed(path);
    });
    return {
      occupants,
      contents,
      countMemory: this.#countMemory,
      isSymlink: async (path) => (await snapshot.listed(path)).kind === 'symlink',
    };
  }

  #grownTo(bytes: number): void {
    if (bytes > MAX_REWRITTEN_BYTES) throw tooMuchToRewrite();
    if (bytes > this.#counted) this.#countMemory(bytes - this.#counted);
    this.#counted = Math.max(this.#counted, bytes);
  }
}

export function tooMuchToRewrite(): CodedError {
  return new CodedError(
    'too_large',
    `The files to edit or replace are over ${MAX_REWRITTEN_BYTES / 2 ** 20} MB together. Change fewer at a time, or use git.`,
  );
}
