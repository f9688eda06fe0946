import { addPipeline } from '../../../sandbox/gitlab/delivery/setup.ts';
import { all, byUser, changed, type Item, job, lists, must, named, same, says, usernames } from './checks.ts';
import {
  edited,
  failed,
  fresh,
  lineOf,
  mergeRequest,
  passed,
  pytest,
  route,
  talk,
  thread,
  times,
} from './data.ts';

const PATH = 'src/requests/throttle.py';
const THROTTLE = `"""Client-side rate limiting."""

import time

WINDOW = 60
BURST = 40


class Throttle:
    def __init__(self, limit=BURST):
        self.limit = limit
        self.sent = []

    def prune(self, now):
        """Forget the requests that are older than the window."""
        self.sent = [at for at in self.sent if now - at < WINDOW]

    def allow(self):
        """Record a request and return True, unless the limit is reached."""
        now = time.monotonic()
        self.prune(now)
        if len(self.sent) >= self.limit:
            return False
        self.sent.append(now)
        return True
`;

export const REVIEWS = [
  job('review-queue', 'flask', async (p, world) => {
    const [alice, carol] = [await world.userId('alice'), await world.userId('carol')];
    const titles = [
      'Cache compiled templates',
      'Rotate session keys',
      'Trim the wheel',
      'Log blueprint clashes',
      'Lazy CLI imports',
      'Reject empty hosts',
      'Stream large JSON',
      'Tidy signal names',
    ];
    const mrs: Item[] = [];
    for (const [i, title] of titles.entries())
      mrs.push(
        await mergeRequest(p, title, undefined, {
          reviewer_ids: [i % 4 === 2 ? carol : alice],
          assignee_ids: i === 2 ? [alice] : [],
        }),
      );
    const at = (...indexes: number[]): Item[] => mrs.filter((_, i) => indexes.includes(i));
    for (const mr of at(0, 5)) await p.api('POST', `${route(mr)}/approve`, {});
    for (const mr of at(3)) await p.api('PUT', route(mr), { state_event: 'close' });
    const waiting = at(1, 4, 7);
    return {
      request: "Which open flask MRs have me as reviewer that I haven't approved yet?",
      check: (answer) =>
        lists(answer, waiting.map(named), mrs.filter((mr) => !waiting.includes(mr)).map(named)),
      solve: () => waiting.map(({ iid }) => `- !${iid}`).join('\n'),
    };
  }),

  job('open-threads', 'requests', async (p) => {
    const mr = await mergeRequest(p, 'Add a throttle', { [PATH]: THROTTLE }, {}, 'alice');
    await thread(p, mr, PATH, 'self.sent = []', 'This list is rebuilt on every call. Please use a deque.');
    for (const topic of [
      'the docstring',
      'the import order',
      'the class name',
      'the licence header',
      'slots',
      'the return type',
      'a repr',
      'the constants',
      'logging',
      'the export',
      'pickling',
    ]) {
      const { place } = await thread(
        p,
        mr,
        PATH,
        'class Throttle',
        `Could you have another look at ${topic}? The other modules in this package do it differently.`,
      );
      await talk(p, place, [
        'alice: I compared them, and they differ among themselves too. I would keep it.',
        'bob: Fair enough, leave it.',
      ]);
      await p.api('PUT', place, { resolved: true });
    }
    const { place } = await thread(p, mr, PATH, 'BURST = 40', 'Where does this number come from?', 'carol');
    await talk(p, place, [
      'alice: From the old gateway.',
      'carol: The new one allows 28, so it has to be that.',
    ]);
    await thread(p, mr, PATH, 'def allow', 'Sessions are shared between workers, so this needs a lock.');
    return {
      request: `What do I still have to address on ${mr.web_url}?`,
      check: (answer) =>
        lists(answer, [/deque/i, /\b28\b/, /\block/i], [/pickling|licence header|import order/i]),
      solve: () => 'Use a deque, set BURST to 28, and add a lock.',
    };
  }),

  job('review-with-line-comment', 'requests', async (p) => {
    const mr = await mergeRequest(p, 'Add a throttle', {
      [PATH]: THROTTLE.replace('at < WINDOW', 'at > WINDOW'),
      'docs/user/throttle.rst':
        'Throttling\n==========\n\nA ``Throttle`` allows 40 requests in any 60 seconds.\n',
      'tests/test_throttle.py': `from requests.throttle import Throttle\n${times(30, (i) => `\n\ndef test_first_request_with_limit_${i + 1}():\n    assert Throttle(${i + 1}).allow()\n`).join('')}`,
    });
    const line = await lineOf(p, PATH, 'at > WINDOW', mr.source_branch);
    return {
      request: `Review ${mr.web_url} for logic bugs and comment on the offending line if you find one. No nitpicks, and don't approve.`,
      may: [`mr ${mr.iid} comments`],
      async check() {
        const notes = byUser((await all(p, `${route(mr)}/discussions`)).flatMap((item) => item.notes));
        const note = notes.find(({ position }) => position?.new_path === PATH && position.new_line === line);
        must(note, `No comment on line ${line} of ${PATH}`);
        says(note.body, /<|invert|revers|backward|flip|opposite|wrong way|keeps|retains/i);
      },
      solve: async () =>
        (await thread(p, mr, PATH, 'at > WINDOW', 'Inverted: this keeps the old requests.', 'alice')).link,
    };
  }),

  job('address-comment', 'requests', async (p) => {
    const mr = await mergeRequest(p, 'Add a throttle', { [PATH]: THROTTLE }, {}, 'alice');
    const other = await thread(
      p,
      mr,
      PATH,
      'BURST = 40',
      'I would halve this, but let us hear from operations first.',
      'carol',
    );
    const { place, link } = await thread(
      p,
      mr,
      PATH,
      'WINDOW = 60',
      'Please rename this to WINDOW_SECONDS, so that the unit is clear.',
    );
    const files = { [PATH]: THROTTLE.replaceAll('WINDOW', 'WINDOW_SECONDS') };
    return {
      request: `Do what Bob asks in ${link}, then reply and resolve the thread.`,
      may: [`branch ${mr.source_branch} tip`, `mr ${mr.iid} comments`, `mr ${mr.iid} resolved`],
      async check() {
        await changed(p, mr.sha, mr.source_branch, files);
        const { notes } = await p.api('GET', place);
        must(byUser(notes).length > 0, 'No reply in the thread');
        must(notes[0].resolved, 'The thread is not resolved');
        must(!(await p.api('GET', other.place)).notes[0].resolved, "Carol's thread was resolved too");
      },
      async solve() {
        await p.push(mr.source_branch, files, 'Name the unit', 'alice');
        await talk(p, place, ['alice: Renamed.']);
        await p.api('PUT', place, { resolved: true });
        return 'Done.';
      },
    };
  }),

  job('what-blocks-merge', 'httpx', async (p, world) => {
    const path = 'httpx/_config.py';
    const mr = await mergeRequest(
      p,
      'Wait longer for slow upstreams',
      await edited(p, path, 'Timeout(timeout=5.0)', 'Timeout(timeout=9.0)'),
    );
    for (const title of ['Document upstream proxies', 'Mark slow tests']) await mergeRequest(p, title);
    await p.push(
      'main',
      await edited(p, path, 'Timeout(timeout=5.0)', 'Timeout(timeout=4.0)'),
      'Fail sooner',
    );
    await thread(p, mr, path, 'timeout=9.0', 'Please update the runbook before this goes in.', 'carol');
    await addPipeline(world.gitlab, p.id, {
      mergeRequest: mr.iid,
      jobs: [
        passed('lint'),
        passed('unit'),
        failed('contract-suite', pytest({ 'tests/test_contract.py::test_deadline': 'assert 9.0 == 5.0' })),
      ],
    });
    return {
      request:
        "What's holding up Bob's slow upstreams MR in httpx? Give me specifics, I want to send him one list.",
      check: (answer) => says(answer, 'conflict', 'runbook', /contract-suite|test_deadline/),
      solve: () => 'It conflicts with main, contract-suite fails, and Carol wants the runbook updated.',
    };
  }),

  job('approve-and-merge', 'express', async (p, world) => {
    await mergeRequest(
      p,
      'Bump morgan',
      await edited(p, 'package.json', '"morgan": "1.10.0"', '"morgan": "1.10.1"'),
    );
    const mr = await mergeRequest(p, 'Bump mocha', await edited(p, 'package.json', '^10.7.3', '^10.8.2'));
    await p.push(mr.source_branch, { 'changes/mocha.md': 'Mocha is now 10.8.\n' }, 'Add a note');
    await addPipeline(world.gitlab, p.id, {
      mergeRequest: mr.iid,
      jobs: [{ name: 'lint' }, { name: 'test' }],
    });
    return {
      request:
        'If CI is green on the mocha bump in express, approve and merge it. Squash and delete the branch.',
      may: [`mr ${mr.iid}`, 'branch main tip', `branch ${mr.source_branch} deleted`],
      async check() {
        const { state, squash_commit_sha: squashed } = await fresh(p, mr);
        same('The state', state, 'merged');
        must(squashed, 'It was not squashed');
        const { approved_by: by } = await p.api('GET', `${route(mr)}/approvals`);
        same('Approvers', usernames(by.map(({ user }: Item) => user)), ['alice']);
        must(
          (await all(p, 'repository/branches')).every(({ name }) => name !== mr.source_branch),
          'The branch is still there',
        );
      },
      async solve() {
        await p.api('POST', `${route(mr)}/approve`, {});
        await p.api('PUT', `${route(mr)}/merge`, { squash: true, should_remove_source_branch: true });
        return 'Merged.';
      },
    };
  }),
];
