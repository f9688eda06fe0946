import type { z } from 'zod';
import {
  flag,
  headerValue,
  listOf,
  longSecret,
  oneOf,
  origin,
  plainUrl,
  proxyUrl,
  scopeName,
  text,
  trustedProxies,
  urlOf,
  whole,
  withoutEnding,
} from './setting-types.ts';

export interface Setting {
  type: z.ZodType<unknown, string>;
  about: string;
  /** As an operator would type it. */
  default?: string;
  /** Can be given as NAME_FILE, and is masked wherever it appears. */
  secret?: true;
}

// oxfmt-ignore
/** Every setting, by section. The reference and .env.example are generated from this table. */
export const SECTIONS = {
  GitLab: {
    GITLAB_URL: { type: plainUrl('https://gitlab.example.com').transform((url) => withoutEnding(url, /\/api\/v4$/)), about: 'The address of your GitLab. Required.' },
    GITLAB_TOKEN: { type: headerValue, secret: true, about: 'A GitLab access token with the api scope, or read_api when writes are off. Required, unless people log in with GitLab. Then only API keys use it.' },
    GITLAB_SUDO_ENABLED: { type: flag, default: 'false', about: "Run each call as the GitLab user behind the caller's token. Needs OAuth, a self-managed GitLab and an administrator's token with the sudo scope." },
    GITLAB_SUDO_PROVIDER: { type: text, about: "GitLab's name for your identity provider, such as openid_connect. If it is set, Sudo matches people by linked identity, and otherwise by verified email." },
    GITLAB_GIT_ENABLED: { type: flag, default: 'true', about: "Allow git over HTTP, for exact search, replacing in many files and settling conflicts. GitLab counts each fetch as a download." },
    GITLAB_PUBLIC_URL: { type: plainUrl('https://gitlab.example.com').transform((url) => withoutEnding(url, /\/api\/v4$/)), about: 'Where browsers reach GitLab, if not at GITLAB_URL.' },
  },
  'Logging in with GitLab': {
    GITLAB_OAUTH_CLIENT_ID: { type: headerValue, about: "The GitLab application's id. Required in gitlab mode. In oauth mode it makes each person connect their own GitLab account." },
    GITLAB_OAUTH_CLIENT_SECRET: { type: headerValue, secret: true, about: "That application's secret." },
    GITLAB_LOGIN_GROUPS: { type: listOf(text), about: 'Full paths of the GitLab groups whose members may log in. Required in gitlab mode on gitlab.com.' },
    GITLAB_SAML_GROUP_ID: { type: whole(1, Number.MAX_SAFE_INTEGER), about: "The numeric id of your top-level group, if it enforces SAML single sign-on." },
    MCP_CLIENT_DOCUMENTS_ENABLED: { type: flag, default: 'true', about: 'In gitlab mode, let a client name a metadata document, which is fetched from the public internet. Turn it off if the server has no way out.' },
    ACCOUNT_OAUTH_CLIENT_ID: { type: text, about: "In oauth mode, the client at your identity provider for the pages where people connect GitLab and approve calls." },
    ACCOUNT_OAUTH_CLIENT_SECRET: { type: text, secret: true, about: "That client's secret." },
  },
  Access: {
    GITLAB_READ_ENABLED: { type: flag, default: 'true', about: 'Allow reading. Writing needs this too.' },
    GITLAB_WRITE_ENABLED: { type: flag, default: 'false', about: 'Allow commits, comments and other changes. Whoever may push can run code in CI.' },
    GITLAB_DESTRUCTIVE_ENABLED: { type: flag, default: 'false', about: 'Allow deleting, merging, widening visibility and changing CI on protected branches.' },
    GITLAB_ALLOWED_PROJECTS: { type: listOf(text), about: 'Full paths of the projects that may be reached. With neither list, the server reaches what its token reaches.' },
    GITLAB_ALLOWED_NAMESPACES: { type: listOf(text), about: 'Groups or users whose projects may be reached, subgroups included.' },
    MCP_TOOLSETS: { type: listOf(text.toLowerCase().overwrite((name) => name.replaceAll('-', '_'))), default: 'default', about: 'The toolsets to serve, such as default,merging,wiki. The value all means every toolset except administration, which must be named.' },
    MCP_POLICY_FILE: { type: text, about: 'A YAML file of teams, keys, administrators and guardrail rules. It reloads when it changes.' },
  },
  Authentication: {
    MCP_AUTH_MODE: { type: oneOf('static', 'oauth', 'gitlab'), about: 'How callers log in: gitlab (at GitLab), oauth (at your identity provider) or static (with one shared bearer token). Required.' },
    MCP_AUTH_TOKEN: { type: longSecret, secret: true, about: 'The bearer token in static mode, of at least 32 characters. It has every access level that is turned on.' },
    MCP_API_KEYS: { type: text, secret: true, about: 'Hashed API keys, as `gitlab-mcp keys create` prints them, separated by commas.' },
    MCP_OAUTH_ISSUER: { type: plainUrl('https://login.example.com/realms/acme'), about: 'The exact `iss` claim of access tokens. Required in oauth mode.' },
    MCP_OAUTH_JWKS_URI: { type: urlOf('https://login.example.com/keys'), about: "Where the signing keys are. By default it is discovered from the issuer." },
    MCP_OAUTH_RESOURCE: { type: plainUrl('https://mcp.example.com/mcp'), about: 'The resource that tokens must name. By default it is the public URL.' },
    MCP_OAUTH_AUDIENCE: { type: listOf(text), about: "Other `aud` values to accept, such as Entra's client id." },
    MCP_OAUTH_READ_SCOPE: { type: scopeName, default: 'gitlab.read', about: 'The scope for reading, as clients must ask for it.' },
    MCP_OAUTH_WRITE_SCOPE: { type: scopeName, default: 'gitlab.write', about: 'The scope for changes.' },
    MCP_OAUTH_DESTRUCTIVE_SCOPE: { type: scopeName, default: 'gitlab.destructive', about: 'The scope for destructive changes.' },
    MCP_OAUTH_LOGIN_ACCESS: { type: oneOf('read', 'write', 'destructive'), default: 'write', about: 'The highest access level that a new login asks for, if it is turned on: read, write or destructive. Many clients cannot ask for more later.' },
    MCP_OAUTH_EXTRA_SCOPES: { type: listOf(scopeName), about: 'Other scopes that clients are told to ask for in oauth mode, such as offline_access.' },
    MCP_OAUTH_SUBJECT_CLAIM: { type: listOf(text), default: 'sub', about: 'The claim that identifies a person. If you list several, the first one that a token has is used.' },
    MCP_OAUTH_GROUPS_CLAIM: { type: text, default: 'groups', about: "The claim that lists a person's groups." },
    MCP_CHALLENGE_ON_CONNECT: { type: flag, about: 'Ask for a token on every MCP request, for clients that only log in after a first 401. By default it is on in gitlab mode only.' },
    MCP_STATUS_200_AGENTS: { type: listOf(text.toLowerCase()), default: 'openai-mcp', about: 'User-Agent prefixes that get refusals with status 200, as ChatGPT is reported to need. The value none turns this off.' },
  },
  Serving: {
    HOST: { type: headerValue, default: '127.0.0.1', about: 'The address to listen on.' },
    PORT: { type: whole(0, 65_535), default: '8080', about: 'The port to listen on; 0 picks a free one.' },
    MCP_PUBLIC_URL: { type: plainUrl('https://mcp.example.com/mcp').transform((url) => `${withoutEnding(url, /\/mcp$/)}/mcp`), about: 'The URL that clients use, ending in /mcp. By default it is made from HOST and PORT.' },
    MCP_ALLOWED_ORIGINS: { type: listOf(origin), about: 'Origins of web pages that may call the server.' },
    TRUST_PROXY: { type: trustedProxies, default: 'false', about: 'Whether to trust X-Forwarded-* headers: true, or the addresses and CIDR ranges of your proxies.' },
    SHUTDOWN_DELAY_SECONDS: { type: whole(0, 300), default: '0', about: 'How long to keep serving after turning unready on SIGTERM, while load balancers notice.' },
    LOG_LEVEL: { type: oneOf('debug', 'info', 'warn', 'error', 'silent'), default: 'info', about: 'debug, info, warn, error or silent. The log goes to standard error.' },
  },
  Limits: {
    MCP_RATE_LIMIT: { type: whole(1, 1_000_000_000), default: '600', about: 'The most tool calls a minute for each person or API key.' },
    MCP_MAX_BODY_BYTES: { type: whole(1024, 300_000_000), default: '10485760', about: 'The largest request body.' },
    MCP_MAX_JSON_DEPTH: { type: whole(8, 1000), default: '32', about: 'The deepest nesting in a request.' },
    MCP_MAX_CALLS: { type: whole(1, 100_000), default: '500', about: 'The most tool calls in progress at once. Further calls get status 503 with Retry-After.' },
    MCP_MAX_STREAMS: { type: whole(0, 1_000_000), default: '2000', about: 'The most GET /mcp event streams that may be open. Further ones get status 503.' },
    GITLAB_TIMEOUT_SECONDS: { type: whole(1, 600), default: '20', about: 'The deadline for one GitLab request, with its waiting and retries.' },
    GITLAB_MAX_CONCURRENCY: { type: whole(1, 1000), default: '64', about: 'The most GitLab requests in progress at once.' },
  },
  Store: {
    STATE_DIR: { type: text, about: "The embedded store's folder. By default it is gitlab-mcp in XDG_STATE_HOME, or in ~/.local/state." },
    STATE_SECRET: { type: listOf(longSecret), secret: true, about: 'The secret that encrypts stored logins, required with Valkey. Otherwise one is made at the first start. In a list, the first encrypts and all decrypt.' },
    VALKEY_URL: { type: urlOf('redis://valkey:6379', /^(redis|valkey)s?$/), secret: true, about: 'Keeps the store in Valkey, which several replicas need.' },
  },
  Network: {
    EGRESS_ALLOWED_CIDRS: { type: listOf(text), about: 'Private address ranges that GitLab, the identity provider or the audit sink may be in.' },
    ALLOW_PRIVATE_IPS: { type: flag, default: 'false', about: 'Allow private and loopback addresses. For development.' },
    HTTPS_PROXY: { type: proxyUrl, about: 'A proxy for https destinations.' },
    HTTP_PROXY: { type: proxyUrl, about: 'A proxy for http destinations.' },
    NO_PROXY: { type: text, about: 'Hosts to reach without the proxy.' },
    EXTRA_CA_FILE: { type: text, about: 'A PEM file of private certificate authorities to trust as well.' },
    NODE_EXTRA_CA_CERTS: { type: text, about: "Node's own setting for the same. Both files count." },
  },
  Audit: {
    AUDIT_LOG_PATH: { type: text, about: 'The audit log. By default records go to standard output.' },
    AUDIT_SIGNING_KEY: { type: text, secret: true, about: 'An Ed25519 private key in PEM form that signs the chain.' },
    AUDIT_SINK_URL: { type: urlOf('https://siem.example.com/ingest'), about: 'Where to stream audit records.' },
    AUDIT_SINK_TOKEN: { type: text, secret: true, about: 'The credential for the audit sink.' },
  },
  Administration: {
    ADMIN_PORT: { type: whole(0, 65_535), about: 'Turns on the admin port, which serves metrics and, once administrators can log in, the admin page.' },
    ADMIN_HOST: { type: headerValue, default: '127.0.0.1', about: 'The address that the admin port listens on.' },
    ADMIN_PUBLIC_URL: { type: plainUrl('https://mcp-admin.example.com').transform((url) => withoutEnding(url, /\/callback$/)), about: 'The URL of the admin page in a browser. By default it is made from ADMIN_HOST and ADMIN_PORT.' },
    ADMIN_OAUTH_CLIENT_ID: { type: text, about: "The admin page's client at the identity provider." },
    ADMIN_OAUTH_CLIENT_SECRET: { type: text, secret: true, about: "That client's secret." },
    SESSION_SECRET: { type: longSecret, secret: true, about: "Encrypts the admin page's cookie, and must be the same on every replica. If it is unset, the key of stored logins is used; without one, a restart logs administrators out." },
    SESSION_COOKIE_SECURE: { type: flag, default: 'true', about: 'Send the admin page\'s cookie over HTTPS only, with the __Host- prefix.' },
  },
} as const satisfies Record<string, Record<string, Setting>>;

type Sections = typeof SECTIONS;
type Intersection<Union> = (Union extends unknown ? (each: Union) => void : never) extends (
  all: infer All,
) => void
  ? All
  : never;
type Table = Intersection<Sections[keyof Sections]>;

export type SettingName = keyof Table;

export type Settings = {
  -readonly [Name in SettingName]: Table[Name] extends { type: z.ZodType<infer Value> }
    ? Value | (Table[Name] extends { default: string } ? never : undefined)
    : never;
};

export const SETTINGS = Object.assign({}, ...Object.values(SECTIONS)) as Record<SettingName, Setting>;
export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];
