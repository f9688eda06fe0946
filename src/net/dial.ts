import type { LookupFunction, Socket } from 'node:net';
import { createSecureContext, rootCertificates } from 'node:tls';
import { promisify } from 'node:util';
import type * as Undici from 'undici';
import { hostOf } from './addresses.ts';
import { portOf, type Proxy } from './proxy.ts';
import { openTunnel } from './tunnel.ts';
import { buildConnector } from './undici.ts';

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
  const secureContext = extraCa ? createSecureContext({ ca: [...rootCertificates, extraCa] }) : undefined;

  function dialer(url: URL, lookup?: LookupFunction, tunnel?: Dial): Dial {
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
    return async () => promisify(connect)({ ...target, httpSocket: await tunnel?.() }) as Promise<Socket>;
  }

  return {
    direct: dialer,
    tunnelled: (url, proxy, dialProxy) =>
      dialer(url, undefined, () =>
        openTunnel(url, proxy, { connect: connectorOf(dialProxy), headersTimeout: CONNECT_TIMEOUT_MS }),
      ),
  };
}

/** A `Dial` in the form that undici takes. */
export function connectorOf(dial: Dial): Undici.buildConnector.connector {
  return (_options, callback) => {
    dial().then(
      (socket) => callback(null, socket),
      (error: Error) => callback(error, null),
    );
  };
}
