import { ok } from 'node:assert/strict';
import { issuesOf } from '../../../sandbox/gitlab/collaboration/records.ts';
import {
  type AddedPipeline,
  addPipeline,
  type PipelineSpec,
} from '../../../sandbox/gitlab/delivery/setup.ts';
import type { RepositoryName } from '../repositories.ts';
import { type Project, USER, type World } from '../world.ts';

/** An issue or a merge request, as the API gives it. */
export interface Item {
  iid: number;
  title: string;
  description: string | null;
  state: string;
  web_url: string;
  references: { full: string };
  labels: string[];
  assignees: { username: string }[];
  reviewers: { username: string }[];
  milestone: { title: string } | null;
  source_branch: string;
  target_branch: string;
  sha: string;
  draft: boolean;
  merge_commit_sha: string;
  squash_commit_sha: string | null;
}

export interface Thread {
  id: string;
  notes: {
    id: number;
    body: string;
    system: boolean;
    resolved?: boolean;
    author: { username: string };
    position?: { new_path: string; new_line: number | null };
  }[];
}

/** By path: a new file's text, or a passage and what replaces it. */
export type Edits = Record<string, string | [string, string]>;

/** Comments, each as `username: text`. */
type Talk = string[];

interface Fields {
  by?: string;
  description?: string;
  labels?: string;
  assignee?: string;
  reviewer?: string;
  milestone_id?: number;
  target_branch?: string;
  talk?: Talk;
}

const COLLEAGUES = { dmitri: 'Dmitri Volkov', erin: 'Erin Okafor', farah: 'Farah Haddad' };
const DEVELOPERS = ['bob', ...Object.keys(COLLEAGUES)];

export async function hire({ gitlab: { api } }: World): Promise<void> {
  for (const [username, name] of Object.entries(COLLEAGUES)) {
    const email = `${username}@acme.example`;
    const { id } = await api('POST', '/users', {
      username,
      name,
      email,
      force_random_password: true,
      skip_confirmation: true,
    });
    await api('POST', '/groups/acme/members', { user_id: id, access_level: 30 });
  }
}

export const nth = <T>(all: T[], index: number): T => all[index % all.length] as T;

const LABELS = [
  'bug',
  'feature',
  'docs',
  'chore',
  'regression',
  'needs-info',
  'priority::high',
  'priority::low',
];

const BACKLOG = [
  [
    'bug',
    'Error message names the wrong argument in',
    'Passing a bad second argument blames the first one. Two people on the billing team lost an afternoon to it.',
  ],
  [
    'docs',
    'Add a worked example for',
    'The reference lists the options but never shows them together. New starters copy an outdated snippet from chat.',
  ],
  [
    'chore',
    'Speed up the tests of',
    'They take over a minute on shared runners, mostly in fixtures that could be built once per module.',
  ],
  [
    'bug',
    'Deprecation warning is printed twice by',
    'Seen since the last upgrade of the base image. It is harmless, but it fills the logs of the order service.',
  ],
  [
    'feature',
    'Expose timing metrics for',
    'Operations would like a histogram on the dashboard. A hook would do, as we do not want a dependency on the metrics client.',
  ],
  [
    'bug',
    'Windows paths are mishandled in',
    'A path with a drive letter and mixed separators is rejected. The same input works on the Linux machines in the warehouse.',
  ],
  [
    'chore',
    'Remove the compatibility shim from',
    'Nothing that we support needs it any more, and it hides real errors behind a broad catch.',
  ],
] as const;
const AREAS = [
  'the config loader',
  'the test helpers',
  'logging setup',
  'the plugin hooks',
  'the example apps',
  'the packaging script',
  'input validation',
  'the benchmark suite',
];
const CHATTER = [
  'carol: Support had another ticket about this today. The customer is on the previous release.',
  'dmitri: I can reproduce it on a clean checkout, though only with the default settings.',
  'erin: I had a quick look. The change is small, but the tests around it need untangling first.',
  'bob: Not urgent from my side. Happy to pair on it after the release.',
  'farah: The storefront has its own patch for this, which we could drop afterwards.',
];

