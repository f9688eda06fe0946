import { isPausePoint, type Steps } from '../common/turns.ts';
import { CodedError } from '../errors/errors.ts';
import { type Finding, lineNumber, markersIn } from './findings.ts';
import { type Scanner, scanning } from './scanner.ts';

/** The first finding in `next` whose text occurs there more often than it did in `previous`. */
function* firstAdded(
  next: string,
  previous: string,
  inNext: Iterable<Finding>,
  inPrevious: Iterable<Finding>,
): Steps<Finding | undefined> {
  const held = new Map<string, number>();
  const count = (text: string, change: number): number => {
    const total = (held.get(text) ?? 0) + change;
    held.set(text, total);
    return total;
  };
  let round = 0;
  for (const { start, end, mayBeAdded } of inPrevious) {
    if (!mayBeAdded) count(previous.slice(start, end), 1);
    if (isPausePoint(round++)) yield;
  }
  for (const finding of inNext) {
    if (!finding.mayBeAdded && count(next.slice(finding.start, finding.end), -1) < 0) return finding;
    if (isPausePoint(round++)) yield;
  }
  return undefined;
}

export function* refusingAddedMarker(
  next: string,
  previous: string,
  what: string,
  linesBefore = 0,
): Steps<void> {
  if (markersIn(next).next().done) return;
  const added = yield* firstAdded(next, previous, markersIn(next), markersIn(previous));
  if (!added) return;
  throw new CodedError(
    'guardrail',
    `Line ${linesBefore + lineNumber(next, added.start)} of ${what} would hold the marker ${added.marker}, which only stands for text that is not shown. Leave it out, or keep the real text with an edit that has the marker in both its old and new text.`,
  );
}

export function addedSecretError(next: string, secret: Finding, what: string, linesBefore = 0): CodedError {
  const kind = secret.marker.slice('[masked:'.length, -1);
  return new CodedError(
    'guardrail',
    `Line ${linesBefore + lineNumber(next, secret.start)} of ${what} would add a secret (${kind}). Refer to a variable such as $TOKEN instead.`,
  );
}

export function* checkingWrite(next: string, previous: string, what: string, scan: Scanner): Steps<void> {
  yield* refusingAddedMarker(next, previous, what);
  const secrets = yield* scanning(next, scan);
  if (secrets.length === 0) return;
  const added = yield* firstAdded(next, previous, secrets, yield* scanning(previous, scan));
  if (added) throw addedSecretError(next, added, what);
}
