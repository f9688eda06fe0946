import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline, Readable } from 'node:stream';
import type { Instance } from '../model/instance.ts';
import { bodyOf } from './content.ts';
import type { Content } from './types.ts';

export interface ObjectStore {
  url: string;
  /** What it was sent, oldest first. A GitLab token here is a leak. */
  requests: { path: string; headers: IncomingHttpHeaders }[];
  close: () => void;
}

const signed = (): { url: string; objects: Map<string, Content> } => ({ url: '', objects: new Map() });

/** A signed address, good for one read. */
export function signedUrl(gitlab: Instance, content: Content): string {
  const { url, objects } = gitlab.state.of(signed);
  const target = `/artifacts/${gitlab.nextId('object')}?X-Amz-Expires=600&X-Amz-Signature=${randomUUID()}`;
  objects.set(target, content);
  return url + target;
}

export async function startObjectStore(gitlab: Instance): Promise<ObjectStore> {
  const store = gitlab.state.of(signed);
  const requests: ObjectStore['requests'] = [];
  const server = createServer(({ url: path = '', headers }, response) => {
    requests.push({ path, headers });
    const content = store.objects.get(path);
    store.objects.delete(path);
    if (content === undefined)
      return void response
        .writeHead(403, { 'content-type': 'application/xml' })
        .end('<Error><Code>AccessDenied</Code></Error>');
    const body = bodyOf(content);
    response.setHeader('content-type', 'application/octet-stream');
    if (body instanceof Readable) pipeline(body, response, () => {});
    else response.end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  store.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url: store.url, requests, close: () => server.close().closeAllConnections() };
}
