import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import { fetchProject, type ProjectInfo } from '../gitlab/projects.ts';
import type { Call } from './call.ts';

/** Short, because a project that leaves the allowlist stays readable for this long. */
const TRUSTED_MS = 5000;
const MOST_PROJECTS = 5000;
/** These change all the time and decide nothing, so they are not presumed. */
const NO_ACTIVITY = { open_issues_count: undefined, last_activity_at: undefined };

export type Found = ProjectInfo | undefined;

/** A project is not as it was presumed to be. Nothing has been written or shown, and the gate starts the tool again. */
export class WronglyPresumed extends Error {}

function keyOf({ gitlabUser }: Call, name: string): string {
  return `${gitlabUser ?? ''}:${name.toLowerCase()}`;
}

function isFirst({ lookups, opened }: Call): boolean {
  return !lookups && opened.size === 0;
}

/** Looks projects up, and keeps what it learnt for each GitLab identity. */
export class ProjectMemory {
  readonly #known = new LRUCache<string, { info: ProjectInfo; askedAt: number }>({ max: MOST_PROJECTS });
  #lastWriteAt = -Infinity;

  /** Any write may have changed a project, so nothing that was asked before now is trusted. */
  noteWrite(): void {
    this.#lastWriteAt = performance.now();
  }

  /** Whether this is the call's first project, and one that has never been seen. */
  isNew(call: Call, name: string): boolean {
    return isFirst(call) && !this.#known.has(keyOf(call, name));
  }

  /** A read trusts what was learnt a moment ago. Otherwise GitLab is asked, once in a call. */
  find(call: Call, name: string): Found | Promise<Found> {
    const key = keyOf(call, name);
    const known = call.tool.access === 'read' ? this.#known.get(key) : undefined;
    if (known && known.askedAt > Math.max(this.#lastWriteAt, performance.now() - TRUSTED_MS))
      return known.info;
    call.lookups ??= new Map();
    let lookup = call.lookups.get(key);
    if (!lookup) call.lookups.set(key, (lookup = this.#ask(call, key, name)));
    return lookup;
  }

  /**
   * Like `find`, but a call's first project is given at once if it is remembered and `wasOpen`, so that the
   * tool's first reads go out beside the lookup. The call is held until the lookup has found it the same.
   */
  presume(call: Call, name: string, wasOpen: (info: ProjectInfo) => boolean): Found | Promise<Found> {
    const mayPresume = isFirst(call);
    const found = this.find(call, name);
    if (!mayPresume || !(found instanceof Promise)) return found;
    const remembered = this.#known.get(keyOf(call, name))?.info;
    if (!remembered || !wasOpen(remembered)) return found;
    const presumed = { ...remembered, ...NO_ACTIVITY };
    call.holdUntil(
      found.then((info) => {
        if (!isDeepStrictEqual({ ...info, ...NO_ACTIVITY }, presumed)) throw new WronglyPresumed();
        Object.assign(presumed, info);
      }),
    );
    return presumed;
  }

  async #ask(call: Call, key: string, name: string): Promise<Found> {
    const askedAt = performance.now();
    const info = await fetchProject((request) => call.sendUnheld(request), name);
    if (info) this.#known.set(key, { info, askedAt });
    else this.#known.delete(key);
    return info;
  }
}
