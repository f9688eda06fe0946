import { eachMatch, secretAt, type Finding } from './findings.ts';
import { eachLongRun } from './long-runs.ts';

const ALNUM = '[A-Za-z0-9]';
const URL_SAFE = '[\\w-]';
const BASE64 = '[A-Za-z0-9+/]';

/** `{n,}` would keep a backtracking entry for every character of a very long run. */
function atLeast(count: number, characters: string): string {
  return `${characters}{${count}}${characters}*`;
}

interface TokenKind {
  kind: string;
  /** Words that only announce the secret, and stay visible. */
  label?: string;
  secret: string;
}

const ASSIGNED = `\\\\?["']?[ \\t]{0,20}[:=][ \\t]{0,20}\\\\?["']?`;

// Most prefixes ask for no word boundary: tokens also follow `\n`, `%3D` and colour codes.
const KINDS: readonly TokenKind[] = [
  {
    kind: 'gitlab-token',
    // A routable token ends in `.version.checksum` or `.checksum`; a job token may wrap a JWT.
    secret:
      `(?:gl(?:pat|oas|dt|rtr?|cbt|ptt|ft|imt|agent|wt|soat|ffct)-|GR1348941)${atLeast(20, URL_SAFE)}` +
      `(?:\\.eyJ${URL_SAFE}+\\.${URL_SAFE}+|(?:\\.[0-9a-z]{2})?\\.[0-9a-z]{9}(?!\\w))?`,
  },
  { kind: 'gitlab-session', label: '_gitlab_session=', secret: atLeast(32, URL_SAFE) },
  { kind: 'api-key', secret: `glmcp_${atLeast(20, URL_SAFE)}` },
  {
    kind: 'jwt',
    // The lookbehind tries each run once, however often `eyJ` occurs in it.
    secret: `eyJ(?<!eyJ${URL_SAFE}*?eyJ)${atLeast(8, URL_SAFE)}\\.eyJ${atLeast(8, URL_SAFE)}\\.${URL_SAFE}*`,
  },
  { kind: 'aws-key', secret: 'A(?:KI|SI)A(?!.{0,12}AAAA)[A-Z0-9]{16}(?![A-Z0-9])' },
  {
    kind: 'aws-secret',
    label: `(?:secret_access_key|SECRET_ACCESS_KEY|[sS]ecretAccessKey|session_token|SESSION_TOKEN|SessionToken)${ASSIGNED}`,
    secret: `(?=${BASE64}{0,39}[0-9+/])${atLeast(40, BASE64)}=*`,
  },
  {
    kind: 'google-key',
    secret: `AIza${URL_SAFE}{35}(?![\\w+/-])|GOCSPX-${atLeast(28, URL_SAFE)}|ya29\\.(?:c\\.)?${atLeast(40, URL_SAFE)}`,
  },
  { kind: 'azure-key', label: '(?:Account|SharedAccess)Key=', secret: `${atLeast(40, BASE64)}=*` },
  { kind: 'azure-key', label: '[?&;]sig=', secret: `${atLeast(40, '[A-Za-z0-9%+/]')}=?` },
  { kind: 'azure-key', secret: '[\\w~.-]{3}[78]Q~[\\w~.-]{31,34}' },
  {
    kind: 'github-token',
    secret: `gh[pousr]_${atLeast(36, ALNUM)}|github_pat_${atLeast(40, '\\w')}`,
  },
  { kind: 'slack-token', secret: `(?:xox[abeprs]|xapp)-\\d${atLeast(20, URL_SAFE)}` },
  {
    kind: 'slack-webhook',
    label: 'hooks\\.slack\\.com/services/',
    secret: `T\\w{8,12}/B\\w{8,12}/${atLeast(20, ALNUM)}`,
  },
  {
    kind: 'stripe-key',
    secret: `[sr]k_(?:live|test)_${atLeast(24, ALNUM)}|whsec_${atLeast(32, BASE64)}`,
  },
  { kind: 'npm-token', secret: `npm_${atLeast(36, ALNUM)}` },
  { kind: 'pypi-token', secret: `pypi-AgE${atLeast(50, URL_SAFE)}` },
  { kind: 'anthropic-key', secret: `sk-ant-[a-z]{3,5}\\d\\d-${atLeast(20, URL_SAFE)}` },
  {
    kind: 'openai-key',
    secret: `sk-(?:(?:proj|svcacct|admin)-(?=${URL_SAFE}{0,39}[A-Z])${atLeast(40, URL_SAFE)}|${ALNUM}{20}T3BlbkFJ${atLeast(20, ALNUM)})`,
  },
  { kind: 'huggingface-token', secret: `hf_${atLeast(34, ALNUM)}` },
  { kind: 'sendgrid-key', secret: `SG\\.${URL_SAFE}{22}\\.${URL_SAFE}{43}` },
  { kind: 'vault-token', secret: `hv[sb]\\.${atLeast(24, URL_SAFE)}` },
  { kind: 'docker-token', secret: `dckr_[po]at_${atLeast(24, URL_SAFE)}` },
  { kind: 'digitalocean-token', secret: 'do[opr]_v1_[0-9a-f]{64}' },
  { kind: 'shopify-token', secret: 'shp(?:at|ca|pa|ss)_[0-9a-f]{32}' },
  { kind: 'rubygems-key', secret: 'rubygems_[0-9a-f]{48}' },
  { kind: 'grafana-token', secret: `glsa_${ALNUM}{32}_[0-9a-f]{8}` },
  { kind: 'atlassian-token', secret: `ATATT3${atLeast(100, '[\\w=-]')}` },
  {
    // A whole PEM file in base64, as in a kubeconfig.
    kind: 'private-key',
    secret: `LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZB)${atLeast(40, BASE64)}=*`,
  },
  { kind: 'age-key', secret: 'AGE-SECRET-KEY-1[0-9A-Z]{58}' },
];

const TOKEN = new RegExp(KINDS.map(({ label = '', secret }) => `${label}(${secret})`).join('|'), 'g');
const SAMPLE_TOKEN = /(?:x{12}|X{12}|EXAMPLE(?:KEY)?)$/;

const SHORTEST_TOKEN = 20;
const LONGEST_LABEL = 70;
/** A shorter run has no label before it, and is a token only if it is more than a dotted name. */
const LONG_RUN = 39;
const MORE_THAN_A_NAME = /[^A-Za-z./]|A[KS]IA/;

export function findTokens(text: string, findings: Finding[]): void {
  eachLongRun(text, SHORTEST_TOKEN, (start, end) => {
    const short = end - start < LONG_RUN;
    if (short && !MORE_THAN_A_NAME.test(text.slice(start, end))) return;
    const from = short ? start : Math.max(0, start - LONGEST_LABEL);
    eachMatch(TOKEN, text.slice(from, end), (match) => {
      const group = match.findIndex((value, index) => index > 0 && value !== undefined);
      const secret = match[group]!;
      const to = from + match.index + match[0].length;
      if (to <= start || SAMPLE_TOKEN.test(secret.slice(-12))) return;
      findings.push(secretAt(to - secret.length, to, KINDS[group - 1]!.kind));
    });
  });
}
