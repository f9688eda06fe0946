import { CodedError } from '../errors.ts';
import { fits } from '../gate/tokens.ts';
import type { Guard } from '../guardrails/guardrails.ts';

/** Refuses to replace prose that a reply with this many tokens for it would show masked or cut. */
export function assertShownWhole(
  stored: string | null | undefined,
  tokens: number,
  guard: Guard,
  what: string,
  instead: string,
): void {
  if (!stored) return;
  const why =
    guard.maskProse(stored) === stored
      ? !fits(stored, tokens) && 'is too long to be shown whole'
      : 'holds masked or hidden text';
  if (why)
    throw new CodedError(
      'guardrail',
      `${what} ${why}, so replacing it could lose what you did not see. ${instead}`,
    );
}
