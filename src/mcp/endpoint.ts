import {
  type AuthInfo,
  classifyInboundRequest,
  createMcpHandler,
  type InboundClassificationOutcome,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  PROTOCOL_VERSION_META_KEY,
  type Server,
  SUPPORTED_PROTOCOL_VERSIONS,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { DirectTransport } from './direct.ts';
import { type Exchange, MODERN_REVISION, type ServerFactory } from './server.ts';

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

/** A well-formed `tools/call` of the 2025 era. It is the commonest request, and the SDK's classifier takes three parses to say so. */
function isLegacyCall({ body, headers: { version } }: Posted): boolean {
  const { method, params } = (body ?? {}) as JSONRPCRequest;
  if (method !== 'tools/call' || params?._meta?.[PROTOCOL_VERSION_META_KEY] !== undefined) return false;
  return (version === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(version)) && isJSONRPCRequest(body);
}

/** One of the 2026 era whose headers plainly agree with it. Anything else is left to the SDK's own checks. */
function isModernCall({ headers }: Posted, route: InboundClassificationOutcome): boolean {
  if (route.kind !== 'modern' || route.messageKind !== 'request') return false;
  const { method, params } = route.message;
  return (
    method === 'tools/call' &&
    headers.version === MODERN_REVISION &&
    headers.method === method &&
    headers.name === params?.name
  );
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
    legacy: new DirectTransport(newServer(), { era: 'legacy' }),
    modern: new DirectTransport(newServer(), { era: 'modern', revision: MODERN_REVISION }),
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
    const call = async (transport: DirectTransport): Promise<Answer> => ({
      status: 200,
      json: JSON.stringify(await transport.call(body as JSONRPCRequest, authInfo, posted.notify)),
    });
    if (isLegacyCall(posted)) return call(direct.legacy);
    const route = classifyInboundRequest({
      httpMethod: 'POST',
      protocolVersionHeader: headers.version,
      mcpMethodHeader: headers.method,
      mcpNameHeader: headers.name,
      body,
    });
    if (isModernCall(posted, route)) return call(direct.modern);
    const serve = route.kind === 'legacy' ? serveLegacy : modern.fetch;
    const response = await serve(webRequest(posted), { parsedBody: body, authInfo });
    return { status: response.status, json: await response.text() };
  };
}
