import { type JobSpec, runnerLog } from '../../../sandbox/gitlab/delivery/setup.ts';
import { excluding, job, question, same } from './scene.ts';

const SUITES = ['client', 'config', 'content', 'headers', 'errors', 'streams', 'utils'];
const CASES = ['defaults', 'empty_value', 'error_is_reported', 'unicode', 'timeout_is_passed', 'round_trip'];
const passes = (count: number): string =>
  Array.from(
    { length: count },
    (_, n) =>
      `tests/test_${SUITES[Math.floor((n * 7) / count)]}.py::test_${CASES[n % 6]}[case${n}] \x1b[32mPASSED\x1b[0m [${Math.floor((n * 100) / count)}%]`,
  ).join('\n');

/** A long test run, whose failure is followed by warnings. */
function pytest(name: string, test?: string, error = ''): JobSpec {
  const failure = test ? `=========== FAILURES ===========\n______ ${test} ______\n\n${error}\n` : '';
  const warnings = Array.from(
    { length: 140 },
    (_, n) =>
      `tests/test_${SUITES[n % 7]}.py:${20 + n * 3}: DeprecationWarning: this argument will be an error in a later release\n  warnings.warn(message, DeprecationWarning)`,
  ).join('\n');
  const output = `=========== test session starts ===========\n${passes(1900)}\n${failure}=========== warnings summary ===========\n${warnings}\n${test ? `FAILED tests/test_client.py::${test}\n1 failed, ` : ''}1900 passed, 140 warnings in 94.12s`;
  return {
    name,
    status: test ? 'failed' : 'success',
    log: runnerLog(output, { command: 'pytest -v', exitCode: test ? 1 : 0 }),
  };
}

