import { lookup as systemLookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import type { Dispatcher } from 'undici';
import { createAddressRules, hostOf } from './addresses.ts';
import { connectorOf, createDialer, type Dial } from './dial.ts';
import { networkFailure } from './failures.ts';
import { createProxyChooser, type Proxy } from './proxy.ts';
import type { NetOptions, Resolver } from './types.ts';
import { Pool } from './undici.ts';

const POOL_OPTIONS = {
  // A write on a socket that the server is just closing has an unknown outcome, so we always close first:
  // within the shortest common idle limit (5 s), or 2 s before the limit that a server announces.
  keepAliveTimeout: 4000,
  keepAliveTimeoutThreshold: 2000,
  keepAliveMaxTimeout: 30_000,
  // Each exchange has one deadline of its own.
  headersTimeout: 0,
  bodyTimeout: 0,
};

/** The way to one origin. */
export interface Route {
  url: URL;
  pool: Dispatcher;
  /** Plain HTTP is handed to a proxy request by request, since proxies seldom tunnel to port 80. */
  forwardedBy?: Proxy;
}

export interface Router {
  /** `configured` is false for an origin that another server named. */
  open(url: URL, configured: boolean): Route;
  /** Fails as a connection to a configured URL would, without connecting. */
  check(url: URL): Promise<void>;
}

export function createRouter(options: NetOptions): Router {
  const rules = createAddressRules(options);
  const proxyFor = createProxyChooser(options);
  const dialer = createDialer(options.extraCa);
  const resolve: Resolver = options.resolve ?? ((hostname) => systemLookup(hostname, { all: true }));

  const resolveAllowed: Resolver = async (host) => {
    const found = isIP(host) ? [{ address: host, family: isIP(host) }] : await resolve(host);
    const allowed = found.filter(({ address }) => rules.allows(address));
    if (allowed.length > 0 || found.length === 0) return allowed;
    throw rules.refusal(
      host,
      found.map(({ address }) => address),
    );
  };

  function throughProxy(url: URL, proxy: Proxy): Dial {
    const dialProxy = dialer.direct(proxy.url, lookupWith(resolve));
    if (url.protocol === 'https:') return dialer.tunnelled(url, proxy, dialProxy);
    return () =>
      dialProxy().catch((error: unknown) =>
        Promise.reject(networkFailure(error, `the proxy ${proxy.url.host}`, false)),
      );
  }

  return {
    open(url, configured) {
      const host = hostOf(url);
      const proxy = proxyFor(url);
      const dial = proxy ? throughProxy(url, proxy) : dialer.direct(url, lookupWith(resolveAllowed));
      // A socket looks up no literal, and a proxy resolves for itself: judge what the name alone tells.
      const evident = isIP(host) ? host : proxy && /(^|\.)localhost\.?$/.test(host) ? '127.0.0.1' : undefined;
      const barred = evident !== undefined && !(proxy && configured) && !rules.allows(evident);
      const connect = connectorOf(barred ? () => Promise.reject(rules.refusal(host, [evident])) : dial);
      return {
        url,
        pool: new Pool(url.origin, { ...POOL_OPTIONS, connect }),
        forwardedBy: url.protocol === 'http:' ? proxy : undefined,
      };
    },
    async check(url) {
      if (!proxyFor(url)) await resolveAllowed(hostOf(url));
    },
  };
}

/** Sockets that select the address family themselves always ask for the whole list. */
function lookupWith(resolve: Resolver): LookupFunction {
  return (hostname, _options, callback) => {
    resolve(hostname).then(
      (found) =>
        callback(
          found.length > 0 ? null : Object.assign(new Error('No address'), { code: 'ENOTFOUND' }),
          found,
        ),
      (error: Error) => callback(error, []),
    );
  };
}
