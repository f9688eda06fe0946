import { type JobSpec, runnerLog } from '../../../sandbox/gitlab/delivery/setup.ts';
import type { Project } from '../world.ts';
import { type Item, must } from './checks.ts';

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));
const pick = <T>(items: T[], index: number): T => items[index % items.length]!;

export async function edited(
  p: Project,
  path: string,
  from: string,
  to: string,
  ref = 'main',
): Promise<Record<string, string>> {
  const text = await p.read(path, ref);
  must(text.includes(from), `${path} lacks ${from}`);
  return { [path]: text.replaceAll(from, to) };
}

export const route = (item: Item): string =>
  `${item.source_branch ? 'merge_requests' : 'issues'}/${item.iid}`;
export const fresh = (p: Project, item: Item): Promise<Item> => p.api('GET', route(item));

export const propose = (
  p: Project,
  branch: string,
  title: string,
  fields: Item = {},
  as = 'bob',
): Promise<Item> =>
  p.api('POST', 'merge_requests', { source_branch: branch, target_branch: 'main', title, ...fields }, as);

export async function mergeRequest(
  p: Project,
  title: string,
  files?: Record<string, string>,
  fields: Item = {},
  as = 'bob',
): Promise<Item> {
  const branch = title.toLowerCase().replace(/\W+/g, '-');
  await p.push(branch, files ?? { [`changes/${branch}.md`]: `${title}.\n` }, title, as);
  const description = `## What\n\n${title}.\n\n## Why\n\nThe storefront team ran into this while upgrading, and carries a workaround that we want to drop.\n\n## Checklist\n\n- [x] Tried against staging\n- [x] No change to the public API\n- [ ] Announced to the service owners`;
  return fresh(p, await propose(p, branch, title, { description, ...fields }, as));
}

/** Each comment is `author: text`. */
export async function talk(p: Project, place: string, comments: string[]): Promise<void> {
  for (const comment of comments) {
    const at = comment.indexOf(': ');
    await p.api('POST', `${place}/notes`, { body: comment.slice(at + 2) }, comment.slice(0, at));
  }
}

export async function lineOf(p: Project, path: string, text: string, ref = 'main'): Promise<number> {
  return (await p.read(path, ref)).split('\n').findIndex((line) => line.includes(text)) + 1;
}

/** A thread on the added line that holds `text`. Gives its route and its first comment's link. */
export async function thread(
  p: Project,
  mr: Item,
  path: string,
  text: string,
  body: string,
  as = 'bob',
): Promise<{ place: string; link: string }> {
  const position = {
    ...mr.diff_refs,
    position_type: 'text',
    old_path: path,
    new_path: path,
    new_line: await lineOf(p, path, text, mr.source_branch),
  };
  const { id, notes } = await p.api('POST', `${route(mr)}/discussions`, { body, position }, as);
  return { place: `${route(mr)}/discussions/${id}`, link: `${mr.web_url}#note_${notes[0].id}` };
}

const AREAS = [
  'logging',
  'packaging',
  'configuration',
  'type hints',
  'error messages',
  'test fixtures',
  'proxy support',
];
const TROUBLES = [
  'Regression in',
  'Document',
  'Simplify',
  'Windows failures in',
  'Deprecation warnings from',
  'Speed up',
  'Missing coverage of',
  'Inconsistent naming in',
  'Audit',
];

export async function backlog(
  p: Project,
  count: number,
  fields: (index: number) => Item = () => ({}),
): Promise<Item[]> {
  const issues: Item[] = [];
  for (let i = 0; i < count; i++) {
    const title = `${pick(TROUBLES, i)} ${pick(AREAS, i)}`;
    const description = `### Summary\n\nThe ${pick(['billing', 'search', 'warehouse', 'storefront'], i)} team raised ${pick(AREAS, i)} after their last upgrade. It costs them time in about ${i + 3} runs a week.\n\n### Steps\n\n1. Install from main into a clean environment\n2. Start the service with the staging settings\n3. Compare the output with that of the previous release\n\n### Impact\n\nPinning the previous release works for now, but keeps them from security updates.`;
    const labels = pick(['bug', 'docs', 'maintenance', 'bug,needs-info', 'feature'], i);
    issues.push(
      await p.api('POST', 'issues', { title, description, labels, ...fields(i) }, pick(['carol', 'bob'], i)),
    );
  }
  return issues;
}

export async function chores(p: Project, count: number, start = 0): Promise<void> {
  for (let i = start; i < start + count; i++)
    await p.push(
      'main',
      { [`notes/${i}.md`]: `Notes on ${pick(AREAS, i)}.\n` },
      `Update the notes on ${pick(AREAS, i)}`,
      pick(['bob', 'alice'], i),
    );
}

const SUITES = ['config', 'context', 'encoding', 'errors', 'streams', 'utils'];
const CASES = [
  'defaults',
  'invalid_value',
  'error_is_raised',
  'unicode',
  'timeout',
  'failed_lookup',
  'round_trip',
];

export const passing = (count: number): string =>
  times(
    count,
    (i) =>
      `tests/test_${SUITES[Math.floor((i * 6) / count)]}.py::test_${pick(CASES, i)}[case${i}] ${i % 97 === 5 ? 'XFAIL' : 'PASSED'} [${Math.floor((i * 100) / count)}%]`,
  ).join('\n');

export const passed = (name: string, stage = 'test'): JobSpec => ({
  name,
  stage,
  log: runnerLog(passing(300), { command: `tox -e ${name}` }),
});

export const failed = (name: string, output: string, command = 'pytest -v'): JobSpec => ({
  name,
  status: 'failed',
  log: runnerLog(output, { command, exitCode: 1 }),
});

/** Pytest's output for a long run, with a message by failed test. */
export function pytest(failures: Record<string, string>): string {
  const entries = Object.entries(failures);
  return [
    'collecting ... done',
    passing(2400),
    '=================== FAILURES ===================',
    ...entries.map(
      ([test, error]) =>
        `______ ${test.split('::')[1]} ______\n\n>       assert run(case) == case.expected\nE       ${error}\n`,
    ),
    '=================== warnings summary ===================',
    ...times(
      120,
      (i) =>
        `tests/test_${pick(SUITES, i)}.py:${20 + i}: ResourceWarning: unclosed file <_io.BufferedReader name=${i}>`,
    ),
    '=================== short test summary info ===================',
    ...entries.map(([test]) => `FAILED ${test}`),
    `====== ${entries.length} failed, 2375 passed, 25 xfailed in 84.12s ======`,
  ].join('\n');
}
