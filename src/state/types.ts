import type { Logger } from 'pino';
import type { Principal } from '../principal.ts';

export interface Suspension {
  kind: 'person' | 'key' | 'tool' | 'writes';
  /** A subject or verified email, a key's name, a tool's name, or '' for writes. */
  name: string;
  /** Binds only members of these teams; without it, everyone. */
  teams?: string[];
  reason: string;
  by: string;
  at: string;
}

export type SuspensionTarget = Pick<Suspension, 'kind' | 'name' | 'teams'>;

export interface Call {
  principal: Principal;
  teams: readonly string[];
  tool: string;
  writes: boolean;
}

export interface StateOptions {
  callsPerMinute: number;
  valkeyUrl?: string;
  /** PEM text, for a Valkey behind TLS. */
  extraCa?: string;
  log: Logger;
}

/** `consume` and `assertActive` are synchronous without Valkey, so they may throw as well as reject. */
export interface State {
  readonly shared: boolean;
  /** Counts a call, or throws `rate_limited`. */
  consume(subject: string): void | Promise<void>;
  /** Throws `suspended`; for a write also `state_unavailable`, when Valkey cannot be asked. */
  assertActive(call: Call): void | Promise<void>;
  suspensions(): Promise<Suspension[]>;
  /** With Valkey down it binds this process at once and the others later, and throws `state_unavailable` to say so. */
  suspend(suspension: Suspension): Promise<void>;
  lift(target: SuspensionTarget): Promise<void>;
  health(): 'local' | 'connected' | 'down';
  close(): Promise<void>;
}
