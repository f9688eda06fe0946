import { quoted } from '../errors/errors.ts';
import { type Link, splitLink } from '../gitlab/links.ts';
import { filtersOf, type Page, pageOf, revisionOf, withoutRefPrefix } from '../gitlab/pages.ts';
import type { Schema } from './input-schema.ts';

/** Something that was pasted with more around it, which the gate holds against the call's project. */
export interface PastedReference {
  page: string;
  project: string | undefined;
  /** The URL of a file or folder. Only GitLab can tell where its ref ends, so the tool takes it apart. */
  place?: string;
}

export interface Reading {
  problems: string[];
  references: PastedReference[];
}

type Args = Record<string, unknown>;

/** The names that GitLab's lists give to our arguments. */
const FILTERS: Record<string, string> = {
  label_name: 'labels',
  author_username: 'author',
  assignee_username: 'assignee',
  reviewer_username: 'reviewer',
  milestone_title: 'milestone',
  source_branch: 'source',
  target_branch: 'target',
};
const SUBJECTS: Record<string, string> = { issues: 'issue', merge_requests: 'merge_request' };

function isSame(given: unknown, said: unknown): boolean {
  const [one, other] = [given, said].map((value) => withoutRefPrefix(String(value))) as [string, string];
  const areShas = /^[\da-f]{7,} [\da-f]{7,}$/i.test(`${one} ${other}`);
  return (
    one === other || (areShas && one.slice(0, other.length).toLowerCase() === other.slice(0, one.length))
  );
}

/** Puts what one URL says into one call's arguments. Each method tells whether the tool has a place for it. */
class Filler {
  readonly #args: Args;
  readonly #properties: Record<string, Schema>;
  readonly #reading: Reading;

  constructor(args: Args, schema: Schema, reading: Reading) {
    this.#args = args;
    this.#properties = schema.properties ?? {};
    this.#reading = reading;
  }

  #has(name: string): boolean {
    return Object.hasOwn(this.#properties, name);
  }

  #find(test: (property: Schema) => unknown): string | undefined {
    return Object.keys(this.#properties).find((name) => test(this.#properties[name]!));
  }

