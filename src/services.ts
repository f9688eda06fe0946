import type { Logger } from 'pino';
import { type Audit, createAudit } from './audit/audit.ts';
import { parseApiKeys } from './auth/api-keys.ts';
import { type Authenticator, createAuthenticator } from './auth/authenticator.ts';
import { createChallenges } from './auth/challenge.ts';
import { metadataLocations } from './auth/metadata.ts';
import {
  type Config,
  enabledAccess,
  publicUrlOf,
  readText,
  resourceOf,
  scopesOf,
  secretsOf,
} from './config.ts';
import { type Catalogue, createCatalogue } from './gate/catalogue.ts';
import { createGate, type Gate } from './gate/gate.ts';
import { policyContext, type ServerPolicy } from './gate/rules.ts';
import { createUserFinder } from './gitlab/people.ts';
import { createTransport, type Transport } from './gitlab/transport.ts';
import { createGuardrails } from './guardrails/guardrails.ts';
import { createServerFactory, type ServerFactory } from './mcp/server.ts';
import { createMemoryBudget, type Holding } from './memory.ts';
import { createNet, type Net } from './net/net.ts';
import { type Allowlist, createAllowlist } from './policy/allowlist.ts';
import { openPolicy } from './policy/policy.ts';
import { watchPolicy } from './policy/watch.ts';
import { classesNeededFor, type Principal } from './principal.ts';
import type { Settings } from './settings.ts';
import { createState, type State } from './state/state.ts';
import { Telemetry } from './telemetry.ts';
import { TOOLSETS } from './tools/toolsets.ts';

/** Everything behind a transport, wired once. */
export interface Services {
  net: Net;
  transport: Transport;
  authenticator: Authenticator;
  allowlist: Allowlist;
  policy: { current(): ServerPolicy; lastError(): string | undefined };
  catalogue: Catalogue;
  state: State;
  audit: Audit;
  telemetry: Telemetry;
  holdMemory: () => Holding;
  gate: Gate;
  createServer: ServerFactory;
  /** Waits for the calls under way, then closes the audit chain and every connection. */
  close(): Promise<void>;
}

/** Beside the largest body, room for the most that one commit can edit. */
const SPARE_BYTES = 21 * 1024 * 1024;
const DESTINATIONS = ['GITLAB_URL', 'MCP_OAUTH_ISSUER', 'MCP_OAUTH_JWKS_URI', 'AUDIT_SINK_URL'] as const;

function extraCaOf({ EXTRA_CA_FILE }: Settings): string | undefined {
  return EXTRA_CA_FILE && readText(EXTRA_CA_FILE);
}

export function netFor(settings: Settings): Net {
  const oauth = settings.MCP_AUTH_MODE === 'oauth';
  // With the keys' address given, the issuer is only a name, which need not be reachable.
  const contacted = {
    ...settings,
    MCP_OAUTH_JWKS_URI: oauth ? settings.MCP_OAUTH_JWKS_URI : undefined,
    MCP_OAUTH_ISSUER:
      settings.ADMIN_OAUTH_CLIENT_ID || (oauth && !settings.MCP_OAUTH_JWKS_URI)
        ? settings.MCP_OAUTH_ISSUER
        : undefined,
  };
  return createNet({
    destinations: DESTINATIONS.flatMap((setting) =>
      contacted[setting] ? { setting, url: contacted[setting] } : [],
    ),
    allowPrivateIps: settings.ALLOW_PRIVATE_IPS,
    allowedCidrs: settings.EGRESS_ALLOWED_CIDRS ?? [],
    httpsProxy: settings.HTTPS_PROXY,
    httpProxy: settings.HTTP_PROXY,
    noProxy: settings.NO_PROXY,
    extraCa: extraCaOf(settings),
  });
}

export function transportFor(config: Config, net: Net, telemetry = new Telemetry()): Transport {
  return createTransport({
    url: config.GITLAB_URL,
    token: config.GITLAB_TOKEN,
    timeoutSeconds: config.GITLAB_TIMEOUT_SECONDS,
    maxConcurrency: config.GITLAB_MAX_CONCURRENCY,
    net,
    telemetry,
  });
}

export function stateFor(config: Config, log: Logger): Promise<State> {
  return createState({
    callsPerMinute: config.MCP_RATE_LIMIT,
    valkeyUrl: config.VALKEY_URL,
    extraCa: extraCaOf(config),
    log,
  });
}

export function allowlistFor(settings: Settings): Allowlist {
  return createAllowlist({
    projects: settings.GITLAB_ALLOWED_PROJECTS ?? [],
    namespaces: settings.GITLAB_ALLOWED_NAMESPACES ?? [],
  });
}

/** Recomputes a value only when the policy has been reloaded. */
function perPolicy<Value>(
  current: () => ServerPolicy,
  compute: (policy: ServerPolicy) => Value,
): () => Value {
  let known: { policy: ServerPolicy; value: Value } | undefined;
  return () => {
    const policy = current();
    if (known?.policy !== policy) known = { policy, value: compute(policy) };
    return known.value;
  };
}

