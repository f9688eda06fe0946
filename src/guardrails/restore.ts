import { CodedError } from '../errors/errors.ts';
import { type Finding, markersIn } from './findings.ts';

/** A marker in an edit's old text, with the text that it stands for. */
export interface Original extends Finding {
  real: string;
}

function byMarker<T extends Finding>(findings: Iterable<T>): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const finding of findings) {
    if (!groups.has(finding.marker)) groups.set(finding.marker, []);
    groups.get(finding.marker)!.push(finding);
  }
  return groups;
}

function stretch(text: string, markers: Finding[]): string {
  return text.slice(markers[0]!.start, markers.at(-1)!.end);
}

/** What stands before each marker on its line, such as `API_TOKEN=`. */
function labels(text: string, markers: Finding[]): string[] {
  return markers.map(({ start }, index) => {
    const before = text.slice(markers[index - 1]?.end ?? 0, start);
    return before.slice(before.lastIndexOf('\n') + 1).trim();
  });
}

/** Which original each use of one marker means; undefined where that cannot be told. */
function pair(old: string, originals: Original[], next: string, uses: Finding[]): (Original | undefined)[] {
  const first = originals[0]!;
  // Secrets are never compared: the outcome would tell whether two of them are equal.
  const alike = originals.every(({ secret, real }) => !secret && real === first.real);
  if (originals.length === 1 || alike) return uses.map(() => first);
  const sameCount = uses.length === originals.length;
  if (sameCount && stretch(old, originals) === stretch(next, uses)) return originals;

  const byLabel = new Map<string, Original | undefined>();
  labels(old, originals).forEach((label, index) => {
    byLabel.set(label, byLabel.has(label) || label === '' ? undefined : originals[index]);
  });
  const paired = labels(next, uses).map((label) => byLabel.get(label));
  const taken = new Set(paired);
  const left = originals.filter((original) => !taken.has(original));
  return sameCount && left.length === 1 ? paired.map((original) => original ?? left[0]) : paired;
}

/** The markers in an edit's new text that stand for something in its old text, in order. */
export function restoredMarkers(old: string, originals: Original[], next: string, what: string): Original[] {
  if (originals.length === 0) return [];
  const known = byMarker(originals);
  const used = new Set<Original>();
  const restored: Original[] = [];
  for (const [marker, uses] of byMarker(markersIn(next))) {
    const candidates = known.get(marker);
    if (!candidates) continue;
    pair(old, candidates, next, uses).forEach((original, index) => {
      if (!original) {
        throw new CodedError(
          'guardrail',
          `The edit of ${what} holds ${marker} several times, and it is not clear which is which. Make smaller edits, with one such marker in each.`,
        );
      }
      if (original.secret && used.has(original)) {
        throw new CodedError(
          'guardrail',
          `The edit of ${what} would copy the secret behind ${marker}. Use the marker no more often in the new text than in the old.`,
        );
      }
      used.add(original);
      restored.push({ ...original, start: uses[index]!.start, end: uses[index]!.end });
    });
  }
  return restored.sort((a, b) => a.start - b.start);
}
