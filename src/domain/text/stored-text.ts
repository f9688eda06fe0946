import { createHash, hash } from 'node:crypto';
import { CodedError } from '../../errors/errors.ts';
import type { Guard } from '../../gate/tool.ts';
import type { Loose } from '../../gitlab/gitlab.ts';
import { withoutReturns } from '../../guardrails/line-endings.ts';
import { fits } from '../../replies/replies.ts';

const asVersion = (sha256: string): string => `v${sha256.slice(0, 8)}`;

/** GitLab's API shows no version of a text. This one is of the masked text, so it cannot confirm a guess at a secret. */
export function versionOf(masked: string): string {
  return asVersion(hash('sha256', masked));
}

/** The version of prose that may have megabytes, without its carriage returns. `onPiece` sees the masked text pass. */
export async function longProseVersion(
  text: string,
  guard: Guard,
  onPiece?: (masked: string) => void,
): Promise<string> {
  const digest = createHash('sha256');
  await guard.maskProseInPieces(text, (piece) => {
    digest.update(withoutReturns(piece));
    onPiece?.(piece);
  });
  return asVersion(digest.digest('hex'));
}

export function isVersion(typed: string | undefined, version: string): boolean {
  return typed?.toLowerCase().replace(/^v?/, 'v') === version;
}

/** Refuses to replace prose that a reply with this many tokens for it would show masked or cut. */
export function assertShownWhole(
  stored: string | null | undefined,
  tokens: number,
  guard: Guard,
  what: string,
  instead: string,
): void {
  if (!stored) return;
  const why = fits(stored, tokens)
    ? guard.maskProse(stored) !== stored && 'holds masked or hidden text'
    : 'is too long to be shown whole';
  if (why)
    throw new CodedError(
      'guardrail',
      `${what} ${why}, so replacing it could lose what you did not see. ${instead}`,
    );
}

/** A match that may lie in masked text would let a secret be guessed a letter at a time. */
export function matchesInTheOpen(
  { title, description }: Loose<{ title: string; description: string }>,
  text: string | undefined,
  guard: Guard,
): boolean {
  if (!text) return true;
  const parts = [title ?? '', description ?? ''];
  const masked = parts.map((part) => guard.maskProse(part));
  if (masked.every((part, index) => part === parts[index])) return true;
  const shown = masked.join('\n').toLowerCase();
  const terms = text.toLowerCase().match(/"[^"]+"|\S+/g) ?? [];
  return terms.every((term) => shown.includes(term.replace(/^"(.+)"$/s, '$1')));
}

/** GitLab drops carriage returns and outer blanks. */
export function asStored(text: string | null | undefined): string {
  return withoutReturns(text ?? '').trim();
}
