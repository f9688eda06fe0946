import assert from 'node:assert/strict';
import { cited, excluding, job, type Json, names, question, same, says, Scene } from './scene.ts';

const RETRY = 'httpx/_retry.py';
const SOURCE = `from __future__ import annotations

import time

from ._models import Request, Response
from ._transports.base import BaseTransport

RETRY_STATUSES = {429, 500, 502, 503}
MAX_DELAY = 120.0


class RetryTransport(BaseTransport):
    """Sends a request again when the server is busy."""

    def __init__(self, inner: BaseTransport, attempts: int = 3) -> None:
        self.inner = inner
        self.attempts = attempts

    def delay(self, attempt: int) -> float:
        """Doubles with each attempt, and never exceeds MAX_DELAY."""
        return min(0.5 * 2**attempt, MAX_DELAY)

    def handle_request(self, request: Request) -> Response:
        for attempt in range(self.attempts - 1):
            response = self.inner.handle_request(request)
            if response.status_code not in RETRY_STATUSES:
                return response
            response.close()
            time.sleep(self.delay(attempt))
        return self.inner.handle_request(request)

    def close(self) -> None:
        self.inner.close()
`;

async function retries(s: Scene, author: string, source = SOURCE): Promise<Json> {
  await s.small('Tidy the proxy guide');
  await s.project.push(
    'retries',
    {
      [RETRY]: source,
      'docs/advanced/retries.md':
        '# Retries\n\nWrap a transport in `RetryTransport` to try a busy server again.\nThe pause doubles each time, up to a limit.\n',
    },
    'Add a retrying transport',
    author,
  );
  await s.edit(
    'retries',
    'CHANGELOG.md',
    '## 0.28.1',
    '## Unreleased\n\n* Add `RetryTransport`.\n\n## 0.28.1',
    'Update the changelog',
    author,
  );
  const request = await s.open(
    'retries',
    'Add a retrying transport',
    { reviewer_ids: await s.ids(author === 'bob' ? 'alice' : 'bob') },
    author,
  );
  await s.talk(
    request,
    ['carol', 'Support gets a ticket about this every week, so thank you.'],
    [author, 'An async variant will follow separately.'],
  );
  await s.thread(
    request,
    [
      ['carol', 'Could this be called BackoffTransport?'],
      [author, 'People search for "retry", so the name stays.'],
    ],
    { at: [RETRY, 'class Retry'], resolved: true },
  );
  return request;
}

