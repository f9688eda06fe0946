import { failedTests, testFields } from '../../domain/pipelines/failed-tests.ts';
import { Digest } from '../../domain/pipelines/log/digest.ts';
import { gapsIn, readLog } from '../../domain/pipelines/log/read.ts';
import { jobRow } from '../../domain/pipelines/pipeline.ts';
import type { Failure, LocatedPipeline } from '../../domain/pipelines/survey.ts';
import { CodedError } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { code, costOf, type Fields, ifAny } from '../../replies/replies.ts';

/** Estimated tokens, with room for labels and for the estimate's error below a true 1,500. */
const FIRST_JOB_TOKENS = 1200;
const FURTHER_JOB_TOKENS = 700;
const LEAST_LOG_TOKENS = 400;
const MAX_LOGS = 5;
const MAX_LISTED = 25;
const TESTS_PER_JOB = 2;
const TEST_OUTPUT_TOKENS = 70;

/** Jobs that block the pipeline come first, and one of each parallel or matrix job before its siblings. */
function byInterest(failures: readonly Failure[]): Failure[] {
  const families = new Set<string>();
  return failures
    .map((failure) => {
      const { name, allow_failure: allowed } = failure.job;
      const family = `${failure.pipeline.id} ${name?.replace(/ \d+\/\d+$|: \[.*/, '')}`;
      const rank = (allowed ? 2 : 0) + (families.has(family) ? 1 : 0);
      families.add(family);
      return { failure, rank };
    })
    .sort((a, b) => a.rank - b.rank)
    .map(({ failure }) => failure);
}

async function digestOf(
  context: ProjectContext,
  { project, job }: Failure,
): Promise<{ digest?: Digest; facts: Fields }> {
  const digest = new Digest();
  try {
    const log = await readLog(project, job.id, context, [digest]);
    if (log.lines === 0) return { facts: { note: job.erased_at ? 'Its log was erased.' : 'It has no log.' } };
    return { digest, facts: { log_lines: log.lines, note: gapsIn(log) } };
  } catch (error) {
    if (!(error instanceof CodedError) || error.code === 'cancelled') throw error;
    return { facts: { note: `Its log could not be read. ${error.message}` } };
  }
}

/** The failed jobs and tests, with the lines that matter. `beside` is the rest of the reply. */
export async function diagnose(
  context: ProjectContext,
  root: LocatedPipeline,
  failures: readonly Failure[],
  beside: Fields,
): Promise<Fields> {
  const row = ({ project, pipeline, job }: Failure): Fields => ({
    ...jobRow(job),
    stage: undefined,
    status: undefined,
    pipeline: pipeline.id === root.pipeline.id ? undefined : pipeline.id,
    project: project.id === context.project.id ? undefined : project.path,
  });
  const ordered = byInterest(failures);
  const blocking = ordered.filter(({ job }) => !job.allow_failure);
  const read = (blocking.length > 0 ? blocking : ordered).slice(0, MAX_LOGS);
  const [logs, tests] = await Promise.all([
    Promise.all(read.map((failure) => digestOf(context, failure))),
    failedTests(context, read),
  ]);

  const jobs = read.map((failure, index) => ({ ...row(failure), ...logs[index]!.facts }));
  const others = ordered.slice(read.length);
  const shownTests = tests.slice(0, TESTS_PER_JOB * read.length);
  const rest: Fields = {
    other_failed_jobs: ifAny(others.slice(0, MAX_LISTED).map(row)),
    failed_jobs_not_shown: others.length > MAX_LISTED ? others.length - MAX_LISTED : undefined,
    failed_tests: ifAny(shownTests.map((test) => testFields(context, test, TEST_OUTPUT_TOKENS))),
    failed_tests_not_shown: tests.length - shownTests.length || undefined,
    next: others.length > MAX_LISTED ? 'jobs: true lists every job.' : undefined,
  };
  const budget = FIRST_JOB_TOKENS + FURTHER_JOB_TOKENS * (read.length - 1) - costOf([beside, jobs, rest]);
  const share = Math.max(LEAST_LOG_TOKENS, budget / read.length);
  return {
    failed_jobs: jobs.map((job, index) => {
      const digest = logs[index]!.digest;
      return { ...job, log: digest && code(digest.within(share)) };
    }),
    ...rest,
  };
}
