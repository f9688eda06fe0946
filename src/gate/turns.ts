import { setTimeout as sleep } from 'node:timers/promises';

/** Taking turns only avoids needless races, so a call that hangs does not hold the others up for long. */
const LONGEST_WAIT_MS = 10_000;

export type InTurn = <Result>(key: string, job: () => Promise<Result>) => Promise<Result>;

/** Runs this process's jobs on one object one after another. Other replicas and people still race with them. */
export function createTurns(): InTurn {
  const last = new Map<string, Promise<unknown>>();
  return (key, job) => {
    const before = last.get(key);
    const result = before
      ? Promise.race([before, sleep(LONGEST_WAIT_MS, undefined, { ref: false })]).then(job)
      : job();
    const done: Promise<unknown> = result
      .catch(() => {})
      .finally(() => last.get(key) === done && last.delete(key));
    last.set(key, done);
    return result;
  };
}
