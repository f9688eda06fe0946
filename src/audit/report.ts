/** Counts everything and keeps the first few, so that a report's size does not grow with the log. */
export interface Sample<Item> {
  count: number;
  first: Item[];
}

export interface Problem {
  kind: 'edited' | 'removed' | 'reordered' | 'mangled' | 'signature' | 'unsupported' | 'empty';
  /** Counted from 1 over all the input. */
  line: number;
  chain?: string;
  seq?: number;
  message: string;
}

export interface ChainSummary {
  id: string;
  /** Above 0 when the chain's earlier records are in another file. */
  firstSeq: number;
  lastSeq: number;
  began: string;
  ended: string;
  /** The last record's hash, to compare with a copy kept elsewhere. */
  head: string;
  closed: boolean;
  /** Records after the last signature. Absent when no public key was given. */
  unsignedTail?: number;
}

/** A write that may or may not have reached GitLab. */
export interface UnfinishedWrite {
  line: number;
  actor: string;
  action: string;
  target: string;
  created_at: string;
}

export interface VerifyReport {
  ok: boolean;
  signaturesChecked: boolean;
  records: number;
  problems: Sample<Problem>;
  chains: ChainSummary[];
  /** Intents with no outcome, or with the outcome `unknown`. */
  unfinished: Sample<UnfinishedWrite>;
  /** The numbers of lines that a crash or a full disk cut short. */
  torn: Sample<number>;
  /** The numbers of lines that are not records, such as the server's own log. */
  foreign: Sample<number>;
  /** Exact repeats, as a sink's retries leave them. */
  duplicates: number;
  /** What the server itself says that it could not store, or could not send to the sink. */
  lost: { unstored: number; unsent: number };
}

const SAMPLE_SIZE = 20;

export function emptySample<Item>(): Sample<Item> {
  return { count: 0, first: [] };
}

export function addTo<Item>(sample: Sample<Item>, item: Item): void {
  if (sample.count++ < SAMPLE_SIZE) sample.first.push(item);
}

/** Keeps the earliest by line: a missing start shows only at the end, yet may be the log's first fault. */
export function addProblem(problems: Sample<Problem>, problem: Problem): void {
  const place = problems.first.findLastIndex(({ line }) => line <= problem.line) + 1;
  problems.first.splice(place, 0, problem);
  if (problems.count++ >= SAMPLE_SIZE) problems.first.pop();
}