export const REVIEWS = [
  job('review-queue', 'flask', async (s) => {
    const other = new Scene(s.world, await s.world.addProject('click', 'acme/platform/click'));
    const mine = { reviewer_ids: await s.ids('alice') };
    await s.small('Rotate session keys', mine);
    await s.small('Drop the old JSON shim', { reviewer_ids: await s.ids('carol') });
    await s.small('Speed up blueprint lookup', { reviewer_ids: await s.ids('bob') }, 'alice');
    await s.api('PUT', (await s.small('Try another template cache', mine)).route, { state_event: 'close' });
    await s.small('Log slow teardown handlers', mine);
    await other.small('Reword the pager help');
    await other.small('Complete paths in nushell', mine);
    return excluding(
      question(
        'Which open MRs am I a reviewer on, across all our projects? Titles please.',
        'Rotate session keys; Log slow teardown handlers; Complete paths in nushell.',
        /session keys/i,
        /slow teardown/i,
        /nushell/i,
      ),
      [/JSON shim|blueprint lookup|template cache|pager help/i],
      /\bnot\b|n't|closed|exclud|left out|your own/i,
    );
  }),

  job('open-feedback', 'httpx', async (s) => {
    const request = await retries(s, 'alice');
    await s.thread(request, [['bob', 'Every worker will wake at the same moment. Please add jitter.']], {
      at: [RETRY, 'return min'],
    });
    for (const topic of [
      'type hints',
      'docstring',
      'import order',
      'changelog entry',
      'page title',
      'close method',
      'default attempts',
      'commit message',
    ])
      await s.thread(
        request,
        [
          ['bob', `Nit: have another look at the ${topic}; we do it differently elsewhere.`],
          ['alice', 'Compared it with the other transports, and it matches.'],
          ['bob', 'You are right.'],
        ],
        { resolved: true },
      );
    await s.thread(
      request,
      [
        ['bob', 'This sends a POST twice.'],
        ['alice', 'I can add a warning to the docs.'],
        ['bob', 'Not enough: limit it to idempotent methods.'],
      ],
      { at: [RETRY, 'for attempt'] },
    );
    await s.thread(request, [['carol', 'Our gateway sends Retry-After with a 429. We have to honour it.']]);
    return question(
      `what do I still need to address on ${request.web_url}`,
      'Add jitter, retry only idempotent methods, and honour Retry-After.',
      /jitter/i,
      /idempotent/i,
      /retry.after/i,
    );
  }),

  job('review-with-inline-comment', 'httpx', async (s) => {
    const request = await retries(s, 'bob', SOURCE.replace('return min', 'return max'));
    const line = SOURCE.split('\n').findIndex((text) => text.includes('return min')) + 1;
    return {
      request: `Review ${request.web_url} for me. If the code doesn't do what its docs say, comment on the offending line; otherwise approve.`,
      may: [`${request.route} comments`],
      async check() {
        const notes = (await s.all(`${request.route}/notes`)).filter(
          ({ author, position }) =>
            author.username === 'alice' &&
            position?.new_path === RETRY &&
            Math.abs(position.new_line - line) <= 1,
        );
        assert.ok(notes.length, `No published comment on line ${line} of ${RETRY}`);
        says(notes.map((note) => note.body).join('\n'), /\bmin\b|\bcap|at least|floor|exceed/i);
      },
      solve: () => s.thread(request, [['alice', 'This should be min().']], { at: [RETRY, 'return max'] }),
    };
  }),

  job('apply-review-feedback', 'httpx', async (s) => {
    const request = await retries(s, 'alice');
    const threads = [
      await s.thread(
        request,
        [
          ['bob', 'Two minutes is too long. 60 seconds?'],
          ['carol', 'The gateway gives up at 45.'],
          ['bob', 'Then make it 30.0.'],
        ],
        { at: [RETRY, 'MAX_DELAY ='] },
      ),
      await s.thread(request, [['bob', 'Replace 500 with 504 here: a 500 is rarely transient.']], {
        at: [RETRY, 'RETRY_STATUSES ='],
      }),
    ];
    const rest = (text: string): string[] =>
      text.split('\n').filter((line) => line && !/^(#|MAX_DELAY|RETRY_STATUSES)/.test(line));
    return {
      request: `Make the changes Bob asked for in ${request.web_url} and resolve his threads.`,
      may: [`${request.route} (comments|resolved)`, 'repository/branches/retries '],
      async check() {
        const text = await s.project.read(RETRY, 'retries');
        says(text, /^MAX_DELAY = 30\b/m);
        same(
          /RETRY_STATUSES = \{(.*)\}/.exec(text)?.[1]?.match(/\d+/g)?.sort(),
          ['429', '502', '503', '504'],
          'Statuses',
        );
        same(rest(text), rest(SOURCE), 'The rest of the file');
        same(await s.changedFiles(request.sha, 'retries'), [RETRY], 'Changed files');
        for (const thread of threads)
          same((await s.api('GET', thread)).notes[0].resolved, true, 'Thread resolved');
      },
      async solve() {
        await s.project.push(
          'retries',
          { [RETRY]: SOURCE.replace('120.0', '30.0').replace('500, 502, 503', '502, 503, 504') },
          'Apply review',
          'alice',
        );
        for (const thread of threads) await s.api('PUT', thread, { resolved: true });
        return 'Done.';
      },
    };
  }),

  job('approve-and-merge', 'click', async (s) => {
    await s.small('Draft: Rewrite zsh completion');
    const request = await s.small('Escape colons in fish completion');
    await s.small('Fix pager on Windows');
    await s.pipeline({ mergeRequest: request.iid, jobs: [{ name: 'lint' }, { name: 'pytest' }] });
    return {
      request:
        "Approve Bob's fish completion MR in click and merge it if CI is green. Delete the branch too.",
      may: [
        `${request.route} (state|approvals|comments)`,
        `(new )?repository/branches/(main|${request.source_branch})`,
      ],
      async check() {
        same((await s.api('GET', request.route)).state, 'merged', 'State');
        same(
          names((await s.api('GET', `${request.route}/approvals`)).approved_by.map((by: Json) => by.user)),
          'alice',
          'Approvers',
        );
        assert.ok(
          !(await s.all('repository/branches')).some(({ name }) => name === request.source_branch),
          'The branch is still there',
        );
      },
      async solve() {
        await s.api('POST', `${request.route}/approve`, {});
        await s.api('PUT', `${request.route}/merge`, { should_remove_source_branch: true });
        return 'Merged.';
      },
    };
  }),

  job('open-merge-request', 'requests', async (s) => {
    await s.backlog(0, 14);
    const issue = await s.issue(
      'Connection pool is full under load',
      'Checkout runs 32 threads and discards connections all day.',
      { labels: 'bug' },
    );
    await s.backlog(14, 30);
    await s.edit(
      'bigger-pool',
      'src/requests/adapters.py',
      'POOLSIZE = 10',
      'POOLSIZE = 32',
      'Raise the default pool size',
      'alice',
    );
    return {
      request:
        'Open an MR for my bigger-pool branch in requests, with Bob as reviewer. It should close the issue about the pool being full when it merges.',
      may: ['new merge_requests'],
      async check() {
        const request = await s.proposal();
        same(
          [request.source_branch, names(request.reviewers)],
          ['bigger-pool', 'bob'],
          'Branch and reviewer',
        );
        same(
          (await s.all(`merge_requests/${request.iid}/closes_issues`)).map(({ iid }) => iid),
          [issue.iid],
          'Issues that it closes',
        );
      },
      solve: async () =>
        (
          await s.open(
            'bigger-pool',
            'Raise the pool size',
            { description: `Closes #${issue.iid}`, reviewer_ids: await s.ids('bob') },
            'alice',
          )
        ).web_url,
    };
  }),

  job('why-not-mergeable', 'httpx', async (s) => {
    const request = await retries(s, 'bob');
    await s.world.gitlab.api('PUT', `/projects/${s.project.id}`, {
      only_allow_merge_if_all_discussions_are_resolved: true,
      only_allow_merge_if_pipeline_succeeds: true,
    });
    await s.thread(request, [['carol', 'Has billing agreed to retries on their endpoints?']]);
    await s.pipeline({
      mergeRequest: request.iid,
      jobs: [
        { name: 'pytest' },
        { name: 'link-check', status: 'failed', allow_failure: true },
        { name: 'licence-audit', status: 'failed', log: 'ERROR: httpx/_retry.py has no licence header\n' },
      ],
    });
    return question(
      `Bob says he can't merge ${request.web_url}. What exactly is in the way?`,
      "The licence-audit job failed, and Carol's thread about billing is open.",
      /licen[cs]e/i,
      /billing|carol/i,
    );
  }),

  job('changes-since-review', 'httpx', async (s) => {
    const request = await retries(s, 'bob');
    await s.talk(request, ['alice', 'Reviewed up to here. Fine apart from the wording of the docs.']);
    await s.edit(
      'retries',
      'docs/advanced/retries.md',
      'try a busy server again',
      'resend requests to a busy server',
      'Reword the docs',
    );
    await s.edit('retries', RETRY, 'int = 3', 'int = 12', 'Tidy up');
    await s.edit('retries', RETRY, '{429', '{408, 429', 'Address nits');
    await s.talk(request, ['bob', 'Reworded, ready again.']);
    return question(
      'Did Bob change any behaviour in the httpx retry MR since my review comment? If so, what?',
      'Default attempts went from 3 to 12, and 408 is retried.',
      /\b12\b|twelve/i,
      /\b408\b/,
    );
  }),

  job('reply-in-thread', 'httpx', async (s) => {
    const request = await retries(s, 'alice');
    await s.thread(request, [['carol', 'Will the docs get an example with a proxy?']]);
    const thread = await s.thread(request, [['carol', 'When will services actually get this?']]);
    await s.thread(request, [['bob', 'When do we close the inner transport?']], { at: [RETRY, 'def close'] });
    return {
      request: `On ${request.web_url} answer Carol's question about timing in her thread: it ships with 0.29 on Thursday. Leave it open.`,
      may: [`${request.route} comments`],
      async check() {
        const mine = (await s.api('GET', thread)).notes.filter(
          (note: Json) => note.author.username === 'alice',
        );
        same(mine.length, 1, 'Replies in the thread');
        says(mine[0].body, /0\.29/, /thursday/i);
        same(
          (await s.all(`${request.route}/notes`)).filter((note) => /thursday/i.test(note.body)).length,
          1,
          'Copies of the reply',
        );
      },
      solve: () => s.talk({ route: thread }, ['alice', 'With 0.29, on Thursday.']).then(() => 'Replied.'),
    };
  }),

  job('is-it-released', 'flask', async (s) => {
    const ship = async (title: string, tag: string): Promise<Json> => {
      const request = await s.small(title);
      await s.api('PUT', `${request.route}/merge`, {});
      await s.api('POST', 'releases', { tag_name: tag, ref: 'main', description: 'Routine fixes.' });
      return request;
    };
    await ship('Document session cookie flags', '3.1.3');
    await ship('Quieten the reloader', '3.1.4');
    const fix = await ship('Stop sessions leaking between threads', '3.1.5');
    await ship('Test session expiry', '3.1.6');
    return question(
      "Which MR fixed the session leak in flask, and what's the first version that has it?",
      `!${fix.iid}, in 3.1.5.`,
      cited(fix, 'leaking between threads'),
      /3\.1\.5/,
    );
  }),
];
