import type { Call, Json } from '../http/call.ts';
import type { Router } from '../http/router.ts';
import { findPipeline } from './access.ts';
import { currentJobs } from './pipelines.ts';
import type { TestCase } from './types.ts';

interface Suite {
  name: string;
  jobIds: number[];
  cases: TestCase[];
}

/** Parallel jobs, such as `test 1/3`, share a suite. Child pipelines report on their own. */
function suitesOf(call: Call): Suite[] {
  const suites = new Map<string, Suite>();
  for (const { id, name: jobName, result } of currentJobs(findPipeline(call))) {
    if (!result.tests) continue;
    const name = jobName.replace(/ \d+\/\d+$/, '');
    const { jobIds = [], cases = [] } = suites.get(name) ?? {};
    suites.set(name, { name, jobIds: [...jobIds, id], cases: [...cases, ...result.tests] });
  }
  return [...suites.values()];
}

function totals(cases: TestCase[]): Record<'time' | 'count' | NonNullable<TestCase['status']>, number> {
  const sums = { time: 0, count: cases.length, success: 0, failed: 0, skipped: 0, error: 0 };
  for (const { status = 'success', execution_time = 0 } of cases) {
    sums[status]++;
    sums.time += execution_time;
  }
  return sums;
}

function counts(cases: TestCase[]): Json {
  const { time, count, success, failed, skipped, error } = totals(cases);
  return {
    total_time: time,
    total_count: count,
    success_count: success,
    failed_count: failed,
    skipped_count: skipped,
    error_count: error,
  };
}

const CASE_DEFAULTS = {
  status: 'success',
  classname: '',
  file: null,
  execution_time: 0,
  system_output: null,
  stack_trace: null,
  recent_failures: null,
};

export function testReportRoutes(api: Router): void {
  // Every case, passed ones too, in one reply.
  api.get('/projects/:id/pipelines/:pipeline_id/test_report', (call) => {
    const suites = suitesOf(call);
    return {
      ...counts(suites.flatMap(({ cases }) => cases)),
      test_suites: suites.map(({ name, cases }) => ({
        name,
        ...counts(cases),
        suite_error: null,
        test_cases: cases.map((item) => ({ ...CASE_DEFAULTS, ...item })),
      })),
    };
  });

  api.get('/projects/:id/pipelines/:pipeline_id/test_report_summary', (call) => {
    const suites = suitesOf(call);
    return {
      total: { ...totals(suites.flatMap(({ cases }) => cases)), suite_error: null },
      test_suites: suites.map(({ name, cases, jobIds }) => ({
        name,
        ...counts(cases),
        build_ids: jobIds,
        suite_error: null,
      })),
    };
  });
}
