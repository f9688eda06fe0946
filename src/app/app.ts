import type { Server } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { AdminOptions } from '../admin/options.ts';
import { type Config, localUrl, publicUrlOf } from '../config/config.ts';
import { createGitLabCheck } from '../gitlab/health.ts';
import { createIdleStreams } from '../http/event-streams.ts';
import { createListener, drain, listen } from '../http/listener.ts';
import { createReadiness, type Readiness } from '../http/readiness.ts';
import { serveHttp } from '../http/server.ts';
import { buildServices, type Services } from './services.ts';
import { keepTicksFast } from './ticks.ts';

/** Longer than the longest wait for a pipeline. */
const DRAIN_MS = 75_000;
const ADMIN_DRAIN_MS = 10_000;

export interface App {
  /** Where it listens, without a path. */
  url: string;
  publicUrl: string;
  /** Where the admin port listens, when ADMIN_PORT is set. */
  adminUrl: string | undefined;
  services: Services;
  /** Turns unready, finishes its calls, and closes streams and the audit chain. */
  close(): Promise<void>;
}

function readinessOf(config: Config, { transport, authenticator }: Services, log: Logger): Readiness {
  return createReadiness(
    {
      gitlab: createGitLabCheck(transport, config.GITLAB_TOKEN),
      ...(config.MCP_AUTH_MODE === 'oauth' && { jwks: () => authenticator.ready() }),
    },
    log,
  );
}

/** Loaded only when it is asked for, to keep the start short. */
async function startAdmin(
  listener: Server,
  port: number,
  options: Omit<AdminOptions, 'url'>,
): Promise<string> {
  const { ADMIN_HOST, ADMIN_PUBLIC_URL } = options.config;
  const { serveAdmin } = await import('../admin/server.ts');
  const url = localUrl(ADMIN_HOST, await listen(listener, ADMIN_HOST, port, 'ADMIN_HOST or ADMIN_PORT'));
  await serveAdmin(listener, { ...options, url: ADMIN_PUBLIC_URL ?? url });
  options.log.info({ url, publicUrl: ADMIN_PUBLIC_URL }, 'admin port listening');
  return url;
}

/** Wires the server and starts it listening. */
export async function buildApp(given: Config, log: Logger): Promise<App> {
  keepTicksFast();
  const listener = createListener();
  const bind = (): Promise<number> => listen(listener, given.HOST, given.PORT, 'HOST or PORT');
  // A free port must be known first, since the public URL may be made from it.
  const config = { ...given, PORT: given.PORT || (await bind()) };
  const streams = createIdleStreams(config.MCP_MAX_STREAMS);
  const adminListener = createListener();
  const stopping = new AbortController();
  let adminUrl: string | undefined;
  let services: Services | undefined;
  let draining = false;

  async function stop(): Promise<void> {
    streams.close();
    await drain(listener, DRAIN_MS);
    stopping.abort();
    await drain(adminListener, ADMIN_DRAIN_MS);
    await services?.close();
  }

  try {
    services = await buildServices(config, log, 'http');
    const readiness = readinessOf(config, services, log);
    const accountRoutes = services.accounts?.routesFor(services);
    await serveHttp(listener, {
      ...services,
      accountRoutes,
      config,
      readiness,
      streams,
      isDraining: () => draining,
      log,
    });
    if (config.ADMIN_PORT !== undefined) {
      const options = { ...services, config, readiness, stopped: stopping.signal, log };
      adminUrl = await startAdmin(adminListener, config.ADMIN_PORT, options);
    }
    await bind();
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    url: localUrl(config.HOST, config.PORT),
    publicUrl: publicUrlOf(config),
    adminUrl,
    services,
    async close() {
      draining = true;
      await sleep(config.SHUTDOWN_DELAY_SECONDS * 1000);
      await stop();
    },
  };
}
