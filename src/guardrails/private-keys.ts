import { isPausePoint, type Steps } from '../common/turns.ts';
import type { Finding } from './findings.ts';
import { materialIn, SHORTEST_FULL_LINE } from './key-material.ts';

/** Where a scan stands at the end of a piece of text. */
export interface KeyState {
  /** How many more lines without key material may pass before the key counts as over. */
  patience: number;
  /** Where the key material began on the line before; -1 if that was no full line of a key. */
  column: number;
}

// Enough for the headers and the blank line of an encrypted or PGP key.
const PATIENCE = 8;
/** How a key file begins in base64, as far as that does not depend on what follows. */
export const ENCODED_KEY_STARTS = [
  ...['', 'RSA ', 'DSA ', 'EC ', 'ENCRYPTED ', 'OPENSSH ', 'PGP '].map((type) => `-----BEGIN ${type}PRIVATE`),
  'PuTTY-User-Key-File',
].map((start) => btoa(start.slice(0, start.length - (start.length % 3))));
const BEGIN = new RegExp(
  [
    // PEM, OpenSSH, PGP and SSH2 armour, and PuTTY's header.
    'BEGIN (?:[A-Z0-9]{1,12} ){0,3}PRIVATE KEY(?: BLOCK)? ?----|Private-Lines: \\d',
    // The first line of a key file in base64, if that is wrapped. On one line it is found as a token.
    `(?:${ENCODED_KEY_STARTS.join('|')})[A-Za-z0-9+/]{0,60}(?![A-Za-z0-9+/])`,
  ].join('|'),
  'g',
);
/** No key begins in a text without one of these. Their rare first letters make them quick to find. */
export const KEY_SIGNS: readonly string[] = ['VATE KEY', 'Lines:', 'UdJTi', 'UHVUVFkt'];
const LINE_OR_KEY_END = new RegExp(`\\n|---- ?END |Private-MAC:|${BEGIN.source}`, 'g');

export function outsideKey(): KeyState {
  return { patience: 0, column: -1 };
}

function mayBeginKey(text: string): boolean {
  for (const sign of KEY_SIGNS) if (text.includes(sign)) return true;
  return false;
}

/** Reads lines from `from` until the open key is over, and returns where it stopped. */
function* readKey(text: string, from: number, state: KeyState, findings: Finding[]): Steps<number> {
  for (let round = 0; state.patience > 0 && from < text.length; round++) {
    if (isPausePoint(round)) yield;
    LINE_OR_KEY_END.lastIndex = from;
    const stop = LINE_OR_KEY_END.exec(text);
    const end = stop?.index ?? text.length;
    const material = yield* materialIn(text.slice(from, end), from, state.column);
    for (const finding of material) findings.push(finding);
    const last = material.at(-1);
    state.column = last && last.end - last.start >= SHORTEST_FULL_LINE ? last.start - from : -1;
    state.patience = last ? PATIENCE : state.patience - 1;
    if (stop && stop[0] !== '\n') {
      state.patience = 0;
      return end;
    }
    from = end + 1;
  }
  return from;
}

function* readKeys(text: string, state: KeyState, findings: Finding[]): Steps<void> {
  BEGIN.lastIndex = yield* readKey(text, 0, state, findings);
  for (let round = 0; BEGIN.test(text); round++) {
    const from = BEGIN.lastIndex;
    if (isPausePoint(round)) yield;
    state.patience = PATIENCE;
    state.column = -1;
    BEGIN.lastIndex = yield* readKey(text, from, state, findings);
  }
}

/** Finds the bodies of private keys. The BEGIN and END lines, and any prefix, stay visible. */
export function findPrivateKeys(
  text: string,
  findings: Finding[],
  before?: KeyState,
): Steps<void> | undefined {
  return before?.patience || mayBeginKey(text) ? readKeys(text, before ?? outsideKey(), findings) : undefined;
}
