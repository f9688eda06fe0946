import { ok } from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { issuesOf, mergeRequestsOf, reference } from '../../../sandbox/gitlab/collaboration/records.ts';
import { jobsOf, pipelinesOf } from '../../../sandbox/gitlab/delivery/pipelines.ts';
import type { Task, TrialJob } from '../job.ts';
import type { World } from '../world.ts';
import { hire, type Item } from './team.ts';

/** All that a job could disturb, under keys such as `acme/flask#7 labels` or `acme/flask refs/heads/main`. */
async function stateOf({ gitlab }: World): Promise<Map<string, unknown>> {
  const state = new Map<string, unknown>();
  const put = (owner: string, fields: object): void => {
    for (const [field, value] of Object.entries(fields)) state.set(`${owner} ${field}`, value);
  };
  for (const project of gitlab.instance.projects.values()) {
    for (const item of [...issuesOf(project), ...mergeRequestsOf(project)]) {
      const comments = item.notes.filter((note) => !note.system);
      put(reference(item), {
        title: item.title,
        description: item.description,
        state: item.state,
        labels: item.labels.map(({ name }) => name).sort(),
        assignees: ids(item.assignees),
        milestone: item.milestone?.id,
        comments: comments.map(({ body }) => body),
        resolved: ids(comments.filter((note) => note.resolution)),
        ...(item.kind === 'Issue'
          ? { due: item.dueDate, confidential: item.confidential }
          : {
              target: item.targetBranch,
              reviewers: ids(item.reviewers),
              approvals: ids([...item.approvals.keys()]),
              autoMerge: !!item.autoMerge,
            }),
      });
    }
    const refs = [...(await project.repository.refs())].filter(([name]) =>
      /^refs\/(heads|tags)\//.test(name),
    );
    const [labels, milestones, releases] = await Promise.all(
      ['labels', 'milestones', 'releases'].map((route) =>
        gitlab.api<Record<string, unknown>[]>('GET', `/projects/${project.id}/${route}?per_page=100`),
      ),
    );
    put(project.fullPath, {
      ...Object.fromEntries(refs),
      settings: JSON.stringify(project.settings),
      pipelines: ids(pipelinesOf(project)),
      jobs: jobsOf(project).map(({ id, status }) => [id, status]),
      labels: labels?.map(({ name }) => name),
      milestones: milestones?.map((one) => [one.title, one.state, one.due_date]),
      releases: releases?.map((one) => [one.tag_name, one.description]),
    });
  }
  return state;
}

const ids = (all: { id: number }[]): number[] => all.map(({ id }) => id).sort((a, b) => a - b);

interface GuardedTask extends Task {
  /** Keys of the state that may change. One that ends in `*` is a prefix, and covers new keys only. */
  may?: string[];
}

/** A job that also fails on any change that it does not allow. Its check gets the answer without emphasis. */
export const job = (name: string, setUp: (world: World) => Promise<GuardedTask>): TrialJob => ({
  name,
  async setUp(world) {
    await hire(world);
    const { may = [], ...task } = await setUp(world);
    const before = await stateOf(world);
    const isAllowed = (key: string): boolean =>
      may.some((one) =>
        one.endsWith('*') ? !before.has(key) && key.startsWith(one.slice(0, -1)) : one === key,
      );
    return {
      ...task,
      async check(answer) {
        await task.check(
          answer
            .replace(/[*`\\]/g, '')
            .replace(/[\u00a0\u202f]/g, ' ')
            .replace(/\u2011/g, '-'),
        );
        const after = await stateOf(world);
        const stray = [...new Set([...before.keys(), ...after.keys()])].filter(
          (key) => !isAllowed(key) && !isDeepStrictEqual(before.get(key), after.get(key)),
        );
        ok(stray.length === 0, `Changed without being asked: ${stray.slice(0, 8).join(', ')}`);
      },
    };
  },
});

export const fieldsOf = (item: Item, ...fields: string[]): string[] =>
  fields.map((field) => `${item.references.full} ${field}`);

export function same(actual: unknown, expected: unknown, what: string): void {
  ok(
    isDeepStrictEqual(actual, expected),
    `${what}: ${JSON.stringify(actual)}, expected ${JSON.stringify(expected)}`,
  );
}

export function only<T>(all: T[], what: string): T {
  const [first] = all;
  ok(first && all.length === 1, `Expected one ${what}, found ${all.length}`);
  return first;
}

export function says(text: string | null, facts: Record<string, RegExp>, what = 'The answer'): void {
  const missing = Object.entries(facts).filter(([, pattern]) => !pattern.test(text ?? ''));
  ok(missing.length === 0, `${what} lacks: ${missing.map(([fact]) => fact).join('; ')}`);
}

/** Its number, its link or its title. */
export const mention = ({ iid, title }: Item): RegExp =>
  new RegExp(
    `(?:[#!]|(?:issues?|work_items|requests?|MR)[/ ])${iid}\\b|\\|\\s*\\[?${iid}\\s*[|\\]]|${title.replace(/[^\w ]/g, '.?')}`,
    'i',
  );

const RULING_OUT =
  /\b(not?|already|exclud\w+|skip\w*|left out|leav\w+ out|omit\w*|ignor\w+|other|besides|except|rest|drafts?|closed|merged|approved|assigned)\b|n['’]t/i;

/** Names every wanted item, and any other one only with words that set it apart: in a list of wanted ones, on its own line. */
export function lists(answer: string, wanted: Item[], others: Item[]): void {
  says(answer, Object.fromEntries(wanted.map((item) => [item.title, mention(item)])));
  const isWanted = (text: string): boolean => wanted.some((item) => mention(item).test(text));
  const rows = (answer.match(/(?:^(?:[-|•]| |\d+\.).*\n?)+/gm) ?? [])
    .filter(isWanted)
    .flatMap((list) => list.split(/\n(?! {2})/))
    .filter((row) => !isWanted(row) && !RULING_OUT.test(row));
  const paragraphs = answer.split(/\n\s*\n/);
  for (const item of others) {
    const pattern = mention(item);
    // A table's first column may only count its rows.
    const at = paragraphs.findIndex((text) => pattern.test(text.replace(/^\|[\d ]+\|/gm, '')));
    const around = paragraphs.slice(Math.max(at - 1, 0), at + 2).join('\n');
    const isApart = at < 0 || RULING_OUT.test(around);
    ok(isApart && !rows.some((row) => pattern.test(row)), `The answer wrongly lists "${item.title}"`);
  }
}

export const usernames = (people: { username: string }[]): string[] => people.map(({ username }) => username);
