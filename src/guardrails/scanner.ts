import type { Steps } from '../common/turns.ts';
import { type Finder, type Finding, lineEnd, markersIn, merged, secretAt } from './findings.ts';
import { findKeyFragments } from './key-fragments.ts';
import { createLowBytes } from './long-runs.ts';
import { compilePattern } from './patterns.ts';
import { findPrivateKeys, type KeyState, outsideKey } from './private-keys.ts';
import type { MaskRule } from './rules.ts';
import { createTokenFinder } from './tokens.ts';
import { findUrlPasswords } from './url-passwords.ts';

export type TextKind = 'plain' | 'fragment';

/** The secrets in a text, in order and without overlaps. */
export type Scanner = (text: string, kind: TextKind, keyState?: KeyState) => Finding[];

const PIECE_CHARS = 64 * 1024;

/** A shorter value would match ordinary words, and masking those would give it away. */
const SHORTEST_OWN_SECRET = 8;

function ownSecretFinder(secret: string): Finder {
  return (text, findings) => {
    for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length)) {
      findings.push(secretAt(at, at + secret.length, 'server-secret'));
    }
  };
}

/** Matches line by line, so that a stream gives the same result however it is cut. */
function ruleFinder({ name, pattern }: MaskRule): Finder {
  const compiled = compilePattern(pattern);
  return (text, findings) => {
    for (let from = 0; from < text.length;) {
      const end = lineEnd(text, from);
      const line = text.slice(from, text[end - 1] === '\r' ? end - 1 : end);
      const matcher = compiled.test(line) ? compiled.matcher(line) : undefined;
      while (matcher?.find()) {
        if (matcher.end() === matcher.start()) continue;
        findings.push(secretAt(from + matcher.start(), from + matcher.end(), name));
      }
      from = end + 1;
    }
  };
}

/** A configured pattern may match the words of a marker, which must not be masked again. */
function outsideMarkers(text: string, findings: Finding[]): Finding[] {
  const markers = markersIn(text);
  let next = 0;
  return merged(findings).filter(({ start, end }) => {
    while ((markers[next]?.end ?? Infinity) < end) next++;
    return start < (markers[next]?.start ?? Infinity);
  });
}

export function createScanner(rules: MaskRule[], ownSecrets: string[]): Scanner {
  const ownLines = ownSecrets
    .flatMap((secret) => secret.split(/[\r\n]/))
    .map((line) => line.trim())
    .filter((line) => line.length >= SHORTEST_OWN_SECRET && !line.startsWith('-----'));
  const configured = [...[...new Set(ownLines)].map(ownSecretFinder), ...rules.map(ruleFinder)];
  const lowBytes = createLowBytes();
  const findTokens = createTokenFinder(lowBytes);

  return (text, kind, keyState) => {
    let findings: Finding[] = [];
    for (const find of configured) find(text, findings);
    if (findings.length > 0) findings = outsideMarkers(text, findings);
    findTokens(text, findings);
    findUrlPasswords(text, findings);
    findPrivateKeys(text, keyState, findings);
    if (kind === 'fragment') findKeyFragments(text, lowBytes(text), findings);
    return merged(findings);
  };
}

/** A plain scan, some lines at a time. */
export function* scanning(text: string, scan: Scanner): Steps<Finding[]> {
  if (text.length <= PIECE_CHARS) return scan(text, 'plain');
  const findings: Finding[] = [];
  const keyState = outsideKey();
  for (let from = 0, end = 0; from < text.length; from = end) {
    end = lineEnd(text, from + PIECE_CHARS) + 1;
    for (const each of scan(text.slice(from, end), 'plain', keyState)) {
      each.start += from;
      each.end += from;
      findings.push(each);
    }
    yield;
  }
  return findings;
}
