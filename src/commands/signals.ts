import type { Logger } from 'pino';

/** Resolves on SIGTERM or SIGINT. Repeats are ignored: npm and a terminal each pass the same one on. */
export function stopSignal(): Promise<string> {
  return new Promise((resolve) => {
    process.on('SIGTERM', resolve).on('SIGINT', resolve);
  });
}

/** One call's forgotten promise must not end the process under other calls' writes. Its message may hold content. */
export function logStrayRejections(log: Logger): void {
  process.on('unhandledRejection', (reason) => {
    const frames = reason instanceof Error ? reason.stack?.split(reason.message || '\0').at(-1) : undefined;
    log.error({ fault: frames?.match(/^ +at .*/gm)?.join('\n') }, 'a promise failed with nobody waiting');
  });
}
