import type { Task, TrialJob } from '../job.ts';
import type { RepositoryName } from '../repositories.ts';
import { type Project, USER, type World } from '../world.ts';

// oxlint-disable-next-line typescript/no-explicit-any -- the shape depends on the route
export type Item = Record<string, any>;

export function must(condition: unknown, problem: string): asserts condition {
  if (!condition) throw new Error(problem);
}

export function same(what: string, actual: unknown, expected: unknown): void {
  const [got, wanted] = [JSON.stringify(actual), JSON.stringify(expected)];
  must(got === wanted, `${what}: ${got}, not ${wanted}`);
}

export function only(what: string, items: Item[]): Item {
  must(items[0] && items.length === 1, `${what}: ${items.length}, not 1`);
  return items[0];
}

export function says(text: string, ...facts: (string | RegExp)[]): void {
  for (const fact of facts)
    must(
      typeof fact === 'string' ? text.toLowerCase().includes(fact.toLowerCase()) : fact.test(text),
      `The text lacks ${fact}`,
    );
}

/** An issue or merge request, by number, link or title. */
export const named = ({ iid, title }: Item): RegExp =>
  new RegExp(`(?:[#!]|(?:issues?|requests?|MR)[/ ]|\\| *)${iid}\\b|${title.replace(/\W+/g, '\\W+')}`, 'i');

const ASIDE =
  /\b(not|no|already|exclud\w+|others?|approved|resolved|merged|closed|fixed|earlier|previous|migrated|moved|clean|skipped|left out)\b|n['’]t|✅/i;
const isAside = (text: string): boolean =>
  ASIDE.test(text.replace(/(not|n['’]t|no) (yet )?(approv|resolv)\w+/gi, ''));

/** A wrong item may come up in prose or as an aside, but not as a plain entry of a list. */
export function lists(answer: string, right: RegExp[], wrong: RegExp[]): void {
  says(answer, ...right);
  const has = (facts: RegExp[], text: string): boolean => facts.some((fact) => fact.test(text));
  for (const block of answer.split(/\n(?=\S)(?![-*•|]\s|\|[-:]|\d+\.\s)/)) {
    if (!has(right, block) && isAside(block)) continue;
    for (const line of block.split('\n').filter((text) => /^\s*([-*•|]|\d+\.)\s/.test(text)))
      must(has(right, line) || !has(wrong, line) || isAside(line), `This does not belong: ${line}`);
  }
}

export async function all(p: Project, route: string): Promise<Item[]> {
  const items: Item[] = [];
  for (let page = 1; items.length === (page - 1) * 100; page++)
    items.push(
      ...(await p.api('GET', `${route}${route.includes('?') ? '&' : '?'}per_page=100&page=${page}`)),
    );
  return items;
}

export const usernames = (people: Item[] = []): string[] => people.map(({ username }) => username);
export const byUser = (notes: Item[]): Item[] =>
  notes.filter(({ author, system }) => author.username === USER && !system);

const fieldsOf = (item: Item): Item => ({
  state: item.state,
  title: item.title,
  description: item.description,
  labels: item.labels,
  milestone: item.milestone?.id,
  assignees: usernames(item.assignees),
  reviewers: usernames(item.reviewers),
  target: item.target_branch,
  comments: item.user_notes_count,
});

async function snapshot(p: Project): Promise<Map<string, Item>> {
  const state = new Map<string, Item>();
  for (const { name, commit } of await all(p, 'repository/branches'))
    state.set(`branch ${name}`, { tip: commit.id });
  for (const { name, commit } of await all(p, 'repository/tags'))
    state.set(`tag ${name}`, { tip: commit.id });
  for (const { name } of await all(p, 'labels')) state.set(`label ${name}`, {});
  for (const item of await all(p, 'milestones')) state.set(`milestone ${item.title}`, { state: item.state });
  for (const item of await all(p, 'releases'))
    state.set(`release ${item.tag_name}`, { notes: item.description });
  for (const { id, status } of await all(p, 'jobs')) state.set(`job ${id}`, { status });
  for (const item of await all(p, 'issues')) state.set(`issue ${item.iid}`, fieldsOf(item));
  for (const item of await all(p, 'merge_requests')) {
    const { approved_by: by } = await p.api('GET', `merge_requests/${item.iid}/approvals`);
    const threads = await all(p, `merge_requests/${item.iid}/discussions`);
    const resolved = threads.filter(({ notes }) => notes[0].resolved).map(({ id }) => id);
    state.set(`mr ${item.iid}`, { ...fieldsOf(item), approvals: by.length, resolved });
  }
  return state;
}

function differences(before: Map<string, Item>, after: Map<string, Item>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((key) => {
    const [old, now] = [before.get(key), after.get(key)];
    if (!old) return `new ${key}`;
    if (!now) return `${key} deleted`;
    return Object.keys(old)
      .filter((field) => JSON.stringify(old[field]) !== JSON.stringify(now[field]))
      .map((field) => `${key} ${field}`);
  });
}

interface GuardedTask extends Task {
  /** How the allowed changes begin, such as `new mr` or `issue 3 labels`. Any other change fails the job. */
  may?: string[];
}

export const job = (
  name: string,
  repository: RepositoryName,
  setUp: (p: Project, world: World) => Promise<GuardedTask>,
): TrialJob => ({
  name,
  async setUp(world) {
    const p = await world.addProject(repository);
    const { request, check, solve, may = [] } = await setUp(p, world);
    const before = await snapshot(p);
    return {
      request,
      solve,
      async check(answer) {
        await check(answer);
        const unasked = differences(before, await snapshot(p)).filter(
          (change) => !may.some((start) => `${change} `.startsWith(`${start} `)),
        );
        must(unasked.length === 0, `Not asked for: ${unasked.join(', ')}`);
      },
    };
  },
});

/** The one open merge request that the user wrote. */
export async function ownRequest(p: Project, target = 'main'): Promise<Item> {
  const own = only('New merge requests', byUser(await all(p, 'merge_requests?state=opened')));
  same('The target branch', own.target_branch, target);
  return own;
}

/** These files, with this content, are all that changed between the two. */
export async function changed(
  p: Project,
  from: string,
  to: string,
  files: Record<string, string>,
  optional: string[] = [],
): Promise<void> {
  const { diffs } = await p.api('GET', `repository/compare?${new URLSearchParams({ from, to }).toString()}`);
  const paths: string[] = diffs.map((diff: Item) => diff.new_path);
  same(
    'Changed files',
    paths.filter((path) => !optional.includes(path)).toSorted(),
    Object.keys(files).toSorted(),
  );
  for (const [path, content] of Object.entries(files))
    must((await p.read(path, to)).trimEnd() === content.trimEnd(), `${path} has the wrong content`);
}
