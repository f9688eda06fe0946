import type { GroupSchema } from '@gitbeaker/core';
import { invalidArgument, notAllowed, notFound, quoted } from '../errors/errors.ts';
import type { Route } from '../gitlab/gitbeaker.ts';
import { parseLink } from '../gitlab/links.ts';
import type { ProjectInfo } from '../gitlab/projects.ts';
import { MAX_PER_PAGE, type Pager, Reader } from '../gitlab/reader.ts';
import type { Loose } from '../gitlab/request.ts';
import type { PastedReference } from './arguments.ts';
import type { Call } from './call.ts';
import { GroupLists } from './group-lists.ts';
import { Outsiders, SUPPORT_BOT } from './privacy/outsiders.ts';
import { visibilityOf } from './privacy/visibility.ts';
import { listProjects, type ProjectFilter } from './project-listing.ts';
import { Project } from './project.ts';
import { type Reach, reachOf } from './reach.ts';
import type { CallServices } from './services.ts';
import { authorize } from './writes.ts';

/** Stands for a project whose rows are known to be by members, or by Service Desk. */
const MEMBERS_ONLY: ProjectInfo = { id: 0, path_with_namespace: '', visibility: 'private' };

const NOT_A_BARE_NAME = /\/|^\d+$/;
const MAX_NAMESAKES = 5;
const MAX_NAME_PAGES = 8;

/** The only way from a tool to projects. Whatever it returns has passed the allowlists and the policy. */
export class Projects {
  readonly #call: Call;
  readonly #services: CallServices;
  readonly #gitlab: Reader;
  readonly #reach: Reach;
  readonly #groups = new Map<string, Promise<Loose<GroupSchema> | undefined>>();
  #outsiders: Outsiders | undefined;

  constructor(call: Call, services: CallServices) {
    this.#call = call;
    this.#services = services;
    this.#gitlab = new Reader(services.lookup.send);
    this.#reach = reachOf(call.caller, call.tool.name);
  }

