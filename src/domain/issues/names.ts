import type { LabelSchema, MemberSchema, MilestoneSchema } from '@gitbeaker/core';
import * as z from 'zod';
import { type CodedError, invalidArgument, notFound, quoted } from '../../errors/errors.ts';
import { didYouMean } from '../../errors/spelling.ts';
import type { Project, ProjectContext } from '../../gate/tool.ts';
import type { Loose } from '../../gitlab/gitlab.ts';
import { Directory } from '../people/directory.ts';
import { findMe, isMe, type Person, personIn, type User } from '../people/me.ts';

export const oneName = z.string().max(255);
export const nameList = z.array(oneName).max(100);

export type Label = Loose<LabelSchema>;

export type Milestone = Loose<MilestoneSchema & { group_id: number }>;

/** Without the sign and the quotes of a reference such as `~"needs review"`. */
export function bareName(typed: string, sign: '~' | '%'): string {
  return typed.startsWith(sign) ? typed.slice(1).replace(/^"(.*)"$/, '$1') : typed;
}

/** `none`, where it stands for no milestone, no assignee or no date. */
export function isNone(typed: string | undefined): boolean {
  return typed?.toLowerCase() === 'none';
}

function folded(name: string | null | undefined): string | undefined {
  return name?.normalize().toLowerCase().replace(/\s+/g, ' ');
}

function wordsOf(name: string): string {
  return folded(name)!
    .split(/[\s:_-]+/)
    .sort()
    .join(' ');
}

function ambiguous(typed: string, choices: string[]): CodedError {
  return invalidArgument(
    `${quoted(typed)} could be ${choices.slice(0, 10).join(' or ')}. Give one of them exactly.`,
  );
}

function unknown(kind: string, typed: string, suggestion: string): CodedError {
  return notFound(`The project has no ${kind} ${quoted(typed)}.${suggestion} lookup lists the ${kind}s.`);
}

/** Labels or milestones by name, in any letter case. Made for one call. */
export class Titles<Item> {
  readonly #kind: string;
  readonly #sign: '~' | '%';
  readonly #directory: Directory<Item>;
  readonly #titleOf: (item: Item) => string;

  constructor(kind: string, sign: '~' | '%', directory: Directory<Item>, titleOf: (item: Item) => string) {
    this.#kind = kind;
    this.#sign = sign;
    this.#directory = directory;
    this.#titleOf = titleOf;
  }

  async find(typed: string): Promise<Item | undefined> {
    const title = bareName(typed, this.#sign);
    const isExact = (item: Item): boolean => [typed, title].includes(this.#titleOf(item));
    const items = await this.#directory.candidates(title, isExact);
    const exact = items.find(isExact);
    if (exact) return exact;
    const wanted = folded(title);
    const alike = items.filter((item) => folded(this.#titleOf(item)) === wanted);
    const spellings = new Set(alike.map(this.#titleOf));
    if (spellings.size > 1) throw ambiguous(typed, [...spellings].map(quoted));
    return alike[0];
  }

  async near(typed: string): Promise<string[]> {
    return (await this.#directory.near(bareName(typed, this.#sign))).map(this.#titleOf);
  }

  async get(typed: string): Promise<Item> {
    const item = await this.find(typed);
    if (item) return item;
    const title = bareName(typed, this.#sign);
    const near = await this.#directory.near(title);
    // People say "high priority" for priority::high. The order of a milestone's numbers does matter.
    const reworded =
      this.#sign === '~' ? near.filter((each) => wordsOf(this.#titleOf(each)) === wordsOf(title)) : [];
    if (new Set(reworded.map(this.#titleOf)).size === 1) return reworded[0]!;
    throw unknown(this.#kind, typed, didYouMean(title, near.map(this.#titleOf)));
  }

  /** GitLab's own spellings, once each. */
  async spell(names: readonly string[]): Promise<string[]> {
    return [...new Set((await Promise.all(names.map((name) => this.get(name)))).map(this.#titleOf))];
  }
}

export function labelDirectory(project: Project): Directory<Label> {
  return new Directory(project, (search) => (api, id) => api.labels.all(id, { search }));
}

export function milestoneDirectory(project: Project): Directory<Milestone> {
  return new Directory(
    project,
    (search) => (api, id) => api.milestones.all(id, { search, includeAncestors: true } as object),
  );
}

export function memberDirectory(project: Project): Directory<Loose<MemberSchema>> {
  return new Directory(
    project,
    (query) => (api, id) => api.members.all(id, { query, includeInherited: true }),
  );
}

/** GitLab would make a new label of any name that it does not spell so itself. */
export function labelsOf(project: Project): Titles<Label> {
  return new Titles('label', '~', labelDirectory(project), (label) => label.name ?? '');
}

export function milestonesOf(project: Project): Titles<Milestone> {
  return new Titles('milestone', '%', milestoneDirectory(project), (milestone) => milestone.title ?? '');
}

/** A project's members by username, `@username`, full name or `me`. Made for one call. */
export class People {
  readonly #context: ProjectContext;
  readonly #members: Directory<User>;
  #me: Promise<Person | undefined> | undefined;

  constructor(context: ProjectContext) {
    this.#context = context;
    this.#members = memberDirectory(context.project);
  }

  async get(typed: string): Promise<Person> {
    if (isMe(typed)) return this.#caller();
    const name = typed.replace(/^@/, '');
    const wanted = folded(name);
    const hasUsername = (user: User): boolean => user.username?.toLowerCase() === wanted;
    const members = await this.#members.candidates(name, hasUsername);
    const owner = personIn(members.find(hasUsername));
    if (owner) return owner;
    const namesakes = members.filter((user) => folded(user.name) === wanted);
    const usernames = new Set(namesakes.map(({ username }) => `@${username}`));
    if (usernames.size > 1) throw ambiguous(typed, [...usernames]);
    const person = personIn(namesakes[0]);
    if (person) return person;
    const near = (await this.#members.near(name)).flatMap((user) => [user.username ?? [], user.name ?? []]);
    throw unknown('member', typed, didYouMean(name, near.flat()));
  }

  /** Each person once. */
  async all(names: readonly string[]): Promise<Person[]> {
    const people = await Promise.all(names.map((name) => this.get(name)));
    return [...new Map(people.map((person) => [person.id, person])).values()];
  }

  async #caller(): Promise<Person> {
    const me = await (this.#me ??= findMe(this.#context));
    if (me) return me;
    throw invalidArgument(
      'This server uses a shared GitLab token and cannot tell which GitLab user "me" is. Give the username.',
    );
  }
}
