import type { Instance } from '../model/instance.ts';
import type { Token, User } from '../model/types.ts';
import { type ApiRequest, type Call, Reply } from './call.ts';
import { ApiError, forbidden, found, invalidParameter, unauthorized } from './errors.ts';
import { nestFields, Params, parseBody } from './params.ts';
import type { Router } from './router.ts';

const isRead = ({ method }: ApiRequest): boolean => method === 'GET' || method === 'HEAD';

export async function dispatch(gitlab: Instance, router: Router, request: ApiRequest): Promise<Reply> {
  try {
    const route = router.match(request.method, request.path);
    if (!route) throw new ApiError(404, { error: '404 Not Found' });
    const body = await parseBody(request.body, request.headers['content-type']);
    const params = new Params({ ...nestFields(request.query), ...body, ...route.values });
    const token = authenticate(gitlab, request, params);
    const user = actingUser(
      gitlab,
      token,
      params.string('sudo') ?? (request.headers.sudo as string | undefined),
    );
    if (user && user.state !== 'active') throw forbidden('Your account has been blocked.');
    const call: Call = { gitlab, request, params, token, user, replyHeaders: {} };
    const result = await route.handler(call);
    if (result instanceof Reply)
      return new Reply(result.status, result.body, { ...call.replyHeaders, ...result.headers });
    if (result === undefined) return new Reply(204);
    return new Reply(request.method === 'POST' ? 201 : 200, result, call.replyHeaders);
  } catch (error) {
    const known = error instanceof URIError ? invalidParameter('path is invalid') : error;
    if (known instanceof ApiError) return new Reply(known.status, known.body, known.headers);
    return new Reply(500, { message: `500 Internal Server Error: ${String(error)}` });
  }
}

function authenticate(gitlab: Instance, request: ApiRequest, params: Params): Token | undefined {
  const secret =
    params.string('private_token') ??
    (request.headers['private-token'] as string | undefined) ??
    request.headers.authorization?.replace(/^Bearer /i, '');
  if (secret === undefined && isRead(request)) return undefined;
  const token = gitlab.tokens.get(secret ?? '');
  if (!token) throw unauthorized();
  if (token.revoked) throw invalidToken('Token was revoked. You have to re-authorize from the user.');
  if (Date.parse(token.expiresAt) <= Date.now()) {
    throw invalidToken('Token is expired. You can either do re-authorization or token refresh.');
  }
  const accepted = acceptedScopes(request);
  const ownToken = request.path === '/personal_access_tokens/self';
  if (!ownToken && !accepted.some((scope) => token.scopes.includes(scope))) throw insufficientScope(accepted);
  return token;
}

function acceptedScopes(request: ApiRequest): string[] {
  if (!isRead(request)) return ['api'];
  if (/^\/(users?|version|metadata)\b/.test(request.path)) return ['read_user', 'api', 'read_api'];
  return request.path.includes('/repository/files/')
    ? ['read_repository', 'api', 'read_api']
    : ['api', 'read_api'];
}

function actingUser(gitlab: Instance, token: Token | undefined, sudo: string | undefined): User | undefined {
  if (!sudo) return token?.user;
  if (!token) throw unauthorized();
  if (!token.user.admin) throw forbidden('Must be admin to use sudo');
  if (!token.scopes.includes('sudo')) throw insufficientScope(['sudo']);
  return found(gitlab.user(sudo), `User with ID or username '${sudo}'`);
}

const invalidToken = (description: string): ApiError =>
  new ApiError(401, { error: 'invalid_token', error_description: description });

const insufficientScope = (scopes: string[]): ApiError =>
  new ApiError(403, {
    error: 'insufficient_scope',
    error_description: 'The request requires higher privileges than provided by the access token.',
    scope: scopes.join(' '),
  });
