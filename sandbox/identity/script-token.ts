import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { findPerson, PEOPLE } from './people.ts';
import { isLoopback, RESOURCE_SCOPES, TOKEN_SECONDS } from './provider.ts';

/** `curl ISSUER/sandbox/token -d resource=URL [-d username=bob] [-d scope=gitlab.read]`: a token without a browser. */
export async function issueScriptToken(
  mint: (claims: Record<string, unknown>) => Promise<string>,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const form = new URLSearchParams(await text(request));
  const person = findPerson(form.get('username') ?? 'alice');
  const resource = form.get('resource') ?? '';
  const scope = form.get('scope') ?? RESOURCE_SCOPES.join(' ');
  response.setHeader('content-type', 'application/json').setHeader('cache-control', 'no-store');
  if (!person || !isLoopback(resource)) {
    const usage = `Post a form with resource (the MCP server's loopback URL), and optionally scope and username (${PEOPLE.map(({ sub }) => sub).join(', ')}).`;
    response.writeHead(400).end(JSON.stringify({ error: 'invalid_request', error_description: usage }));
    return;
  }
  const token = await mint({ ...person, aud: resource, scope, client_id: 'sandbox-script' });
  response.end(
    JSON.stringify({ access_token: token, token_type: 'Bearer', expires_in: TOKEN_SECONDS, scope }),
  );
}
