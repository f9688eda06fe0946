import { atOnce, isPausePoint, type Steps } from '../common/turns.ts';
import { CodedError } from '../errors/errors.ts';
import { type Finder, type Finding, lineEnd, markersIn, merging, secretAt } from './findings.ts';
import { findKeyFragments } from './key-fragments.ts';
import { createLowBytes } from './long-runs.ts';
import { compilePattern } from './patterns.ts';
import { findPrivateKeys, type KeyState, outsideKey } from './private-keys.ts';
import type { MaskRule } from './rules.ts';
import { createTokenFinder } from './tokens.ts';
import { findUrlPasswords } from './url-passwords.ts';

export type TextKind = 'plain' | 'fragment';

/** The secrets in a text, in order and without overlaps. */
export interface Scanner {
  (text: string, kind: TextKind, keyState?: KeyState): Finding[];
  /** A plain scan that can pause, even inside a line. */
  inSteps(text: string, keyState: KeyState): Steps<Finding[]>;
}

/** A finder of what the operator has configured. */
type OwnFinder = (text: string, findings: Finding[]) => void;

const PIECE_CHARS = 64 * 1024;

/** A shorter value would match ordinary words, and masking those would give it away. */
const SHORTEST_OWN_SECRET = 8;

/** Each one takes memory. No description or comment that GitLab accepts is long enough for as many. */
const MOST_SECRETS = 200_000;

function refuseTooMany(findings: Finding[]): void {
  if (findings.length <= MOST_SECRETS) return;
  throw new CodedError(
    'too_large',
    `The text holds more than ${MOST_SECRETS.toLocaleString('en')} secrets, which is too many to check. Work on it in GitLab or with git instead.`,
  );
}

function ownSecretFinder(secret: string): OwnFinder {
  return (text, findings) => {
    for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length)) {
      findings.push(secretAt(at, at + secret.length, 'server-secret'));
    }
  };
}

/** Matches line by line, so that a stream gives the same result however it is cut. */
function ruleFinder({ name, pattern }: MaskRule): OwnFinder {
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
function* keepingOutsideMarkers(text: string, found: Finding[], kept: Finding[]): Steps<void> {
  const markers = markersIn(text);
  let [marker, round] = [markers.next().value, 0];
  for (const finding of yield* merging(found)) {
    for (; marker && marker.end < finding.end; marker = markers.next().value)
      if (isPausePoint(round++)) yield;
    if (!marker || finding.start < marker.start) kept.push(finding);
  }
}

export function createScanner(rules: MaskRule[], ownSecrets: string[]): Scanner {
  const ownLines = ownSecrets
    .flatMap((secret) => secret.split(/[\r\n]/))
    .map((line) => line.trim())
    .filter((line) => line.length >= SHORTEST_OWN_SECRET && !line.startsWith('-----'));
  const configured = [...[...new Set(ownLines)].map(ownSecretFinder), ...rules.map(ruleFinder)];
  const lowBytes = createLowBytes();
  const findConfigured: Finder = (text, findings) => {
    const found: Finding[] = [];
    for (const find of configured) find(text, found);
    return found.length > 0 ? keepingOutsideMarkers(text, found, findings) : undefined;
  };
  const finders = [findConfigured, createTokenFinder(lowBytes), findUrlPasswords, findPrivateKeys];

  // Not made of `inSteps`: most texts are a few words, and a generator would cost more than their scan.
  function scan(text: string, kind: TextKind, keyState?: KeyState): Finding[] {
    const findings: Finding[] = [];
    for (const find of finders) {
      const steps = find(text, findings, keyState);
      if (steps) atOnce(steps);
    }
    if (kind === 'fragment') {
      const bytes = lowBytes.of(text);
      findKeyFragments(text, bytes, findings);
      lowBytes.release(bytes);
    }
    return findings.length < 2 ? findings : atOnce(merging(findings));
  }

  function* inSteps(text: string, keyState: KeyState): Steps<Finding[]> {
    const findings: Finding[] = [];
    for (const find of finders) {
      for (const pause of find(text, findings, keyState) ?? []) {
        refuseTooMany(findings);
        yield pause;
      }
      yield;
    }
    return yield* merging(findings);
  }
  return Object.assign(scan, { inSteps });
}

/** A plain scan, some lines at a time. */
export function* scanning(text: string, scan: Scanner): Steps<Finding[]> {
  if (text.length <= PIECE_CHARS) return scan(text, 'plain');
  const findings: Finding[] = [];
  const keyState = outsideKey();
  for (let from = 0, end = 0; from < text.length; from = end) {
    end = lineEnd(text, from + PIECE_CHARS) + 1;
    for (const each of yield* scan.inSteps(text.slice(from, end), keyState)) {
      each.start += from;
      each.end += from;
      if (isPausePoint(findings.push(each))) yield;
    }
    refuseTooMany(findings);
  }
  return findings;
}
