import { createMemoryBudget, type MemoryReservation } from '../common/memory.ts';
import { Shares } from '../common/shares.ts';
import { overloaded } from '../common/waiting.ts';
import type { Identities } from '../gitlab/identity.ts';
import type { Transport } from '../gitlab/transport.ts';
import type { Reply } from '../replies/replies.ts';
import type { Arguments } from './arguments.ts';
import type { Call } from './call.ts';
import { Connection } from './connection.ts';
import { contextFor } from './context.ts';
import { Locks } from './locks.ts';
import { type ProjectCache, ProjectLookup } from './project-lookup.ts';
import type { CallServices, SharedServices } from './services.ts';
import type { Context, Tool } from './tool.ts';

/** GitLab's replies, and what reads keep. It is apart from the budget of writes, so reads cannot keep a commit out. */
const MAX_LARGE_REPLIES_BYTES = 32 * 1024 * 1024;

export interface RunnerOptions {
  maxCalls: number;
  reserveMemory: (person?: string) => MemoryReservation;
  identities: Identities;
  transport: Transport;
}

/** `nextAttempt` gives a fresh state for each try, since a tool starts again if its cached project has changed. */
type RunTool = (
  tool: Tool,
  given: Arguments,
  call: Call,
  nextAttempt: () => Call,
  inspect?: Inspect,
) => Promise<Reply>;
/** Runs in the tool's place, with a view of the call that tools do not get. */
export type Inspect = (context: Context, call: Call, services: CallServices) => Promise<Reply>;

/** Runs tools with what each needs while it runs: a place among the calls under way, memory, and a way to GitLab. */
export function createRunner(options: RunnerOptions, cache: ProjectCache, shared: SharedServices): RunTool {
  const reserveReplies = createMemoryBudget(MAX_LARGE_REPLIES_BYTES);
  const running = new Shares(options.maxCalls);
  /** Those of the running calls that have had to wait, for a pipeline, a lock or a rate limit. */
  const waiting = new Shares(Math.ceil(options.maxCalls / 2));

  return async (tool, { args, references }, { caller, origin, guard }, nextAttempt, inspect) => {
    const identity = await options.identities.of(caller.principal);
    const person = caller.principal.subject;
    if (!running.tryTake(person)) throw overloaded('The server is busy.', 2);
    const [memory, replies] = [options.reserveMemory(person), reserveReplies(person)];
    let isOver = false;
    let isWaiting = false;

    function onWait(): void {
      if (isWaiting || isOver || connection.isWriting) return;
      isWaiting = waiting.tryTake(person);
      if (!isWaiting) throw overloaded('Too many calls are waiting.', 10);
    }

    function release(): void {
      running.add(person, -1);
      memory.release();
      replies.release();
    }

    function countMemory(bytes: number): void {
      if (connection.isWriting) memory.commit();
      (tool.access === 'read' ? replies : memory).add(bytes);
    }

    const progress = (message: string): void => (isOver ? undefined : origin.progress?.(guard.mask(message)));
    const connection = new Connection(options.transport, origin, {
      identity,
      person,
      memory: replies,
      onWait,
      progress,
    });

    const lookup = new ProjectLookup(cache, connection, tool.access === 'read', tool.showsActivity);
    const services = { shared, connection, lookup, locks: new Locks(shared.store, onWait) };
    const resources = {
      references,
      countMemory,
      progress,
      sleep: connection.sleep,
      resumable: connection.resumable,
    };
    try {
      const reply = await lookup.run(() => {
        const call = nextAttempt();
        call.trail.gitlabUser = identity.userId;
        const context = contextFor(call, services, resources);
        return inspect ? inspect(context, call, services) : tool.run(args, context);
      });
      if (reply.image) countMemory(reply.image.base64.length);
      return reply;
    } finally {
      isOver = true;
      await connection.close();
      if (isWaiting) waiting.add(person, -1);
      if (origin.afterReply) origin.afterReply(release);
      else release();
    }
  };
}
