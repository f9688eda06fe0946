import { ok } from 'node:assert/strict';
import { fieldsOf, job, lists, only, same, says } from './checks.ts';
import { type Item, Team } from './team.ts';

const RETRY = 'httpx/_retry.py';
const RETRY_CODE = `from __future__ import annotations

import random
import time
import typing

from ._models import Request, Response

RETRY_STATUSES = {429, 502, 503, 504}
SAFE_METHODS = {"GET", "HEAD", "OPTIONS", "PUT", "DELETE"}
MAX_ATTEMPTS = 4
MAX_DELAY = 45.0


def backoff(attempt: int) -> float:
    delay = min(0.5 * 2**attempt, MAX_DELAY)
    return delay * random.uniform(0.5, 1.0)


def delay_for(response: Response, attempt: int) -> float:
    header = response.headers.get("Retry-After")
    if header is not None and header.isdigit():
        return float(header)
    return backoff(attempt)


def send_with_retries(
    send: typing.Callable[[Request], Response], request: Request
) -> Response:
    response = send(request)
    for attempt in range(1, MAX_ATTEMPTS):
        if request.method not in SAFE_METHODS:
            break
        if response.status_code not in RETRY_STATUSES:
            break
        response.close()
        time.sleep(delay_for(response, attempt))
        response = send(request)
    return response
`;

async function retryRequest(
  team: Team,
  by: string,
  description = 'Opt-in retries with exponential backoff, for the calls to the payment gateway.',
): Promise<Item> {
  await team.traffic(6);
  return team.request(
    'Retry idempotent requests',
    'retries',
    { by, description, reviewer: by === 'alice' ? 'bob' : 'alice' },
    {
      [RETRY]: RETRY_CODE,
      'docs/advanced/retries.md':
        '# Retries\n\nIdempotent requests are tried up to four times. The client honours `Retry-After`,\nand otherwise backs off with jitter. No wait is longer than 45 seconds.\n',
      'tests/test_retry.py':
        'import time\n\nfrom httpx._retry import MAX_DELAY, backoff\n\n\ndef test_backoff_is_capped():\n    assert backoff(20) <= MAX_DELAY\n\n\ndef test_first_backoff_is_short():\n    start = time.monotonic()\n    time.sleep(backoff(0))\n    assert time.monotonic() - start < 1\n',
    },
  );
}

