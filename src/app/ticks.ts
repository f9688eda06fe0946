import { executionAsyncResource } from 'node:async_hooks';

const kept = new Set<object>();

/**
 * Node makes a small object for each `process.nextTick`, of which a call's sockets need about twenty. Once a full
 * garbage collection has found none alive, V8 builds them eight times more slowly, for good. So one is kept.
 */
export function keepTicksFast(): void {
  process.nextTick(() => kept.add(executionAsyncResource()));
}
