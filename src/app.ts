import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { type Config, localUrl, publicUrlOf } from './config.ts';
import { at } from './gitlab/endpoint.ts';
import { Rest } from './gitlab/rest.ts';
import { createIdleStreams } from './http/event-streams.ts';
import { createListener, drain, listen } from './http/listener.ts';
import { createReadiness, type Readiness } from './http/readiness.ts';
import { serveHttp } from './http/server.ts';
import { buildServices, type Services } from './services.ts';

const PROBE_MS = 3000;
/** Longer than the longest wait for a pipeline. */
const DRAIN_MS = 75_000;

export interface App {
  /** Where it listens, without a path. */
  url: string;
  publicUrl: string;
  services: Services;
  /** Turns unready, finishes its calls, and closes streams and the audit chain. */
  close(): Promise<void>;
}

function readinessOf(config: Config, { transport, authenticator }: Services, log: Logger): Readiness {
  const gitlab = new Rest((request) => transport.send(request, { deadline: performance.now() + PROBE_MS }));
  return createReadiness(
    {
      // It proves the token and touches no project.
      gitlab: () => gitlab.get(at`version`),
      ...(config.MCP_AUTH_MODE === 'oauth' && { jwks: () => authenticator.ready() }),
    },
    log,
  );
}

/** Wires the server and starts it listening. */
export async function buildApp(given: Config, log: Logger): Promise<App> {
  const listener = createListener();
  const bind = (): Promise<number> => listen(listener, given.HOST, given.PORT, 'HOST or PORT');
  // A free port must be known first, since the public URL may be made from it.
  const config = { ...given, PORT: given.PORT || (await bind()) };
  const streams = createIdleStreams(config.MCP_MAX_STREAMS);
  let services: Services | undefined;
  let draining = false;

  async function stop(): Promise<void> {
    streams.close();
    await drain(listener, DRAIN_MS);
    await services?.close();
  }

  try {
    services = await buildServices(config, log, 'http');
    const readiness = readinessOf(config, services, log);
    await serveHttp(listener, { ...services, config, readiness, streams, isDraining: () => draining, log });
    await bind();
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    url: localUrl(config.HOST, config.PORT),
    publicUrl: publicUrlOf(config),
    services,
    async close() {
      draining = true;
      await sleep(config.SHUTDOWN_DELAY_SECONDS * 1000);
      await stop();
    },
  };
}
