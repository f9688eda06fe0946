import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Provider } from 'oidc-provider';
import { loginPage } from './pages.ts';
import { findPerson } from './people.ts';

export function sendPage(response: ServerResponse, status: number, html: string): void {
  response
    .writeHead(status, {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    })
    .end(html);
}

/** Shows the page that picks a person, and takes its answer as both login and consent. */
export async function interact(
  provider: Provider,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const details = await provider.interactionDetails(request, response);
  const params = details.params as {
    client_id: string;
    redirect_uri: string;
    scope?: string;
    resource?: string | string[];
  };
  const { client_id: clientId, scope = '', resource = [] } = params;
  if (request.method !== 'POST') {
    const client = await provider.Client.find(clientId);
    return sendPage(
      response,
      200,
      loginPage(client?.clientName ?? clientId, scope.split(' '), params.redirect_uri),
    );
  }
  const person = findPerson(new URLSearchParams(await text(request)).get('username'));
  if (!person) return provider.interactionFinished(request, response, { error: 'access_denied' });

  const grant = new provider.Grant({ accountId: person.sub, clientId });
  grant.addOIDCScope(scope);
  for (const indicator of [resource].flat()) grant.addResourceScope(indicator, scope);
  await provider.interactionFinished(request, response, {
    login: { accountId: person.sub },
    consent: { grantId: await grant.save() },
  });
}
