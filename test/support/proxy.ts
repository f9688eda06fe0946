import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';

interface ProxyOptions {
  /** The only ports it connects to, always on 127.0.0.1, whatever host is asked for. Others get 403. */
  ports: number[];
  /** `user:password` */
  credentials?: string;
  tls?: { key: string; cert: string };
}

/** A real forward proxy: CONNECT tunnels and plain HTTP. `seen` lists what it was asked for. */
export async function startProxy({ ports, credentials, tls }: ProxyOptions) {
  const seen: string[] = [];
  const sockets = new Set<net.Socket>();
  const server = tls ? https.createServer(tls) : http.createServer();

  function refusalOf(request: http.IncomingMessage, port: number) {
    seen.push(`${request.method} ${request.url}`);
    if (credentials && request.headers['proxy-authorization'] !== `Basic ${btoa(credentials)}`) return 407;
    return ports.includes(port) ? undefined : 403;
  }

  server.on('connection', (socket) => sockets.add(socket));
  server.on('request', (request, response) => {
    const url = new URL(request.url);
    const refusal = refusalOf(request, Number(url.port));
    if (refusal) return void response.writeHead(refusal).end();
    const { 'proxy-authorization': _, ...headers } = request.headers;
    const target = { host: '127.0.0.1', port: url.port, path: url.pathname + url.search };
    const onward = http.request({ ...target, method: request.method, headers, agent: false }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('connect', (request, client) => {
    const port = Number(request.url.split(':').at(-1));
    const refusal = refusalOf(request, port);
    client.on('error', () => {});
    if (refusal) return void client.end(`HTTP/1.1 ${refusal} Refused\r\n\r\n`);
    const onward = net.connect(port, '127.0.0.1', () => {
      client.write('HTTP/1.1 200 Connection established\r\n\r\n');
      client.pipe(onward).pipe(client);
    });
    sockets.add(onward.on('error', () => client.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    port: (server.address() as net.AddressInfo).port,
    seen,
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
