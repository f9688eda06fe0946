const MAX_BUSY_MS = 10;
const waiting: (() => void)[] = [];
let busySince: number | undefined;

/** Counts from the first time that anyone asked in this turn, so that many calls' light steps add up too. */
function isTurnUsedUp(): boolean {
  if (busySince !== undefined) return performance.now() - busySince > MAX_BUSY_MS;
  busySince = performance.now();
  setImmediate(() => (busySince = undefined));
  return false;
}

function giveTurn(): void {
  // Starts the clock, so that the heavy step counts.
  isTurnUsedUp();
  waiting.shift()?.();
  if (waiting.length > 0) setImmediate(giveTurn);
}

/**
 * Goes before a heavy step. One caller goes on in each turn of the event loop, so that a small call waits for one
 * such step and not for all that were ready together.
 */
export function takeTurn(): Promise<void> {
  return new Promise((resolve) => {
    if (waiting.push(resolve) === 1) setImmediate(giveTurn);
  });
}

/** Goes between steps that are usually light. It waits only once they have kept others waiting. */
export async function pauseIfBusy(): Promise<void> {
  if (isTurnUsedUp()) await takeTurn();
}

/** Work that yields wherever it can be paused. */
export type Steps<Result> = Generator<void, Result, void>;

/** For loops whose rounds are too light to look at the clock in each. */
export const isPausePoint = (round: number): boolean => round % 512 === 511;

export function atOnce<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

async function run<Result>(steps: Steps<Result>): Promise<Result> {
  for (;;) {
    if (isTurnUsedUp()) await takeTurn();
    const step = steps.next();
    if (step.done) return step.value;
  }
}

const MAX_UNQUEUED_SIZE = 10_000;
/** The end of the last job in each queue, by the number of digits in the jobs' size. */
const queues: Promise<void>[] = [];

/**
 * Works on a text of `size` characters and lets other calls run meanwhile. Jobs of about the same size run one after
 * another: side by side none would end sooner, and what they need, often many times their text, would add up.
 */
export function inTurns<Result>(steps: Steps<Result>, size: number): Promise<Result> {
  if (size <= MAX_UNQUEUED_SIZE) return run(steps);
  const digits = String(size).length;
  return new Promise((resolve, reject) => {
    queues[digits] = Promise.resolve(queues[digits]).then(() => run(steps).then(resolve, reject));
  });
}
