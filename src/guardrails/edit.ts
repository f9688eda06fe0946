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

/** Where the secrets that an edit keeps now stand, in order. Objects would take thrice the memory. */
interface Carried {
  starts: number[];
  ends: number[];
  markers: string[];
}

/** Refuses unless the secrets of `next` are exactly those carried over, each still masked whole. */
function* checkingSecrets(
  next: string,
  found: Finding[],
  { starts, ends, markers }: Carried,
  { what, linesBefore }: Subject,
): Steps<void> {
  let [kept, round] = [0, 0];
  let added: Finding | undefined;
  for (const secret of found) {
    // By place, not by value: a right guess at a secret fares no better than a wrong one.
    if (secret.start === starts[kept] && secret.end === ends[kept]) kept++;
    else if (!secret.mayBeAdded) added ??= secret;
    if (isPausePoint(round++)) yield;
  }
  if (kept < starts.length) {
    throw new CodedError(
      'guardrail',
      `The edit would alter or unmask the secret on line ${linesBefore + lineNumber(next, starts[kept]!)} of ${what}. Keep the text that surrounds ${markers[kept]}, or remove the secret as well.`,
    );
  }
  if (added) throw addedSecretError(next, added, what, linesBefore);
}

/** The real text after a change, and where the secrets that it keeps now stand. */
function* splicing(
  subject: Subject,
  { shown, findings }: View,
  places: number[],
  change: TextEdit,
): Steps<{ next: string; carried: Carried }> {
  const { text, what, linesBefore } = subject;
  const [inShown, realRange] = [offsetsWithReturns(shown), realRanges(findings, what)];
  const carried: Carried = { starts: [], ends: [], markers: [] };
  const carry = ({ start, end, marker }: Finding, shift = 0): number => {
    carried.starts.push(start + shift);
    carried.ends.push(end + shift);
    return carried.markers.push(marker);
  };
  let [next, done] = ['', 0];
  let usualEnding: string | undefined;
  function* keepUpTo({ start, before }: RealRange): Steps<void> {
    const shift = next.length - done;
    for (const secret of before) if (isPausePoint(carry(secret, shift))) yield;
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
        carry({ ...original, start: next.length - original.real.length, end: next.length });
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

/** Says where a change goes, in the masked view with line feeds. */
type Find = (view: string) => { change: TextEdit; places: number[] };

function* changing(subject: Subject, scan: Scanner, find: Find): Steps<{ next: string; carried: Carried }> {
  const { text, isProse } = subject;
  const secrets = yield* scanning(text, scan);
  const shown = yield* masking(text, findingsIn(text, secrets, isProse));
  yield;
  const { change, places } = find(withLineFeeds(shown));
  yield;
  // They are found a second time, since a list of them could take many times the text's memory.
  const findings = findingsIn(text, secrets, isProse) ?? [];
  return yield* splicing(subject, { shown, findings }, places, change);
}

/** Applies a change to the real text. */
export function* editing(subject: Subject, scan: Scanner, find: Find): Steps<string> {
  // Apart, so that the old view and its findings are freed before the new text is scanned.
  const { next, carried } = yield* changing(subject, scan, find);
  yield* checkingSecrets(next, yield* secretsIn(next, subject, scan), carried, subject);
  return next;
}
