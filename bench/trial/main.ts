// `npm run trial`: everyday jobs for a real model, with either server. docs/performance.md has the method.
import { parseArgs } from 'node:util';
import { stopSignal } from '../../src/commands/signals.ts';
import { writeFigures } from '../harness/page.ts';
import { faultIn } from './attempt.ts';
import type { TrialJob } from './job.ts';
import { startRelay } from './relay.ts';
import { byJob, type Pair, summary } from './score.ts';
import { readTranscript } from './transcripts.ts';
import { World } from './world.ts';

type Command = (set: string, jobs: TrialJob[]) => void | Promise<void>;

const SETS = ['tuning', 'held-out'];

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { port: { type: 'string', default: '0' }, write: { type: 'boolean', default: false } },
});

async function serve(set: string, jobs: TrialJob[]): Promise<void> {
  const relay = await startRelay(set, jobs, Number(options.port));
  console.log(`For each server (ours or rival) and each job (1 to ${jobs.length}):
  curl ${relay.url}/ours/1          gives the request, to pass to the model
  ${relay.url}/ours/1/mcp           is the MCP server to give it
  curl ${relay.url}/ours/1/answer -H 'Content-Type: text/plain' --data-binary @answer.txt
Then run: npm run trial -- score ${set}`);
  await stopSignal();
  await relay.close();
}

/** Each job's check must fail while nothing is done, and pass after the job's own solution. */
async function check(_: string, jobs: TrialJob[]): Promise<void> {
  for (const job of jobs) {
    const world = await World.open();
    try {
      const task = await job.setUp(world);
      // Saying the request back is no answer either.
      const fault = (await faultIn(task, task.request))
        ? await faultIn(task, await task.solve())
        : 'It passes with nothing done.';
      console.log(`${job.name}: ${fault ?? 'ok'}`);
      if (fault) process.exitCode = 1;
    } finally {
      await world.gitlab.close();
    }
  }
}

function score(set: string, jobs: TrialJob[]): void {
  const pairs = jobs
    .map((_, index) => [readTranscript(set, 'ours', index + 1), readTranscript(set, 'rival', index + 1)])
    .filter((pair): pair is Pair => pair.every(Boolean));
  console.log(`${byJob(pairs)}\n\n${summary(pairs)}`);
  if (pairs.length < jobs.length) {
    console.error(`Only ${pairs.length} of ${jobs.length} jobs have been done with both servers.`);
    process.exitCode = 1;
  } else if (options.write) writeFigures('trial', summary(pairs));
}

const [name, set = ''] = positionals;
const command = new Map<unknown, Command>(Object.entries({ serve, check, score })).get(name);
if (!command || !SETS.includes(set)) {
  console.error(`Usage: npm run trial -- serve|check|score ${SETS.join('|')} [--port N] [--write]`);
  process.exit(2);
}
const { JOBS } = (await import(`./${set}/jobs.ts`)) as { JOBS: TrialJob[] };
await command(set, JOBS);
