import type { Project } from '../../../gate/project.ts';
import { at } from '../../../gitlab/endpoint.ts';
import { notTheApi } from '../../../gitlab/failures.ts';
import type { Guard, LineMasker } from '../../../guardrails/guardrails.ts';
import { LineSplitter, LONGEST_LINE_BYTES } from '../../lines.ts';
import { joinContinued, plainLog } from './clean.ts';
import { asBytes, type LogReader, Run } from './run.ts';

export interface LogFacts {
  lines: number;
  /** The runner stopped collecting output. */
  cut: boolean;
}

export const END_IS_MISSING =
  "The log hit GitLab's size limit, so its end is missing, and the cause of a failure may be too.";

const LIMIT_NOTICE = "Job's log exceeded limit of ";
/** The runner's notice has two lines. Further from the end, it is something that the job printed. */
const NOTICE_LINES = 5;

/** Turns a job's log, in chunks cut anywhere, into numbered runs of lines for its readers. */
export class LogLines {
  readonly #guard: Guard;
  readonly #masker: LineMasker;
  readonly #readers: readonly LogReader[];
  readonly #splitter = new LineSplitter((lines) => this.#take(asBytes(lines)));
  /** The last line, held back because the next may continue it. */
  #open: string | undefined;
  #lines = 0;
  #noticeAt = -Infinity;

  constructor(guard: Guard, readers: readonly LogReader[]) {
    this.#guard = guard;
    this.#masker = guard.lineMasker();
    this.#readers = readers;
  }

  readonly push = (chunk: Buffer): boolean => this.#splitter.push(chunk);

  end(): LogFacts {
    this.#splitter.end();
    const last = `${this.#open ?? ''}\n`;
    if (plainLog(last) !== '\n') this.#pass(last);
    return { lines: this.#lines, cut: this.#lines - this.#noticeAt < NOTICE_LINES };
  }

  #take(lines: string): boolean {
    let text = joinContinued(`\n${lines.endsWith('\n') ? lines.slice(0, -1) : lines}`);
    if (this.#open === undefined) text = text.replace(/^\n/, '');
    const open = this.#open ?? '';
    if (open.length >= LONGEST_LINE_BYTES) text = text.replace(/^[^\n]+/, '');
    const end = text.lastIndexOf('\n') + 1;
    if (end > 0) this.#pass(open + text.slice(0, end));
    this.#open = end > 0 ? text.slice(end) : open + text;
    return true;
  }

  #pass(lines: string): void {
    const run = new Run(lines, this.#lines + 1, this.#guard, this.#masker);
    this.#lines = run.last;
    if (lines.includes(LIMIT_NOTICE)) {
      const notice = run
        .lines(run.last - NOTICE_LINES, run.last)
        .findLast(({ text }) => text.includes(LIMIT_NOTICE));
      this.#noticeAt = notice?.number ?? this.#noticeAt;
    }
    for (const reader of this.#readers) reader.take(run);
  }
}

export async function readLog(
  project: Project,
  job: number,
  guard: Guard,
  readers: readonly LogReader[],
): Promise<LogFacts> {
  const log = new LogLines(guard, readers);
  const headers = await project.rest.stream(at`jobs/${job}/trace`, { onChunk: log.push, download: true });
  if (headers['content-type']?.includes('html'))
    throw notTheApi({ status: 200, headers, body: Buffer.alloc(0) }, false);
  return log.end();
}
