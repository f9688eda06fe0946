import { isPausePoint, type Steps } from '../common/turns.ts';
import { CodedError } from '../errors/errors.ts';
import { type Finding, type Findings, lineNumber, markersIn } from './findings.ts';
import { endingAt, offsetsWithReturns, withEndingsOf, withLineFeeds } from './line-endings.ts';
import type { TextEdit } from './locate.ts';
import { findingsIn, masking } from './masking.ts';
import { type Original, restoredMarkers } from './restore.ts';
import { type Scanner, scanning } from './scanner.ts';
import { addedSecretError, refusingAddedMarker } from './writes.ts';

export type { TextEdit };

/** The text that is edited, or some whole lines of it. */
export interface Subject {
  text: string;
  isProse: boolean;
  /** Its name and place, for errors. */
  what: string;
  linesBefore: number;
}

/** A subject as callers see it, and the findings behind its markers. */
interface View {
  shown: string;
  findings: Findings;
}

interface RealRange {
  start: number;
  end: number;
  /** The secrets since the last range. */
  before: Finding[];
  /** By their offset in the stretch. */
  inside: Map<number, Finding>;
}

/** Maps stretches of the masked view, which must come in order, to the real text. */
function realRanges(findings: Findings, what: string): (from: number, to: number) => Steps<RealRange> {
  const rest = findings[Symbol.iterator]();
  let [next, shift] = [rest.next(), 0];
  return function* (from, to) {
    const range: RealRange = { start: from + shift, end: to + shift, before: [], inside: new Map() };
    for (let round = 0; !next.done; next = rest.next(), round++) {
      const finding = next.value;
      if (!finding || isPausePoint(round)) yield;
      if (!finding) continue;
      if (finding.start - shift >= to) break;
      const shownStart = finding.start - shift;
      const shownEnd = shownStart + finding.marker.length;
      shift = finding.end - shownEnd;
      range.end = to + shift;
      if (shownEnd <= from) {
        range.start = from + shift;
        if (finding.secret) range.before.push(finding);
      } else if (shownStart >= from && shownEnd <= to) range.inside.set(shownStart - from, finding);
      else {
        throw new CodedError(
          'guardrail',
          `The old text for ${what} cuts through the marker ${finding.marker}. Include the whole marker, or none of it.`,
        );
      }
    }
    return range;
  };
}

/** The first of `findings` that fails a test against the one of `others` that starts where it does. Both are in order. */
function* firstUnlike(
  findings: Finding[],
  others: Finding[],
  isAlike: (finding: Finding, other: Finding | undefined) => boolean,
): Steps<Finding | undefined> {
  let [at, round] = [0, 0];
  for (const finding of findings) {
    while (at < others.length && others[at]!.start < finding.start) at++;
    if (!isAlike(finding, others[at]?.start === finding.start ? others[at] : undefined)) return finding;
    if (isPausePoint(round++)) yield;
  }
  return undefined;
}

/** Refuses unless the secrets of `next` are exactly those carried over, each still masked whole. */
function* checkingSecrets(
  next: string,
  found: Finding[],
  carried: Finding[],
  { what, linesBefore }: Subject,
): Steps<void> {
  const exposed = yield* firstUnlike(carried, found, ({ end }, now) => now?.end === end);
  if (exposed) {
    throw new CodedError(
      'guardrail',
      `The edit would alter or unmask the secret on line ${linesBefore + lineNumber(next, exposed.start)} of ${what}. Keep the text that surrounds ${exposed.marker}, or remove the secret as well.`,
    );
  }
  // By place, not by value: a right guess at a secret fares no better than a wrong one.
  const added = yield* firstUnlike(found, carried, ({ mayBeAdded }, kept) => Boolean(kept ?? mayBeAdded));
  if (added) throw addedSecretError(next, added, what, linesBefore);
}

/** The real text after a change, and where the secrets that it keeps now stand. */
function* splicing(
  subject: Subject,
  { shown, findings }: View,
  places: number[],
  change: TextEdit,
): Steps<{ next: string; carried: Finding[] }> {
  const { text, what, linesBefore } = subject;
  const [inShown, realRange] = [offsetsWithReturns(shown), realRanges(findings, what)];
  const carried: Finding[] = [];
  let [next, done] = ['', 0];
  let usualEnding: string | undefined;
  function* keepUpTo({ start, before }: RealRange): Steps<void> {
    const shift = next.length - done;
    for (const { start, end, marker, secret } of before)
      if (isPausePoint(carried.push({ start: start + shift, end: end + shift, marker, secret }))) yield;
    next += text.slice(done, start);
  }

  for (const at of places) {
    const [from, to] = [inShown(at), inShown(at + change.old.length)];
    const range = yield* realRange(from, to);
    const old = shown.slice(from, to);
    const originals = Array.from(markersIn(old), (marker): Original => {
      const finding = range.inside.get(marker.start);
      if (!finding) return { ...marker, real: marker.marker };
      return { ...marker, secret: finding.secret, real: text.slice(finding.start, finding.end) };
    });
    const replacement = withEndingsOf(old, change.new, (usualEnding ??= endingAt(shown, from)));
    yield* keepUpTo(range);
    let copied = 0;
    for (const original of restoredMarkers(old, originals, replacement, what)) {
      next += replacement.slice(copied, original.start) + original.real;
      if (original.secret)
        carried.push({ ...original, start: next.length - original.real.length, end: next.length });
      copied = original.end;
    }
    next += replacement.slice(copied);
    done = range.end;
  }
  yield* keepUpTo(yield* realRange(shown.length, shown.length));

  yield* refusingAddedMarker(next, text, what, linesBefore);
  return { next, carried };
}

/** The secrets as they are masked: with whatever else they overlap. */
function* secretsIn(text: string, { isProse }: Subject, scan: Scanner): Steps<Finding[]> {
  const secrets = yield* scanning(text, scan);
  if (secrets.length === 0) return secrets;
  const found: Finding[] = [];
  let round = 0;
  for (const finding of findingsIn(text, secrets, isProse)!) {
    if (finding?.secret) found.push(finding);
    if (!finding || isPausePoint(round++)) yield;
  }
  return found;
}

/** Applies a change to the real text. `find` says where, in the masked view with line feeds. */
export function* editing(
  subject: Subject,
  scan: Scanner,
  find: (view: string) => { change: TextEdit; places: number[] },
): Steps<string> {
  const { text, isProse } = subject;
  const secrets = yield* scanning(text, scan);
  const shown = yield* masking(text, findingsIn(text, secrets, isProse));
  yield;
  const { change, places } = find(withLineFeeds(shown));
  yield;
  // They are found a second time, since a list of them could take many times the text's memory.
  const findings = findingsIn(text, secrets, isProse) ?? [];
  const { next, carried } = yield* splicing(subject, { shown, findings }, places, change);
  yield* checkingSecrets(next, yield* secretsIn(next, subject, scan), carried, subject);
  return next;
}
