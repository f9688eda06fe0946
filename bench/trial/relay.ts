import Fastify from 'fastify';
import type { Args } from '../harness/client.ts';
import { type Attempt, begin } from './attempt.ts';
import type { TrialJob } from './job.ts';
import { type Side, SIDES } from './servers.ts';
import { readTranscript, saveTranscript } from './transcripts.ts';

interface Place {
  side: Side;
  number: number;
}

interface Message {
  id?: number | string;
  method: string;
  params?: Args;
}

export interface Relay {
  url: string;
  close: () => Promise<void>;
}

/** Stands between a model and either server. A job begins when it is first asked for, and can be done once. */
export async function startRelay(set: string, jobs: TrialJob[], port: number): Promise<Relay> {
  const attempts = new Map<string, Promise<Attempt>>();
  function attemptAt({ side, number }: Place): Promise<Attempt> {
    if (readTranscript(set, side, number))
      throw new Error(`This job has been answered. To do it again, delete it from reports/trial/${set}.`);
    const attempt = attempts.get(`${side}/${number}`) ?? begin(jobs[number - 1]!, side);
    attempts.set(`${side}/${number}`, attempt);
    return attempt;
  }

  const app = Fastify({ bodyLimit: 10 * 2 ** 20, forceCloseConnections: true });
  const properties = { side: { enum: SIDES }, number: { type: 'integer', minimum: 1, maximum: jobs.length } };
  const options = { schema: { params: { type: 'object', properties } } };
  app.get<{ Params: Place }>(
    '/:side/:number',
    options,
    async ({ params }) => `${(await attemptAt(params)).request}\n`,
  );
  // MCP's way of saying that there is no event stream.
  app.get('/:side/:number/mcp', (_, reply) => reply.code(405).send());
  app.post<{ Params: Place; Body: Message }>('/:side/:number/mcp', options, async (request, reply) => {
    const { id, method, params = {} } = request.body;
    if (id === undefined) return reply.code(202).send();
    return { ...(await (await attemptAt(request.params)).forward(method, params)), id };
  });
  app.post<{ Params: Place; Body?: string }>('/:side/:number/answer', options, async ({ params, body }) => {
    const attempt = await attemptAt(params);
    saveTranscript(set, params.side, params.number, await attempt.finish(body ?? ''));
    attempts.delete(`${params.side}/${params.number}`);
    // The verdict would teach the model something for its next job.
    return 'Recorded.\n';
  });

  return {
    url: await app.listen({ host: '127.0.0.1', port }),
    async close() {
      await app.close();
      await Promise.allSettled([...attempts.values()].map(async (attempt) => (await attempt).close()));
    },
  };
}
