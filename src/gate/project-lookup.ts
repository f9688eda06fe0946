import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import { hasCode } from '../errors/errors.ts';
import { learnAddresses, UnknownHost } from '../gitlab/addresses.ts';
import type { GitLabIdentity } from '../gitlab/identity.ts';
import { fetchProject, type ProjectInfo } from '../gitlab/projects.ts';
import { Reader } from '../gitlab/reader.ts';
import type { Send } from '../gitlab/request.ts';

/** Short, because a project that leaves the allowlist stays readable for this long. */
const TRUSTED_MS = 5000;
/** Most are kept twice, by path and by id. */
const MAX_PROJECTS = 10_000;
/** These change all the time and decide nothing, so a cached project may differ in them. */
const NO_ACTIVITY = { open_issues_count: undefined, star_count: undefined, last_activity_at: undefined };

type Found = ProjectInfo | undefined;
type Connection = { identity: GitLabIdentity; gitlabUrl: string; send: Send };

/** The cached project that an attempt began with has changed. Nothing has been written or shown. */
class StaleProject extends Error {}

/** What each GitLab identity was last told about a project. Content is never cached. */
export class ProjectCache {
  readonly #entries = new LRUCache<string, { info: ProjectInfo; askedAt: number }>({ max: MAX_PROJECTS });
  readonly #writtenAt = new LRUCache<number, number>({ max: MAX_PROJECTS });
  readonly #underWay = new Map<string, Promise<unknown>>();

  get({ key }: GitLabIdentity, name: string): { info: ProjectInfo; isFresh: boolean } | undefined {
    const entry = this.#entries.get(`${key} ${name}`);
    if (!entry) return undefined;
    const since = Math.max(this.#writtenAt.peek(entry.info.id) ?? -Infinity, performance.now() - TRUSTED_MS);
    return { info: entry.info, isFresh: entry.askedAt > since };
  }

  set({ key }: GitLabIdentity, name: string, info: Found, askedAt: number): void {
    this.#entries.set(`${key} ${name}`, info && { info, askedAt });
  }

  /** A lookup that another of this person's calls has begun. */
  underWay({ key }: GitLabIdentity, name: string): Promise<unknown> | undefined {
    return this.#underWay.get(`${key} ${name}`);
  }

  /** Not on the shared token, where one person would wait in another's queue. */
  share({ key, userId }: GitLabIdentity, name: string, lookup: Promise<Found>): void {
    if (!userId) return;
    const forget = (): boolean => this.#underWay.delete(`${key} ${name}`);
    this.#underWay.set(`${key} ${name}`, lookup);
    lookup.then(forget, forget);
  }

  /** A write may have changed the project, so nothing that was asked about it before now is trusted. */
  noteWrite(projectId: number): void {
    this.#writtenAt.set(projectId, performance.now());
  }
}

/**
 * One call's project lookups. The first usually costs no round trip: the tool starts on the cached project, and
 * its first reads go out beside the lookup. No read resolves and no write leaves until the lookup agrees.
 */
export class ProjectLookup {
  readonly #cache: ProjectCache;
  readonly #connection: Connection;
  readonly #trustsCache: boolean;
  readonly #asked = new Map<string, Promise<Found>>();
  #mayGuess = true;
  #confirmed: Promise<void> | undefined;

  /** Only a read trusts a fresh cache entry without asking again, and only if it does not show the activity. */
  constructor(cache: ProjectCache, connection: Connection, isRead: boolean, showsActivity = false) {
    this.#cache = cache;
    this.#connection = connection;
    this.#trustsCache = isRead && !showsActivity;
  }

  /** Resolves once the project that the attempt began with is known to be right. */
  get confirmed(): Promise<void> | undefined {
    return this.#confirmed;
  }

  readonly send: Send = (request) => {
    const response = this.#connection.send(request);
    return this.#confirmed ? response.finally(() => this.#confirmed) : response;
  };

  /** Runs `attempt`, and once more if it began with a project that had changed. Its first result is then dropped. */
  async run<Result>(attempt: () => Promise<Result>): Promise<Result> {
    try {
      return await attempt().finally(() => this.#confirmed);
    } catch (error) {
      // Before its first lookup a call has done nothing, and this replica may not have seen GitLab's public address.
      if (error instanceof UnknownHost && this.#mayGuess) await this.#askForAddresses();
      else if (!(error instanceof StaleProject)) throw error;
      this.#confirmed = undefined;
      return attempt();
    }
  }

  /** GitLab is asked at most once in a call for each name. */
  find(typed: string): Found | Promise<Found> {
    const name = typed.toLowerCase();
    const cached = this.#trustsCache ? this.#cache.get(this.#connection.identity, name) : undefined;
    this.#mayGuess = false;
    if (cached?.isFresh) return cached.info;
    if (!this.#asked.has(name)) this.#asked.set(name, this.#joinOrAsk(name));
    return this.#asked.get(name);
  }

  /** Like `find`, but a call's first project comes from the cache at once if `isOpen` accepts it. */
  findOrGuess(name: string, isOpen: (info: ProjectInfo) => boolean): Found | Promise<Found> {
    const mayGuess = this.#mayGuess;
    const found = this.find(name);
    if (!mayGuess || !(found instanceof Promise)) return found;
    const cached = this.#cache.get(this.#connection.identity, name.toLowerCase())?.info;
    if (!cached || !isOpen(cached)) return found;
    const guess = { ...cached, ...NO_ACTIVITY };
    this.#confirmed = found.then((info) => {
      if (!isDeepStrictEqual({ ...info, ...NO_ACTIVITY }, guess)) throw new StaleProject();
      Object.assign(guess, info);
    });
    // It may fail before anyone waits for it.
    this.#confirmed.catch(() => {});
    return guess;
  }

  /** An assistant often makes several calls at once. Its reads share a lookup, if they may trust the result. */
  #joinOrAsk(name: string): Promise<Found> {
    const { identity } = this.#connection;
    const other = this.#trustsCache && this.#cache.underWay(identity, name);
    if (!other) {
      const lookup = this.#ask(name);
      this.#cache.share(identity, name, lookup);
      return lookup;
    }
    const ended = other.catch((error: unknown) => {
      if (!hasCode(error, 'cancelled')) throw error;
    });
    return ended.then(() => {
      const cached = this.#cache.get(identity, name);
      return cached?.isFresh ? cached.info : this.#ask(name);
    });
  }

  async #ask(name: string): Promise<Found> {
    const askedAt = performance.now();
    const info = await fetchProject(this.#connection.send, name);
    this.#cache.set(this.#connection.identity, name, info, askedAt);
    if (!info) return undefined;
    // GitLab's lists name a project by its path in one field and by its id in another.
    this.#cache.set(this.#connection.identity, String(info.id), info, askedAt);
    learnAddresses(this.#connection.gitlabUrl, info);
    return info;
  }

  /** Any project tells them. */
  async #askForAddresses(): Promise<void> {
    const { send, gitlabUrl } = this.#connection;
    const listed = await new Reader(send)
      .first((api) => api.projects.all({ simple: true }), 1)
      .catch(() => []);
    for (const project of listed) learnAddresses(gitlabUrl, project as ProjectInfo);
  }
}
