import { parseArgs } from 'node:util';
import { buildApp } from '../app/app.ts';
import { tuneHeap } from '../app/heap.ts';
import { createLog } from '../app/log.ts';
import { readEnvironment } from '../config/config.ts';
import { loadConfig } from './load-config.ts';
import { exitSoon, logStrayRejections, stopSignal } from './signals.ts';

export async function serve(args: string[]): Promise<number> {
  parseArgs({ args });

  const config = await loadConfig(readEnvironment());
  const log = createLog(config.LOG_LEVEL);
  logStrayRejections(log);

  const stopped = stopSignal(log);
  const app = await buildApp(config, log);
  log.info(
    {
      url: `${app.url}/mcp`,
      publicUrl: app.publicUrl,
      auth: config.MCP_AUTH_MODE,
      tools: app.services.catalogue.listed.length,
    },
    'listening',
  );
  log.flush();
  tuneHeap();
  log.info({ signal: await stopped }, 'stopping');
  await app.close();
  exitSoon(log);
  return 0;
}
