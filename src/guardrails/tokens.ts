import type { Steps } from '../common/turns.ts';
import { type Finder, type Finding, secretAt } from './findings.ts';
import { type LowBytes, nextLongRun, REUSED_BYTES, runEnd } from './long-runs.ts';
import { TOKEN_FORMS, type TokenForm } from './token-forms.ts';

const SAMPLE_TOKEN = /(?:x{12}|X{12}|EXAMPLE(?:KEY)?)$/;
/** From a form's sign to its end. */
const SHORTEST_TOKEN = 20;
/** Only before a run of this length may a label stand apart, as in `session_token = "…"`. */
const SHORTEST_LABELLED = 40;
const MAX_LABEL = 70;
/** A token that has no separator after it takes in the first word of the next one's sign. */
const MAX_WORD = 16;
const SLOTS = 0x1000;

interface Candidate extends TokenForm {
  pattern: RegExp;
}

type Index = readonly (readonly Candidate[] | undefined)[];

/** A hash of three characters, below SLOTS. */
function slotAt(bytes: Buffer, at: number): number {
  return ((bytes[at]! << 8) ^ (bytes[at + 1]! << 4) ^ bytes[at + 2]!) & 0xfff;
}

/** The forms by how their signs begin. A pattern is run, and so compiled, only where one of its signs may be. */
function indexForms(): Index {
  const index = Array.from<Candidate[] | undefined>({ length: SLOTS });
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

function nextSign(index: Index, bytes: Buffer, from: number, last: number): number {
  let at = from;
  while (at <= last && index[slotAt(bytes, at)] === undefined) at++;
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
    return end - MAX_WORD;
  }
  return at + 1;
}

export function createTokenFinder(lowBytes: LowBytes): Finder {
  const index = indexForms();

  function* readRuns(text: string, bytes: Buffer, start: number, findings: Finding[]): Steps<void> {
    // A shorter text must not pause: another would take its bytes.
    let pauseAt = REUSED_BYTES;
    while (start >= 0) {
      const end = runEnd(bytes, start + SHORTEST_TOKEN, text.length);
      const last = end - SHORTEST_TOKEN;
      let at = end - start < SHORTEST_LABELLED ? start : Math.max(0, start - MAX_LABEL);
      while ((at = nextSign(index, bytes, at, last)) <= last) {
        if (at > pauseAt) {
          pauseAt = at + REUSED_BYTES;
          yield;
        }
        at = readToken(text, at, index[slotAt(bytes, at)]!, findings);
      }
      start = nextLongRun(bytes, Math.max(end, at), text.length, SHORTEST_TOKEN);
    }
    lowBytes.release(bytes);
  }

  return (text, findings) => {
    if (text.length < SHORTEST_TOKEN) return undefined;
    const bytes = lowBytes.of(text);
    const start = nextLongRun(bytes, 0, text.length, SHORTEST_TOKEN);
    if (start >= 0) return readRuns(text, bytes, start, findings);
    lowBytes.release(bytes);
    return undefined;
  };
}
