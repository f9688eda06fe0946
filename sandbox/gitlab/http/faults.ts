import type { ApiRequest, CommitMoment } from './call.ts';

interface CannedReply {
  status: number;
  /** A string is sent as plain text, unless the headers say otherwise. */
  body?: unknown;
  headers?: Record<string, string>;
}

export interface Fault {
  method?: string;
  /** Tried on the encoded path after `/api/v4`, without the query. A string may be any part of it. */
  path?: RegExp | string;
  /** How many requests it hits; 1 by default. */
  times?: number;
  /** How many matching requests pass first. */
  skip?: number;
  delayMs?: number;
  hang?: boolean;
  /** Answers this instead of doing the work. */
  reply?: CannedReply;
  /** Does the work, then answers this. */
  replyAfter?: CannedReply;
  /** Resets the connection before or after the work. */
  drop?: 'before' | 'after';
  before?: () => unknown;
  // oxlint-disable-next-line typescript/no-explicit-any -- the shape depends on the route
  transform?: (json: any) => unknown;
  duringCommit?: { at: CommitMoment; run: () => unknown };
}

export class Faults {
  /** Added to every request. */
  latencyMs = 0;
  #pending: (Fault & { times: number; skip: number })[] = [];

  add(fault: Fault): void {
    this.#pending.push({ ...fault, times: fault.times ?? 1, skip: fault.skip ?? 0 });
  }

  clear(): void {
    this.#pending = [];
    this.latencyMs = 0;
  }

  /** Uses up the faults that hit this request, in order, up to the first that decides its answer. */
  take(request: ApiRequest): Fault[] {
    const hits: Fault[] = [];
    for (const fault of this.#pending) {
      if (fault.times <= 0 || !matches(fault, request) || fault.skip-- > 0) continue;
      fault.times--;
      hits.push(fault);
      if (fault.reply || fault.replyAfter || fault.drop || fault.hang) break;
    }
    return hits;
  }
}

function matches({ method, path = '', duringCommit }: Fault, request: ApiRequest): boolean {
  if (method && method.toUpperCase() !== request.method) return false;
  if (duringCommit && !(request.method === 'POST' && request.path.endsWith('/repository/commits')))
    return false;
  return typeof path === 'string' ? request.path.includes(path) : request.path.search(path) >= 0;
}
