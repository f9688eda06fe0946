import type { Socket } from 'node:net';
import type * as Undici from 'undici';
import { networkFailure } from './failures.ts';
import { portOf, type Proxy, proxyRefusal } from './proxy.ts';
import { Client } from './undici.ts';

/** A socket to `url` through the proxy's CONNECT. `toProxy` says how to reach the proxy. */
export async function openTunnel(url: URL, proxy: Proxy, toProxy: Undici.Client.Options): Promise<Socket> {
  const authority = `${url.hostname}:${portOf(url)}`;
  const client = new Client(proxy.url, toProxy);
  try {
    const { statusCode, socket } = await client.connect({
      path: authority,
      headers: { ...proxy.headers, host: authority },
    });
    if (statusCode === 200) return socket as Socket;
    socket.on('error', () => {}).destroy();
    throw proxyRefusal(proxy, url, statusCode);
  } catch (error) {
    throw networkFailure(error, `the proxy ${proxy.url.host}`, false);
  } finally {
    void client.destroy();
  }
}
