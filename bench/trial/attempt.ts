import { messageOf } from '../../src/errors/errors.ts';
import { type Answer, type Args, outcomeOf, StdioClient } from '../harness/client.ts';
import type { Program } from '../harness/process.ts';
import type { Task, TrialJob } from './job.ts';
import { type Side, startServer } from './servers.ts';
import type { Exchange, Transcript } from './transcripts.ts';
import { World } from './world.ts';

/** One model's go at one job, with a GitLab and a server of its own. */
export interface Attempt {
  request: string;
  /** Passes an MCP request on to the server, and records it if it calls a tool. */
  forward: (method: string, params: Args) => Promise<Answer>;
  /** Judges the model's last words and GitLab's state, and stops both servers. */
  finish: (answer: string) => Promise<Transcript>;
  close: () => Promise<void>;
}

/** Why the check fails, if it does. */
export async function faultIn(task: Task, answer: string): Promise<string | undefined> {
  try {
    await task.check(answer);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export async function begin(job: TrialJob, side: Side): Promise<Attempt> {
  const world = await World.open();
  const task = await job.setUp(world);
  const program: Program = await startServer(side, world);
  const client = new StdioClient(program);
  const greeting = await client.initialize();
  const calls: Exchange[] = [];
  const close = async (): Promise<void> => {
    await program.stop();
    await world.gitlab.close();
  };
  return {
    request: task.request,
    close,
    async forward(method, params) {
      if (method === 'initialize') return greeting;
      const answer = await client.request(method, params);
      if (method === 'tools/call')
        calls.push({ tool: String(params.name), args: params.arguments ?? {}, ...outcomeOf(answer) });
      return answer;
    },
    async finish(answer) {
      const fault = await faultIn(task, answer);
      const requests = world.gitlab.requests.map(({ method, path, status }) => `${status} ${method} ${path}`);
      await close();
      return { job: job.name, request: task.request, calls, requests, answer, fault };
    },
  };
}