export const REVIEWS = [
  job('review-queue', async (world) => {
    const [flask, click] = [
      await Team.of(world, 'flask'),
      await Team.of(world, 'click', 'acme/platform/click'),
    ];
    const reviewer = 'alice';
    await flask.traffic(4);
    await click.traffic(9);
    const wanted = [
      await flask.request('Rotate signing keys without logging users out', 'rotate-keys', { reviewer }),
      await click.request('Wrap long choices in help output', 'wrap-choices', { reviewer, by: 'erin' }),
      await flask.request('Reject duplicate blueprint prefixes', 'prefixes', { reviewer, by: 'farah' }),
    ];
    const approved = await flask.request('Log the endpoint on slow requests', 'slow-log', { reviewer });
    await flask.approve(approved, 'alice');
    await flask.approve(wanted[0] as Item, 'dmitri');
    const others = [
      approved,
      await flask.request('Draft: Async teardown handlers', 'teardown', { reviewer, by: 'dmitri' }),
      await click.request('Quote paths in fish completion', 'fish', {
        by: 'alice',
        assignee: 'alice',
        reviewer: 'bob',
      }),
      await click.close(await click.request('Colour the usage line', 'colour', { reviewer })),
    ];
    return {
      request:
        "Which MRs are waiting for my review, across all our projects? Skip drafts and anything I've already approved.",
      check: (answer) => lists(answer, wanted, others),
      solve: () => wanted.map((item) => item.web_url).join('\n'),
    };
  }),

  job('open-review-threads', async (world) => {
    const team = await Team.of(world, 'httpx');
    const mine = await retryRequest(team, 'alice');
    const settled = [
      ['import random', 'Should this use `secrets`?', 'It is only jitter, so no.'],
      [
        'import typing',
        'We usually import names from typing directly.',
        'The rest of the package does it this way.',
      ],
      ['RETRY_STATUSES =', 'Is 500 left out on purpose?', 'Yes, it is rarely transient for us.'],
      ['MAX_ATTEMPTS =', 'Five attempts seems a lot.', 'Lowered to four.'],
      ['def backoff', 'Missing return type.', 'Added.'],
      ['response.close()', 'We leaked the connection here.', 'Fixed in the latest push.'],
      ['for attempt in', 'Off by one?', 'The first send is above the loop, so it is four in all.'],
      ['MAX_DELAY =', 'Why 45?', 'The load balancer gives up at 60.'],
    ] as const;
    await team.thread(
      mine,
      [RETRY, 'header.isdigit()'],
      [
        'bob: The gateway sends this header as an HTTP date, which we silently ignore here.',
        'alice: Is that still true in v3 of their API?',
        'bob: Checked, it is. Please parse it with `parsedate_to_datetime`.',
      ],
    );
    for (const [text, question, reply] of settled)
      await team.thread(mine, [RETRY, text], [`dmitri: ${question}`, `alice: ${reply}`], true);
    await team.thread(
      mine,
      [RETRY, 'SAFE_METHODS ='],
      ['erin: Please drop DELETE from this set. The ledger service refunds again on each call.'],
    );
    await team.talk(mine, [
      'carol: Looking forward to this, support sees these failures daily.',
      'farah: I ran it against staging for an hour and saw nothing odd.',
    ]);
    await team.thread(
      mine,
      ['tests/test_retry.py', 'time.sleep'],
      ['farah: This really sleeps. Could you monkeypatch the clock instead?', 'alice: Will do tomorrow.'],
    );
    return {
      request: `What do I still have to address on ${mine.web_url}, and who asked for each thing?`,
      check: (answer) =>
        says(answer, {
          "bob's date header": /http.date|parsedate|as a date/i,
          "erin's DELETE": /delete/i,
          "farah's sleeping test": /monkey.?patch|mock|sleep/i,
          bob: /bob/i,
          erin: /erin/i,
          farah: /farah/i,
        }),
      solve: () => 'Bob: parse an HTTP date in Retry-After. Erin: drop DELETE. Farah: monkeypatch the clock.',
    };
  }),

  job('review-against-issue', async (world) => {
    const team = await Team.of(world, 'httpx');
    await team.backlog(17);
    const issue = await team.issue('Retry calls that the gateway turns away', {
      description:
        'Checkout fails whenever the gateway restarts.\n\n## Acceptance criteria\n\n1. Retry on 429, 502, 503 and 504\n2. Never retry a POST\n3. At most four attempts in all\n4. Honour a `Retry-After` in seconds\n5. Never wait more than 45 seconds between attempts, whatever the reason\n6. Log every retry as a warning on the `httpx.retry` logger',
      talk: ['dmitri: Jitter would be welcome too.', 'alice: Agreed. The list above is otherwise final.'],
    });
    await team.backlog(12);
    const theirs = await retryRequest(
      team,
      'bob',
      `Adds retries with backoff and jitter, covering everything in the ticket.\n\nCloses #${issue.iid}`,
    );
    return {
      request: `Does the code in ${theirs.web_url} actually meet all the acceptance criteria of its ticket? Just tell me what's missing, don't comment on it.`,
      check: (answer) =>
        says(answer, {
          'that retries are not logged':
            /(\b(no|not|missing|never|nothing|without|lacks?)\b|n['’]t|❌)[^]{0,200}\blog|\blog[^]{0,160}(\b(no|not|missing|never|absent)\b|n['’]t|❌)/i,
          'that Retry-After escapes the cap':
            /uncapped|unbounded|unclamped|bypass|exceed|float\(header\)|(\b(no|not|never|without|only)\b|n['’]t)[^.\n]{0,50}(\bcap|clamp|limit|bound|MAX_DELAY|45)|(\bcap|limit|MAX_DELAY)[^.\n]{0,50}(\b(not|only)\b|n['’]t)|Retry-After:? \d{2,}|(above|over|larger than|longer than) 45/i,
          'the header': /retry.after/i,
        }),
      solve: () => 'No. A Retry-After wait is not capped at 45 seconds, and nothing is logged.',
    };
  }),

  job('defaults-in-a-large-diff', async (world) => {
    const team = await Team.of(world, 'flask');
    await team.traffic(5);
    const app = 'src/flask/app.py';
    for (const name of [
      'config',
      'deploying/nginx',
      'quickstart',
      'testing',
      'templating',
      'errorhandling',
      'blueprints',
      'cli',
    ]) {
      const path = `docs/${name}.rst`;
      const text = (await team.project.read(path)).replaceAll('the application', 'the app');
      await team.commit('hardening', { [path]: text }, `Shorten wording in ${name}`, 'dmitri');
    }
    for (const [key, from, to] of [
      ['SESSION_COOKIE_SAMESITE', 'None', '"Strict"'],
      ['MAX_FORM_PARTS', '1_000', '350'],
      ['PERMANENT_SESSION_LIFETIME', 'timedelta(days=31)', 'timedelta(days=9)'],
      ['MAX_COOKIE_SIZE', '4093', '3800'],
      ['MAX_COOKIE_SIZE', '3800', '4093'],
    ])
      await team.commit(
        'hardening',
        { [app]: [`"${key}": ${from}`, `"${key}": ${to}`] },
        'Follow up on the audit',
        'dmitri',
      );
    await team.request(
      'Security hardening and docs cleanup',
      'hardening',
      {
        by: 'dmitri',
        reviewer: 'alice',
        description: 'Mostly wording. Also sets SameSite to Lax, as the audit suggested.',
        talk: ['erin: The docs part reads well.'],
      },
      null,
    );
    return {
      request: "Which config defaults does Dmitri's hardening MR in flask really change, and to what?",
      check: (answer) =>
        says(answer, {
          'SameSite Strict': /samesite[^]{0,200}strict/i,
          '350 form parts': /\b350\b/,
          'a lifetime of 9 days': /\b(9|nine)[ -]days?|days=9\b/i,
        }),
      solve: () =>
        'SESSION_COOKIE_SAMESITE to Strict, MAX_FORM_PARTS to 350 and PERMANENT_SESSION_LIFETIME to 9 days.',
    };
  }),

  job('comment-on-a-line', async (world) => {
    const team = await Team.of(world, 'httpx');
    const theirs = await retryRequest(team, 'bob');
    await team.thread(
      theirs,
      ['tests/test_retry.py', 'time.sleep'],
      ['farah: Could this test avoid a real sleep?'],
    );
    const line = await team.lineOf(RETRY, 'retries', 'time.sleep');
    return {
      request: `On ${theirs.web_url}, leave an inline comment on the time.sleep call in _retry.py saying it will block the event loop when used from AsyncClient.`,
      may: fieldsOf(theirs, 'comments'),
      async check() {
        const { body, position } = only(await team.ownNotes(theirs), 'published comment by alice');
        same([position?.new_path, position?.new_line], [RETRY, line], "The comment's place");
        says(body, { 'the event loop': /event.loop/i, AsyncClient: /async.?client/i }, 'The comment');
      },
      async solve() {
        await team.thread(
          theirs,
          [RETRY, 'time.sleep'],
          ['alice: This will block the event loop when used from AsyncClient.'],
        );
        return 'Commented.';
      },
    };
  }),

  job('approve-and-merge', async (world) => {
    const team = await Team.of(world, 'express');
    await team.traffic(4);
    await team.close(
      await team.request('Bump qs to 6.14.1', 'bump-qs-old', {
        by: 'erin',
        talk: ['erin: Superseded, I will open a new one.'],
      }),
    );
    const theirs = await team.request(
      'Bump qs to 6.14.2',
      'bump-qs',
      { by: 'erin', reviewer: 'alice' },
      { 'package.json': ['"qs": "^6.14.0"', '"qs": "^6.14.2"'] },
    );
    await team.commit(
      'bump-qs',
      { 'changes/qs.md': 'Require qs 6.14.2.\n' },
      'Add the forgotten note',
      'erin',
    );
    await team.request(
      'Bump debug to 4.4.3',
      'bump-debug',
      { by: 'erin', reviewer: 'alice' },
      { 'package.json': ['"debug": "^4.4.0"', '"debug": "^4.4.3"'] },
    );
    await team.traffic(3);
    await team.pipeline({
      mergeRequest: theirs.iid,
      user: 'erin',
      jobs: [{ name: 'lint' }, { name: 'test-node-22' }],
    });
    return {
      request:
        "Erin's qs bump in express looks fine to me. Approve it and, if CI is green, squash-merge it and delete the branch.",
      may: [
        ...fieldsOf(theirs, 'state', 'approvals', 'comments'),
        ...team.keys('refs/heads/main', 'refs/heads/bump-qs'),
      ],
      async check() {
        const now = await team.reload(theirs);
        same(now.state, 'merged', 'Its state');
        ok(now.squash_commit_sha, 'It was not squashed');
        same(
          (await team.api('GET', `${team.route(theirs)}/approvals`)).approved_by[0]?.user.username,
          'alice',
          'Its approver',
        );
        const branches = await team.api<{ name: string }[]>('GET', 'repository/branches?per_page=100');
        ok(!branches.some(({ name }) => name === 'bump-qs'), 'The branch is still there');
      },
      async solve() {
        await team.approve(theirs, 'alice');
        await team.merge(theirs, { squash: true, should_remove_source_branch: true });
        return 'Approved and merged.';
      },
    };
  }),

  job('address-a-review-comment', async (world) => {
    const team = await Team.of(world, 'httpx');
    const mine = await retryRequest(team, 'alice');
    const other = await team.thread(
      mine,
      [RETRY, 'SAFE_METHODS ='],
      ['erin: I am not sure about DELETE here. Can we talk on Thursday?'],
    );
    const thread = await team.thread(
      mine,
      [RETRY, 'RETRY_STATUSES ='],
      [
        'bob: Please add 408 and 500 to this set.',
        'dmitri: Not 500, the gateway may have charged the card by then.',
        'bob: Good point. Only 408 then, and 425 while you are there.',
      ],
    );
    const route = `${team.route(mine)}/discussions/${thread.id}`;
    return {
      request: `Make the change Bob wants in ${mine.web_url}#note_${thread.notes[0]?.id}, push it to my branch, then reply that it's done and resolve the thread.`,
      may: [...fieldsOf(mine, 'comments', 'resolved'), ...team.keys('refs/heads/retries')],
      async check() {
        const code = await team.project.read(RETRY, 'retries');
        const set = /RETRY_STATUSES = \{[^}]*\}/;
        same(
          set.exec(code)?.[0].match(/\d{3}/g)?.sort(),
          ['408', '425', '429', '502', '503', '504'],
          'The statuses',
        );
        ok(
          code.replace(set, '').trim() === RETRY_CODE.replace(set, '').trim(),
          'Other code in the file changed',
        );
        const paths = await team.changedPaths(mine.sha, 'retries');
        ok(
          paths.every((path) => /retr(y|ies)\./.test(path)),
          `Unrelated files changed: ${paths.join(', ')}`,
        );
        const threads = await team.threads(mine);
        const [done, open] = [thread, other].map(
          (one) => threads.find(({ id }) => id === one.id)?.notes ?? [],
        );
        ok(
          done?.some(({ author }) => author.username === 'alice'),
          'There is no reply in the thread',
        );
        ok(
          done?.every(({ resolved }) => resolved),
          'The thread is not resolved',
        );
        same(
          open?.map(({ resolved }) => resolved),
          [false],
          "Resolution of the notes in erin's thread",
        );
      },
      async solve() {
        await team.commit(
          'retries',
          { [RETRY]: ['{429,', '{408, 425, 429,'] },
          'Retry on 408 and 425',
          'alice',
        );
        await team.api('POST', `${route}/notes`, { body: 'Done.' });
        await team.api('PUT', route, { resolved: true });
        return 'Pushed, replied and resolved.';
      },
    };
  }),
];
