/** Resolves on SIGTERM or SIGINT. Repeats are ignored: npm and a terminal each pass the same one on. */
export function stopSignal(): Promise<string> {
  return new Promise((resolve) => {
    process.on('SIGTERM', resolve).on('SIGINT', resolve);
  });
}
