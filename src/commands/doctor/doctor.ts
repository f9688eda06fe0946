import { parseArgs } from 'node:util';
import { allowlistFor, authenticatorFor, identitiesFor, netFor, transportFor } from '../../app/factories.ts';
import { createLog } from '../../app/log.ts';
import { type Config, type Environment, readEnvironment, secretsOf } from '../../config/config.ts';
import type { ServerPolicy } from '../../gate/rules.ts';
import { tokenIdentity } from '../../gitlab/identity.ts';
import { Reader } from '../../gitlab/reader.ts';
import type { Send } from '../../gitlab/request.ts';
import { createGuardrails } from '../../guardrails/guardrails.ts';
import { openPolicy } from '../../policy/policy.ts';
import { checkSettings, readPolicy } from '../load-config.ts';
import { checkAccessToken, readToken } from './access-token.ts';
import { checkApplication } from './application.ts';
import { attempt, fail, type Finding, ok } from './finding.ts';
import { checkGitLab } from './gitlab.ts';
import { checkLogin } from './login.ts';
import { checkProduction } from './production.ts';
import { checkOwnToken, checkPublicUrl } from './public-url.ts';
import { checkStore } from './store.ts';

type Report = Record<string, Finding[]>;

/** Over stdio there is no login and no URL. */
const STDIO_CHECKS = ['GitLab', 'Store'];

async function examine(
  config: Config,
  given: Promise<string | undefined>,
  listens: boolean,
): Promise<Report> {
  const policy: ServerPolicy = config.MCP_POLICY_FILE
    ? await readPolicy(config.MCP_POLICY_FILE)
    : openPolicy();
  const net = netFor(config);
  // The server never contacts its own public URL, which is often private, so the egress rules do not cover it.
  const outside = netFor({
    ...config,
    ALLOW_PRIVATE_IPS: true,
    NO_PROXY: `${config.NO_PROXY ?? ''},127.0.0.1,localhost`,
  });
  const transport = transportFor(config, net);
  const authenticator = authenticatorFor(config, net, () => policy, createLog('silent'));
  const identities = identitiesFor(config, transport);
  const identity = config.GITLAB_TOKEN ? tokenIdentity(config.GITLAB_TOKEN) : undefined;
  const send: Send | undefined = identity && ((request) => transport.send(request, { identity }));
  const checks: Record<string, () => Promise<Finding[]>> = {
    GitLab: async () =>
      send
        ? checkGitLab(send, config, allowlistFor(config))
        : [
            ok(
              "Without GITLAB_TOKEN, GitLab's release and the allowlists are not checked. It must be 18.3 or later.",
            ),
          ],
    'GitLab application': () => checkApplication(config, policy, net, send && new Reader(send)),
    Login: () => checkLogin(config, net, authenticator),
    'Public URL': () => checkPublicUrl(config, outside),
    Store: () => checkStore(config),
    Production: async () => checkProduction(config, policy),
    async 'Access token'() {
      const token = await given;
      if (!token) return [];
      return config.MCP_AUTH_MODE === 'gitlab'
        ? checkOwnToken(token, config, outside)
        : checkAccessToken(token, { config, authenticator, policy, identities });
    },
  };
  const sections = await Promise.all(
    Object.entries(checks)
      .filter(([name]) => listens || STDIO_CHECKS.includes(name))
      .map(async ([name, check]) => [name, await attempt(check)] as const),
  );
  await Promise.all([net.close(), outside.close()]);
  return Object.fromEntries(sections);
}

/** Checks a set-up without changing anything. */
export async function diagnose(
  environment: Environment,
  token: Promise<string | undefined>,
  production: boolean,
  listens = true,
): Promise<{ text: string; healthy: boolean }> {
  const { settings, problems } = await checkSettings(environment, listens);
  const report: Report =
    problems.length > 0
      ? { Settings: problems.map(fail) }
      : { Settings: [ok('They are all valid.')], ...(await examine(settings as Config, token, listens)) };
  const all = Object.values(report).flat();
  const [failures, warnings] = (['fail', 'warn'] as const).map(
    (level) => all.filter((each) => each.level === level).length,
  );
  const sections = Object.entries(report)
    .filter(([, findings]) => findings.length > 0)
    .map(
      ([name, findings]) =>
        `${name}\n${findings.map(({ level, text }) => `  ${level.padEnd(4)}  ${text}\n`).join('')}`,
    );
  const text = `${sections.join('')}\nFailures: ${failures}. Warnings: ${warnings}.\n`;
  return {
    text: createGuardrails([], secretsOf(settings)).forTool('doctor').mask(text),
    healthy: failures === 0 && !(production && warnings),
  };
}

export async function doctor(args: string[]): Promise<number> {
  const { values } = parseArgs({
    args,
    options: { production: { type: 'boolean', default: false }, stdio: { type: 'boolean', default: false } },
  });
  const { text, healthy } = await diagnose(readEnvironment(), readToken(), values.production, !values.stdio);
  process.stdout.write(text);
  return healthy ? 0 : 1;
}
