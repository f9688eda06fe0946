import assert from 'node:assert/strict';
import {
  addPipeline,
  type AddedPipeline,
  type PipelineSpec,
} from '../../../sandbox/gitlab/delivery/setup.ts';
import type { Task, TrialJob } from '../job.ts';
import type { RepositoryName } from '../repositories.ts';
import type { Project, World } from '../world.ts';

// oxlint-disable-next-line typescript/no-explicit-any -- the shape depends on the route
export type Json = any;
/** An author and what they wrote. */
export type Remark = [string, string];

export const names = (people: Json[]): string => people.map((person) => person.username).join();
export const same = (actual: unknown, expected: unknown, what: string): void =>
  assert.deepEqual(
    actual,
    expected,
    `${what}: expected ${JSON.stringify(expected)}, found ${JSON.stringify(actual)}`,
  );
export function says(text: string, ...facts: RegExp[]): void {
  for (const fact of facts) assert.ok(fact.test(text), `${fact} is missing from: ${text}`);
}
/** An issue or merge request, by its number or by words of its title. */
export const cited = ({ iid }: Json, words: string): RegExp =>
  new RegExp(`([#!/]|MR |issue |\\| )${iid}\\b|${words}`, 'i');

const AREAS = [
  'proxy settings',
  'redirects',
  'cookies',
  'streamed bodies',
  'file uploads',
  'header parsing',
  'query strings',
  'logging',
];
const CHORES = [
  [
    'Document the edge cases of',
    'docs',
    'Two teams asked about this last month, and the guide shows only the simplest case.',
  ],
  [
    'Unclear error message from',
    'bug',
    'With a malformed value the trace ends deep in a helper and never names the setting.',
  ],
  [
    'Add benchmarks for',
    'maintenance',
    'We have no numbers to compare releases by, so a slowdown would reach production unseen.',
  ],
  [
    'Allow per-service overrides of',
    'feature',
    'Billing and search need different values, and patch them at import time today.',
  ],
  [
    'Non-ASCII input is mishandled in',
    'bug',
    'An umlaut is encoded twice on the way out. Plain ASCII works as documented.',
  ],
] as const;

/** A project, with shorthands for what people do in it. */
export class Scene {
  readonly world: World;
  readonly project: Project;
  readonly api: Project['api'];

  constructor(world: World, project: Project) {
    this.world = world;
    this.project = project;
    this.api = project.api;
  }

  async all(route: string): Promise<Json[]> {
    const items = [];
    for (let page = 1; items.length === (page - 1) * 100; page++)
      items.push(
        ...(await this.api('GET', `${route}${route.includes('?') ? '&' : '?'}per_page=100&page=${page}`)),
      );
    return items;
  }

  async ids(username: string): Promise<number[]> {
    return [await this.world.userId(username)];
  }

  async edit(
    branch: string,
    path: string,
    from: string,
    to: string,
    message: string,
    author = 'bob',
  ): Promise<string> {
    const text = await this.project.read(path, branch).catch(() => this.project.read(path));
    assert.ok(text.includes(from), `${path} lacks ${from}`);
    return this.project.push(branch, { [path]: text.replace(from, to) }, message, author);
  }

  async issue(title: string, description: string, fields = {}, as = 'carol'): Promise<Json> {
    const issue = await this.api('POST', 'issues', { title, description, ...fields }, as);
    return { ...issue, route: `issues/${issue.iid}` };
  }

  /** Ordinary issues, out of forty. */
  async backlog(from: number, to: number, fields: (n: number) => object = () => ({})): Promise<Json[]> {
    const issues = [];
    for (let n = from; n < to; n++) {
      const [start, labels, why] = CHORES[n % CHORES.length]!;
      const area = AREAS[n % AREAS.length]!;
      const text = `## Summary\n\n${why}\n\n## Context\n\nCame up while working on ${area} for the shop, on the current release in staging and locally.\n\n## Done when\n\n- [ ] A test covers it\n- [ ] The changelog mentions it`;
      issues.push(
        await this.issue(`${start} ${area}`, text, { labels, ...fields(n) }, n % 3 ? 'carol' : 'bob'),
      );
    }
    return issues;
  }

  async open(branch: string, title: string, fields = {}, as = 'bob'): Promise<Json> {
    const description = `## What\n\n${title}.\n\n## Testing\n\nRan the suite locally, and tried it against staging.`;
    const request = await this.api(
      'POST',
      'merge_requests',
      { source_branch: branch, target_branch: 'main', title, description, ...fields },
      as,
    );
    return { ...request, route: `merge_requests/${request.iid}` };
  }

  /** A merge request whose diff does not matter. */
  async small(title: string, fields = {}, as = 'bob'): Promise<Json> {
    const branch = title.toLowerCase().replace(/\W+/g, '-');
    await this.project.push(branch, { [`changes/${branch}.md`]: `${title}.\n` }, title, as);
    return this.open(branch, title, fields, as);
  }

