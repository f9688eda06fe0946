import { Shares } from './shares.ts';
import { overloaded } from './waiting.ts';

/** Up to this much, a call is covered by the limit on calls at once. */
export const SMALL_BYTES = 128 * 1024;
/** What one person's calls may hold of a budget. */
const MAX_SHARE = 3 / 4;

/** One call's share. `add` counts more bytes, or throws `overloaded`. */
export interface MemoryReservation {
  add(bytes: number): void;
  /** For a write that has begun, and must be finished: from here `add` counts, but refuses nothing. */
  commit(): void;
  release(): void;
}

/**
 * Bounds the large bodies, files or replies that are held at once: each costs several times its size on its way
 * through. A call that is alone is let through, since coming back later would not help it.
 */
export function createMemoryBudget(limit: number): (person?: string) => MemoryReservation {
  const shares = new Shares(limit);
  return (person = '') => {
    let bytes = 0;
    let counted = 0;
    let released = false;
    let refused = false;
    let committed = false;
    return {
      add(more) {
        if ((bytes += more) <= SMALL_BYTES || (released && !refused)) return;
        const [wanted, held] = [bytes - counted, shares.heldBy(person)];
        // A refusal lasts, so that the call's other requests stop too.
        refused ||=
          (limit - shares.free > counted && wanted > shares.free) ||
          (held > counted && held + wanted > limit * MAX_SHARE);
        if (refused && !committed) throw overloaded('The server is busy with other large calls.', 5);
        if (released) return;
        shares.add(person, wanted);
        counted = bytes;
      },
      commit() {
        committed = true;
      },
      release() {
        if (!released && counted > 0) shares.add(person, -counted);
        released = true;
      },
    };
  };
}
