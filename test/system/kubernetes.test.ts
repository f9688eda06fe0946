import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Valkey } from 'iovalkey';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox.ts';
import { startCluster } from '../support/cluster.ts';
import { imageConfig } from '../support/dockerfile.ts';
import { answers, auditKeys, freePort, MAIN, ROOT, useProcesses } from '../support/process.ts';
import { program, run } from '../support/programs.ts';
import { connect } from '../support/stack.ts';

const STRICT = ['--validate=strict', '--warnings-as-errors'];
const processes = useProcesses();
const { folder, start } = processes;
const keys = auditKeys();
const image = imageConfig();
let sandbox: Sandbox;
let kubectl: Awaited<ReturnType<typeof startCluster>>;

async function must(args: string[], input?: string) {
  const { ok, stdout, stderr } = await kubectl(['--namespace=gitlab-mcp', ...args], input);
  expect(ok, stderr).toBe(true);
  return stdout;
}
const get = async (...what: string[]) => JSON.parse(await must(['get', ...what, '--output=json']));
const podTemplate = async (name: string) => (await get('deployment', name)).spec.template;
const createPod = (template) =>
  kubectl(
    ['create', '--namespace=gitlab-mcp', ...STRICT, '--filename=-'],
    JSON.stringify({
      ...template,
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...template.metadata, generateName: 'test-' },
    }),
  );

async function secretData(name: string) {
  const entries = Object.entries<string>((await get('secret', name)).data);
  return Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}

/** Does a kubelet's part: a container's environment, arguments and mounted files, from what the cluster stores. */
async function containerOf(deployment: string, root: string) {
  const {
    containers: [container],
    volumes,
  } = (await podTemplate(deployment)).spec;
  const env: Record<string, string> = {};
  const expand = (text: string) => text.replace(/\$\((\w+)\)/g, (_, name) => env[name]);
  for (const { configMapRef } of container.envFrom ?? [])
    Object.assign(env, (await get('configmap', configMapRef.name)).data);
  for (const { name, value, valueFrom } of container.env ?? []) {
    const source = valueFrom?.secretKeyRef;
    env[name] = source ? (await secretData(source.name))[source.key] : expand(value);
  }
  for (const { name, mountPath } of container.volumeMounts ?? []) {
    const { secret, configMap } = volumes.find((volume) => volume.name === name);
    const files = secret
      ? await secretData(secret.secretName)
      : (await get('configmap', configMap.name)).data;
    mkdirSync(join(root, mountPath), { recursive: true });
    for (const [file, text] of Object.entries<string>(files))
      writeFileSync(join(root, mountPath, file), text);
    for (const [setting, value] of Object.entries(env))
      if (value.startsWith(`${mountPath}/`)) env[setting] = join(root, value);
  }
  return { ...container, env, args: container.args?.map(expand) };
}

beforeAll(async () => {
  [sandbox, kubectl] = await Promise.all([startSandbox(), startCluster(processes)]);
  await must(['apply', ...STRICT, '--filename', join(ROOT, 'k8s/overlays/production/namespace.yaml')]);
  // A controller would make it.
  await must(['create', 'serviceaccount', 'default']);
  const secrets = {
    'gitlab-token': sandbox.gitlab.adminToken,
    'audit-signing-key': keys.privateKey,
    'valkey-password': 'p'.repeat(32),
  };
  await must([
    'create',
    'secret',
    'generic',
    'gitlab-mcp',
    ...Object.entries(secrets).map((pair) => `--from-literal=${pair.join('=')}`),
  ]);
});
afterAll(() => sandbox?.close());

test('the base is valid alone', async () => {
  expect(
    await must(['apply', ...STRICT, '--dry-run=server', '--kustomize', join(ROOT, 'k8s/base')]),
  ).toContain('deployment.apps/gitlab-mcp created');
});

