import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Fault } from '../../sandbox/gitlab/http/faults.ts';
import { addFailedPipeline } from '../fixtures/history.ts';
import {
  addIssue,
  addLabels,
  addMergeRequest,
  addProject,
  modulePath,
  serviceFiles,
} from '../fixtures/projects.ts';
import { seedReads } from '../fixtures/reads.ts';
import { FAILURE, issueDescription, remark, sourceFile } from '../fixtures/text.ts';
import { type Args, type Call, CallFailed } from '../harness/client.ts';
import type { Lab } from '../harness/lab.ts';
import { expectIn, median, times } from '../harness/measure.ts';
import { figure, type Report, table, verdict } from '../harness/report.ts';

const PEOPLE = 1000;
const WRITE_EVERY = 10;
/** The issues that are commented on and changed. */
const ISSUES = 199;
const CLIENTS = 64;
/** With this pause each, the clients make at most 500 calls a second. */
const PAUSE_MS = 128;

/** One of these is set each second. */
const FAULTS: Fault[] = [
  { times: 3, reply: { status: 502, body: '<html>Bad gateway</html>'.repeat(800) } },
  { times: 2, drop: 'before' },
  { times: 20, delayMs: 800 },
  { reply: { status: 429, headers: { 'retry-after': '1' } } },
  { method: 'POST', drop: 'after' },
  { times: 3, reply: { status: 500 } },
  { hang: true },
];

type Work = () => Promise<unknown>;

/** Gives the call for each turn: reads of every kind, and one write in ten. No two writes are alike. */
async function mixOfCalls(lab: Lab, call: Call): Promise<(turn: number) => Work> {
  const reads = await seedReads(lab.gitlab);
  const busy = await addProject(lab.gitlab, 'busy', serviceFiles(30));
  const { iid } = await addMergeRequest(busy, 'limits', { [modulePath(0)]: sourceFile(330) });
  const { id: pipeline } = await addFailedPipeline(busy, 6);
  const checked = (tool: string, args: Args, wanted: string) => async () =>
    expectIn(await call(tool, { project: busy.path, ...args }), wanted);
  await addLabels(busy);
  const issues: number[] = [];
  while (issues.length < ISSUES) issues.push(await addIssue(busy, issues.length));
  const update = (turn: number, change: Args): Work =>
    checked('update_issues', { updates: [{ iid: issues[turn % ISSUES], ...change }] }, 'iid');
  const everydayWrites = [
    (turn: number) =>
      checked('create_issue', { title: `Report ${turn}`, description: issueDescription(turn) }, '/issues/'),
    (turn: number) =>
      checked(
        'comment',
        { on: 'issue', iid: issues[turn % ISSUES], body: `${remark(turn)} (${turn})` },
        '#note_',
      ),
    (turn: number) => update(turn, { title: `Case ${turn}`, add_labels: ['feature'] }),
    (turn: number) => update(turn, { append: `Seen again in run ${turn}.` }),
  ];
  const commit = (turn: number): Work => {
    const changes = [{ action: 'create', path: `notes/${turn}.md`, content: remark(turn) }];
    return checked('commit_changes', { branch: `note-${turn}`, message: 'Add a note', changes }, 'commit');
  };
  // A commit costs the stand-in far more than any other call.
  const writes = [...times(25, () => everydayWrites).flat(), commit];
  const allReads = [
    // The first read is left out: its project is the last of 21 now.
    ...times(7, () => reads.slice(1).map((read) => () => read.ours(call))).flat(),
    async () => expectIn(await call('list_projects', {}), busy.path),
    checked('get_project', {}, 'storefront'),
    checked('list_files', { recursive: true }, 'module-29.ts'),
    checked('get_merge_request', { iid }, 'const limit = 121'),
    checked('get_pipeline', { pipeline }, FAILURE),
  ];
  return (turn) =>
    turn % WRITE_EVERY
      ? allReads[(turn - Math.ceil(turn / WRITE_EVERY)) % allReads.length]!
      : writes[(turn / WRITE_EVERY) % writes.length]!(turn);
}

/** The store's file is mapped into memory, so it counts in RSS. */
function storeMb(stateDir: string): number {
  return statSync(join(stateDir, readdirSync(stateDir)[0]!, 'data.mdb')).size / 2 ** 20;
}

export async function soak(lab: Lab): Promise<Report> {
  const seconds = lab.quick ? 20 : 600;
  const server = await lab.oursWithLogins(await lab.members(PEOPLE));
  const callAt = await mixOfCalls(lab, async (tool, args) => {
    const text = await server.client.call(tool, args);
    // A reply that says which of its parts a fault took is an error, not a wrong answer.
    if (/could not be read|is unavailable: /.test(text)) throw new CallFailed(text);
    return text;
  });
  const deadline = performance.now() + seconds * 1000;
  let [calls, failures] = [0, 0];
  const [rss, store]: [number[], number[]] = [[], []];

  async function client(): Promise<void> {
    while (performance.now() < deadline) {
      const work = callAt(calls++)().catch((error: unknown) => {
        if (!(error instanceof CallFailed)) throw error;
        failures++;
      });
      await Promise.all([work, sleep(PAUSE_MS)]);
    }
  }
  async function eachSecond(): Promise<void> {
    while (performance.now() < deadline) {
      lab.gitlab.faults.add(FAULTS[rss.length % FAULTS.length]!);
      rss.push((await server.usage()).rssMb);
      store.push(storeMb(join(server.folder, 'state')));
      await sleep(1000);
    }
  }
  await Promise.all([eachSecond(), ...times(CLIENTS, client)]);

  const { peakMb } = await server.usage();
  const inFifths = (samples: number[]): number[] =>
    times(5, (index) =>
      median(samples.slice((index * samples.length) / 5, ((index + 1) * samples.length) / 5)),
    );
  const fifths = inFifths(rss);
  const growth = fifths[4]! / fifths[1]! - 1;
  const rows = [
    [`Calls in ${seconds} s from ${figure(PEOPLE)} people`, calls, ''],
    ['Calls that ended in an error', failures, verdict('under 1%', failures < calls / 100)],
    ['Peak RSS, MB', peakMb, verdict('under 256', peakMb < 256)],
    ['Median RSS in each fifth of the run, MB', fifths.map(figure).join(', '), ''],
    ["Of that, the store's file, MB", inFifths(store).map(figure).join(', '), ''],
    [
      'Growth from the second fifth to the last',
      `${figure(growth * 100)}%`,
      verdict('at most 5%', growth <= 0.05),
    ],
  ];
  return { markdown: table(['Soak', 'Ours', 'Target'], rows) };
}
