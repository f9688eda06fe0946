import type { StandInGitLab } from '../../sandbox/gitlab/server.ts';
import type { Args, Call } from '../harness/client.ts';

export interface Rival {
  /** Whether to spend as few tokens as its tools allow, even at the price of more calls. */
  lean: boolean;
  /** `filter` is a JMESPath expression that keeps only what the job needs. It is sent when lean. */
  call: (tool: string, args: Args, filter?: string) => Promise<string>;
}

/** One go at a job in a fresh project. Ids and commits come from replies, as they do for an assistant. */
export interface Attempt {
  ours: (call: Call) => Promise<unknown>;
  rival: (rival: Rival) => Promise<unknown>;
  /** What the replies must have shown. */
  shown: string[];
  /** Throws unless GitLab ended in the right state. */
  verify?: () => Promise<void>;
}

export interface Job {
  name: string;
  prepare: (gitlab: StandInGitLab, projectName: string) => Promise<Attempt>;
}

export function found(text: string, pattern: RegExp): string {
  const value = pattern.exec(text)?.[1];
  if (!value) throw new Error(`The reply lacks ${pattern}:\n${text.slice(0, 1500)}`);
  return value;
}

export const commitIn = (text: string): string => found(text, /\b(?:commit|sha)\W+([0-9a-f]{8,40})\b/);
