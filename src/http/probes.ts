import type { FastifyInstance } from 'fastify';
import type { Readiness } from './readiness.ts';

/** No Host, Origin or token check: a kubelet sends the pod's address. The reasons go to the log, not to strangers. */
export function probeRoutes(app: FastifyInstance, readiness: Readiness, isDraining: () => boolean): void {
  app.get('/healthz', () => ({ status: 'ok' }));
  app.get('/readyz', async (_, reply) => {
    if (isDraining()) return reply.code(503).send({ status: 'stopping' });
    const checks = await readiness();
    const ready = Object.values(checks).every((result) => result === 'ok');
    return reply.code(ready ? 200 : 503).send({ status: ready ? 'ready' : 'unready', checks });
  });
}
