import type { PipelineTestCaseSchema } from '@gitbeaker/core';
import { CodedError } from '../../errors/errors.ts';
import type { Context } from '../../gate/tool.ts';
import type { Loose } from '../../gitlab/gitlab.ts';
import { code, cutToFit, excerpt, type Fields } from '../../replies/replies.ts';
import { plainText } from './log/clean.ts';
import { type Failure, ranTests } from './survey.ts';

export type TestCase = Loose<PipelineTestCaseSchema & { file: string }>;

/** The report holds every case, unpaged, so it is asked for only when tests are likely to have failed. */
async function reportMatters(failure: Failure): Promise<boolean> {
  if (ranTests(failure.job)) return true;
  if (failure.hasNoTests) return false;
  const { project, pipeline } = failure;
  const summary = await project.gitlab.find((api, id) =>
    api.pipelines.showTestReportSummary(id, pipeline.id),
  );
  return !!(summary?.total?.failed || summary?.total?.error);
}

async function failedIn({ note }: Context, failure: Failure): Promise<TestCase[]> {
  const { project, pipeline } = failure;
  try {
    if (!(await reportMatters(failure))) return [];
    const report = await project.gitlab.get((api, id) => api.pipelines.showTestReport(id, pipeline.id));
    return (report.test_suites ?? [])
      .flatMap((suite) => suite?.test_cases ?? [])
      .filter((test) => test?.status === 'failed' || test?.status === 'error');
  } catch (error) {
    if (!(error instanceof CodedError) || error.code === 'cancelled') throw error;
    const why = error.code === 'too_large' ? 'is too large to read' : 'could not be read';
    note(`The test report of pipeline ${pipeline.id} ${why}.`);
    return [];
  }
}

/** Each test once: a parent's report can repeat its children's. */
export async function failedTests(context: Context, failures: readonly Failure[]): Promise<TestCase[]> {
  const byPipeline = new Map(
    [...failures, ...failures.filter(({ job }) => ranTests(job))].map((each) => [each.pipeline.id, each]),
  );
  const reports = await Promise.all([...byPipeline.values()].map((each) => failedIn(context, each)));
  return [...new Map(reports.flat().map((test) => [`${test.classname}\n${test.name}`, test])).values()];
}

export function testFields({ guard }: Context, test: TestCase, outputTokens: number): Fields {
  const whole = guard.maskFragment(plainText(test.system_output || test.stack_trace || '')).trim();
  const shown = cutToFit(whole, outputTokens);
  return {
    name: excerpt(plainText(test.name ?? ''), 120),
    in: excerpt(plainText(test.file || test.classname || ''), 80),
    output: whole ? code(shown === whole ? whole : `${shown}…`) : undefined,
  };
}
