import type { Project } from '../../../gate/project.ts';
import { at } from '../../../gitlab/endpoint.ts';
import { notTheApi } from '../../../gitlab/failures.ts';
import type { Guard } from '../../../guardrails/guardrails.ts';
import { LogCleaner } from './clean.ts';

export interface LineReader {
  take(text: string, number: number): void;
}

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

/** Every reader of a log gets it through here: cleaned, then masked, then numbered. */
export class LogLines {
  readonly #cleaner: LogCleaner;
  #lines = 0;
  #noticeAt = -Infinity;

  constructor(guard: Guard, readers: readonly LineReader[]) {
    const mask = guard.lineMasker();
    this.#cleaner = new LogCleaner((plain) => {
      const text = mask(plain);
      const mayBeCut = text.includes(LIMIT_NOTICE);
      for (let start = 0, end; (end = text.indexOf('\n', start)) !== -1; start = end + 1) {
        const line = text.slice(start, end);
        this.#lines++;
        if (mayBeCut && line.includes(LIMIT_NOTICE)) this.#noticeAt = this.#lines;
        for (const reader of readers) reader.take(line, this.#lines);
      }
    });
  }

  readonly push = (chunk: Buffer): boolean => this.#cleaner.push(chunk);

  end(): LogFacts {
    this.#cleaner.end();
    return { lines: this.#lines, cut: this.#lines - this.#noticeAt < NOTICE_LINES };
  }
}

export async function readLog(
  project: Project,
  job: number,
  guard: Guard,
  readers: readonly LineReader[],
): Promise<LogFacts> {
  const log = new LogLines(guard, readers);
  const headers = await project.rest.stream(at`jobs/${job}/trace`, { onChunk: log.push, download: true });
  if (headers['content-type']?.includes('html'))
    throw notTheApi({ status: 200, headers, body: Buffer.alloc(0) }, false);
  return log.end();
}
