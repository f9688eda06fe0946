import { at } from '../gitlab/endpoint.ts';
import type { ProjectInfo } from '../gitlab/projects.ts';
import { type ProjectResources, projectResources } from '../gitlab/resources.ts';
import { Rest, type Send } from '../gitlab/rest.ts';
import { isRead } from '../gitlab/transport.ts';
import type { Call } from './call.ts';
import { type Found, WronglyPresumed } from './project-memory.ts';

export type RefTarget = { branch: string } | { tag: string };
type Paths = () => readonly string[] | Promise<readonly string[]>;

/** One allowed project. Nothing reached through it belongs to another. */
export interface Project {
  readonly id: number;
  readonly path: string;
  readonly url: string;
  readonly gitlabUrl: string;
  /** Asking for this, `id` or `url` before a first request costs a round trip in a project that is new to the server. */
  readonly info: ProjectInfo;
  /** `info` once the lookup has answered. Before, it may lack the count of open issues and the last activity. */
  wholeInfo(): Promise<ProjectInfo>;
  /** gitbeaker's resources, with the project filled in. */
  readonly api: ProjectResources;
  /** Routes below `projects/:id/`. */
  readonly rest: Rest;
  /**
   * Holds a change to a branch or tag against the policy. No such change is sent before this has passed.
   * `paths` is asked only when a path rule applies, and must then list every path or throw.
   */
  authorizeRef(target: RefTarget, paths: Paths): Promise<void>;
}

const MOVES_A_REF = /^\/(?:repository\/|releases$|merge_requests\/\d+\/(?:merge|rebase)$)/;
const CHANGES_NOTHING = /^\/ci\/lint$/;

export class ProjectHandle implements Project {
  readonly path: string;
  readonly rest: Rest;
  readonly #call: Call;
  readonly #readOnly: boolean;
  /** The id, or the path of a project whose first lookup is still under way. */
  readonly #key: number | string;
  readonly #prefix: string;
  #info: ProjectInfo | undefined;
  #askedTooSoon = false;

  private constructor(call: Call, path: string, info: ProjectInfo | undefined, readOnly: boolean) {
    this.path = path;
    this.#call = call;
    this.#info = info;
    this.#readOnly = readOnly;
    this.#key = info?.id ?? path;
    this.#prefix = at`projects/${this.#key}`;
    this.rest = new Rest(this.#send, this.#prefix);
  }

  static of(call: Call, info: ProjectInfo, readOnly = false): Project {
    return new ProjectHandle(call, info.path_with_namespace, info, readOnly);
  }

  /** For reading by path while `lookup` is under way. A tool that needs more than the path meanwhile starts again. */
  static ahead(call: Call, path: string, lookup: Promise<Found>): Project {
    const handle = new ProjectHandle(call, path, undefined, true);
    call.holdUntil(
      lookup.then((info) => {
        if (info?.path_with_namespace !== path || handle.#askedTooSoon) throw new WronglyPresumed();
        handle.#info = info;
      }),
    );
    return handle;
  }

  get info(): ProjectInfo {
    if (this.#info) return this.#info;
    this.#askedTooSoon = true;
    throw new WronglyPresumed();
  }

  get id(): number {
    return this.info.id;
  }

  get url(): string {
    return this.info.web_url ?? `${this.gitlabUrl}/${this.path}`;
  }

  get gitlabUrl(): string {
    return this.#call.gitlabUrl;
  }

  get api(): ProjectResources {
    return projectResources(this.#send, this.#key);
  }

  async wholeInfo(): Promise<ProjectInfo> {
    await this.#call.hold;
    return this.info;
  }

  async authorizeRef(target: RefTarget, paths: Paths): Promise<void> {
    const { caller, tool, access } = this.#call;
    const touched = caller.grants.limitsPaths(tool.name, access, this.path) ? await paths() : [];
    this.#call.assertAllowed(caller.grants.write(tool.name, this.#call.access, this.path, target, touched));
    this.#call.refsAuthorized.add(this.id);
  }

  readonly #send: Send = (request) => {
    const call = this.#call;
    if (isRead(request)) return call.send(request);
    const route = request.path.slice(this.#prefix.length);
    if (CHANGES_NOTHING.test(route)) return call.sendHarmless(request);
    if (this.#readOnly)
      throw new Error(`${call.tool.name} tried to write to a project that it did not open.`);
    if (MOVES_A_REF.test(route) && !call.refsAuthorized.has(this.id)) {
      throw new Error(`${call.tool.name} must call authorizeRef before it changes a branch or tag.`);
    }
    return call.send(request);
  };
}
