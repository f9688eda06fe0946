import type { ProjectInfo } from '../gitlab/projects.ts';
import type { GitLabRequest, Send } from '../gitlab/request.ts';
import type { NetResponse } from '../net/net.ts';

/** No project has it, and no request leaves with it. */
const UNKNOWN_ID = Number.MAX_SAFE_INTEGER;
/** What a mistyped name or a wrong guess can waste. */
const MAX_REQUESTS = 10;
/** Of a stream that nobody reads yet. A longer one is asked for again. */
const MAX_KEPT_BYTES = 128 * 1024;

type OnChunk = NonNullable<GitLabRequest['onChunk']>;

/** The part of a request's path below the project with this id, if it is there. */
function routeBelow(id: number, { path }: GitLabRequest): string | undefined {
  const prefix = `projects/${id}/`;
  return path.startsWith(prefix) ? path.slice(prefix.length) : undefined;
}

/** All but the path. JSON leaves `onChunk` out. */
function keyOf(route: string, request: GitLabRequest): string {
  return JSON.stringify({ ...request, path: route, isStream: !!request.onChunk });
}

/**
 * Starts a tool's first reads while its project is looked up for the first time. The tool is run on a made-up
 * project, only to see what it asks for: that is sent by the project's path, and the tool gets no answer. When it
 * runs on the real project and asks for exactly the same, the answer is on its way. So a wrong guess costs
 * requests, and never changes a result.
 */
export class Rehearsal {
  readonly project: ProjectInfo;
  readonly #send: Send;
  readonly #started = new Map<string, (onChunk: OnChunk | undefined) => Promise<NetResponse>>();
  #realId: number | undefined;

  /** A route may take a dot in a project's path for the start of a format, such as `.json`. */
  static suits(name: string): boolean {
    return /^[\w-]+(?:\/[\w-]+)+$/.test(name);
  }

  constructor(send: Send, path: string) {
    this.#send = send;
    this.project = {
      id: UNKNOWN_ID,
      path_with_namespace: path,
      default_branch: 'main',
      readme_url: 'README.md',
    };
  }

  isFor(request: GitLabRequest): boolean {
    return routeBelow(UNKNOWN_ID, request) !== undefined;
  }

  start(request: GitLabRequest): void {
    const route = routeBelow(UNKNOWN_ID, request);
    if (route === undefined || request.method !== 'GET' || request.download) return;
    const key = keyOf(route, request);
    if (this.#started.has(key) || this.#started.size >= MAX_REQUESTS) return;
    const kept: Parameters<OnChunk>[] = [];
    let bytes = 0;
    let onChunk: OnChunk = (chunk, headers) => {
      kept.push([chunk, headers]);
      if ((bytes += chunk.length) > MAX_KEPT_BYTES) this.#started.delete(key);
      return this.#started.has(key);
    };
    const response = this.#send({
      ...request,
      path: `projects/${encodeURIComponent(this.project.path_with_namespace)}/${route}`,
      onChunk: request.onChunk && ((chunk, headers) => onChunk(chunk, headers)),
    });
    // It may fail before anyone takes it, or never be taken.
    response.catch(() => {});
    this.#started.set(key, async (reader) => {
      onChunk = () => false;
      if (reader && kept.splice(0).every((each) => reader(...each))) onChunk = reader;
      return response;
    });
  }

  /** Under a former path, GitLab answers with redirects, so only the project that has the path gets the answers. */
  end(real: ProjectInfo | undefined): void {
    if (real?.path_with_namespace.toLowerCase() === this.project.path_with_namespace.toLowerCase())
      this.#realId = real.id;
  }

  /** Each answer is given once, so a tool that asks again gets a new one. */
  take(request: GitLabRequest): Promise<NetResponse> | undefined {
    const route = this.#realId && routeBelow(this.#realId, request);
    if (!route) return undefined;
    const key = keyOf(route, request);
    const handOver = this.#started.get(key);
    this.#started.delete(key);
    return handOver?.(request.onChunk);
  }
}
