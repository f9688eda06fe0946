import { APPLICATION_SCOPES, createGitLabOAuth } from '../../auth/gitlab-oauth.ts';
import { randomSecret } from '../../auth/sealing.ts';
import { type Config, gitlabCallbackOf, hasAdminPage, localUrl } from '../../config/config.ts';
import { CodedError } from '../../errors/errors.ts';
import type { ServerPolicy } from '../../gate/rules.ts';
import { endpoint } from '../../gitlab/endpoint.ts';
import { rawRoute } from '../../gitlab/gitbeaker.ts';
import type { Reader } from '../../gitlab/reader.ts';
import type { Net } from '../../net/net.ts';
import { fail, type Finding, ok, warn } from './finding.ts';

type Listed = { application_id: string; callback_url: string }[];

/** Without admins the admin port serves only metrics, and nobody logs in there. */
function callbacksOf(config: Config, policy: ServerPolicy): string[] {
  const adminUrl = config.ADMIN_PUBLIC_URL ?? localUrl(config.ADMIN_HOST, config.ADMIN_PORT ?? 0);
  const forAdmin = config.MCP_AUTH_MODE === 'gitlab' && hasAdminPage(config) && policy.hasAdmins;
  return [gitlabCallbackOf(config), ...(forAdmin ? [`${adminUrl}/callback`] : [])];
}

/** Only an administrator's token can read them, and only for the instance's own applications. */
async function registeredCallbacks(
  config: Config,
  gitlab: Reader | undefined,
): Promise<string[] | undefined> {
  const listed = await gitlab
    ?.get(rawRoute<Listed>('GET', endpoint`applications`))
    .catch((error: unknown) => {
      if (!(error instanceof CodedError)) throw error;
    });
  return listed
    ?.find((each) => each?.application_id === config.GITLAB_OAUTH_CLIENT_ID)
    ?.callback_url?.split(/\s+/);
}

function checkScopes(missing: readonly string[] | undefined): Finding {
  if (!missing)
    return warn(`GitLab does not tell its scopes. Check that it has ${APPLICATION_SCOPES.join(', ')}.`);
  return missing.length === 0
    ? ok(`It has the scopes ${APPLICATION_SCOPES.join(', ')}.`)
    : fail(`The GitLab application lacks the scope ${missing.join(', ')}. Edit it in GitLab and tick that.`);
}

/** `gitlab` reads with the shared token, if there is one. */
export async function checkApplication(
  config: Config,
  policy: ServerPolicy,
  net: Net,
  gitlab: Reader | undefined,
): Promise<Finding[]> {
  if (!config.GITLAB_OAUTH_CLIENT_ID) return [];
  const oauth = createGitLabOAuth(config, net.fetch);
  const attempt = {
    redirectUri: gitlabCallbackOf(config),
    state: 'doctor',
    nonce: '',
    codeVerifier: randomSecret(),
  };
  // GitLab checks the application before the code, so only a wrong id or secret throws.
  await oauth.redeem('doctor', attempt);
  const registered = await registeredCallbacks(config, gitlab);
  const callbacks = callbacksOf(config, policy).map((redirectUri) => {
    if (registered?.includes(redirectUri)) return ok(`${redirectUri} is among its redirect URIs.`);
    if (registered)
      return fail(
        `The GitLab application lacks the redirect URI ${redirectUri}. Add it there, on a line of its own.`,
      );
    return ok(
      `GitLab shows only to a person whether ${redirectUri} is among its redirect URIs. If this link asks you to authorize, it is, and you can close the page: ${oauth.authorizationUrl({ ...attempt, redirectUri })}`,
    );
  });
  return [
    ok("GitLab accepts the application's id and secret."),
    checkScopes(await oauth.missingScopes()),
    ...callbacks,
  ];
}
