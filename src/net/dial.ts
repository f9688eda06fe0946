import type { LookupFunction, Socket } from 'node:net';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import buildConnector from 'undici/lib/core/connect.js';
import { hostOf } from './addresses.ts';
import { isUntrusted } from './failures.ts';
import { portOf, type Proxy } from './proxy.ts';

const CONNECT_TIMEOUT_MS = 10_000;
/** Node's 250 ms gives up on a distant host that works, for an address family that may not. */
const ADDRESS_ATTEMPT_MS = 2000;

/** Opens one connection, with TLS where the URL asks for it. */
export type Dial = () => Promise<Socket>;

export interface Dialer {
  /** The socket connects to the addresses that `lookup` gives, and resolves nothing itself. */
  direct(url: URL, lookup: LookupFunction): Dial;
  tunnelled(url: URL, proxy: Proxy, dialProxy: Dial): Dial;
}

export function createDialer(extraCa: string | undefined): Dialer {
  let extraTrust: SecureContext | undefined;

  function dialer(url: URL, lookup?: LookupFunction, tunnel?: Dial): Dial {
    const attempt = (secureContext?: SecureContext): Dial => {
      const connect = buildConnector({
        lookup,
        secureContext,
        // Stated, so that NODE_TLS_REJECT_UNAUTHORIZED=0 has no say.
        rejectUnauthorized: true,
        timeout: CONNECT_TIMEOUT_MS,
        autoSelectFamily: true,
        autoSelectFamilyAttemptTimeout: ADDRESS_ATTEMPT_MS,
      });
      const target = { host: url.host, hostname: hostOf(url), protocol: url.protocol, port: portOf(url) };
      return async () => {
        const httpSocket = await tunnel?.();
        return new Promise((resolve, reject) => {
          connect({ ...target, httpSocket }, (error, socket) => (error ? reject(error) : resolve(socket)));
        });
      };
    };
    const withNodeTrust = attempt();
    if (!extraCa || url.protocol !== 'https:') return withNodeTrust;
    extraTrust ??= createSecureContext({ ca: [...rootCertificates, extraCa] });
    const withExtraTrust = attempt(extraTrust);
    // A list of authorities replaces NODE_EXTRA_CA_CERTS, and Node 20 cannot list what that holds.
    return () =>
      withExtraTrust().catch((error: unknown) =>
        isUntrusted(error) ? withNodeTrust() : Promise.reject(error),
      );
  }

  return {
    direct: dialer,
    tunnelled: (url, proxy, dialProxy) =>
      dialer(url, undefined, async () =>
        (await import('./tunnel.ts')).openTunnel(url, proxy, {
          connect: connectorOf(dialProxy),
          headersTimeout: CONNECT_TIMEOUT_MS,
        }),
      ),
  };
}

/** A `Dial` in the form that undici takes. */
export function connectorOf(dial: Dial): buildConnector.connector {
  return (_options, callback) => {
    dial().then(
      (socket) => callback(null, socket),
      (error: Error) => callback(error, null),
    );
  };
}
