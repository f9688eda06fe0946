import { ENCODED_KEY_STARTS } from './private-keys.ts';

const ALNUM = '[A-Za-z0-9]';
const URL_SAFE = '[\\w-]';
const BASE64 = '[A-Za-z0-9+/]';
const ASSIGNED = `\\\\?["']?[ \\t]{0,20}[:=][ \\t]{0,20}\\\\?["']?`;

/** `{n,}` would keep a backtracking entry for every character of a very long run. */
function atLeast(count: number, characters: string): string {
  return `${characters}{${count}}${characters}*`;
}

export interface TokenForm {
  kind: string;
  /** Literal texts of three characters or more, with spaces between. One of them opens the form. */
  signs: string;
  /** The pattern of what follows the sign. */
  rest: string;
  /** Present when the sign is a label, which stays visible: the pattern between it and the secret. */
  afterLabel?: string;
  /** How many of the secret's characters stand before the sign. */
  lead?: number;
}

// No sign asks for a word boundary: tokens also follow `\n`, `%3D`, colour codes and an instance's prefix.
export const TOKEN_FORMS: readonly TokenForm[] = [
  {
    kind: 'gitlab-token',
    signs:
      'glpat- gloas- gldt- glrt- glrtr- glcbt- glptt- glft- glimt- glagent- glwt- glsoat- glffct- GR1348941',
    // A routable token ends in `.version.checksum` or `.checksum`; a job token may wrap a JWT.
    rest: `${atLeast(20, URL_SAFE)}(?:\\.eyJ${URL_SAFE}+\\.${URL_SAFE}+|(?:\\.[0-9a-z]{2})?\\.[0-9a-z]{9}(?!\\w))?`,
  },
  // Feed tokens older than their prefix never expire.
  { kind: 'gitlab-token', signs: 'feed_token=', afterLabel: '', rest: `${URL_SAFE}{20}(?![\\w-])` },
  { kind: 'gitlab-session', signs: '_gitlab_session=', afterLabel: '', rest: atLeast(32, URL_SAFE) },
  { kind: 'api-key', signs: 'glmcp_', rest: atLeast(20, URL_SAFE) },
  {
    kind: 'jwt',
    signs: 'eyJ',
    // The lookbehind tries each run once, however often `eyJ` occurs in it.
    rest: `(?<!eyJ${URL_SAFE}*?eyJ)${atLeast(8, URL_SAFE)}\\.eyJ${atLeast(8, URL_SAFE)}\\.${URL_SAFE}*`,
  },
  { kind: 'aws-key', signs: 'AKIA ASIA', rest: '(?!.{0,12}AAAA)[A-Z0-9]{16}(?![A-Z0-9])' },
  {
    kind: 'aws-secret',
    signs:
      'secret_access_key SECRET_ACCESS_KEY secretAccessKey SecretAccessKey session_token SESSION_TOKEN SessionToken',
    afterLabel: ASSIGNED,
    rest: `(?=${BASE64}{0,39}[0-9+/])${atLeast(40, BASE64)}=*`,
  },
  {
    kind: 'aws-secret',
    signs: 'ABSKQmVkcm9ja0FQSUtleS bedrock-api-key-YmVkcm9jay5',
    rest: `${atLeast(40, BASE64)}=*`,
  },
  { kind: 'google-key', signs: 'AIza', rest: `${URL_SAFE}{35}(?![\\w+/-])` },
  { kind: 'google-key', signs: 'GOCSPX-', rest: atLeast(28, URL_SAFE) },
  { kind: 'google-key', signs: 'ya29.c. ya29.', rest: atLeast(40, URL_SAFE) },
  {
    kind: 'azure-key',
    signs: 'AccountKey= SharedAccessKey=',
    afterLabel: '',
    rest: `${atLeast(40, BASE64)}=*`,
  },
  {
    kind: 'azure-key',
    signs: '?sig= &sig= ;sig=',
    afterLabel: '',
    rest: `${atLeast(40, '[A-Za-z0-9%+/]')}=?`,
  },
  { kind: 'azure-key', signs: '7Q~ 8Q~', lead: 3, rest: '(?<=[\\w~.-]{6})[\\w~.-]{31,34}' },
  { kind: 'github-token', signs: 'ghp_ gho_ ghu_ ghs_ ghr_', rest: atLeast(36, ALNUM) },
  { kind: 'github-token', signs: 'github_pat_', rest: atLeast(40, '\\w') },
  {
    kind: 'slack-token',
    signs: 'xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp- xwfp-',
    rest: `\\d${atLeast(20, URL_SAFE)}`,
  },
  {
    kind: 'slack-webhook',
    signs: 'hooks.slack.com/',
    afterLabel: '(?:services|workflows|triggers)/',
    rest: `[TE]\\w{8,12}/(?:\\w{8,20}/){1,2}${atLeast(20, ALNUM)}`,
  },
  { kind: 'stripe-key', signs: 'sk_ rk_', rest: `(?:live|test|prod)_${atLeast(24, ALNUM)}` },
  { kind: 'stripe-key', signs: 'whsec_', rest: atLeast(32, BASE64) },
  { kind: 'npm-token', signs: 'npm_', rest: atLeast(36, ALNUM) },
  { kind: 'pypi-token', signs: 'pypi-AgE', rest: atLeast(50, URL_SAFE) },
  { kind: 'anthropic-key', signs: 'sk-ant-', rest: `[a-z]{3,5}\\d\\d-${atLeast(20, URL_SAFE)}` },
  {
    kind: 'openai-key',
    signs: 'sk-proj- sk-svcacct- sk-admin-',
    rest: `(?=${URL_SAFE}{0,39}[A-Z])${atLeast(40, URL_SAFE)}`,
  },
  { kind: 'openai-key', signs: 'sk-', rest: `${ALNUM}{20}T3BlbkFJ${atLeast(20, ALNUM)}` },
  { kind: 'huggingface-token', signs: 'hf_ api_org_', rest: atLeast(34, ALNUM) },
  { kind: 'sendgrid-key', signs: 'SG.', rest: `${URL_SAFE}{22}\\.${URL_SAFE}{43}` },
  { kind: 'vault-token', signs: 'hvs. hvb. hvr.', rest: atLeast(24, URL_SAFE) },
  { kind: 'docker-token', signs: 'dckr_pat_ dckr_oat_', rest: atLeast(24, URL_SAFE) },
  { kind: 'digitalocean-token', signs: 'doo_v1_ dop_v1_ dor_v1_', rest: '[0-9a-f]{64}' },
  { kind: 'shopify-token', signs: 'shpat_ shpca_ shppa_ shpss_', rest: '[0-9a-fA-F]{32}' },
  { kind: 'rubygems-key', signs: 'rubygems_', rest: '[0-9a-f]{48}' },
  { kind: 'grafana-token', signs: 'glsa_', rest: `${ALNUM}{32}_[0-9a-fA-F]{8}` },
  { kind: 'grafana-token', signs: 'glc_eyJ eyJrIjoi', rest: `${atLeast(60, BASE64)}=*` },
  { kind: 'atlassian-token', signs: 'ATATT3', rest: atLeast(100, '[\\w=-]') },
  // A whole key file in base64, as in a kubeconfig.
  {
    kind: 'private-key',
    signs: ENCODED_KEY_STARTS.join(' '),
    // Few enough for the first line of a wrapped one, where an EC key's secret bytes begin.
    rest: `${atLeast(24, BASE64)}=*`,
  },
  { kind: 'age-key', signs: 'AGE-SECRET-KEY-1', rest: '[0-9A-Z]{58}' },
];