  async talk({ route }: Json, ...remarks: Remark[]): Promise<void> {
    for (const [as, body] of remarks) await this.api('POST', `${route}/notes`, { body }, as);
  }

  /** Gives the thread's route. `at` is a file and some text of an added line. */
  async thread(
    item: Json,
    [first, ...replies]: [Remark, ...Remark[]],
    { at, resolved }: { at?: [string, string]; resolved?: boolean } = {},
  ): Promise<string> {
    const position = at && {
      ...(await this.api('GET', item.route)).diff_refs,
      position_type: 'text',
      old_path: at[0],
      new_path: at[0],
      new_line:
        (await this.project.read(at[0], item.source_branch))
          .split('\n')
          .findIndex((line) => line.includes(at[1])) + 1,
    };
    const { id } = await this.api(
      'POST',
      `${item.route}/discussions`,
      { body: first[1], ...(position && { position }) },
      first[0],
    );
    const route = `${item.route}/discussions/${id}`;
    await this.talk({ route }, ...replies);
    if (resolved) await this.api('PUT', route, { resolved });
    return route;
  }

  pipeline(spec: PipelineSpec): Promise<AddedPipeline> {
    return addPipeline(this.world.gitlab, this.project.id, spec);
  }

  async changedFiles(from: string, to: string): Promise<string[]> {
    const { diffs } = await this.api(
      'GET',
      `repository/compare?from=${encodeURIComponent(from)}&to=${encodeURIComponent(to)}`,
    );
    return diffs.map((diff: Json) => diff.new_path).sort();
  }

  /** The one open merge request of alice. */
  async proposal(target = 'main'): Promise<Json> {
    const requests = await this.all('merge_requests?state=opened&author_username=alice');
    same(
      requests.map((request) => request.target_branch),
      [target],
      'Targets of new merge requests',
    );
    return requests[0];
  }

  /** What a job could change, as values by name. */
  async state(): Promise<Map<string, string>> {
    const state = new Map<string, string>();
    for (const kind of ['issues', 'merge_requests'])
      for (const item of await this.all(kind)) {
        const fields = {
          state: item.state,
          text: [item.title, item.description, item.target_branch, item.confidential, item.due_date],
          labels: item.labels,
          people: [names(item.assignees), names(item.reviewers ?? [])],
          milestone: item.milestone?.id,
          comments: item.user_notes_count,
          ...(kind === 'merge_requests' && {
            approvals: (await this.api('GET', `${kind}/${item.iid}/approvals`)).approved_by.length,
            resolved: (await this.all(`${kind}/${item.iid}/notes`)).filter((note) => note.resolved).length,
          }),
        };
        state.set(`new ${kind}/${item.iid}`, '');
        for (const [name, value] of Object.entries(fields))
          state.set(`${kind}/${item.iid} ${name}`, JSON.stringify(value ?? null));
      }
    for (const kind of ['repository/branches', 'repository/tags', 'labels', 'milestones', 'jobs'])
      for (const item of await this.all(kind)) {
        state.set(`new ${kind}/${item.id ?? item.name}`, '');
        state.set(
          `${kind}/${item.id ?? item.name} value`,
          item.status ?? item.state ?? item.commit?.id ?? item.name,
        );
      }
    return state;
  }
}

/** `may` holds patterns for the starts of the names in `Scene.state` that may change. Any other change fails the job. */
export function job(
  name: string,
  repository: RepositoryName,
  setUp: (scene: Scene) => Promise<Task & { may?: string[] }>,
): TrialJob {
  return {
    name,
    async setUp(world) {
      const scene = new Scene(world, await world.addProject(repository));
      const { may = [], ...task } = await setUp(scene);
      const before = await scene.state();
      async function check(answer: string): Promise<void> {
        await task.check(answer);
        const after = await scene.state();
        const changed = [
          ...before.keys(),
          ...[...after.keys()].filter((key) => key.startsWith('new ') && !before.has(key)),
        ].filter(
          (key) =>
            before.get(key) !== after.get(key) && !may.some((start) => new RegExp(`^${start}`).test(key)),
        );
        same(changed, [], 'Changes that nobody asked for');
      }
      return { ...task, check };
    },
  };
}

/** A question, with a right answer and the facts that any right answer holds. */
export const question = (request: string, answer: string, ...facts: RegExp[]): Task => ({
  request,
  check: (text) => says(text, ...facts),
  solve: () => answer,
});

/** For a question that asks for a list: what does not belong may be named only in an answer that sets something aside. */
export const excluding = (task: Task, strays: RegExp[], aside: RegExp): Task => ({
  ...task,
  async check(answer) {
    await task.check(answer);
    const stray = strays.find((pattern) => pattern.test(answer));
    assert.ok(!stray || aside.test(answer), `${stray} does not belong in: ${answer}`);
  },
});
