import type { StandInGitLab } from '../../sandbox/gitlab/server.ts';

const QUIET_MS = 40;

/**
 * Counts the round trips that some work makes in sequence. GitLab holds each request until it has answered
 * all earlier ones and no more arrive, then lets that wave through.
 */
export async function roundTrips(
  { faults, requests }: StandInGitLab,
  work: () => Promise<unknown>,
): Promise<number> {
  const held: (() => void)[] = [];
  let [waves, settledAt] = [0, -1];
  requests.length = 0;
  faults.add({ times: Infinity, before: () => new Promise<void>((release) => held.push(release)) });
  const release = (): void => held.splice(0).forEach((each) => each());
  const timer = setInterval(() => {
    const settled = held.length > 0 && requests.filter(({ status }) => status === 0).length === held.length;
    if (settled && settledAt === requests.length) {
      waves++;
      release();
    }
    settledAt = settled ? requests.length : -1;
  }, QUIET_MS);
  try {
    await work();
    return waves;
  } finally {
    clearInterval(timer);
    faults.clear();
    release();
  }
}
