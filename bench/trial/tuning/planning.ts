import { all, byUser, job, named, only, same, says, usernames } from './checks.ts';
import { backlog, fresh, route, talk, times } from './data.ts';

export const PLANNING = [
  job('catch-up-on-issue', 'express', async (p) => {
    const issue = await p.api(
      'POST',
      'issues',
      {
        title: 'Retire the legacy session store',
        description:
          'The store loses sessions at every deploy. The plan is to move to Redis in 5.2, with Bob leading.',
      },
      'carol',
    );
    const trials = (from: number): string[] =>
      times(
        13,
        (i) =>
          `${i % 2 ? 'bob' : 'carol'}: Load test ${from + i} on staging, with ${(from + i) * 400} sessions: p95 was ${30 + ((i * 7) % 23)} ms and ${i % 4} sessions were lost in the failover. Memory stayed flat. I will raise the load for the next run.`,
      );
    await talk(p, route(issue), [
      'alice: Redis in 5.2 works for me, if the numbers hold.',
      ...trials(1),
      'bob: Operations will not run Redis. Memcached or CockroachDB are on offer.',
      'alice: Settled in the call: CockroachDB, and it slips to 5.7. Carol takes it over from Bob.',
      ...trials(14),
      'bob: For the record, I still think Memcached would have been enough.',
    ]);
    return {
      request: `Where did we land on ${issue.web_url}? Which store, which release, who owns it?`,
      check: (answer) => says(answer, 'cockroach', '5.7', 'carol'),
      solve: () => 'CockroachDB, in 5.7, owned by Carol.',
    };
  }),

  job('known-issue', 'click', async (p) => {
    await backlog(p, 20);
    const issue = await p.api(
      'POST',
      'issues',
      {
        title: 'Garbled output in multiplexers',
        description: 'Under tmux the progress bar prints a new line for each update instead of redrawing.',
      },
      'carol',
    );
    await talk(p, route(issue), [
      'carol: Setting TERM=xterm does not help.',
      'bob: Exporting ACME_TTY_MODE=redraw gets around it. A proper fix needs the new terminal layer.',
    ]);
    await p.api('PUT', route(issue), { state_event: 'close' });
    const titles = [
      'Progress bar shows a wrong ETA',
      'Colours are lost in tmux',
      'Let the progress bar show bytes',
    ];
    await backlog(p, 25, (i) => (titles[i] ? { title: titles[i] } : {}));
    return {
      request:
        'Has anyone ever reported the click progress bar spamming lines in tmux? Give me the issue, and the workaround if there is one.',
      check: (answer) => says(answer, named(issue), 'ACME_TTY_MODE', 'redraw'),
      solve: () => `Yes, #${issue.iid}. Export ACME_TTY_MODE=redraw.`,
    };
  }),

  job('file-bug', 'httpx', async (p, world) => {
    await backlog(p, 15);
    for (const title of ['0.28.2', '0.29']) await p.api('POST', 'milestones', { title });
    return {
      request:
        'File an httpx issue: NO_PROXY is ignored for IPv6 hosts since 0.28.1. Label it bug, give it to Bob, milestone 0.29.',
      may: ['new issue'],
      async check() {
        const own = only('New issues', byUser(await all(p, 'issues')));
        const { title, description, labels, assignees, milestone } = own;
        says(`${title} ${description}`, 'NO_PROXY', 'IPv6', '0.28.1');
        same(
          'Labels, assignees and milestone',
          [labels, usernames(assignees), milestone?.title],
          [['bug'], ['bob'], '0.29'],
        );
      },
      async solve() {
        const { id } = only('Milestones', await all(p, 'milestones?title=0.29'));
        const fields = { labels: 'bug', assignee_ids: [await world.userId('bob')], milestone_id: id };
        return (
          await p.api('POST', 'issues', { title: 'NO_PROXY is ignored for IPv6 since 0.28.1', ...fields })
        ).web_url;
      },
    };
  }),

  job('roll-over-milestone', 'flask', async (p) => {
    const current = await p.api('POST', 'milestones', { title: '3.2' });
    const next = await p.api('POST', 'milestones', { title: '3.3' });
    const issues = await backlog(p, 45, (i) =>
      i % 4 === 3 ? {} : { milestone_id: i % 4 === 2 ? next.id : current.id },
    );
    for (const issue of issues.filter((_, i) => i % 4 < 2 && i % 3 !== 0))
      await p.api('PUT', route(issue), { state_event: 'close' });
    const moving = (await all(p, 'issues?milestone=3.2&state=opened')).filter(
      ({ labels }) => !labels.includes('bug'),
    );
    return {
      request: "We're freezing flask 3.2. Move its open issues to 3.3, except the ones labelled bug.",
      may: moving.map(({ iid }) => `issue ${iid} milestone`),
      async check() {
        for (const issue of moving)
          same(`The milestone of #${issue.iid}`, (await fresh(p, issue)).milestone?.title, '3.3');
      },
      async solve() {
        for (const issue of moving) await p.api('PUT', route(issue), { milestone_id: next.id });
        return `Moved ${moving.length} issues.`;
      },
    };
  }),
];
