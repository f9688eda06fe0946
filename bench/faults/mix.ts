import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { Pool } from 'undici';
import { type Headers, message, type ToolCall } from '../harness/client.ts';
import type { Lab, Server } from '../harness/lab.ts';
import { figure } from '../harness/report.ts';
import { CALLS } from '../wide/calls.ts';
import { buildScene, SMALL } from '../wide/scene.ts';
import { largeCalls } from './large-calls.ts';
import { besideBystander, type Finding, type Row } from './trial.ts';

/** BENCH_SEED draws another mix. */
const SEED = Number(process.env.BENCH_SEED ?? 1);
const PEOPLE = 8;
const LARGE_CALLS = 120;
const SPREAD_MS = 6000;
const SLOW_READER_MS = 3000;
const PATIENCE_MS = 40_000;

type Ending = 'answered' | 'told to come back' | 'failed';

let lastId = 0;

/** `readsAfterMs` is how long the client leaves the reply unread. */
async function send(
  pool: Pool,
  headers: Headers,
  [name, args]: ToolCall,
  readsAfterMs: number,
): Promise<Ending> {
  const body = message('tools/call', { name, arguments: args }, ++lastId);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await pool.request({ path: '/mcp', method: 'POST', headers, body, signal });
  await sleep(readsAfterMs);
  const text = await response.body.text();
  if (response.statusCode === 503) return 'told to come back';
  return response.statusCode === 200 && !/"isError":true|"error":\{/.test(text) ? 'answered' : 'failed';
}

/** Sends the calls from several people, at seeded moments. A third of the replies are read late. */
export async function runMix(server: Server, calls: ToolCall[], spreadMs = SPREAD_MS): Promise<Finding> {
  const pool = new Pool(server.origin);
  const draws = fc.sample(fc.noBias(fc.tuple(fc.nat(PEOPLE - 1), fc.nat(spreadMs), fc.nat(2))), {
    seed: SEED,
    numRuns: calls.length,
  });
  const counts: Record<Ending, number> = { answered: 0, 'told to come back': 0, failed: 0 };
  const sendAll = (): Promise<unknown> =>
    Promise.all(
      draws.map(async ([person, atMs, pace], index) => {
        await sleep(atMs);
        const sent = send(pool, server.client.callers[person]!, calls[index]!, pace ? 0 : SLOW_READER_MS);
        counts[await sent.catch(() => 'failed' as const)]++;
      }),
    );
  const { longestMs } = await besideBystander(server, sendAll);
  const peakMb = (await server.usage().catch(() => undefined))?.peakMb;
  await Promise.all([server.kill(), pool.destroy()]);
  if (peakMb === undefined) return { text: 'crashes', met: () => false };
  const endings = Object.entries(counts).flatMap(([ending, count]) => (count ? `${count} ${ending}` : []));
  return {
    text: `${figure(peakMb)} MB, stall ${figure(longestMs)} ms; ${endings.join(', ')}`,
    met: () => peakMb < 512 && longestMs <= 100 && counts.failed === 0,
  };
}

/** Large calls drawn by a seed, and for us one ordinary call of every tool among them. */
export function mixRow(lab: Lab): Row {
  let seeded: ReturnType<typeof largeCalls> | undefined;

  async function everyTool(): Promise<ToolCall[]> {
    const scene = await buildScene(lab.gitlab, 'mixed', SMALL);
    const calls: ToolCall[] = [];
    for (const [tool, [, argsFor]] of Object.entries(CALLS)) {
      // A shared token may not approve.
      if (tool === 'approve_merge_request') continue;
      calls.push([tool, { project: scene.path, ...(await argsFor?.(scene)) }]);
    }
    return calls;
  }

  return {
    name: 'A seeded mix of large calls, with slow readers',
    target: 'under 512 MB, no crash, no stall over 100 ms',
    async measure(side) {
      const large = Object.values(await (seeded ??= largeCalls(lab.gitlab)));
      const kinds = large.map((call) => call[side]).filter((call) => call !== undefined);
      const drawn = fc.sample(fc.noBias(fc.nat(kinds.length - 1)), { seed: SEED, numRuns: LARGE_CALLS });
      const calls = [...drawn.map((kind) => kinds[kind]!), ...(side === 'ours' ? await everyTool() : [])];
      const server = await lab.start(side, await lab.people(PEOPLE + 1), {
        MCP_TOOLSETS: 'all,administration',
      });
      return runMix(server, calls);
    },
  };
}
