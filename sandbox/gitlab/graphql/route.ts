import { isActive, presentedSecret } from '../http/authenticate.ts';
import { type Call, type Json, Reply } from '../http/call.ts';
import { ApiError } from '../http/errors.ts';
import { Params } from '../http/params.ts';
import type { Router } from '../http/router.ts';
import type { Token } from '../model/types.ts';
import { GraphQLError, notAvailable, operationsOf } from './operations.ts';

const MAX_QUERY_CHARACTERS = 10_000;

const errorsOf = (message: string): Json => ({ errors: [{ message }] });

/** Sudo plays no part: the token's own user acts. */
function tokenOf({ gitlab, request, params }: Call): Token | undefined {
  const secret = presentedSecret(request, params);
  if (secret === undefined) return undefined;
  const token = gitlab.tokens.get(secret);
  const mayQuery = token?.scopes.some((scope) => scope === 'api' || scope === 'read_api');
  if (token && mayQuery && isActive(token) && token.user.state === 'active') return token;
  throw new ApiError(401, errorsOf('Invalid token'));
}

/** A document without a name goes by its first field, as `issueMove`, and a query by two, as `project.workItems`. */
function identify(document: string): { kind?: string; name: string } {
  const [, kind, name] = /^\s*(query|mutation)\b\s*(\w+)?/.exec(document) ?? [];
  const fields = [...document.matchAll(/\{\s*(?:\w+:\s*)?(\w+)/g)].map(([, field]) => field);
  return { kind, name: name ?? fields.slice(0, kind === 'mutation' ? 1 : 2).join('.') };
}

async function execute(call: Call): Promise<Json> {
  const token = tokenOf(call);
  const document = call.params.string('query') ?? '';
  if (document.length > MAX_QUERY_CHARACTERS) throw new ApiError(422, errorsOf('Query too large'));
  const { kind, name } = identify(document);
  const resolve = operationsOf(call.gitlab).get(name);
  try {
    if (!resolve) throw new GraphQLError(`The stand-in has no operation named "${name}"`);
    if (kind === 'mutation' && !token?.scopes.includes('api')) throw notAvailable();
    const params = call.params.object('variables') ?? new Params({});
    return { data: await resolve({ ...call, token, user: token?.user, params }, document) };
  } catch (error) {
    if (error instanceof GraphQLError) return errorsOf(error.message);
    const isHidden = error instanceof ApiError && [403, 404].includes(error.status);
    if (isHidden) return errorsOf(notAvailable().message);
    throw error;
  }
}

export function graphqlRoute(api: Router): void {
  api.post('/api/graphql', async (call) => new Reply(200, await execute(call)));
}
