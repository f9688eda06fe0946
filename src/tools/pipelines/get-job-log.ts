import * as z from 'zod';
import { numbered } from '../../domain/inputs.ts';
import { ciTool } from '../../domain/pipelines/ci-tool.ts';
import { Digest } from '../../domain/pipelines/log/digest.ts';
import { type Line, withNumbers } from '../../domain/pipelines/log/line.ts';
import { gapsIn, readLog } from '../../domain/pipelines/log/read.ts';
import type { LogReader } from '../../domain/pipelines/log/run.ts';
import { Matches, Range, Tail } from '../../domain/pipelines/log/windows.ts';
import { originOf } from '../../domain/pipelines/origin.ts';
import { fetchJob, isActive, type Job, jobRow, jobUrl } from '../../domain/pipelines/pipeline.ts';
import { invalidArgument } from '../../errors/errors.ts';
import type { ArgsOf } from '../../gate/tool.ts';
import { code, CONTENT_TOKENS, type Fields, type Reply } from '../../replies/replies.ts';

/** Logs are denser than the text that the estimate was fitted to. */
const LOG_TOKENS = CONTENT_TOKENS - 600;
const DIGEST_TOKENS = 1200;
/** Some forty lines. A search that finds more is usually too wide. */
const MATCH_TOKENS = 1000;
const DEFAULT_TAIL = 100;
const AROUND = 25;

const lineNumber = z.number().int().min(1).optional();
const input = {
  job: numbered('jobs'),
  from: lineNumber,
  to: lineNumber,
  around: lineNumber,
  tail: lineNumber,
  search: z.string().max(500).optional().describe('Literal text'),
};

type Args = ArgsOf<typeof input>;

interface Reading {
  /** The job is undefined until GitLab has answered for it. */
  readers(job: Job | undefined): LogReader[];
  view(job: Job, total: number): Fields;
}

function shown(lines: readonly Line[], total: number): Fields {
  if (lines.length === 0) return { lines: `none: the log has ${total}` };
  return { lines: `${lines[0]!.number}-${lines.at(-1)!.number} of ${total}`, log: code(withNumbers(lines)) };
}

function ending({ tail, to }: Args): Reading {
  const end = new Tail(tail ?? DEFAULT_TAIL, to);
  const digest = tail ? undefined : new Digest();
  return {
    readers: (job) => (digest && (!job || job.status === 'failed') ? [end, digest] : [end]),
    view(job, total) {
      const cause = job.status === 'failed' ? digest : undefined;
      const lines = end.within(cause ? DIGEST_TOKENS : LOG_TOKENS);
      const earlier = (lines[0]?.number ?? 1) - 1;
      if (earlier === 0 && (!cause || total === 0)) return shown(lines, total);
      if (!cause)
        return {
          ...shown(lines, total),
          cut: `Lines 1-${earlier} are left out. Read them with from and to, or search.`,
        };
      return { log_lines: total, lines_that_matter: code(cause.within(DIGEST_TOKENS)) };
    },
  };
}

function part({ from = 1, to = Infinity }: Args): Reading {
  const range = new Range(from, to, LOG_TOKENS);
  return {
    readers: () => [range],
    view: (_, total) => ({ ...shown(range.lines, total), cut: restOf(range) }),
  };
}

/** Who searches for FAILED does not mean test_failed_login, so matches in the typed case come alone if there are any. */
function matching({ from = 1, to = Infinity }: Args, search: string): Reading {
  const cases = search === search.toLowerCase() ? [false] : [true, false];
  const searches = cases.map((exactCase) => {
    const range = new Range(from, to, MATCH_TOKENS);
    return { range, matches: new Matches(search, range, exactCase) };
  });
  return {
    readers: () => searches.map(({ matches }) => matches),
    view(_, total) {
      const { range, matches } = searches.find((each) => each.matches.count > 0) ?? searches[0]!;
      const others = searches.at(-1)!.matches.count - matches.count;
      return {
        matches: `${matches.count} in all ${total} lines`,
        not_shown: others > 0 ? `${others} in another letter case. Search in lower case for all.` : undefined,
        log: range.lines.length > 0 ? code(withNumbers(range.lines)) : undefined,
        cut: restOf(range),
      };
    },
  };
}

function restOf({ next }: Range): string | undefined {
  return next ? `More follows. Call again with from: ${next}.` : undefined;
}

function readingFor(args: Args): Reading {
  const { from, to, around, tail, search } = args;
  if ((around && (from || to || tail)) || (tail && (from || search)))
    throw invalidArgument('Give one of: from and to, around, tail, or search.');
  if (from && to && to < from) throw invalidArgument(`to (${to}) is before from (${from}).`);
  const lines = around ? { ...args, from: Math.max(1, around - AROUND), to: around + AROUND } : args;
  if (search !== undefined) return matching(lines, search);
  return tail || !(around || from || to) ? ending(args) : part(lines);
}

export const getJobLog = ciTool({
  name: 'get_job_log',
  title: 'Read a job log',
  access: 'read',
  description:
    "Show why a job failed, or its log's end. Or read lines by number, the last `tail`, or matches.",
  input,
  async run(args, context): Promise<Reply> {
    const { project, note } = context;
    const reading = readingFor(args);
    let known: Job | undefined;
    const found = fetchJob(project, args.job).then((job) => (known = job));
    const reader: LogReader = { take: (run) => reading.readers(known).forEach((each) => each.take(run)) };
    const [job, origin, log] = await Promise.all([
      found,
      found.then((each) => originOf(context, each)),
      readLog(project, args.job, context, [reader]).catch(async (error: unknown) => {
        // A missing job is better explained there.
        await found;
        throw error;
      }),
    ]);
    const gaps = gapsIn(log);
    if (gaps) note(gaps);
    if (job.erased_at) note('The log was erased.');
    if (isActive(job)) note('The job has not ended, so its log may grow.');
    return {
      data: {
        ...jobRow(job),
        stage: undefined,
        ...origin,
        url: jobUrl(project, job.id),
        ...reading.view(job, log.lines),
      },
    };
  },
});