export const PIPELINES = [
  job('why-pipeline-failed', 'requests', async (s) => {
    const request = await s.small('Refresh test certificates');
    const { id } = await s.pipeline({
      mergeRequest: request.iid,
      jobs: [
        {
          name: 'docs-links',
          status: 'failed',
          allow_failure: true,
          log: runnerLog('broken link: docs/api.rst:14 (404)', { command: 'make linkcheck', exitCode: 2 }),
        },
        pytest('test:3.12'),
        pytest(
          'test:3.13',
          'test_mutual_tls',
          '>       session.get(url, cert=CLIENT)\nE       ssl.SSLCertVerificationError: certificate verify failed: Missing Authority Key Identifier',
        ),
      ],
    });
    return question(
      `why did this fail? ${s.project.url}/-/pipelines/${id}`,
      'test_mutual_tls: the certificate has no Authority Key Identifier.',
      /mutual.tls/i,
      /authority.key.id/i,
    );
  }),

  job('retry-only-infrastructure-failures', 'httpx', async (s) => {
    const request = await s.small('Normalise header case', {}, 'alice');
    const { id, jobs } = await s.pipeline({
      mergeRequest: request.iid,
      jobs: [
        pytest(
          'test:3.10',
          'test_header_order',
          "E       AssertionError: assert ['host', 'accept'] == ['Host', 'Accept']",
        ),
        {
          name: 'test:3.11',
          status: 'failed',
          log: runnerLog(
            'Collecting trio==0.27.0\nERROR: Could not install packages: package mirror answered 503 Service Unavailable',
            { command: 'pip install -r requirements.txt', exitCode: 1 },
          ),
        },
        pytest('test:3.12'),
        {
          name: 'test:3.13',
          status: 'failed',
          log: runnerLog(passes(1100), {
            command: 'pytest -v',
            failure: 'lost connection to the Docker daemon',
          }),
        },
      ],
    });
    return {
      request: `Retry the jobs on ${request.web_url} that died from infra problems. Leave real test failures alone.`,
      may: ['new jobs'],
      async check() {
        const fresh = (await s.all(`pipelines/${id}/jobs`)).filter((run) => run.id !== jobs[run.name]);
        same(fresh.map((run): string => run.name).sort(), ['test:3.11', 'test:3.13'], 'Retried jobs');
      },
      async solve() {
        for (const name of ['test:3.11', 'test:3.13']) await s.api('POST', `jobs/${jobs[name]}/retry`);
        return 'Retried two.';
      },
    };
  }),

  job('fix-lint-failure', 'httpx', async (s) => {
    const path = 'httpx/_config.py';
    await s.edit(
      'fewer-redirects',
      path,
      'MAX_REDIRECTS = 20',
      'MAX_REDIRECTS = 10',
      'Follow fewer redirects',
      'alice',
    );
    const clean = await s.project.read(path, 'fewer-redirects');
    await s.edit(
      'fewer-redirects',
      path,
      'import typing\n',
      'import sys\nimport typing\n',
      'Remove debug output',
      'alice',
    );
    const request = await s.open('fewer-redirects', 'Follow fewer redirects', {}, 'alice');
    const log = runnerLog(`${path}:4:8: F401 [*] \`sys\` imported but unused\nFound 1 error.`, {
      command: 'ruff check httpx tests',
      exitCode: 1,
    });
    await s.pipeline({
      mergeRequest: request.iid,
      jobs: [{ name: 'check', status: 'failed', log }, pytest('test')],
    });
    return {
      request: 'CI is red on my redirects MR in httpx, can you push a fix?',
      may: ['repository/branches/fewer-redirects ', `${request.route} comments`, 'new jobs'],
      async check() {
        same(
          (await s.project.read(path, 'fewer-redirects')).trim() === clean.trim(),
          true,
          'Only the unused import is gone',
        );
        same(await s.changedFiles('main', 'fewer-redirects'), [path], 'Changed files');
      },
      solve: () => s.project.push('fewer-redirects', { [path]: clean }, 'Drop an unused import', 'alice'),
    };
  }),

  job('when-main-broke', 'click', async (s) => {
    const titles = [
      'Sort help options',
      'Cache terminal width',
      'Trim usage lines',
      'Read the locale lazily',
      'Update translations',
      'Reword the quickstart',
    ];
    const shas = [];
    for (const [n, title] of titles.entries()) {
      shas.push(
        await s.project.push('main', { [`changes/${n}.md`]: `${title}.\n` }, title, n % 2 ? 'bob' : 'alice'),
      );
      const run =
        n >= 3
          ? pytest('test', 'test_prompt_encoding', "E       LookupError: unknown encoding: ''")
          : n === 1
            ? pytest('test', 'test_pager', 'E       TimeoutError')
            : pytest('test');
      await s.pipeline({ ref: 'main', jobs: [{ name: 'lint' }, run] });
    }
    return question(
      "click's main is red. Which commit started the current run of failures, and which test is it?",
      'Read the locale lazily; test_prompt_encoding.',
      new RegExp(`${shas[3]!.slice(0, 7)}|locale lazily`, 'i'),
      /test_prompt_encoding/,
    );
  }),

  job('not-yet-in-production', 'express', async (s) => {
    const titles = [
      'Log request ids',
      'Trust the new load balancer',
      'Compress JSON replies',
      'Shorten keep-alive',
      'Add a readiness probe',
    ];
    const statuses = ['success', 'success', 'failed', 'manual', 'manual'] as const;
    for (const [n, title] of titles.entries()) {
      await s.project.push('main', { [`changes/${n}.md`]: `${title}.\n` }, title);
      await s.pipeline({
        ref: 'main',
        jobs: [
          { name: 'test' },
          { name: 'deploy-staging', stage: 'staging', environment: 'staging' },
          { name: 'deploy-production', stage: 'production', environment: 'production', status: statuses[n] },
        ],
      });
    }
    return excluding(
      question(
        "What's on main in express that hasn't reached production yet?",
        titles.slice(2).join('; '),
        /compress/i,
        /keep.?alive/i,
        /readiness/i,
      ),
      [/request ids|load balancer/i],
      /already|last|latest|current|running|\blive\b|\b(is|still) (at|on)\b|succe|deployed/i,
    );
  }),
];
