import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Outcome } from '../harness/client.ts';
import { ROOT } from '../harness/process.ts';
import type { Side } from './servers.ts';

export interface Exchange extends Outcome {
  tool: string;
  args: unknown;
}

export interface Transcript {
  job: string;
  request: string;
  calls: Exchange[];
  /** What the server asked of GitLab. */
  requests: string[];
  answer: string;
  /** Why the job counts as not done. */
  fault?: string;
}

const pathOf = (set: string, side: Side, number: number): string =>
  join(ROOT, 'reports/trial', set, `${side}-${number}.json`);

export function saveTranscript(set: string, side: Side, number: number, transcript: Transcript): void {
  const path = pathOf(set, side, number);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify(transcript, null, 2));
}

export function readTranscript(set: string, side: Side, number: number): Transcript | undefined {
  const path = pathOf(set, side, number);
  return existsSync(path) ? (JSON.parse(readFileSync(path, 'utf8')) as Transcript) : undefined;
}
