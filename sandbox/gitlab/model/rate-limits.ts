import { ApiError } from '../http/errors.ts';
import type { Instance } from './instance.ts';

const windows = (): Map<string, { endsAt: number; count: number }> => new Map();

/** An endpoint's own limit. Its `Retry-After` is the whole window, however much of it is left. */
export function throttle(gitlab: Instance, key: string, limit: number, seconds: number): void {
  const open = gitlab.state.of(windows);
  let window = open.get(key);
  if (!window || window.endsAt <= Date.now())
    open.set(key, (window = { endsAt: Date.now() + seconds * 1000, count: 0 }));
  if (++window.count <= limit) return;
  const message = { error: 'This endpoint has been requested too many times. Try again later.' };
  throw new ApiError(429, { message }, { 'retry-after': `${seconds}` });
}
