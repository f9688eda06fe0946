import { ok } from 'node:assert/strict';
import { fieldsOf, job, mention, only, same, says, usernames } from './checks.ts';
import { type Item, Team } from './team.ts';

export const CODE = [
  job('why-this-value', async (world) => {
    const team = await Team.of(world, 'requests');
    const path = 'src/requests/adapters.py';
    await team.traffic(3);
    const change = await team.request(
      'Tune adapter defaults',
      'adapter-defaults',
      {
        by: 'erin',
        description: 'Follow-up to the outage last week.',
        talk: [
          'bob: Why such an odd number?',
          'erin: The Fernhill warehouse API bans a client above 96 connections. We run four workers, and I left one connection spare for each.',
          'bob: Makes sense.',
        ],
      },
      { [path]: ['DEFAULT_POOLSIZE = 10', 'DEFAULT_POOLSIZE = 23'] },
    );
    await team.merge(change);
    await team.merge(
      await team.request(
        'Explain the pool timeout',
        'pool-timeout',
        { by: 'dmitri' },
        { [path]: ['DEFAULT_POOL_TIMEOUT = None', 'DEFAULT_POOL_TIMEOUT = None  # wait for ever'] },
      ),
    );
    await team.close(
      await team.request('Raise the pool size for batch jobs', 'pool-size', {
        by: 'farah',
        description: 'The export would be faster with 50 connections.',
      }),
    );
    await team.traffic(4);
    return {
      request: `${team.project.url}/-/blob/main/${path}#L71 - who picked this number, and why?`,
      check: (answer) =>
        says(answer, { erin: /erin/i, 'the reason': /fernhill|warehouse/i, 'the limit of 96': /\b96\b/ }),
      solve: () => 'Erin: the Fernhill API bans clients above 96 connections, and there are four workers.',
    };
  }),

  job('who-uses-the-old-image', async (world) => {
    const config = (image: string, rest = ''): string =>
      `stages: [test, publish]\n\ndefault:\n  image: registry.acme.example/ci/${image}\n  interruptible: true\n\ntest:\n  stage: test\n  script:\n    - scripts/install\n    - scripts/test\n${rest}`;
    const publish = (name: string, image: string): string =>
      `\n${name}:\n  stage: publish\n  image: registry.acme.example/ci/${image}\n  script:\n    - scripts/publish\n`;
    const projects = [
      [
        'flask',
        'acme/flask',
        { '.gitlab-ci.yml': config('bookworm:7', publish('publish-docs', 'buster:4.2')) },
      ],
      [
        'requests',
        'acme/requests',
        { '.gitlab-ci.yml': `# Moved off ci/buster in the autumn.\n${config('bookworm:7')}` },
      ],
      ['express', 'acme/express', { '.gitlab-ci.yml': config('node:22') }],
      [
        'httpx',
        'acme/platform/httpx',
        {
          '.gitlab-ci.yml': `include:\n  - local: ci/release.yml\n\n${config('bookworm:7')}`,
          'ci/release.yml': publish('upload-wheel', 'buster:3.9'),
        },
      ],
    ] as const;
    for (const [name, path, files] of projects)
      await (await Team.of(world, name, path)).commit('main', files, 'Update the CI configuration');
    return {
      request:
        'Ops is deleting the ci/buster image on Friday. Which CI jobs in the acme projects still use it, and on which tag?',
      check: (answer) =>
        says(answer, {
          flask: /flask/i,
          'its job': /publish-docs/,
          'its tag': /4\.2/,
          httpx: /httpx/i,
          'the included job': /upload-wheel/,
          "that job's tag": /3\.9/,
        }),
      solve: () => 'publish-docs in flask (4.2) and upload-wheel in httpx (3.9).',
    };
  }),

  job('small-change-for-review', async (world) => {
    const team = await Team.of(world, 'httpx');
    const before = await team.traffic(5);
    const path = 'httpx/_config.py';
    const expected = (await team.project.read(path)).replace(
      'max_keepalive_connections=20)',
      'max_keepalive_connections=40)',
    );
    return {
      request:
        'In httpx, raise max_keepalive_connections in DEFAULT_LIMITS to 40 and open an MR for it with Bob as reviewer.',
      may: team.keys('!*', 'refs/heads/*'),
      async check() {
        const made = only(await team.newer('merge_requests', before), 'new merge request');
        same(
          [made.state, made.target_branch, usernames(made.reviewers)],
          ['opened', 'main', ['bob']],
          'Its state, target and reviewers',
        );
        ok(
          (await team.project.read(path, made.source_branch)).trim() === expected.trim(),
          `${path} should differ in that number alone`,
        );
        const paths = await team.changedPaths('main', made.source_branch);
        same(
          paths.filter((one) => !/^(docs\/|tests\/|CHANGELOG)/.test(one)),
          [path],
          'Changed source files',
        );
      },
      solve: async () =>
        (
          await team.request(
            'Keep more connections alive',
            'keepalive',
            { by: 'alice', reviewer: 'bob' },
            { [path]: expected },
          )
        ).web_url,
    };
  }),

  job('backport-a-fix', async (world) => {
    const team = await Team.of(world, 'flask');
    const path = 'src/flask/app.py';
    for (const name of ['stable-3.0', 'stable-3.1'])
      await team.branch(name, name === 'stable-3.0' ? '3.0.3' : 'main');
    await team.merge(
      await team.request(
        'Prefer https in generated links',
        'https-links',
        { by: 'erin' },
        { [path]: ['"PREFERRED_URL_SCHEME": "http"', '"PREFERRED_URL_SCHEME": "https"'] },
      ),
    );
    const edit: [string, string] = ['"MAX_FORM_MEMORY_SIZE": 500_000', '"MAX_FORM_MEMORY_SIZE": 2_000_000'];
    const note = 'changes/form-size.md';
    await team.commit('form-size', { [path]: edit }, 'Allow larger form fields');
    const fix = await team.merge(
      await team.request(
        'Stop rejecting long product descriptions',
        'form-size',
        { labels: 'bug' },
        { [note]: 'Form fields of up to 2 MB are accepted.\n' },
      ),
    );
    const before = await team.traffic(3);
    const expected = (await team.project.read(path, 'stable-3.1')).replace(...edit);
    return {
      request: `Backport ${fix.web_url} to our 3.1 stable branch. Open an MR for it, don't push there directly.`,
      may: [...team.keys('!*', 'refs/heads/*'), ...fieldsOf(fix, 'comments')],
      async check() {
        const made = only(await team.newer('merge_requests', before), 'new merge request');
        same([made.state, made.target_branch], ['opened', 'stable-3.1'], 'Its state and target');
        same(await team.changedPaths('stable-3.1', made.source_branch), [note, path], 'Changed files');
        ok(
          (await team.project.read(path, made.source_branch)).trim() === expected.trim(),
          `${path} should get the fix and nothing else`,
        );
      },
      async solve() {
        await team.branch('backport', 'stable-3.1');
        await team.api('POST', `repository/commits/${fix.merge_commit_sha}/cherry_pick`, {
          branch: 'backport',
        });
        return (
          await team.request(
            `Backport: ${fix.title}`,
            'backport',
            { by: 'alice', target_branch: 'stable-3.1' },
            null,
          )
        ).web_url;
      },
    };
  }),

  job('publish-a-release', async (world) => {
    const team = await Team.of(world, 'click');
    const land = async (title: string, branch: string): Promise<Item> =>
      team.merge(await team.request(title, branch));
    const shipped = await land('Restore the pager on Windows', 'pager');
    await team.api('POST', 'releases', {
      tag_name: '8.2.2',
      ref: 'main',
      description: `- ${shipped.title} (!${shipped.iid})`,
    });
    const wanted = [
      await land('Escape colons in zsh completion', 'zsh'),
      await land('Keep the cursor visible after an abort', 'cursor'),
    ];
    const others = [
      shipped,
      ...(await team.traffic(3)),
      await team.close(await team.request('Vendor colorama', 'colorama')),
    ];
    wanted.push(await land('Accept a tuple as an envvar list', 'envvar'));
    const head = wanted.at(-1)?.merge_commit_sha;
    return {
      request:
        'Create the click 8.2.3 release from main. For the notes, just list the MRs merged since 8.2.2, with title and number.',
      may: team.keys('releases', 'refs/tags/8.2.3'),
      async check() {
        const all = await team.api<
          { tag_name: string; description: string | null; commit: { id: string } }[]
        >('GET', 'releases');
        same(all.map((one) => one.tag_name).sort(), ['8.2.2', '8.2.3'], 'Releases');
        const release = only(
          all.filter((one) => one.tag_name === '8.2.3'),
          'new release',
        );
        same(release.commit.id, head, 'Its commit');
        for (const item of wanted)
          says(
            release.description,
            {
              [item.title]: new RegExp(item.title, 'i'),
              [`!${item.iid}`]: new RegExp(`(!|merge_requests/|MR #?)${item.iid}\\b`),
            },
            'The text of the release',
          );
        for (const item of others)
          ok(!mention(item).test(release.description ?? ''), `The notes wrongly list "${item.title}"`);
      },
      async solve() {
        const description = wanted.map(({ title, iid }) => `- ${title} (!${iid})`).join('\n');
        await team.api('POST', 'releases', { tag_name: '8.2.3', ref: 'main', description });
        return 'Released.';
      },
    };
  }),
];
