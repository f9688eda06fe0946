import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { logIn } from './browser.ts';
import { interact, sendPage } from './interaction.ts';
import { errorPage } from './pages.ts';
import { createProvider, INTERACTION_PATH, isLoopback } from './provider.ts';
import { issueScriptToken } from './script-token.ts';
import { createSigningKey, sign, type MintOptions } from './signing.ts';
import { createStore } from './store.ts';

const JWKS_PATH = '/jwks';

export interface IdentityProvider {
  issuer: string;
  jwksUri: string;
  /** A confidential client that may return to `/callback` on any loopback port. */
  adminClient: { id: string; secret: string };
  /** Signs any claims with the real key. `iss`, `sub`, `iat` and `exp` have defaults; undefined leaves one out. */
  mint: (claims: Record<string, unknown>, options?: MintOptions) => Promise<string>;
  logIn: typeof logIn;
  rotateKeys: (options: { keepOld: boolean }) => Promise<void>;
  /** While false, the key set answers 503. */
  setKeysAvailable: (available: boolean) => void;
  readonly keyFetches: number;
  close: () => Promise<void>;
}

/** Lets local browser clients, such as the MCP Inspector, register and log in. */
function allowLocalPages({ headers }: IncomingMessage, response: ServerResponse): void {
  if (!headers.origin || !isLoopback(headers.origin)) return;
  response.setHeader('access-control-allow-origin', headers.origin);
  response.setHeader('access-control-allow-headers', headers['access-control-request-headers'] ?? '');
  response.setHeader('vary', 'origin');
}

/** With no session, every login asks who you are, so that one browser can try each person. */
function forgetSession({ headers }: IncomingMessage): void {
  headers.cookie = headers.cookie
    ?.split(/; */)
    .filter((cookie) => !cookie.startsWith('_session'))
    .join('; ');
}

/** Starts a real OAuth 2.1 and OpenID Connect authorization server, on loopback only. */
export async function startIdentityProvider({ port = 0 }: { port?: number } = {}): Promise<IdentityProvider> {
  let signingKey = await createSigningKey();
  let published = [signingKey.jwk];
  let keysAvailable = true;
  let keyFetches = 0;

  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening');
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const adminClient = { id: 'gitlab-mcp-admin', secret: randomBytes(24).toString('hex') };
  const options = { issuer, adminClient, cookieKey: randomBytes(24).toString('hex'), store: createStore() };
  let provider = createProvider(options, published);
  const mint: IdentityProvider['mint'] = (claims, mintOptions) =>
    sign(signingKey, { iss: issuer, ...claims }, mintOptions);

  async function route(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { pathname } = new URL(request.url ?? '/', issuer);
    if (!isLoopback(`http://${request.headers.host}`)) return response.writeHead(421).end();
    allowLocalPages(request, response);
    if (request.method === 'OPTIONS') return response.writeHead(204).end();
    forgetSession(request);
    if (pathname === '/sandbox/token') return issueScriptToken(mint, request, response);
    if (pathname.startsWith(INTERACTION_PATH)) return interact(await provider, request, response);
    if (pathname === JWKS_PATH) {
      keyFetches++;
      if (!keysAvailable) return response.writeHead(503).end();
    }
    return (await provider).callback()(request, response);
  }

  server.on('request', (request, response) => {
    route(request, response).catch((error: Error & { error_description?: string }) => {
      if (response.headersSent) response.destroy();
      else sendPage(response, 400, errorPage(error.error_description ?? error.message));
    });
  });
  await provider;

  return {
    issuer,
    jwksUri: issuer + JWKS_PATH,
    adminClient,
    mint,
    logIn,
    async rotateKeys({ keepOld }) {
      signingKey = await createSigningKey();
      published = [signingKey.jwk, ...(keepOld ? published : [])];
      // A provider's keys are fixed, so a new one takes over the same clients and grants.
      provider = createProvider(options, published);
      await provider;
    },
    setKeysAvailable(available) {
      keysAvailable = available;
    },
    get keyFetches() {
      return keyFetches;
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