describe.each([
  { title: 'the production overlay', valkey: false },
  { title: 'the production overlay with Valkey', valkey: true },
])('$title', ({ title, valkey }) => {
  const root = join(folder, title);

  beforeAll(async () => {
    cpSync(join(ROOT, 'k8s'), root, { recursive: true });
    const overlay = join(root, 'overlays/production');
    const file = join(overlay, 'kustomization.yaml');
    if (valkey) writeFileSync(file, readFileSync(file, 'utf8').replace(/^# (?=.*components)/gm, ''));
    await must(['apply', ...STRICT, '--kustomize', overlay]);
  });

  test('every pod is admitted at the restricted level, and one that may gain privileges is not', async () => {
    const { items } = await get('deployments');
    expect(items).toHaveLength(valkey ? 2 : 1);
    for (const {
      spec: { template },
    } of items) {
      expect(await createPod(template)).toMatchObject({ ok: true });
      // The baseline level would let this pass.
      template.spec.containers[0].securityContext.allowPrivilegeEscalation = true;
      expect((await createPod(template)).stderr).toContain('violates PodSecurity "restricted');
    }
  });

  test('the server works with the settings that it renders', async () => {
    const container = await containerOf('gitlab-mcp', root);
    const rendered = { ...image.env, ...container.env };
    const portOf = (name: string) => `${container.ports.find((each) => each.name === name).containerPort}`;
    expect([portOf('http'), portOf('admin')]).toEqual([rendered.PORT, rendered.ADMIN_PORT]);

    const [port, adminPort, valkeyPort] = await Promise.all([freePort(), freePort(), freePort()]);
    const env = {
      ...rendered,
      HOST: '127.0.0.1',
      PORT: `${port}`,
      ADMIN_HOST: '127.0.0.1',
      ADMIN_PORT: `${adminPort}`,
      GITLAB_URL: sandbox.gitlab.url,
      MCP_OAUTH_ISSUER: sandbox.identity.issuer,
      EGRESS_ALLOWED_CIDRS: '127.0.0.1/32',
    };
    if (valkey) {
      const { args } = await containerOf('gitlab-mcp-valkey', root);
      const store = start(program('valkey-server'), [
        ...args,
        '--bind',
        '127.0.0.1',
        '--port',
        `${valkeyPort}`,
      ]);
      await store.until(() => store.output.stdout.includes('Ready to accept connections'));
      const { metadata, spec } = await get('service', 'gitlab-mcp-valkey');
      env.VALKEY_URL = env.VALKEY_URL.replace(
        `@${metadata.name}:${spec.ports[0].port}`,
        `@127.0.0.1:${valkeyPort}`,
      );
      expect(new URL(env.VALKEY_URL).hostname).toBe('127.0.0.1');
    }
    const origin = `http://127.0.0.1:${port}`;
    const server = start(process.execPath, [MAIN], { env });
    for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe']) {
      expect(container[probe].httpGet.port).toBe('http');
      await server.until(() => answers(origin + container[probe].httpGet.path));
    }

    const token = await sandbox.identity.mint({ aud: env.MCP_PUBLIC_URL, scope: 'gitlab.read' });
    const { ok, client } = await connect(`${origin}/mcp`, token);
    expect(await ok('list_projects')).toContain('acme/');
    await client.close();
    for (const { path } of (await get('ingress', 'gitlab-mcp')).spec.rules[0].http.paths.slice(1))
      expect(await (await fetch(origin + path)).json()).toMatchObject({ resource: env.MCP_PUBLIC_URL });
    expect(await answers(`http://127.0.0.1:${adminPort}/metrics`)).toBe(true);
    if (valkey) {
      const store = new Valkey(env.VALKEY_URL.replace('valkey:', 'redis:'));
      expect(await store.dbsize().finally(() => store.disconnect())).toBeGreaterThan(0);
    }

    expect(server.output.stderr).not.toMatch(/"level":"?(40|50|warn|error)/);
    expect(await server.stop()).toBe(0);
    writeFileSync(join(root, 'audit.pub'), keys.publicKey);
    const verify = [MAIN, 'audit', 'verify', '-', '--json', '--public-key', join(root, 'audit.pub')];
    const report = JSON.parse(await run(process.execPath, verify, { input: server.output.stdout }));
    expect(report).toMatchObject({ signaturesChecked: true, chains: [{ closed: true }] });
  });
});

test('the Ingress routes the endpoint and its metadata on the public host, and cannot reach the admin port', async () => {
  const { MCP_PUBLIC_URL } = (await containerOf('gitlab-mcp', folder)).env;
  const { host, pathname } = new URL(MCP_PUBLIC_URL);
  const backend = { service: { name: 'gitlab-mcp', port: { name: 'http' } } };
  const metadata = '/.well-known/oauth-protected-resource';
  expect((await get('ingress', 'gitlab-mcp')).spec).toMatchObject({
    tls: [{ hosts: [host] }],
    rules: [
      { host, http: { paths: [pathname, metadata, metadata + pathname].map((path) => ({ path, backend })) } },
    ],
  });
  expect((await get('service', 'gitlab-mcp')).spec.ports).toMatchObject([
    { name: 'http', targetPort: 'http' },
  ]);
});

test('every selector finds pods', async () => {
  const { items } = await get('services,networkpolicies,poddisruptionbudgets');
  for (const { kind, metadata, spec } of items) {
    const labels = spec.podSelector?.matchLabels ?? spec.selector.matchLabels ?? spec.selector;
    const selector = Object.entries(labels).map((pair) => pair.join('='));
    expect(
      (await get('pods', `--selector=${selector.join()}`)).items,
      `${kind} ${metadata.name}`,
    ).not.toEqual([]);
  }
});

test('a misspelt field would have been refused', async () => {
  const manifest = readFileSync(join(ROOT, 'k8s/base/deployment.yaml'), 'utf8').replace(
    'readOnlyRoot',
    'readonlyRoot',
  );
  const { stderr } = await kubectl(['create', ...STRICT, '--dry-run=server', '--filename=-'], manifest);
  expect(stderr).toContain('unknown field');
});
