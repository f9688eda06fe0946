import { secretAt, type Finding } from './findings.ts';
import { nextLongRun, runEnd } from './long-runs.ts';
import { TOKEN_FORMS, type TokenForm } from './token-forms.ts';

const SAMPLE_TOKEN = /(?:x{12}|X{12}|EXAMPLE(?:KEY)?)$/;
/** From a form's sign to its end. */
export const SHORTEST_TOKEN = 20;
/** Only before a run of this length may a label stand apart, as in `session_token = "…"`. */
const SHORTEST_LABELLED = 40;
const LONGEST_LABEL = 70;
const SLOTS = 0x1000;

interface Candidate extends TokenForm {
  pattern: RegExp;
}

/** A hash of three characters, below SLOTS. */
function slotAt(bytes: Buffer, at: number): number {
  return ((bytes[at]! << 8) ^ (bytes[at + 1]! << 4) ^ bytes[at + 2]!) & 0xfff;
}

/** The forms by how their signs begin. A pattern is run, and so compiled, only where one of its signs may be. */
function indexForms(): readonly (readonly Candidate[] | undefined)[] {
  const index = new Array<Candidate[] | undefined>(SLOTS).fill(undefined);
  for (const form of TOKEN_FORMS) {
    const sign = `(?:${form.signs.replace(/[.?]/g, '\\$&').replaceAll(' ', '|')})`;
    const source =
      form.afterLabel === undefined ? `(${sign}${form.rest})` : `${sign}${form.afterLabel}(${form.rest})`;
    const candidate = { ...form, pattern: new RegExp(source, 'y') };
    for (const slot of new Set(form.signs.split(' ').map((each) => slotAt(Buffer.from(each), 0)))) {
      (index[slot] ??= []).push(candidate);
    }
  }
  return index;
}

const CANDIDATES = indexForms();

function nextSign(bytes: Buffer, from: number, last: number): number {
  const candidates = CANDIDATES;
  let at = from;
  while (at <= last && candidates[slotAt(bytes, at)] === undefined) at++;
  return at;
}

/** Notes the token whose sign stands at `at`, if there is one, and returns where to look next. */
function readToken(text: string, at: number, candidates: readonly Candidate[], findings: Finding[]): number {
  for (const { pattern, kind, lead = 0 } of candidates) {
    pattern.lastIndex = at;
    const secret = pattern.exec(text)?.[1];
    if (secret === undefined) continue;
    const end = pattern.lastIndex;
    if (!SAMPLE_TOKEN.test(secret.slice(-12))) findings.push(secretAt(end - secret.length - lead, end, kind));
    return end;
  }
  return at + 1;
}

export function findTokens(text: string, bytes: Buffer, findings: Finding[]): void {
  let at = 0;
  let start = nextLongRun(bytes, 0, text.length, SHORTEST_TOKEN);
  while (start >= 0) {
    const end = runEnd(bytes, start + SHORTEST_TOKEN, text.length);
    at = Math.max(at, end - start < SHORTEST_LABELLED ? start : start - LONGEST_LABEL);
    const last = end - SHORTEST_TOKEN;
    while ((at = nextSign(bytes, at, last)) <= last)
      at = readToken(text, at, CANDIDATES[slotAt(bytes, at)]!, findings);
    start = nextLongRun(bytes, Math.max(end, at), text.length, SHORTEST_TOKEN);
  }
}
