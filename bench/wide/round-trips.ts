import type { LoggedRequest } from '../../sandbox/gitlab/http/serve.ts';
import type { StandInGitLab } from '../../sandbox/gitlab/server.ts';

const QUIET_MS = 40;

export type Rounds = LoggedRequest[][];

/**
 * The requests that some work makes, by round trip. GitLab holds each request until it has answered
 * all earlier ones and no more arrive, then lets that round through.
 */
export async function traceRounds(
  { faults, requests }: StandInGitLab,
  work: () => Promise<unknown>,
): Promise<Rounds> {
  const held: (() => void)[] = [];
  const rounds: Rounds = [];
  let settledAt = -1;
  requests.length = 0;
  faults.add({ times: Infinity, before: () => new Promise<void>((release) => held.push(release)) });
  const release = (): void => held.splice(0).forEach((each) => each());
  const timer = setInterval(() => {
    const settled = held.length > 0 && requests.filter(({ status }) => status === 0).length === held.length;
    if (settled && settledAt === requests.length) {
      rounds.push(requests.filter(({ status }) => status === 0));
      release();
    }
    settledAt = settled ? requests.length : -1;
  }, QUIET_MS);
  try {
    await work();
    return rounds;
  } finally {
    clearInterval(timer);
    faults.clear();
    release();
  }
}

export async function roundTrips(gitlab: StandInGitLab, work: () => Promise<unknown>): Promise<number> {
  return (await traceRounds(gitlab, work)).length;
}

/** A numbered Markdown list with a line for each round. Requests that differ only in ids and names are counted. */
export function listRounds(rounds: Rounds): string {
  const lines = rounds.map((round, index) => {
    const counts = new Map<string, number>();
    for (const { method, path } of round) {
      const route = `${method} ${path.replace(/^\/projects\/[^/]+\//, '').replace(/(?<=\/)[^/]*[\d%][^/]*/g, '…')}`;
      counts.set(route, (counts.get(route) ?? 0) + 1);
    }
    const routes = Array.from(counts, ([route, count]) => `\`${route}\`${count > 1 ? ` × ${count}` : ''}`);
    return `${index + 1}. ${routes.join(', ')}`;
  });
  return lines.join('\n');
}
