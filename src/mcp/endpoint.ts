import {
  type AuthInfo,
  createMcpHandler,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import type { Gate } from '../gate/gate.ts';
import { answerPlainCall, eraOfPlainCall, type Posted, routeOf } from './direct.ts';
import type { ServerFactory } from './server.ts';
import type { Exchange } from './tool-call.ts';

export interface Answer {
  status: number;
  /** Empty for an accepted notification. */
  json: string;
}

type Endpoint = (posted: Posted) => Promise<Answer>;

function webRequest({ headers: { version, method, name } }: Posted): Request {
  const headers = new Headers({
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  });
  if (version !== undefined) headers.set('mcp-protocol-version', version);
  if (method !== undefined) headers.set('mcp-method', method);
  if (name !== undefined) headers.set('mcp-name', name);
  return new Request('http://localhost/mcp', { method: 'POST', headers });
}

/** The SDK's own path, for any message. */
export function createSdkEndpoint(createServer: ServerFactory): Endpoint {
  function newServer(): Server {
    const server = createServer((context) => context.http?.authInfo?.extra?.exchange as Exchange);
    // The exchange's signal cancels. The SDK would instead leave a cancelled request's POST unanswered.
    server.removeNotificationHandler('notifications/cancelled');
    return server;
  }
  // Nothing here ever changes, so there is nothing to subscribe to.
  const modern = createMcpHandler(newServer, { legacy: 'reject', maxSubscriptions: 0 });

  async function serveLegacy(
    request: Request,
    options: { parsedBody: unknown; authInfo: AuthInfo },
  ): Promise<Response> {
    const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
    await newServer().connect(transport);
    return transport.handleRequest(request, options).finally(() => transport.close());
  }

  return async (posted) => {
    // The gate checks the token. The SDK only carries the exchange to it.
    const authInfo: AuthInfo = { token: '', clientId: '', scopes: [], extra: { exchange: posted.exchange } };
    const serve = routeOf(posted).kind === 'legacy' ? serveLegacy : modern.fetch;
    const response = await serve(webRequest(posted), { parsedBody: posted.body, authInfo });
    return { status: response.status, json: await response.text() };
  };
}

/** Answers a POST of either protocol era, always with JSON, so that HTTP can choose the status and the framing. */
export function createEndpoint(gate: Gate, createServer: ServerFactory): Endpoint {
  const throughSdk = createSdkEndpoint(createServer);
  return async (posted) => {
    const era = eraOfPlainCall(posted);
    if (!era) return throughSdk(posted);
    return { status: 200, json: JSON.stringify(await answerPlainCall(gate, posted, era)) };
  };
}
