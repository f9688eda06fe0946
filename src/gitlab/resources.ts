import { at, type Query } from './endpoint.ts';
import { jsonOf, type Send } from './rest.ts';
import type { GitLabRequest } from './transport.ts';

type Resources = typeof import('./gitbeaker.ts');

/** A resource's methods that take a project first, without it. The caller names the reply's shape. */
type Bound<Resource> = {
  [Name in keyof Resource as Name extends `all${string}` ? never : Name]: Resource[Name] extends (
    project: number,
    ...rest: infer Rest
  ) => unknown
    ? <Reply = unknown>(...rest: Rest) => Promise<Reply>
    : never;
};

export type ProjectResources = {
  [Name in keyof Resources]: Bound<InstanceType<Resources[Name]>>;
};

interface RequesterOptions {
  searchParams?: Query;
  body?: Record<string, unknown>;
}

/** gitbeaker takes camelCase options. Only the top level is ours to rename: deeper keys may be users' data. */
function snakeCased<Value>(options: Record<string, Value>): Record<string, Value> {
  return Object.fromEntries(
    Object.entries(options).map(([key, value]) => [
      key.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`),
      value,
    ]),
  );
}

/** Replaces gitbeaker's requester, which resends writes and forwards the token on redirects. */
function requesterOn(send: Send, prefix: string): object {
  const verb = (method: GitLabRequest['method']) => async (path: string, options: RequesterOptions) => {
    if (!`${path}/`.startsWith(`${prefix}/`) || options.body instanceof FormData) {
      throw new Error(`gitbeaker built a request that a project handle does not send: ${method} ${path}`);
    }
    const { searchParams, body } = options;
    const request = { method, path, query: snakeCased(searchParams ?? {}), body: body && snakeCased(body) };
    const response = await send(request);
    // Without a Link header gitbeaker cannot page on by itself.
    return { body: jsonOf(response, request), status: response.status, headers: {} };
  };
  return {
    get: verb('GET'),
    post: verb('POST'),
    put: verb('PUT'),
    patch: verb('PATCH'),
    delete: verb('DELETE'),
  };
}

/** gitbeaker's resources for one project. The library is loaded by the first use, which keeps the start short. */
export function projectResources(send: Send, projectId: number | string): ProjectResources {
  type Methods = Record<string, (...all: unknown[]) => unknown>;
  async function invoke(name: keyof Resources, method: string, rest: unknown[]): Promise<unknown> {
    const Resource = (await import('./gitbeaker.ts'))[name] as unknown as new (options: object) => Methods;
    const requesterFn = (): object => requesterOn(send, at`projects/${projectId}`);
    return new Resource({ requesterFn, queryTimeout: null })[method]!(projectId, ...rest);
  }
  const bind = (name: keyof Resources): object =>
    new Proxy(
      {},
      {
        get:
          (_, method: string) =>
          (...rest: unknown[]) =>
            invoke(name, method, rest),
      },
    );
  return new Proxy({} as ProjectResources, { get: (_, name) => bind(name as keyof Resources) });
}
