import { randomUUID } from 'node:crypto';
import { isIP } from 'node:net';
import { generate } from 'selfsigned';

const DAY_MS = 86_400_000;

/** A private certificate authority. `issue` gives the `key` and `cert` options of a TLS server. */
export async function createAuthority() {
  const common = {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - 2 * DAY_MS),
  } as const;
  const root = await generate([{ name: 'commonName', value: `Test CA ${randomUUID()}` }], {
    ...common,
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, critical: true },
    ],
  });
  return {
    pem: root.cert,
    async issue(hosts: string[], { expired = false } = {}) {
      const altNames = hosts.map((host) =>
        isIP(host) ? { type: 7 as const, ip: host } : { type: 2 as const, value: host },
      );
      const leaf = await generate([{ name: 'commonName', value: 'Test server' }], {
        ...common,
        notAfterDate: new Date(Date.now() + (expired ? -DAY_MS : DAY_MS)),
        ca: { key: root.private, cert: root.cert },
        extensions: [{ name: 'subjectAltName', altNames }],
      });
      return { key: leaf.private, cert: leaf.cert };
    },
  };
}
