import type { NetHeaders, NetResponse } from '../net/net.ts';
import type { Endpoint, Query } from './endpoint.ts';
import { failureOf, notTheApi, parseJson } from './failures.ts';
import { type GitLabRequest, isRead } from './transport.ts';

export type Send = (request: GitLabRequest) => Promise<NetResponse>;

/** GitLab's JSON as it must be read: any field may be missing or null. */
export type Loose<T> = T extends readonly (infer Item)[]
  ? Loose<Item>[]
  : T extends object
    ? { [Key in keyof T]?: Loose<T[Key]> | null }
    : T;

export interface Page<Item> {
  items: Item[];
  /** Leads to the next page. It is data for a query parameter, never a URL. */
  next?: string;
  total?: number;
  /** The page size that GitLab used. */
  size?: number;
}

export type Pager<Item> = (position: string | undefined, perPage: number) => Promise<Page<Item>>;

export const LARGEST_PAGE = 100;
const FILE_BYTES_UNLIMITED = Number.MAX_SAFE_INTEGER;

export function jsonOf(response: NetResponse, request: GitLabRequest): object {
  const writes = !isRead(request);
  if (writes && response.body.length === 0) return {};
  const value = parseJson(response.body);
  if (typeof value === 'object' && value !== null) return value;
  if (writes && value !== undefined) return {};
  throw notTheApi(response, writes);
}

/** GitLab drops what the user may not read after it has cut the page, so an empty page may have a next one. */
function nextPosition({ headers }: NetResponse, parameter: string, isEmpty: boolean): string | undefined {
  if (parameter === 'page' && headers['x-next-page'] !== undefined)
    return headers['x-next-page'] || undefined;
  // A Link header alone may be sent with every page, however far past the end.
  const link = isEmpty ? undefined : /<([^<>]*)>;\s*rel="next"/.exec(headers.link ?? '')?.[1];
  return link ? (URL.parse(link)?.searchParams.get(parameter) ?? undefined) : undefined;
}

/** The part of GitLab's API below one prefix: pages, streams and what gitbeaker lacks or gets wrong. */
export class Rest {
  readonly #send: Send;
  readonly #prefix: string;

  constructor(send: Send, prefix = '') {
    this.#send = send;
    this.#prefix = prefix;
  }

  #path(endpoint: Endpoint): string {
    return this.#prefix && endpoint ? `${this.#prefix}/${endpoint}` : this.#prefix + endpoint;
  }

  async #json<T>(request: GitLabRequest): Promise<T> {
    return jsonOf(await this.#send(request), request) as T;
  }

  get<T>(endpoint: Endpoint, query?: Query): Promise<T> {
    return this.#json({ method: 'GET', path: this.#path(endpoint), query });
  }

  post<T>(endpoint: Endpoint, body: Record<string, unknown> = {}): Promise<T> {
    return this.#json({ method: 'POST', path: this.#path(endpoint), body });
  }

  put<T>(endpoint: Endpoint, body: Record<string, unknown> = {}): Promise<T> {
    return this.#json({ method: 'PUT', path: this.#path(endpoint), body });
  }

  /** Like `get`, but GitLab's own 404 gives undefined. */
  async find<T>(endpoint: Endpoint, query?: Query): Promise<T | undefined> {
    const request: GitLabRequest = { method: 'GET', path: this.#path(endpoint), query, tolerate: [404] };
    const response = await this.#send(request);
    if (response.status !== 404) return jsonOf(response, request) as T;
    if (parseJson(response.body) === undefined) throw failureOf(response, request);
    return undefined;
  }

  /** The headers alone, or undefined for a 404. */
  async head(endpoint: Endpoint, query?: Query): Promise<NetHeaders | undefined> {
    const response = await this.#send({ method: 'HEAD', path: this.#path(endpoint), query, tolerate: [404] });
    return response.status === 404 ? undefined : response.headers;
  }

  /** The whole body, if it is no longer than `maxBytes`. A download may be redirected to object storage. */
  bytes(
    endpoint: Endpoint,
    options: Pick<GitLabRequest, 'query' | 'maxBytes' | 'download'>,
  ): Promise<NetResponse> {
    return this.#send({ method: 'GET', path: this.#path(endpoint), ...options });
  }

  /** Hands the body over piece by piece, until it ends or `onChunk` returns false. */
  async stream(
    endpoint: Endpoint,
    options: Pick<GitLabRequest, 'query' | 'download'> & Required<Pick<GitLabRequest, 'onChunk'>>,
  ): Promise<NetHeaders> {
    const path = this.#path(endpoint);
    return (await this.#send({ method: 'GET', path, maxBytes: FILE_BYTES_UNLIMITED, ...options })).headers;
  }

  /** A list, a page at a time. Keyset lists name the parameter that carries their position. */
  pager<Item>(endpoint: Endpoint, query?: Query, positionParameter = 'page'): Pager<Item> {
    const path = this.#path(endpoint);
    return async (position, perPage) => {
      const request: GitLabRequest = {
        method: 'GET',
        path,
        query: { ...query, per_page: perPage, [positionParameter]: position },
      };
      const response = await this.#send(request);
      const items = jsonOf(response, request);
      if (!Array.isArray(items)) throw notTheApi(response, false);
      const { 'x-total': total, 'x-per-page': size } = response.headers;
      return {
        items: items.filter((item) => item != null) as Item[],
        next: nextPosition(response, positionParameter, items.length === 0),
        total: total ? Number(total) : undefined,
        size: Number(size) || undefined,
      };
    };
  }

  /**
   * A list up to about `most` items. Pages after the first are asked for together when GitLab
   * tells the total. `complete` is false when more follow.
   */
  async all<Item>(
    endpoint: Endpoint,
    query: Query,
    most: number,
  ): Promise<{ items: Item[]; complete: boolean }> {
    const pager = this.pager<Item>(endpoint, query);
    const perPage = Math.min(most, LARGEST_PAGE);
    const first = await pager(undefined, perPage);
    const items = [...first.items];
    // Pages are counted, not items, since a page can be short. An instance may cap its size below ours.
    const size = first.size ?? perPage;
    const lastPage = Math.ceil(most / size);
    let { next } = first;
    while (next !== undefined && Number(next) <= lastPage) {
      const from = Number(next);
      const count = Math.max(1, Math.min(lastPage, Math.ceil((first.total ?? 0) / size)) - from + 1);
      const pages = await Promise.all(
        Array.from({ length: count }, (_, i) => pager(String(from + i), perPage)),
      );
      for (const page of pages) items.push(...page.items);
      next = pages.at(-1)?.next;
      // A list that does not move on is not followed.
      if (!(Number(next) > from)) break;
    }
    return { items, complete: next === undefined };
  }
}
