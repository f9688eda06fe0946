import type { Call, Json } from '../http/call.ts';
import type { Instance } from '../model/instance.ts';
import { canSee } from '../model/permissions.ts';
import type { Project } from '../model/types.ts';

/** Gives an operation's `data`. `call.params` holds its variables, and `document` is its text. */
export type Resolver = (call: Call, document: string) => Json | Promise<Json>;

/** Becomes an entry of `errors`, in a reply with status 200. */
export class GraphQLError extends Error {}

const resolvers = (): Map<string, Resolver> => new Map();

/** The stand-in has no schema: it knows each query or mutation by its name, or else by its first fields. */
export const operationsOf = (gitlab: Instance): Map<string, Resolver> => gitlab.state.of(resolvers);

/** The project that `$fullPath` names. GitLab gives null, and no error, for one that is missing or hidden. */
export function projectAt({ gitlab, params, user }: Call, variable = 'fullPath'): Project | undefined {
  const project = gitlab.projectPaths.get(params.required(variable).toLowerCase());
  return project && canSee(user, project) ? project : undefined;
}

export const globalId = (type: string, id: number): string => `gid://gitlab/${type}/${id}`;

/** What a mutation answers when its object is missing or the user may not change it. */
export const notAvailable = (): GraphQLError =>
  new GraphQLError(
    "The resource that you are attempting to access does not exist or you don't have permission to perform this action",
  );
