import { eachMatch, secretAt, type Finding } from './findings.ts';

// The password runs to the authority's last `@`, as URL parsers read it.
const CREDENTIALS = /:\/\/[^\s:/?#"'`<>[\]\\]{0,200}:([^\s/?#"'`<>\\]{1,500})@(?=[\w[${%])/g;

const VARIABLE = /^[$%:]\(?[A-Za-z_]\w*\)?[%s]?$|^\$\d$|[{}]|^\$\(|^[[(].*[\])]$|\[masked:|^@\w+@$/;
const FILLER = /^(?:[*x.…_-]+|\d{1,5},.*)$/i;
const SAMPLE_WORD =
  /^(?:(?:my|your|the|some|test|db|user|proxy|auth)[_-]?)?(?:p|pw|pwd|pass|passwd|pass[_-]?word|passphrase|secret|token|key|(?:api|access)[_-]?(?:key|token))(?:[_-]?here)?$|^(?:b|bar|baz|abc|xyz|test|changeme|example|redacted|postgres|guest|x-oauth-basic)$/i;
const NAME_IN_CAPITALS = /^(?:[A-Z]+_)+(?:PASS|PASSWORD|TOKEN|SECRET|KEY)$/;

function isPlaceholder(password: string): boolean {
  return [VARIABLE, FILLER, SAMPLE_WORD, NAME_IN_CAPITALS].some((form) => form.test(password));
}

export function findUrlPasswords(text: string, findings: Finding[]): void {
  if (!text.includes('@') || !text.includes('://')) return;
  eachMatch(CREDENTIALS, text, ({ 0: whole, 1: password = '', index }) => {
    const end = index + whole.length - 1;
    if (!isPlaceholder(password)) findings.push(secretAt(end - password.length, end, 'url-password'));
  });
}