  /** A closed project and a missing one give the same error. */
  async open(typed: string, references: readonly PastedReference[] = []): Promise<Project> {
    const info = await this.#admit(typed);
    if (this.#call.tool.access !== 'read') await this.#assertNotAStranger(info);
    for (const { project } of references) if (project) await this.#assertSame(project, info);
    return this.#handle(info, true);
  }

  /** A project that a write copies from. The team that grants the write must work in it too. */
  async openSource(typed: string): Promise<Project> {
    return this.#handle(await this.#admit(typed), false);
  }

  async #admit(typed: string): Promise<ProjectInfo> {
    const { authorizer, trail } = this.#call;
    const given = this.#nameIn(typed);
    const name = NOT_A_BARE_NAME.test(given) ? given : ((await this.#pathOfNamed(given)) ?? given);
    const info = await this.#services.lookup.findOrGuess(name, (each) =>
      this.#reach.admitsProject(each.path_with_namespace),
    );
    trail.target ??= info?.path_with_namespace ?? name;
    const denial = info && authorizer.whyHidden(info.path_with_namespace);
    if (!info || denial) {
      trail.denial = denial;
      // Asked for a closed project too, so that the two take equally long.
      await this.#assertNotAGroup(name);
      const namesakes = name.includes('/')
        ? await this.#namesakes(name.split('/').at(-1)!).catch(() => undefined)
        : undefined;
      const advice = namesakes?.paths.length
        ? `Did you mean ${namesakes.paths.join(' or ')}?`
        : 'Give its full path, such as group/project; list_projects finds it by name.';
      throw notFound(`Project ${quoted(name)} was not found, or is not open to you. ${advice}`, {
        summary: 'The project was not found.',
      });
    }
    authorizer.project(info.path_with_namespace);
    return info;
  }

  /** A project that GitLab's reply points to, such as a fork or a downstream pipeline's. It cannot be written. */
  async related(pathOrId: string | number): Promise<Project | undefined> {
    const info = await this.#services.lookup.find(String(pathOrId));
    return info && this.#reach.admitsProject(info.path_with_namespace)
      ? this.#handle(info, false)
      : undefined;
  }

  /** A project that does not exist yet, in a namespace or else in the GitLab user's own, if it would be open there. */
  async openNew(typed: string | undefined, slug: string): Promise<{ project: Project; namespaceId: number }> {
    const { authorizer, trail } = this.#call;
    const name = typed
      ? this.#nameIn(typed)
      : ((await this.#gitlab.get((api) => api.users.showCurrentUser())).username ?? '');
    const namespace = await this.#gitlab.find((api) => api.namespaces.show(name));
    const path = (trail.target = `${namespace?.full_path ?? name}/${slug}`);
    trail.denial = namespace && authorizer.whyHidden(path);
    if (!namespace?.id || !namespace.full_path || trail.denial) {
      throw notFound(
        `Namespace ${quoted(name)} was not found, or is not open to you for new projects. lookup lists the groups.`,
      );
    }
    return { project: this.#handle({ id: -1, path_with_namespace: path }, true), namespaceId: namespace.id };
  }

  /** A group that is open with all that is in it, to administer. One that does not exist yet has no positive id. */
  async openGroup(typed: string): Promise<Project> {
    const { connection, lookup } = this.#services;
    const name = this.#nameIn(typed);
    const group = await this.#gitlab.find((api) => api.groups.show(name, { withProjects: false }));
    const path = (this.#call.trail.target = group?.full_path ?? name);
    // A renamed group answers at its former path, which says nothing of whether it is open now.
    if (!this.#reach.admitsNamespace(path))
      throw notFound(
        `Group ${quoted(name)} was not found, or is not open to you as a whole. lookup lists the groups.`,
      );
    const { id, name: title, description, visibility, web_url: url } = group ?? {};
    const info = {
      id: id ?? -1,
      path_with_namespace: path,
      name: title,
      description,
      // A new group is private unless its effect says otherwise.
      visibility: group ? visibility : 'private',
      web_url: url,
      isGroup: true as const,
    };
    if (group) this.#call.shown.add(path, visibilityOf(info));
    const reader = new Reader(lookup.send, info.id, path, undefined, 'groups');
    return new Project(
      info,
      connection.gitlabUrl,
      reader,
      authorize.bind(undefined, this.#call, this.#services),
    );
  }

  /** The open part of a group, to list. Undefined for a group that is closed or missing. */
  async group(typed: string): Promise<GroupLists | undefined> {
    const { connection, lookup } = this.#services;
    const { shown, trail } = this.#call;
    const name = this.#nameIn(typed);
    const { id, full_path: path, visibility, web_url: url } = (await this.#groupNamed(name)) ?? {};
    trail.target ??= path ?? name;
    if (!id || !path || !this.#reach.touchesNamespace(path)) return undefined;
    const isPrivate = visibility === 'private';
    const gitlabUrl = url?.split('/groups/')[0] ?? connection.gitlabUrl;
    const info = { id, path, isPrivate, gitlabUrl };
    const group = new GroupLists(info, this.#reach, lookup.send, async (project, rows, byMembers) => {
      for (const row of rows) shown.addRow(project, row, isPrivate);
      await this.#markOutsiders(rows, async () => (byMembers ? MEMBERS_ONLY : lookup.find(project)));
    });
    return group.parts.namespaces.length + group.parts.projects.length > 0 ? group : undefined;
  }

  /** Only the id of a new group's parent, which need not be open itself. */
  async idOfGroup(path: string): Promise<number> {
    const group =
      this.#reach.touchesNamespace(path) &&
      (await this.#gitlab.find((api) => api.groups.show(path, { withProjects: false })));
    if (group && group.id && group.full_path?.toLowerCase() === path.toLowerCase()) return group.id;
    throw notFound(`Group ${quoted(path)} was not found. Create it first.`);
  }

  /** Resolves when the open project's `info` is whole. Any read waits for that too. */
  async confirmed(): Promise<void> {
    await this.#services.lookup.confirmed;
  }

  /** Whether something that GitLab says is in this project may be shown. If so, it counts as shown. */
  admits(canonicalPath: string): boolean {
    const admitted = this.#reach.admitsProject(canonicalPath);
    if (admitted) this.#call.shown.add(canonicalPath, 'unknown');
    return admitted;
  }

  admitsNamespace(canonicalPath: string): boolean {
    return this.#reach.admitsNamespace(canonicalPath);
  }

  list(filter: ProjectFilter): Pager<ProjectInfo> {
    const namespace = filter.namespace && this.#nameIn(filter.namespace);
    const lookUp = async (path: string): Promise<ProjectInfo | undefined> => this.#services.lookup.find(path);
    return listProjects(this.#gitlab, this.#reach, { ...filter, namespace }, lookUp);
  }

  /** A list that spans GitLab, such as `issues` or `todos`, without what is closed or cannot be placed. */
  across<Item>(
    route: Route<Item[]>,
    projectOf: (item: Loose<Item>) => string | number | null | undefined,
  ): Pager<Loose<Item>> {
    const { lookup } = this.#services;
    // A project that was looked up by its id need not be looked up again by its path.
    const names = new Map<string, string>();
    const pathOf = async (item: Loose<Item>): Promise<string | undefined> => {
      const project = projectOf(item);
      const path =
        typeof project === 'number' ? (await lookup.find(String(project)))?.path_with_namespace : project;
      if (!path || !this.#reach.admitsProject(path)) return undefined;
      names.set(path, String(project));
      return path;
    };
    const pager = this.#gitlab.pager(route);
    return async (position, perPage) => {
      const { items, next } = await pager(position, perPage);
      const paths = await Promise.all(items.map(pathOf));
      const marking = [...new Set(paths)].map(async (path) => {
        if (!path) return;
        const rows = items.filter((_, index) => paths[index] === path);
        for (const row of rows) this.#call.shown.addRow(path, row);
        await this.#markOutsiders(rows, async () => lookup.find(names.get(path)!));
      });
      await Promise.all(marking);
      return { items: items.filter((_, index) => paths[index]), next };
    };
  }

  groups(search: string | undefined): Pager<Loose<{ full_path: string; name: string; web_url: string }>> {
    const pager = this.#gitlab.pager((api) => api.groups.all({ search, orderBy: 'path', sort: 'asc' }));
    return async (position, perPage) => {
      const { items, next } = await pager(position, perPage);
      return {
        items: items.filter(({ full_path: path }) => path && this.#reach.touchesNamespace(path)),
        next,
      };
    };
  }

  #handle(info: ProjectInfo, writable: boolean): Project {
    const { connection, lookup } = this.#services;
    const authorizeHere = writable ? authorize.bind(undefined, this.#call, this.#services) : undefined;
    // A project that does not exist yet has nothing to show.
    const send = info.id > 0 ? this.#call.shown.watch(info, lookup.send) : lookup.send;
    const reader = new Reader(send, info.id, info.path_with_namespace, (json, body) =>
      info.visibility !== 'private' || body.includes(SUPPORT_BOT)
        ? this.#markOutsiders(json, async () => info)
        : undefined,
    );
    return new Project(info, connection.gitlabUrl, reader, authorizeHere);
  }

  /** Only for a read: a write works on the text as it is stored. */
  #markOutsiders(json: unknown, project: () => Promise<ProjectInfo | undefined>): Promise<void> | undefined {
    if (this.#call.tool.access !== 'read') return undefined;
    const { shared, connection, lookup } = this.#services;
    this.#outsiders ??= new Outsiders(this.#call, (users, id) =>
      shared.memberships.membersAmong(users, id, connection.identity, lookup.send),
    );
    return this.#outsiders.mark(json, project);
  }

  #nameIn(typed: string): string {
    return parseLink(typed, this.#services.connection.gitlabUrl).project;
  }

  /** Some of the open projects whose paths end in this name. */
  async #namesakes(name: string): Promise<{ paths: string[]; isAll: boolean }> {
    const pager = this.list({ search: name });
    const items: ProjectInfo[] = [];
    let next: string | undefined;
    // Each open namespace has pages of its own.
    for (let pages = 0; pages === 0 || (next && pages < MAX_NAME_PAGES); pages++) {
      const page = await pager(next, MAX_PER_PAGE);
      items.push(...page.items);
      ({ next } = page);
    }
    const paths = items
      .map(({ path_with_namespace: path }) => path)
      .filter((path) => path.toLowerCase().endsWith(`/${name.toLowerCase()}`));
    return { paths: paths.slice(0, MAX_NAMESAKES), isAll: next === undefined };
  }

  /** People say "shop" for acme/shop. It is taken only if exactly one open project, and no open group, is called so. */
  async #pathOfNamed(name: string): Promise<string | undefined> {
    const [{ paths, isAll }] = await Promise.all([this.#namesakes(name), this.#assertNotAGroup(name)]);
    if (paths.length === 0 || (paths.length === 1 && isAll)) return paths[0];
    throw invalidArgument(
      `More than one project may be called ${quoted(name)}. Give the full path, such as ${paths.join(' or ')}.`,
    );
  }

  #groupNamed(name: string): Promise<Loose<GroupSchema> | undefined> {
    if (!this.#groups.has(name))
      this.#groups.set(
        name,
        this.#gitlab.find((api) => api.groups.show(name, { withProjects: false }) as Promise<GroupSchema>),
      );
    return this.#groups.get(name)!;
  }

  async #assertNotAGroup(name: string): Promise<void> {
    if (!this.#reach.touchesNamespace(name) || /^\d+$/.test(name)) return;
    const group = await this.#groupNamed(name).catch(() => undefined);
    if (group?.full_path?.toLowerCase() !== name.toLowerCase()) return;
    throw notFound(
      `${name} is a group, not a project. list_projects with it as namespace names its projects.`,
      { summary: 'The project was not found.' },
    );
  }

  async #assertSame(linked: string, { id, path_with_namespace: path }: ProjectInfo): Promise<void> {
    const name = this.#nameIn(linked);
    const own = NOT_A_BARE_NAME.test(name) ? path : path.split('/').at(-1)!;
    if (name.toLowerCase() === own.toLowerCase() || (await this.#services.lookup.find(name))?.id === id)
      return;
    throw invalidArgument(
      `A pasted reference is to ${quoted(name)}, but project is ${path}. Make them agree.`,
    );
  }

  /** Writing to somebody else's public project is how an injected instruction would carry private code out. */
  async #assertNotAStranger(project: ProjectInfo): Promise<void> {
    const { id, visibility, permissions, path_with_namespace: path } = project;
    // People have business in others' projects, and the hold on private content guards them. A bot has none.
    if (this.#reach.restricted || visibility === 'private' || this.#call.caller.actsAsPerson) return;
    if (permissions?.project_access || permissions?.group_access) return;
    // Membership through an invited group is not in `permissions`.
    const { id: user } = await this.#gitlab.get((api) => api.users.showCurrentUser());
    if (user && (await this.#gitlab.find((api) => api.members.show(id, user, { includeInherited: true }))))
      return;
    throw notAllowed(
      `${path} is open to outsiders and this server's GitLab user is not a member, so it is not written to. Add that user to the project, or list it in GITLAB_ALLOWED_PROJECTS.`,
    );
  }
}