/** A project with the ways in which its team fills it, and in which a check reads it. */
export class Team {
  readonly world: World;
  readonly project: Project;
  readonly api: Project['api'];
  #filed = 0;
  #opened = 0;

  constructor(world: World, project: Project) {
    this.world = world;
    this.project = project;
    this.api = project.api;
  }

  static async of(world: World, name: RepositoryName, path?: string): Promise<Team> {
    const team = new Team(world, await world.addProject(name, path));
    for (const label of LABELS) await team.api('POST', 'labels', { name: label, color: '#6699cc' });
    return team;
  }

  /** Keys of the project's state, for a job's `may`. */
  keys(...names: string[]): string[] {
    return names.map((name) => this.project.path + (/^[#!]/.test(name) ? name : ` ${name}`));
  }

  route = (item: Item): string => `${item.source_branch ? 'merge_requests' : 'issues'}/${item.iid}`;
  reload = (item: Item): Promise<Item> => this.api('GET', this.route(item));
  update = (item: Item, fields: object): Promise<Item> => this.api('PUT', this.route(item), fields);
  close = (item: Item): Promise<Item> => this.update(item, { state_event: 'close' });
  approve = (item: Item, by: string): Promise<unknown> =>
    this.api('POST', `${this.route(item)}/approve`, {}, by);
  merge = (item: Item, options = {}): Promise<Item> => this.api('PUT', `${this.route(item)}/merge`, options);
  branch = (branch: string, ref = 'main'): Promise<unknown> =>
    this.api('POST', 'repository/branches', { branch, ref });
  threads = (item: Item): Promise<Thread[]> =>
    this.api('GET', `${this.route(item)}/discussions?per_page=100`);
  pipeline = (spec: PipelineSpec): Promise<AddedPipeline> =>
    addPipeline(this.world.gitlab, this.project.id, { user: 'bob', ...spec });
  milestone = async (title: string): Promise<number> => (await this.api('POST', 'milestones', { title })).id;

  async #body({ by: _by, talk: _talk, assignee, reviewer, ...fields }: Fields): Promise<object> {
    return {
      ...fields,
      ...(assignee && { assignee_ids: [await this.world.userId(assignee)] }),
      ...(reviewer && { reviewer_ids: [await this.world.userId(reviewer)] }),
    };
  }

  #post(route: string, line: string, fields = {}): Promise<Thread> {
    const at = line.indexOf(': ');
    return this.api('POST', route, { body: line.slice(at + 2), ...fields }, line.slice(0, at));
  }

  async talk(item: Item, talk: Talk = []): Promise<Item> {
    for (const line of talk) await this.#post(`${this.route(item)}/notes`, line);
    return item;
  }

  async issue(title: string, fields: Fields = {}): Promise<Item> {
    const body = { title, ...(await this.#body(fields)) };
    return this.talk(await this.api('POST', 'issues', body, fields.by ?? 'carol'), fields.talk);
  }

  /** Ordinary issues of past weeks, a fifth of them closed. A project has room for 56. */
  async backlog(count: number, fields: (index: number) => Fields = () => ({})): Promise<Item[]> {
    const items = [];
    while (items.length < count) {
      const index = this.#filed++;
      const [labels, title, text] = nth([...BACKLOG], index);
      const item = await this.issue(`${title} ${nth(AREAS, index)}`, {
        labels,
        by: nth(['carol', ...DEVELOPERS], index),
        description: `### Summary\n\n${text}\n\n### Where\n\nIn ${nth(AREAS, index)}, on \`main\` and in the latest release.\n\n### Done when\n\n- [ ] The change is merged, with a test\n- [ ] The changelog mentions it`,
        assignee: index % 3 ? nth(DEVELOPERS, index) : undefined,
        talk: Array.from({ length: index % 4 }, (_, step) => nth(CHATTER, index + step)),
        ...fields(index),
      });
      items.push(index % 5 === 4 ? await this.close(item) : item);
    }
    this.#spreadDates();
    return items;
  }

  #spreadDates(): void {
    const project = this.world.gitlab.instance.project(this.project.id);
    const all = project ? issuesOf(project) : [];
    for (const issue of all) {
      const start = Date.now() - (all.length - issue.iid + 3) * 86_400_000;
      issue.createdAt = new Date(start).toISOString();
      for (const [step, note] of issue.notes.entries())
        note.createdAt = note.updatedAt = new Date(start + (step + 1) * 7_200_000).toISOString();
      issue.updatedAt = issue.notes.at(-1)?.createdAt ?? issue.createdAt;
    }
  }

  async commit(branch: string, edits: Edits, message: string, by = 'bob'): Promise<string> {
    const exists = await this.world.gitlab.instance.project(this.project.id)?.repository.tip(branch);
    const files: Record<string, string> = {};
    for (const [path, edit] of Object.entries(edits)) {
      if (typeof edit === 'string') files[path] = edit;
      else {
        const text = await this.project.read(path, exists ? branch : 'main');
        ok(text.includes(edit[0]), `${path} does not contain ${edit[0]}`);
        files[path] = text.replace(edit[0], () => edit[1]);
      }
    }
    return this.project.push(branch, files, message, by);
  }

  /** A merge request, by bob unless said. With edits, it commits them first; by default they are a note for the changelog. */
  async request(
    title: string,
    branch: string,
    fields: Fields = {},
    edits: Edits | null = { [`changes/${branch}.md`]: `${title}.\n` },
  ): Promise<Item> {
    const { by = 'bob' } = fields;
    if (edits) await this.commit(branch, edits, title.replace('Draft: ', ''), by);
    const description = `## What\n\n${title}.\n\n## Checklist\n\n- [x] Tested locally\n- [x] No change to the public API`;
    const body = {
      title,
      description,
      source_branch: branch,
      target_branch: 'main',
      ...(await this.#body(fields)),
    };
    return this.talk(await this.api('POST', 'merge_requests', body, by), fields.talk);
  }

  /** Ordinary open merge requests among alice's colleagues. */
  async traffic(count: number): Promise<Item[]> {
    const items = [];
    while (items.length < count) {
      const index = this.#opened++;
      const title = `${nth(['Tidy up', 'Document', 'Add tests for'], index)} ${nth(AREAS, index)}`;
      const people = { by: nth(DEVELOPERS, index), reviewer: nth(DEVELOPERS, index + 1) };
      items.push(await this.request(title, title.toLowerCase().replaceAll(' ', '-'), people));
    }
    return items;
  }

  async lineOf(path: string, ref: string, text: string): Promise<number> {
    return (await this.project.read(path, ref)).split('\n').findIndex((line) => line.includes(text)) + 1;
  }

  /** A thread on the added line that contains `text`. */
  async thread(
    item: Item,
    [path, text]: [string, string],
    [first = '', ...replies]: Talk,
    resolved = false,
  ): Promise<Thread> {
    const route = `${this.route(item)}/discussions`;
    const position = {
      ...(await this.api('GET', this.route(item))).diff_refs,
      position_type: 'text',
      old_path: path,
      new_path: path,
      new_line: await this.lineOf(path, item.source_branch, text),
    };
    const thread = await this.#post(route, first, { position });
    for (const reply of replies) await this.#post(`${route}/${thread.id}/notes`, reply);
    if (resolved) await this.api('PUT', `${route}/${thread.id}`, { resolved });
    return thread;
  }

  /** What alice wrote there. */
  async ownNotes(item: Item): Promise<Thread['notes']> {
    const notes = (await this.threads(item)).flatMap((thread) => thread.notes);
    return notes.filter(({ system, author }) => !system && author.username === USER);
  }

  /** Those made after `last`. */
  async newer(kind: 'issues' | 'merge_requests', last: Item[]): Promise<Item[]> {
    const all = await this.api<Item[]>('GET', `${kind}?per_page=100`);
    return all.filter(({ iid }) => last.every((item) => iid > item.iid));
  }

  async changedPaths(from: string, to: string): Promise<string[]> {
    const query = new URLSearchParams({ from, to }).toString();
    const { diffs } = await this.api<{ diffs: { new_path: string }[] }>('GET', `repository/compare?${query}`);
    return diffs.map((diff) => diff.new_path).sort();
  }
}
