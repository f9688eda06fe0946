import { atOnce, inTurns, type Steps } from '../common/turns.ts';
import { denyCheck } from './deny.ts';
import { editing, type TextEdit } from './edit.ts';
import { Editor } from './editor.ts';
import { type Finding, REDACTED } from './findings.ts';
import { locate } from './locate.ts';
import { findingsIn, masking, maskInPieces } from './masking.ts';
import { outsideKey } from './private-keys.ts';
import type { GuardrailRules } from './rules.ts';
import { createScanner, scanning } from './scanner.ts';
import { checkingWrite } from './writes.ts';

export type { Editor };

export interface LineMasker {
  /** With `shown`, the result may end anywhere after so many characters. */
  (wholeLines: string, shown?: number): string;
  /** Outside a key, lines without `KEY_SIGNS` may be left out, and `mask` does the same for each alone. */
  inKey(): boolean;
}

export interface Guard {
  /** Applies the operator's deny rules to every string, at any depth. */
  checkInput(args: Record<string, unknown>): void;
  /** Turns secrets and hidden characters into markers. Keeps every line and every other character. */
  mask(text: string): string;
  /** The same for a text that may have megabytes. It lets other calls run. */
  maskLong(text: string): Promise<string>;
  /** Also marks the HTML comments that Markdown would hide. With `shown`, it may end anywhere after so many characters. */
  maskProse(text: string, shown?: number): string;
  /** The same for a text that may have megabytes. It lets other calls run. */
  maskLongProse(text: string): Promise<string>;
  /** The same without holding the result, which can be several times longer than the text. */
  maskProseInPieces(text: string, onPiece: (piece: string) => void): Promise<void>;
  /** For a piece whose surroundings are unknown: also masks what may be part of a private key. */
  maskFragment(text: string): string;
  /** Masks one text that arrives in order, in pieces of whole lines. */
  lineMasker(): LineMasker;
  redacts(field: string): boolean;
  readonly redactionMarker: string;
  /** Refuses a text that adds a marker or a secret to what `previous` holds. */
  checkWrite(next: string, previous: string | undefined, what: string): Promise<void>;
  /** An exact replacement, matched against the masked view and applied to the real text. */
  edit(text: string, change: TextEdit, options: { what: string; prose?: boolean }): Promise<string>;
  /** The same for a file, which may be large and get many edits. `countMemory` is told what its markers take. */
  editor(text: string, what: string, countMemory?: (bytes: number) => void): Editor;
}

export interface Guardrails {
  forTool(name: string): Guard;
}

/** The reply fields that show what edits change. Where one is redacted, an edit's error must not quote it. */
const EDITED_FIELDS = ['content', 'text', 'description', 'body'];

function masked(text: string, secrets: Finding[], isProse?: boolean, shown?: number): string {
  const findings = findingsIn(text, secrets, isProse);
  return findings ? atOnce(masking(text, findings, shown)) : text;
}

function createGuard(rules: GuardrailRules, ownSecrets: string[]): Guard {
  const inputChecks = rules.flatMap((rule) => rule.deny ?? []).map(denyCheck);
  const maskRules = rules.flatMap((rule) => rule.mask ?? []);
  const scan = createScanner(maskRules, ownSecrets);
  const redacted = new Set(rules.flatMap((rule) => rule.redact ?? []).map((f) => f.toLowerCase()));
  const quotes = !EDITED_FIELDS.some((field) => redacted.has(field));

  function* maskingLong(text: string): Steps<string> {
    return yield* masking(text, findingsIn(text, yield* scanning(text, scan)));
  }
  function* maskingProse(text: string, onPiece: (piece: string) => void): Steps<void> {
    yield* maskInPieces(text, findingsIn(text, yield* scanning(text, scan), true), onPiece);
  }
  const maskProseInPieces: Guard['maskProseInPieces'] = (text, onPiece) =>
    inTurns(maskingProse(text, onPiece), text.length);

  return {
    checkInput(args) {
      for (const check of inputChecks) check(args);
    },
    mask: (text) => masked(text, scan(text, 'plain')),
    maskLong: (text) => inTurns(maskingLong(text), text.length),
    maskProse: (text, shown) => masked(text, scan(text, 'plain'), true, shown),
    async maskLongProse(text) {
      let whole = '';
      await maskProseInPieces(text, (piece) => (whole += piece));
      return whole;
    },
    maskProseInPieces,
    maskFragment: (text) => masked(text, scan(text, 'fragment')),
    lineMasker() {
      const keyState = outsideKey();
      const mask = (lines: string, shown?: number): string =>
        masked(lines, scan(lines, 'plain', keyState), false, shown);
      return Object.assign(mask, { inKey: () => keyState.patience > 0 });
    },
    redacts: (field) => redacted.size > 0 && redacted.has(field.toLowerCase()),
    redactionMarker: REDACTED,
    checkWrite: (next, previous = '', what) =>
      inTurns(checkingWrite(next, previous, what, scan), next.length + previous.length),
    edit(text, change, { what, prose: isProse = false }) {
      const subject = { text, isProse, what, linesBefore: 0 };
      const steps = editing(subject, scan, (view) => locate(view, change, what, quotes));
      return inTurns(steps, text.length);
    },
    editor: (text, what, countMemory) => new Editor(text, { what, quotes, scan, countMemory }),
  };
}

/** A rule for commits must not be avoided by making one with another tool. */
const ALSO_KNOWN_AS = new Map([
  ['replace_in_files', ['commit_changes']],
  ['resolve_conflicts', ['commit_changes']],
]);

/** `ownSecrets` are the server's own configured secrets, which are masked wherever they appear. */
export function createGuardrails(rules: GuardrailRules, ownSecrets: string[]): Guardrails {
  const named = new Set(rules.flatMap(({ tools }) => tools ?? []));
  const guards = new Map<string, Guard>();
  return {
    forTool(name) {
      // Tools that no rule names share one guard.
      const names = [name, ...(ALSO_KNOWN_AS.get(name) ?? [])];
      const key = names.some((each) => named.has(each)) ? name : '';
      let guard = guards.get(key);
      if (!guard) {
        const applicable = rules.filter(({ tools }) => tools?.some((tool) => names.includes(tool)) ?? true);
        guard = createGuard(applicable, ownSecrets);
        guards.set(key, guard);
      }
      return guard;
    },
  };
}
