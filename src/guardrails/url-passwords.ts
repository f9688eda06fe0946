import { isPausePoint, type Steps } from '../common/turns.ts';
import type { Finder, Finding } from './findings.ts';

// The password runs to the authority's last `@`, as URL parsers read it.
const CREDENTIALS = /:\/\/([^\s:/?#"'`<>[\]\\]{0,200}):([^\s/?#"'`<>\\]{1,500})@(?=[\w[${%])/y;

const VARIABLE = /^[$%:]\(?[A-Za-z_]\w*\)?[%s]?$|^\$\d$|[{}]|^\$\(|^[[(].*[\])]$|\[masked:|^@\w+@$/;
const FILLER = /^(?:[*x.…_-]+|\d{1,5},.*)$/i;
const SAMPLE_WORD =
  /^(?:(?:my|your|the|some|test|db|user|proxy|auth)[_-]?)?(?:p|pw|pwd|pass|passwd|pass[_-]?word|passphrase|secret|token|key|(?:api|access)[_-]?(?:key|token))(?:[_-]?here)?$|^(?:b|bar|baz|abc|xyz|test|changeme|example|redacted|postgres|guest|x-oauth-basic)$/i;
const NAME_IN_CAPITALS = /^(?:[A-Z]+_)+(?:PASS|PASSWORD|TOKEN|SECRET|KEY)$/;

/** Only these words, so that a real passphrase stays a secret. */
const INSTRUCTION =
  /^(?:(?:put|insert|enter|type|add|set|replace|change|with|me|it|this|a|my|your|the|own|real|strong|secure|sample|example|dummy|fake|test|dev|local|db|database|user|root|admin|app|mysql|postgres|redis|mongo|api|goes|here|placeholder|password|passwd|pass|secret|token|key)[_.-]?){2,8}$/i;
const PLACE_FOR_A_SECRET = /pass|secret|token|key|here|change|replace|placeholder/i;
/** A host that only a development machine or a CI job can reach. */
const LOCAL_HOST = /(?:localhost|127\.0\.0\.1|\[::1\]|host\.docker\.internal|[a-z][\w-]*)(?![\w.-])/iy;

const USUAL_USER = /^(?:root|app|admin|user|dev|ci|mysql|mongo|redis|rabbitmq|minio|minioadmin|docker)$/;

function isPlaceholder(password: string): boolean {
  if (INSTRUCTION.test(password) && PLACE_FOR_A_SECRET.test(password)) return true;
  return [VARIABLE, FILLER, SAMPLE_WORD, NAME_IN_CAPITALS].some((form) => form.test(password));
}

/** As in `root:root@db`. */
function isDevelopmentLogin(user: string, password: string, text: string, hostAt: number): boolean {
  LOCAL_HOST.lastIndex = hostAt;
  return password === user && LOCAL_HOST.test(text);
}

export const findUrlPasswords: Finder = (text, findings) =>
  text.includes('@') ? readUrls(text, findings) : undefined;

function* readUrls(text: string, findings: Finding[]): Steps<void> {
  for (let at = text.indexOf('://'), round = 0; at >= 0; at = text.indexOf('://', at + 1)) {
    if (isPausePoint(round++)) yield;
    CREDENTIALS.lastIndex = at;
    const [, user = '', password] = CREDENTIALS.exec(text) ?? [];
    const end = CREDENTIALS.lastIndex - 1;
    if (password === undefined || isPlaceholder(password)) continue;
    const mayBeAdded = isDevelopmentLogin(user, password, text, end + 1);
    // Any other word stays masked, or changing the user's name would test a guess at the password.
    if (mayBeAdded && USUAL_USER.test(user)) continue;
    findings.push({
      start: end - password.length,
      end,
      marker: '[masked:url-password]',
      secret: true,
      mayBeAdded,
    });
  }
}
