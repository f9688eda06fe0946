import type { Program } from './process.ts';

const IN_FLIGHT = 16;

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

/** Throws unless a reply holds every one of these. */
export function expectIn(text: string, ...wanted: string[]): void {
  const missing = wanted.find((each) => !text.includes(each));
  if (missing !== undefined) throw new Error(`The reply lacks "${missing}":\n${text.slice(0, 1500)}`);
}

/** Does `count` pieces of work, several at a time for each server. */
export async function load(
  count: number,
  work: (index: number) => Promise<unknown>,
  servers = 1,
): Promise<void> {
  let next = 0;
  await Promise.all(
    times(IN_FLIGHT * servers, async () => {
      while (next < count) await work(next++);
    }),
  );
}

/** The wall time of some work, and the CPU that these programs used meanwhile. */
export async function cost<T>(
  programs: Program[],
  work: () => Promise<T>,
): Promise<{ result: T; cpuMs: number; wallMs: number }> {
  const cpu = async (): Promise<number> =>
    sum(await Promise.all(programs.map(async (program) => (await program.usage()).cpuMs)));
  const before = await cpu();
  const start = performance.now();
  const result = await work();
  const wallMs = performance.now() - start;
  return { result, wallMs, cpuMs: (await cpu()) - before };
}

/** Measures each entrant once a round, in an order that turns around, and gives each one's results. */
export async function alternate<E, R>(
  entrants: E[],
  rounds: number,
  measure: (entrant: E) => Promise<R>,
): Promise<R[][]> {
  const results = entrants.map((): R[] => []);
  const order = [...entrants.keys()];
  for (let round = 0; round < rounds; round++, order.reverse())
    for (const index of order) results[index]!.push(await measure(entrants[index]!));
  return results;
}

interface Entrant {
  programs: Program[];
  work: (index: number) => Promise<unknown>;
}

/** Microseconds of CPU for one piece of each entrant's work under load: a figure for each round after a warm-up. */
export async function cpuUnderLoad(
  entrants: Entrant[],
  quick: boolean,
  onWarm?: () => void,
): Promise<number[][]> {
  // V8 is still compiling either server after 10,000 calls.
  const [warmUp, rounds, count] = quick ? [1000, 3, 300] : [15_000, 11, 1500];
  for (const { programs, work } of entrants) await load(warmUp * programs.length, work, programs.length);
  onWarm?.();
  return alternate(entrants, rounds, async ({ programs, work }) => {
    const pieces = count * programs.length;
    const { cpuMs } = await cost(programs, () => load(pieces, work, programs.length));
    return (cpuMs * 1000) / pieces;
  });
}