  #set(name: string | undefined, value: string | number | string[]): boolean {
    if (!name || !this.#has(name)) return false;
    const given = this.#args[name];
    if (given === undefined) this.#args[name] = value;
    else if (!isSame(given, value)) {
      this.#reading.problems.push(
        `The URL says that ${name} is ${quoted(withoutRefPrefix(String(value)))}, but ${name} is ${JSON.stringify(given)?.length < 100 ? JSON.stringify(given) : 'another'}. Make them agree, or give the project's path alone.`,
      );
    }
    return true;
  }

  /** The argument may hold the same path with a range of lines. */
  #setPath(name: string, path: string, fragment = ''): boolean {
    const given = this.#args[name];
    const isIt = typeof given === 'string' && [path, `/${path}`].includes(given.replace(/#L[\dLC-]*$/, ''));
    return isIt || this.#set(name, path + fragment);
  }

  #numbered(of: string, number: number): boolean {
    const name = this.#find(({ pages }) => pages?.includes(of));
    if (name) {
      this.#reading.references.push({ page: of, project: undefined });
      if (this.#properties.on?.enum?.includes(SUBJECTS[of]!)) this.#set('on', SUBJECTS[of]!);
      return this.#set(name, number);
    }
    // A list of changes, each with its own number.
    const list = this.#find(({ items }) =>
      Object.values(items?.properties ?? {}).some(({ pages }) => pages?.includes(of)),
    );
    const items = list ? this.#args[list] : undefined;
    return (
      Array.isArray(items) &&
      items.every(
        (item: unknown) =>
          typeof item !== 'object' ||
          new Filler(item as Args, this.#properties[list!]!.items!, this.#reading).#numbered(of, number),
      )
    );
  }

  #comment(note: number): boolean {
    // In a tool that posts, `note` is a comment to change, and no thread at all would post somewhere else.
    if (!this.#has('thread')) return this.#set('note', note) || true;
    return ['thread', 'note', 'replies'].some((name) => this.#args[name] !== undefined);
  }

  #revision(revision: string, names: string[]): boolean {
    const name = names.find((each) => this.#has(each));
    const given = ['ref', 'branch', 'tag', 'start', 'source', 'target', 'sha', 'base'].map(
      (each) => this.#args[each],
    );
    if (name && (this.#args[name] === undefined || this.#args[name] === withoutRefPrefix(revision))) {
      this.#args[name] = revision;
      return true;
    }
    return given.some((each) => each !== undefined && isSame(each, revision)) || this.#set(name, revision);
  }

  #place(url: string, page: Page): boolean {
    if (!this.#properties.ref?.takesPlace) return false;
    this.#reading.references.push({ page: page.kind, project: undefined, place: url });
    if (this.#has('path')) this.#args.path ??= url;
    else if (this.#has('paths') && page.kind !== 'folder') this.#args.paths ??= [url];
    return true;
  }

  page(url: string, link: Link, page: Page): boolean {
    switch (page.kind) {
      case 'project':
        return true;
      case 'list':
        this.#set(
          this.#find((property) => property.enum?.includes(page.of)),
          page.of,
        );
        return true;
      case 'numbered':
        // Only GitLab can tell a milestone's title from its number, so a list's filter takes the URL.
        if (page.of === 'milestones') return this.#has('cursor') && this.#set('milestone', url);
        if (page.line && ['from', 'to', 'tail', 'search'].every((name) => this.#args[name] === undefined))
          this.#set('around', page.line);
        return this.#numbered(page.of, page.number) && (!page.note || this.#comment(page.note));
      case 'file':
      case 'blame':
        return this.#place(url, page);
      case 'folder':
      case 'history':
        return (
          this.#place(url, page) ||
          this.#revision(revisionOf(page)!, ['ref', page.prefix === 'refs/tags/' ? 'tag' : 'branch'])
        );
      case 'commit':
        return this.#revision(page.sha, ['sha', 'ref', 'base']);
      case 'comparison':
        return this.#has('from') && this.#revision(page.range, ['ref']);
      case 'tag':
      case 'release':
        return this.#revision(revisionOf(page)!, ['tag', 'ref']);
      case 'wiki':
        return this.#setPath('page', page.name);
      case 'artifact':
        return (
          this.#numbered('jobs', page.job) && (!page.path || this.#setPath('path', page.path, link.fragment))
        );
      case 'upload':
        return Object.keys(this.#properties).length === 2 && this.#setPath('path', page.name);
      default:
        return false;
    }
  }

  filter(typed: string, values: string[]): boolean {
    const name = Object.hasOwn(FILTERS, typed) ? FILTERS[typed]! : typed;
    if (!['state', 'status', 'search', 'ref', ...Object.values(FILTERS)].includes(name)) return false;
    if (this.#properties[name]?.type === 'array') return this.#set(name, values);
    return values.length === 1 && this.#set(name, values[0]!);
  }
}

/** A URL in `project` or `group` may say more. That fills the arguments that are missing, and is never dropped. */
export function fillFromLink(args: Args, schema: Schema, reading: Reading): void {
  for (const name of ['project', 'group', 'namespace', 'projects']) {
    for (const url of args[name] === undefined ? [] : [args[name]].flat()) {
      if (typeof url !== 'string' || url.length > 8000) continue;
      const link = splitLink(url);
      if (!link.page) continue;
      const page = pageOf(link);
      // What one of several projects says cannot hold for the call.
      const filler = new Filler(args, name === 'projects' ? {} : schema, reading);
      const isList = page.kind === 'list' || page.kind === 'history';
      // A filter is no argument for a tool that writes, and those take no cursor.
      const takesFilters = isList && schema.properties?.cursor;
      const unused = filler.page(url, link, page)
        ? [...filtersOf(link, isList)].find(
            ([key, values]) => !(takesFilters && filler.filter(key, values)),
          )?.[0]
        : link.page + link.fragment;
      if (unused !== undefined) {
        reading.problems.push(
          `The URL in ${name} also names ${quoted(unused)}, which this tool cannot use. Give the path alone, such as group/project, or read the URL with open_link.`,
        );
      }
    }
  }
}

/** `7`, `#7`, `!7`, `acme/shop#7`, or the URL of the thing. */
export function numberIn(text: string, pages: string[], where: string, reading: Reading): unknown {
  const [, sigil, bare] = /^([#!])(\d+)$/.exec(text) ?? [];
  const page = bare ? undefined : pageOf(splitLink(text.replace(/\/diffs\?commit_id=.*/, '')));
  // People write # before any number, so only a full reference makes it an issue's.
  const [of, number] =
    page?.kind === 'numbered'
      ? [page.of, page.number]
      : page?.kind === 'artifact'
        ? ['jobs', page.job]
        : [sigil === '!' ? 'merge_requests' : '', bare];
  if (number === undefined) return text;
  if (of && !pages.includes(of))
    reading.problems.push(`${where} names one of the ${of}, not of the ${pages.join(' or ')}.`);
  reading.references.push({ page: of, project: bare ? undefined : text });
  return Number(number);
}

/** A branch, tag or commit from its URL. No ref's name holds a colon. */
export function revisionIn(text: string, reading: Reading): string {
  const revision =
    text.includes('://') && text.length < 2000 ? revisionOf(pageOf(splitLink(text))) : undefined;
  if (revision) reading.references.push({ page: '', project: text });
  return revision ?? text;
}
