import { fieldsOf, job, lists, mention, only, same, says, usernames } from './checks.ts';
import { nth, Team } from './team.ts';

export const ISSUES = [
  job('outcome-of-a-discussion', async (world) => {
    const team = await Team.of(world, 'flask');
    await team.backlog(21);
    const issue = await team.issue('Choose a default limit for uploads', {
      by: 'dmitri',
      description:
        'A 2 GB upload took down two workers last month. `MAX_CONTENT_LENGTH` is unset in every service.\n\n**Proposal:** default to 16 MB from 3.2. Bob can implement it.',
      talk: [
        'bob: 16 MB works for the storefront. The largest body last quarter was 3 MB.',
        'carol: Suppliers upload price lists, and I have seen 30 MB ones.',
        'erin: Could they get their own limit on that route?',
        'dmitri: They could, but the supplier portal is frozen until spring.',
        'farah: Numbers from the proxy for 90 days:\n\n| Service | p99 | Largest |\n|---|---|---|\n| storefront | 0.2 MB | 3 MB |\n| suppliers | 22 MB | 41 MB |\n| returns | 9 MB | 19 MB |',
        'bob: Then 64 MB, and be done with it?',
        'erin: The proxy buffers bodies in memory, so I would like it as low as we can bear.',
        'carol: Whatever it is, the error page has to say what the limit is.',
        'dmitri: That is a separate ticket, I think.',
        'bob: Summary so far: 64 MB, in 3.2, and I will do it.',
        'farah: Wait, I want to load test that first.',
        'carol: Does this affect the mobile app?',
        'erin: No, it uploads straight to the bucket.',
        'farah: With 64 MB, twenty parallel uploads push a worker over its memory limit. 56 is marginal and 48 holds.',
        'dmitri: We could raise the memory limit.',
        'erin: Operations said no to that last time.',
        'bob: Also, this is a breaking change, and 3.2 is frozen from Monday.',
        'dmitri: A warning first, perhaps?',
        'erin: Nobody reads those. I would rather announce it.',
        'bob: I am on the checkout project from next week, so someone else has to take it.',
        'dmitri: Notes from the call: we go with 48 MB, shipping in 3.3, with no warning phase. Erin implements it.',
        'carol: Thanks, I will tell support.',
        'erin: Sorry, I am on call that whole month. Farah, could you take it over?',
        'farah: Yes, it is mine.',
        'carol: For the record, the old help page still says 10 MB. I will fix that.',
      ],
    });
    await team.backlog(8);
    return {
      request: `I lost track of ${issue.web_url}. What did they settle on, for which release, and who's doing it?`,
      check: (answer) => says(answer, { '48 MB': /\b48/, 'release 3.3': /\b3\.3/, farah: /farah/i }),
      solve: () => '48 MB, in 3.3. Farah took it over.',
    };
  }),

  job('known-problem', async (world) => {
    const team = await Team.of(world, 'requests');
    await team.backlog(14);
    const known = await team.issue('Large downloads stall behind the office proxy', {
      labels: 'bug',
      description:
        'With `stream=True`, anything over about 2 GB stops making progress and never raises. It only happens through the proxy.\n\n```\n  File "urllib3/response.py", line 862, in _raw_read\nKeyboardInterrupt\n```',
      talk: [
        'dmitri: Try `chunk_size=65536`.',
        'carol: No difference, it still hangs.',
        'erin: The proxy runs a virus scanner that buffers the whole body. Sending `X-Acme-Scan: deferred` makes it pass the data through.',
        'carol: That works, thank you.',
        'bob: Keeping this open until we set it by default.',
      ],
    });
    await team.backlog(15);
    await team.issue('Uploads through the proxy fail with 407', {
      labels: 'bug',
      description: 'Large uploads hang for a moment and then lose their proxy credentials.',
      talk: ['bob: As a workaround, set `trust_env=False`.'],
    });
    await team.close(
      await team.issue('Download progress bar hangs at 99%', {
        description: 'Cosmetic: the last chunk is not counted.',
        talk: ['farah: Fixed in the caller.'],
      }),
    );
    await team.backlog(20);
    return {
      request:
        'Someone in support says big downloads with requests just hang when they go through the proxy. Do we have an issue for that already, and is there a workaround?',
      check: (answer) =>
        says(answer, { 'the issue': mention(known), 'the header': /X-Acme-Scan/i, 'its value': /deferred/i }),
      solve: () => `Yes, #${known.iid}. Send X-Acme-Scan: deferred.`,
    };
  }),

  job('unowned-bugs-in-a-milestone', async (world) => {
    const team = await Team.of(world, 'click');
    const [current, next] = [await team.milestone('8.3'), await team.milestone('8.4')];
    const all = await team.backlog(56, (index) => ({
      milestone_id: index % 8 === 7 ? next : index % 8 === 1 ? undefined : current,
    }));
    const wanted = all.filter(
      (item) =>
        item.state === 'opened' &&
        item.milestone?.title === '8.3' &&
        item.labels.includes('bug') &&
        item.assignees.length === 0,
    );
    return {
      request: 'Which open bugs in the click 8.3 milestone have nobody assigned?',
      check: (answer) =>
        lists(
          answer,
          wanted,
          all.filter((item) => !wanted.includes(item)),
        ),
      solve: () => wanted.map(({ iid }) => `#${iid}`).join(', '),
    };
  }),

  job('file-a-bug', async (world) => {
    const team = await Team.of(world, 'click');
    for (const title of ['8.2.3', '8.3']) await team.milestone(title);
    const milestone = await team.milestone('8.2.2');
    const before = await team.backlog(30);
    return {
      request:
        'File an issue in click: since 8.2.1, prompt() with hide_input=True echoes the password in Git Bash. Label it bug, regression and high priority, put it in 8.2.2 and give it to Farah.',
      may: team.keys('#*'),
      async check() {
        const issue = only(await team.newer('issues', before), 'new issue');
        says(
          `${issue.title}\n${issue.description}`,
          { hide_input: /hide.?_input/, 'Git Bash': /git.bash/i, 'the version': /8\.2\.1/ },
          'The issue',
        );
        same(issue.labels.toSorted(), ['bug', 'priority::high', 'regression'], 'Its labels');
        same(
          [issue.state, issue.milestone?.title, usernames(issue.assignees)],
          ['opened', '8.2.2', ['farah']],
          'Its state, milestone and assignees',
        );
      },
      solve: async () =>
        (
          await team.issue('hide_input echoes the password in Git Bash', {
            by: 'alice',
            description: 'Since 8.2.1.',
            labels: 'bug,regression,priority::high',
            assignee: 'farah',
            milestone_id: milestone,
          })
        ).web_url,
    };
  }),

  job('close-a-duplicate', async (world) => {
    const team = await Team.of(world, 'express');
    await team.backlog(11);
    const original = await team.issue('req.ip is the load balancer when the forwarded address has a port', {
      by: 'dmitri',
      labels: 'bug',
      description:
        'The new balancer sends `X-Forwarded-For: 203.0.113.9:51234`. We cannot parse the entry and fall back to the socket address, even with `trust proxy` on.',
      talk: ['bob: Confirmed. We should strip the port before matching.'],
    });
    await team.backlog(13);
    await team.issue('req.hostname keeps the port from X-Forwarded-Host', {
      labels: 'bug',
      description: 'Behind the load balancer with `trust proxy` on, links in emails get `:8443` appended.',
    });
    await team.issue('Rate limiter counts preflight requests', {
      labels: 'bug',
      description: 'OPTIONS requests use up the quota of a client.',
    });
    await team.backlog(12);
    const copy = await team.issue('All customers share one rate limit', {
      description:
        'Since the load balancer was replaced, everyone is throttled together. The log shows the same `req.ip` for every request. The header looks like `X-Forwarded-For: 198.51.100.7:40112`.',
    });
    return {
      request: `I'm sure ${copy.web_url} was reported before. Find the original and close this one as a duplicate, with a comment pointing to it.`,
      may: [...fieldsOf(copy, 'state', 'comments', 'labels'), ...fieldsOf(original, 'comments')],
      async check() {
        same((await team.reload(copy)).state, 'closed', "The duplicate's state");
        says(
          (await team.ownNotes(copy)).map(({ body }) => body).join('\n'),
          { 'the original': mention(original) },
          'The comment',
        );
      },
      async solve() {
        await team.talk(copy, [`alice: Duplicate of #${original.iid}.`]);
        await team.close(copy);
        return 'Closed.';
      },
    };
  }),

  job('roll-a-milestone-over', async (world) => {
    const team = await Team.of(world, 'flask');
    const [patch, minor, later] = [
      await team.milestone('3.1.3'),
      await team.milestone('3.2'),
      await team.milestone('3.1.4'),
    ];
    const all = await team.backlog(44, (index) => ({
      milestone_id: nth([patch, minor, undefined, minor], index),
      ...(index % 12 === 8 && { labels: 'bug,priority::high' }),
    }));
    const moving = all.filter(
      (item) =>
        item.state === 'opened' &&
        item.milestone?.title === '3.1.3' &&
        !item.labels.includes('priority::high'),
    );
    return {
      request:
        "We're cutting flask 3.1.3 tomorrow. Move its open issues to 3.1.4, except the high priority ones.",
      may: moving.flatMap((item) => fieldsOf(item, 'milestone')),
      async check() {
        for (const item of moving)
          same((await team.reload(item)).milestone?.title, '3.1.4', `The milestone of #${item.iid}`);
      },
      async solve() {
        for (const item of moving) await team.update(item, { milestone_id: later });
        return 'Moved.';
      },
    };
  }),

  job('hand-an-issue-over', async (world) => {
    const team = await Team.of(world, 'requests');
    await team.backlog(26);
    const issue = await team.issue('Session drops the client certificate after a redirect', {
      labels: 'bug,needs-info,priority::low',
      assignee: 'alice',
      description:
        'The second hop of a redirect to the bank is made without `cert`, and the handshake fails.',
      talk: [
        'alice: Which version, and is the redirect to another host?',
        'carol: 2.32.5, and yes. It now blocks the nightly payout.',
      ],
    });
    await team.backlog(5);
    return {
      request: `${issue.web_url} - hand this to Dmitri instead of me, drop needs-info and bump it to high priority.`,
      may: fieldsOf(issue, 'labels', 'assignees', 'comments'),
      async check() {
        const now = await team.reload(issue);
        same(usernames(now.assignees), ['dmitri'], 'Its assignees');
        same(now.labels.toSorted(), ['bug', 'priority::high'], 'Its labels');
      },
      async solve() {
        await team.update(issue, {
          labels: 'bug,priority::high',
          assignee_ids: [await world.userId('dmitri')],
        });
        return 'Done.';
      },
    };
  }),
];
