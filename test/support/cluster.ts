import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, type useProcesses } from './process.ts';
import { attempt, program } from './programs.ts';

/** A real Kubernetes API server on loopback, with no nodes and no controllers. Gives its kubectl. */
export async function startCluster({ folder, start }: ReturnType<typeof useProcesses>) {
  const flags = (values: Record<string, unknown>) =>
    Object.entries(values).map((pair) => `--${pair.join('=')}`);
  const file = (name: string, text: string) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const ports = await Promise.all([freePort(), freePort(), freePort()]);
  const store = `http://127.0.0.1:${ports[0]}`;
  const peer = `http://127.0.0.1:${ports[1]}`;
  start(
    program('etcd'),
    flags({
      'data-dir': join(folder, 'etcd'),
      'listen-client-urls': store,
      'advertise-client-urls': store,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    }),
  );

  const token = randomUUID();
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const key = file('accounts.key', privateKey.export({ type: 'pkcs8', format: 'pem' }).toString());
  const server = start(
    program('kube-apiserver'),
    flags({
      'etcd-servers': store,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': ports[2],
      'cert-dir': folder,
      'token-auth-file': file('tokens.csv', `${token},admin,1,system:masters\n`),
      'service-account-issuer': 'https://127.0.0.1',
      'service-account-key-file': key,
      'service-account-signing-key-file': key,
    }),
  );

  const access = flags({
    // An empty one, so that the user's own cluster is never touched.
    kubeconfig: file('kubeconfig', ''),
    'cache-dir': join(folder, 'kubectl'),
    server: `https://127.0.0.1:${ports[2]}`,
    'certificate-authority': join(folder, 'apiserver.crt'),
    token,
  });
  const kubectl = (args: string[], input?: string) =>
    attempt(program('kubectl'), [...access, ...args], { input });
  await server.until(async () => (await kubectl(['get', '--raw', '/readyz'])).ok);
  return kubectl;
}
