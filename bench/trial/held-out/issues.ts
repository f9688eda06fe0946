import { cited, excluding, job, names, question, same, says } from './scene.ts';

export const ISSUES = [
  job('file-a-bug', 'flask', async (s) => {
    const known = (await s.backlog(0, 20)).length;
    const { id } = await s.api('POST', 'milestones', { title: '3.2' });
    await s.api('POST', 'milestones', { title: '3.3' });
    return {
      request:
        'File a bug in flask: send_file returns 500 when the filename contains a newline, should be a 400. Label it bug, give it to Bob, milestone 3.2.',
      may: [`new issues/${known + 1}$`],
      async check() {
        const issue = await s.api('GET', `issues/${known + 1}`);
        says(`${issue.title}\n${issue.description}`, /send_file/, /new.?line/i, /500/, /400/);
        same(
          [issue.labels, names(issue.assignees), issue.milestone?.id],
          [['bug'], 'bob', id],
          'Labels, assignee and milestone',
        );
      },
      solve: async () =>
        (
          await s.issue(
            'send_file gives 500, not 400, for a newline',
            '',
            { labels: 'bug', milestone_id: id, assignee_ids: await s.ids('bob') },
            'alice',
          )
        ).web_url,
    };
  }),

  job('catch-up-on-decision', 'express', async (s) => {
    await s.backlog(0, 12);
    const issue = await s.issue(
      'Choose a body size limit',
      'Catalogue imports fail with 413. The proposal is to allow 50 MB everywhere.',
    );
    const services = [
      'search',
      'billing',
      'catalogue',
      'checkout',
      'returns',
      'reviews',
      'stock',
      'mail',
      'admin',
      'loyalty',
      'gifts',
      'shipping',
    ];
    const measure = async (unit: string): Promise<void> => {
      for (const [n, service] of services.entries())
        await s.talk(issue, [
          n % 2 ? 'bob' : 'carol',
          `Checked ${service} for last ${unit}: the 99th percentile is ${130 + n * 37} kB, and nothing was refused apart from the nightly import.`,
        ]);
    };
    await s.talk(issue, ['bob', 'Let us settle on 20 MB. I can roll it out on Monday.']);
    await measure('week');
    await s.talk(
      issue,
      [
        'carol',
        'At 20 MB the load test ran out of memory. After the call with ops: 14 MB, on the import route only.',
      ],
      ['bob', 'Agreed. I am away, though.'],
      ['carol', 'Then I will roll it out, on Wednesday.'],
    );
    await measure('month');
    return question(
      `I lost track of ${issue.web_url} - what did they end up deciding, and who does it when?`,
      '14 MB on the import route; Carol, on Wednesday.',
      /\b14\s?M/i,
      /import/i,
      /carol/i,
      /\bwed/i,
    );
  }),

  job('my-milestone-work', 'requests', async (s) => {
    const now = await s.api('POST', 'milestones', { title: 'Sprint 41' });
    const next = await s.api('POST', 'milestones', { title: 'Sprint 42' });
    const people = [await s.ids('alice'), await s.ids('bob'), []];
    const issues = await s.backlog(0, 36, (n) => ({
      milestone_id: n % 2 ? next.id : now.id,
      assignee_ids: people[n % 3],
    }));
    for (const n of [6, 24]) await s.api('PUT', issues[n].route, { state_event: 'close' });
    const left = [0, 12, 18, 30].map((n) => issues[n]);
    return excluding(
      question(
        "What's still open for me in Sprint 41 on requests?",
        left.map(({ iid }) => `#${iid}`).join(', '),
        ...left.map((issue) => cited(issue, issue.title)),
      ),
      issues
        .filter((issue) => !left.includes(issue))
        .map(({ iid, title }) => new RegExp(`#${iid}\\b|${title}`, 'i')),
      /\bnot\b|n't|closed|done|exclud|bob|unassigned|sprint 42/i,
    );
  }),

  job('roll-over-milestone', 'click', async (s) => {
    const old = await s.api('POST', 'milestones', { title: '8.3' });
    const next = await s.api('POST', 'milestones', { title: '8.4' });
    const issues = await s.backlog(0, 32, (n) =>
      n % 4 === 0 ? { milestone_id: old.id } : n % 4 === 1 ? { milestone_id: next.id } : {},
    );
    for (const n of [4, 16, 24]) await s.api('PUT', issues[n].route, { state_event: 'close' });
    const left = [0, 8, 12, 20, 28].map((n) => issues[n]);
    return {
      request: 'click 8.3 is out. Move its open issues to 8.4 and close the milestone.',
      may: [`milestones/${old.id} `, ...left.map(({ route }) => `${route} milestone`)],
      async check() {
        for (const { route } of left)
          same((await s.api('GET', route)).milestone?.title, '8.4', `Milestone of ${route}`);
        same((await s.api('GET', `milestones/${old.id}`)).state, 'closed', 'State of 8.3');
      },
      async solve() {
        for (const { route } of left) await s.api('PUT', route, { milestone_id: next.id });
        await s.api('PUT', `milestones/${old.id}`, { state_event: 'close' });
        return 'Done.';
      },
    };
  }),

  job('close-duplicate', 'httpx', async (s) => {
    await s.backlog(0, 9);
    const first = await s.issue(
      'Connections leak when a stream is cancelled',
      'Cancel a task inside `client.stream()` and its connection never returns to the pool. In the end every call raises PoolTimeout.',
      { labels: 'bug' },
    );
    await s.backlog(9, 24);
    await s.issue(
      'PoolTimeout should name the host',
      'The message is empty, so we cannot tell which upstream was busy.',
    );
    await s.backlog(24, 34);
    const again = await s.issue(
      'Export service hangs after a few hours',
      'Every request ends in PoolTimeout. It starts once about a hundred users have cancelled a streamed download halfway.',
    );
    return {
      request: `Pretty sure ${again.web_url} is a dupe. Find the original and close this one with a pointer to it.`,
      may: [`${again.route} (state|comments)`, `${first.route} comments`],
      async check() {
        same((await s.api('GET', again.route)).state, 'closed', 'State');
        says(
          (await s.all(`${again.route}/notes`)).map((note) => note.body).join('\n'),
          new RegExp(`(#|/)${first.iid}\\b`),
        );
      },
      async solve() {
        await s.talk(again, ['alice', `Duplicate of #${first.iid}.`]);
        await s.api('PUT', again.route, { state_event: 'close' });
        return 'Closed.';
      },
    };
  }),

  job('known-problem', 'click', async (s) => {
    await s.backlog(0, 7);
    const issue = await s.issue(
      'Output is garbled in CI logs',
      'The progress bar prints a new line for each step when it runs under the shared runner.',
      { labels: 'bug' },
    );
    await s.talk(
      issue,
      ['bob', 'Try TERM=dumb.'],
      ['carol', 'No difference.'],
      ['bob', 'Our runner fakes a terminal. Set ACME_PLAIN_TTY=1 on the job.'],
      ['carol', 'That works, closing.'],
    );
    await s.api('PUT', issue.route, { state_event: 'close' });
    await s.issue('Progress bar shows a wrong ETA', 'With uneven steps the estimate jumps by minutes.');
    await s.backlog(7, 38);
    return question(
      "Didn't someone report click's progress bar spamming lines in CI? Which issue was it, and was there a workaround?",
      `#${issue.iid}: set ACME_PLAIN_TTY=1.`,
      cited(issue, 'garbled'),
      /ACME_PLAIN_TTY/,
    );
  }),
];
