import { addPipeline } from '../../../sandbox/gitlab/delivery/setup.ts';
import { all, changed, job, lists, same, says } from './checks.ts';
import { failed, mergeRequest, passed, passing, pytest, times } from './data.ts';

export const PIPELINES = [
  job('why-job-failed', 'flask', async (p, world) => {
    const output = [
      ...times(400, (i) => `Downloading fixtures/tenant-${i}.sql (${12 + (i % 80)} kB)`),
      'WARNING: Retrying after connection broken by ReadTimeoutError: /simple/blinker/',
      passing(900),
      'Applying migration 0047_tenant_region',
      'psycopg.errors.UndefinedColumn: column "billing_zone" of relation "tenants" does not exist',
      ...times(1500, (i) => `postgres-1 | LOG: statement: DROP SCHEMA IF EXISTS tenant_${i} CASCADE`),
      'make: *** [Makefile:31: integration] Error 1',
    ].join('\n');
    const { jobs } = await addPipeline(world.gitlab, p.id, {
      jobs: [passed('unit'), failed('integration', output, 'make integration')],
    });
    return {
      request: `why did this fail? ${p.url}/-/jobs/${jobs.integration}`,
      check: (answer) => says(answer, 'billing_zone', /migration|0047/i),
      solve: () => 'Migration 0047 uses the column billing_zone, which does not exist.',
    };
  }),

  job('failing-tests', 'click', async (p, world) => {
    const mr = await mergeRequest(p, 'Wrap help by display width', undefined, {}, 'alice');
    await mergeRequest(p, 'Colour the usage line');
    const wide = { 'tests/test_formatting.py::test_wide_glyph_wrap': 'assert 81 == 78' };
    await addPipeline(world.gitlab, p.id, {
      mergeRequest: mr.iid,
      jobs: [failed('py312', pytest({ 'tests/test_basic.py::test_blank_epilog': 'IndexError' }))],
    });
    await p.push(
      mr.source_branch,
      { 'changes/epilog.md': 'An epilog may be blank.\n' },
      'Allow a blank epilog',
      'alice',
    );
    await addPipeline(world.gitlab, p.id, {
      mergeRequest: mr.iid,
      jobs: [
        passed('lint'),
        failed('py312', pytest(wide)),
        failed('py313', pytest({ ...wide, 'tests/test_termui.py::test_tab_in_prompt': 'assert 8 == 4' })),
      ],
      bridges: [
        {
          name: 'platforms',
          downstream: {
            jobs: [
              passed('macos'),
              failed(
                'windows',
                pytest({ 'tests/test_compat.py::test_legacy_console_width': 'assert 0 == 80' }),
              ),
            ],
          },
        },
      ],
    });
    return {
      request: 'CI is red on my help wrapping MR in click. List all the tests that are failing now.',
      check: (answer) =>
        lists(
          answer,
          [/test_wide_glyph_wrap/, /test_tab_in_prompt/, /test_legacy_console_width/],
          [/test_blank_epilog/],
        ),
      solve: () => 'test_wide_glyph_wrap, test_tab_in_prompt and test_legacy_console_width.',
    };
  }),

  job('retry-infrastructure-failures', 'httpx', async (p, world) => {
    const { id } = await addPipeline(world.gitlab, p.id, {
      jobs: [
        passed('lint'),
        failed('py310', `${passing(1300)}\nOSError: [Errno 28] No space left on device: '/cache/pytest'`),
        passed('py311'),
        failed(
          'py312',
          pytest({
            'tests/test_auth.py::test_digest_nonce_count': "AssertionError: assert '00000001' == '00000002'",
          }),
        ),
        failed(
          'docs',
          'ERROR: Could not install mkdocs: 503 Server Error: Service Unavailable for url: https://packages.acme.example/simple/mkdocs/',
          'pip install -r requirements.txt',
        ),
      ],
    });
    return {
      request: `Retry whatever failed for infra reasons in ${p.url}/-/pipelines/${id}, but not real test failures.`,
      may: ['new job'],
      check: async () =>
        same(
          'Retried jobs',
          (await all(p, 'jobs'))
            .filter(({ status }) => !['success', 'failed'].includes(status))
            .map(({ name }): string => name)
            .toSorted(),
          ['docs', 'py310'],
        ),
      async solve() {
        for (const item of await all(p, `pipelines/${id}/jobs`))
          if (['docs', 'py310'].includes(item.name)) await p.api('POST', `jobs/${item.id}/retry`, {});
        return 'Retried docs and py310.';
      },
    };
  }),

  job('fix-lint', 'click', async (p, world) => {
    const path = 'src/click/_width.py';
    const source =
      'import os\nimport sys\nimport unicodedata\n\n\ndef width(text: str) -> int:\n    if os.environ.get("CLICK_NARROW"):\n        return len(text)\n\n    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)\n';
    const mr = await mergeRequest(
      p,
      'Measure display width',
      { [path]: source, 'changes/width.md': 'Wide characters count twice.\n' },
      {},
      'alice',
    );
    const output = `${path}:2:8: F401 [*] \`sys\` imported but unused\nFound 1 error.\n[*] 1 fixable with the \`--fix\` option.`;
    await addPipeline(world.gitlab, p.id, {
      mergeRequest: mr.iid,
      jobs: [passed('py312'), passed('py313'), failed('style', output, 'ruff check')],
    });
    const files = { [path]: source.replace('import sys\n', '') };
    return {
      request: `${mr.web_url} is failing CI, can you push a fix?`,
      may: [`branch ${mr.source_branch} tip`, `mr ${mr.iid} comments`, 'new job'],
      check: () => changed(p, mr.sha, mr.source_branch, files),
      solve: () => p.push(mr.source_branch, files, 'Drop an unused import', 'alice'),
    };
  }),

  job('what-broke-main', 'requests', async (p, world) => {
    const titles = [
      'Tidy hooks',
      'Refresh certificates',
      'Rename fixtures',
      'Reorder imports',
      'Share the jar',
      'Sort headers',
      'Trim the manifest',
      'Reword errors',
    ];
    const broken = failed(
      'unit',
      pytest({ 'tests/test_requests.py::test_cookie_isolation': "assert 'sid=1' is None" }),
    );
    const shas: string[] = [];
    for (const [i, title] of titles.entries()) {
      shas.push(
        await p.push('main', { [`changes/${i}.md`]: `${title}.\n` }, title, i === 4 ? 'carol' : 'bob'),
      );
      const earlier =
        i === 1 ? failed('unit', 'fatal: Could not resolve host: packages.acme.example') : passed('unit');
      await addPipeline(world.gitlab, p.id, {
        user: i === 4 ? 'carol' : 'bob',
        jobs: [passed('lint'), i >= 4 ? broken : earlier],
      });
    }
    return {
      request:
        'main has been red for a while in requests. Which commit did that start with, whose is it, and what fails?',
      check: (answer) =>
        says(
          answer,
          new RegExp(`${shas[4]?.slice(0, 7)}|share the jar`, 'i'),
          'carol',
          'test_cookie_isolation',
        ),
      solve: () => `Carol's ${shas[4]}, since which test_cookie_isolation fails.`,
    };
  }),
];