export function authenticatorFor(
  config: Config,
  net: Net,
  policy: () => ServerPolicy,
  log: Logger,
): Authenticator {
  const fromSettings = parseApiKeys(config.MCP_API_KEYS ?? '');
  return createAuthenticator({
    mode: config.MCP_AUTH_MODE,
    staticToken: config.MCP_AUTH_TOKEN,
    staticAccess: enabledAccess(config),
    oauth: {
      issuer: config.MCP_OAUTH_ISSUER ?? '',
      jwksUri: config.MCP_OAUTH_JWKS_URI,
      resource: resourceOf(config),
      audiences: config.MCP_OAUTH_AUDIENCE ?? [],
      scopes: scopesOf(config),
      groupsClaim: config.MCP_OAUTH_GROUPS_CLAIM,
    },
    apiKeys: perPolicy(policy, ({ keys }) => [...fromSettings, ...keys]),
    fetch: (url, init) => net.fetch(url, init),
    onDiscovered: (url) => net.admit(url),
    log,
  });
}

async function recordReload(audit: Audit): Promise<void> {
  const event = { actor: 'operator', action: 'admin.policy_reload', target: 'policy', detail: {} };
  // A stricter policy must take effect even when the disk is full.
  const intent = await audit.intent(event).catch(() => undefined);
  if (intent !== undefined) audit.outcome(intent, 'done', event);
}

/** Over stdio the only caller is whoever started the process, and standard output belongs to the protocol. */
export async function buildServices(config: Config, log: Logger, over: 'http' | 'stdio'): Promise<Services> {
  const enabled = enabledAccess(config);
  const scopes = scopesOf(config);
  const oauth = config.MCP_AUTH_MODE === 'oauth';
  const telemetry = new Telemetry();
  const net = netFor(config);
  const transport = transportFor(config, net, telemetry);
  const catalogue = createCatalogue(TOOLSETS, config.MCP_TOOLSETS, enabled);
  const allowlist = allowlistFor(config);
  const audit = await createAudit({
    path: config.AUDIT_LOG_PATH,
    fallbackFd: over === 'stdio' ? 2 : 1,
    signingKey: config.AUDIT_SIGNING_KEY,
    sink: config.AUDIT_SINK_URL
      ? {
          url: config.AUDIT_SINK_URL,
          token: config.AUDIT_SINK_TOKEN,
          fetch: (url, init) => net.fetch(url, init),
        }
      : undefined,
    log,
  });
  const open: ServerPolicy = openPolicy();
  const policy = config.MCP_POLICY_FILE
    ? await watchPolicy({
        path: config.MCP_POLICY_FILE,
        context: policyContext(TOOLSETS),
        log,
        onReload: () => void recordReload(audit),
      })
    : { current: () => open, lastError: () => undefined, close: () => {} };
  const currentPolicy = (): ServerPolicy => policy.current();
  const authenticator = authenticatorFor(config, net, currentPolicy, log);
  const owner: Principal = {
    kind: 'static',
    subject: 'static',
    client: 'stdio',
    groups: [],
    access: new Set(enabled),
  };
  const state = await stateFor(config, log);
  const holdMemory = createMemoryBudget(config.MCP_MAX_BODY_BYTES + SPARE_BYTES);
  const gate = createGate({
    holdMemory,
    catalogue,
    authenticate: over === 'stdio' ? () => owner : (header) => authenticator.authenticate(header),
    challenges: createChallenges({
      resourceMetadataUrl: oauth ? metadataLocations(publicUrlOf(config)).url : undefined,
      scopes,
      atLeast: classesNeededFor(config.MCP_OAUTH_LOGIN_ACCESS).filter((access) => enabled.includes(access)),
    }),
    policy: currentPolicy,
    guardrails: perPolicy(currentPolicy, ({ guardrails }) =>
      createGuardrails(guardrails ?? [], secretsOf(config)),
    ),
    findGitLabUser: config.GITLAB_SUDO_ENABLED
      ? createUserFinder(transport, config.GITLAB_SUDO_PROVIDER)
      : undefined,
    maxCalls: config.MCP_MAX_CALLS,
    allowlist,
    enabled,
    scopes,
    transport,
    state,
    audit,
    telemetry,
    log,
  });
  if (!allowlist.restricted && !policy.current().hasTeams) {
    log.warn(
      'No allowlist is set: the server reaches every project that its GitLab token reaches. Narrow it with GITLAB_ALLOWED_NAMESPACES.',
    );
  }

  return {
    net,
    transport,
    authenticator,
    allowlist,
    policy,
    catalogue,
    state,
    audit,
    telemetry,
    holdMemory,
    gate,
    createServer: createServerFactory(gate, catalogue, oauth ? scopes : undefined),
    async close() {
      await gate.idle();
      policy.close();
      await Promise.all([audit.close(), state.close()]);
      await net.close();
    },
  };
}
