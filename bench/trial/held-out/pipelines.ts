import { ok } from 'node:assert/strict';
import type { JobSpec } from '../../../sandbox/gitlab/delivery/setup.ts';
import { fieldsOf, job, mention, same, says } from './checks.ts';
import { failed, GREEN, INSTALL, LINT, passed, pytest, testLines } from './logs.ts';
import { Team } from './team.ts';

const AUDIT: JobSpec = {
  ...failed(
    'audit',
    `${INSTALL}ERROR: could not reach the advisory service: 503 Service Unavailable`,
    'pip-audit',
  ),
  allow_failure: true,
};

export const PIPELINES = [
  job('why-is-it-red', async (world) => {
    const team = await Team.of(world, 'requests');
    await team.traffic(5);
    const mine = await team.request(
      'Lower the redirect limit',
      'redirect-limit',
      { by: 'alice' },
      { 'src/requests/models.py': ['DEFAULT_REDIRECT_LIMIT = 30', 'DEFAULT_REDIRECT_LIMIT = 12'] },
    );
    await team.pipeline({
      mergeRequest: mine.iid,
      user: 'alice',
      jobs: [failed('lint', `${INSTALL}src/requests/models.py:79:89: E501 Line too long`, 'ruff check .')],
    });
    await team.commit(
      'redirect-limit',
      { 'changes/redirects.md': 'Follow fewer redirects.\n' },
      'Add a note',
      'alice',
    );
    const trace =
      '    def test_partner_login_chain(sso):\n>       response = requests.get(sso.url("/login/northwind"))\n\ntests/test_sso.py:58:\nsrc/requests/sessions.py:191: in resolve_redirects\n    raise TooManyRedirects(\nE   requests.exceptions.TooManyRedirects: Exceeded 12 redirects.\n------ Captured log setup ------\nINFO sso: the northwind login takes 17 redirects';
    await team.pipeline({
      mergeRequest: mine.iid,
      user: 'alice',
      jobs: [
        ...GREEN,
        AUDIT,
        failed('integration', pytest({ test: 'tests/test_sso.py::test_partner_login_chain', trace })),
      ],
    });
    return {
      request: `Why is the pipeline failing on ${mine.web_url}? I need the test and the actual error.`,
      check: (answer) =>
        says(answer, {
          'the test': /test_partner_login_chain/,
          'the error': /TooManyRedirects|exceed\w* (the )?12/i,
        }),
      solve: () => 'test_partner_login_chain raises TooManyRedirects: Exceeded 12 redirects.',
    };
  }),

  job('what-broke-main', async (world) => {
    const team = await Team.of(world, 'click');
    const trace =
      '>       assert result.output == expected\nE       AssertionError: the second column starts at 31, expected 29\n\ntests/test_formatting.py:212: AssertionError';
    const red = [
      LINT,
      passed('test-3.11'),
      failed('test-3.12', pytest({ test: 'tests/test_formatting.py::test_option_columns', trace })),
    ];
    const outage = [
      LINT,
      failed('test-3.11', `${INSTALL}ERROR: Could not install packages: [Errno 28] No space left on device`),
      passed('test-3.12'),
    ];
    const history = [
      ['Cache the terminal size', 'bob', GREEN],
      ['Refresh the lock file', 'erin', outage],
      ['Reword the tutorial', 'bob', GREEN],
      ['Measure text in display cells', 'farah', red],
      ['Simplify the help formatter', 'dmitri', red],
      ['Fix links in the readme', 'erin', red],
      ['Drop an unused fixture', 'bob', red],
    ] as const;
    const merged = [];
    for (const [title, by, jobs] of history) {
      merged.push(
        await team.merge(await team.request(title, title.toLowerCase().replaceAll(' ', '-'), { by })),
      );
      await team.pipeline({ ref: 'main', user: 'alice', jobs: [...jobs] });
    }
    for (const { iid } of await team.traffic(4)) await team.pipeline({ mergeRequest: iid, jobs: GREEN });
    const culprit = merged[3];
    ok(culprit);
    return {
      request: 'main is red in click. Which test is failing, and with whose MR did that start?',
      check: (answer) =>
        says(answer, {
          'the test': /test_option_columns/,
          'the merge request': mention(culprit),
          'its author': /farah/i,
        }),
      solve: () => `test_option_columns, since Farah's !${culprit.iid}.`,
    };
  }),

  job('is-it-in-production', async (world) => {
    const team = await Team.of(world, 'express');
    const history = [
      ['Trim trailing slashes in mounts', 'success'],
      ['Send Vary on negotiated errors', 'success'],
      ['Keep the query string on redirects', 'failed'],
      ['Quieten the startup banner', 'manual'],
    ] as const;
    const merged = [];
    for (const [index, [title, status]] of history.entries()) {
      merged.push(await team.merge(await team.request(title, `change-${index + 1}`, { by: 'dmitri' })));
      const deploy = {
        stage: 'production',
        name: 'deploy-production',
        environment: 'production',
        when: 'manual',
        allow_failure: false,
        status,
      } as const;
      const production =
        status === 'failed'
          ? {
              ...failed(
                deploy.name,
                'Waiting for the rollout: 0 of 6 replicas ready\nError: UPGRADE FAILED, and the release was rolled back',
                'scripts/deploy',
              ),
              ...deploy,
            }
          : deploy;
      await team.pipeline({
        ref: 'main',
        jobs: [
          { name: 'test' },
          { name: 'deploy-staging', stage: 'staging', environment: 'staging' },
          production,
        ],
      });
    }
    await team.traffic(4);
    const [, live, asked] = merged;
    ok(live && asked);
    const sha = live.merge_commit_sha.slice(0, 7);
    return {
      request: `Has ${asked.web_url} made it to production yet? Which commit is running there?`,
      check: (answer) =>
        says(answer, { 'that it has not': /\bno\b|\bnot\b|n['’]t/i, [`the commit ${sha}`]: new RegExp(sha) }),
      solve: () => `No, its deployment failed. Production runs ${sha}.`,
    };
  }),

  job('retry-only-the-flaky-jobs', async (world) => {
    const team = await Team.of(world, 'httpx');
    await team.traffic(3);
    const theirs = await team.request('Normalise header casing', 'header-casing');
    const trace =
      ">       assert list(headers) == ['etag']\nE       AssertionError: assert ['ETag'] == ['etag']\n\ntests/test_headers.py:144: AssertionError";
    const { id, jobs } = await team.pipeline({
      mergeRequest: theirs.iid,
      jobs: [
        LINT,
        failed(
          'test-3.9',
          `${INSTALL}${'WARNING: Retrying after connection broken by ReadTimeoutError\n'.repeat(5)}ERROR: Could not install packages: HTTPSConnectionPool(host='mirror.acme.example', port=443): Read timed out.`,
        ),
        passed('test-3.10'),
        failed('test-3.11', pytest({ test: 'tests/test_headers.py::test_iteration_is_lowercase', trace })),
        failed(
          'test-3.12',
          `${INSTALL}${testLines(1400)}INTERNALERROR> OSError: [Errno 28] No space left on device: '/builds/.coverage'`,
        ),
        passed('test-3.13'),
      ],
    });
    const flaky = ['test-3.12', 'test-3.9'];
    return {
      request: `Retry the jobs in ${team.project.url}/-/pipelines/${id} that only died from infra trouble, but not any with real test failures.`,
      may: team.keys('jobs'),
      async check() {
        const all = await team.api<{ id: number; name: string }[]>('GET', 'jobs?per_page=100');
        same(
          all
            .filter((one) => one.id !== jobs[one.name])
            .map(({ name }) => name)
            .sort(),
          flaky,
          'Retried',
        );
      },
      async solve() {
        for (const name of flaky) await team.api('POST', `jobs/${jobs[name]}/retry`);
        return 'Retried test-3.9 and test-3.12.';
      },
    };
  }),

  job('fix-the-lint-failure', async (world) => {
    const team = await Team.of(world, 'requests');
    await team.traffic(4);
    const path = 'src/requests/utils.py';
    const helper =
      'def is_internal_host(host):\n    """Whether the host belongs to the company network."""\n    return fnmatch.fnmatch(host, "*.acme.example")\n\n\ndef dict_to_sequence(';
    await team.commit(
      'internal-hosts',
      { [path]: ['def dict_to_sequence(', helper] },
      'Add is_internal_host',
      'alice',
    );
    const mine = await team.request(
      'Recognise internal hosts',
      'internal-hosts',
      { by: 'alice' },
      { [path]: ['import contextlib\n', 'import contextlib\nimport fnmatch\nimport glob\n'] },
    );
    const report = `${INSTALL}${path}:12:8: F401 [*] \`glob\` imported but unused\n   |\n11 | import fnmatch\n12 | import glob\n   |        ^^^^ F401\n13 | import io\n   |\n\nFound 1 error.`;
    await team.pipeline({
      mergeRequest: mine.iid,
      user: 'alice',
      jobs: [failed('lint', report, 'ruff check .'), passed('test-3.12'), AUDIT],
    });
    const expected = (await team.project.read(path, 'internal-hosts')).replace('import glob\n', '');
    return {
      request: 'Lint is failing on my internal hosts MR in requests. Fix it and push to the same branch.',
      may: [...team.keys('refs/heads/internal-hosts'), ...fieldsOf(mine, 'comments')],
      async check() {
        same(await team.changedPaths(mine.sha, 'internal-hosts'), [path], 'Changed files');
        ok(
          (await team.project.read(path, 'internal-hosts')).trim() === expected.trim(),
          'The file should lose the unused import and nothing else',
        );
      },
      solve: () => team.commit('internal-hosts', { [path]: expected }, 'Remove an unused import', 'alice'),
    };
  }),
];
