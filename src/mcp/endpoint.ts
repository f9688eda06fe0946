import {
  type AuthInfo,
  classifyInboundRequest,
  createMcpHandler,
  type InboundClassificationOutcome,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type Server,
  SUPPORTED_PROTOCOL_VERSIONS,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { DirectTransport } from './direct.ts';
import { type Exchange, MODERN_REVISION, type ServerFactory } from './server.ts';

const LEGACY = 'legacy';

export interface Posted {
  body: unknown;
  headers: { version?: string; method?: string; name?: string };
  exchange: Exchange;
  /** Gets the notifications that come before the response. */
  notify: (notification: JSONRPCMessage) => void;
}

export interface Answer {
  status: number;
  /** Empty for an accepted notification. */
  json: string;
}

/** The protocol revision of one well-formed `tools/call`. Anything else is left to the SDK's own checks. */
function directRevision({ body, headers }: Posted, route: InboundClassificationOutcome): string | undefined {
  const { method, params } = body as JSONRPCRequest;
  if (method !== 'tools/call') return undefined;
  if (route.kind === 'legacy') {
    const supported = headers.version === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(headers.version);
    return route.reason === 'no-claim' && supported ? LEGACY : undefined;
  }
  const agrees =
    headers.version === MODERN_REVISION && headers.method === method && headers.name === params?.name;
  return route.kind === 'modern' && route.messageKind === 'request' && agrees ? MODERN_REVISION : undefined;
}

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

/** Answers a POST of either protocol era, always with JSON, so that HTTP can choose the status and the framing. */
export function createEndpoint(createServer: ServerFactory): (posted: Posted) => Promise<Answer> {
  function newServer(): Server {
    const server = createServer((context) => context.http?.authInfo?.extra?.exchange as Exchange);
    // The exchange's signal cancels. The SDK would instead leave a cancelled request's POST unanswered.
    server.removeNotificationHandler('notifications/cancelled');
    return server;
  }
  const direct = {
    [LEGACY]: new DirectTransport(newServer(), { era: 'legacy' }),
    [MODERN_REVISION]: new DirectTransport(newServer(), { era: 'modern', revision: MODERN_REVISION }),
  };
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
    const { body, headers, exchange } = posted;
    // The gate checks the token. The SDK only carries the exchange to it.
    const authInfo: AuthInfo = { token: '', clientId: '', scopes: [], extra: { exchange } };
    const route = classifyInboundRequest({
      httpMethod: 'POST',
      protocolVersionHeader: headers.version,
      mcpMethodHeader: headers.method,
      mcpNameHeader: headers.name,
      body,
    });
    const revision = route.kind === 'reject' ? undefined : directRevision(posted, route);
    if (revision) {
      const transport = direct[revision as keyof typeof direct];
      return {
        status: 200,
        json: JSON.stringify(await transport.call(body as JSONRPCRequest, authInfo, posted.notify)),
      };
    }
    const serve = route.kind === 'legacy' ? serveLegacy : modern.fetch;
    const response = await serve(webRequest(posted), { parsedBody: body, authInfo });
    return { status: response.status, json: await response.text() };
  };
}
