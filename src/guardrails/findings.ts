import { isPausePoint, type Steps } from '../common/turns.ts';

/** A stretch of one line that is shown as a marker. */
export interface Finding {
  start: number;
  end: number;
  marker: string;
  secret: boolean;
  /** It is masked, but a write that adds it is not refused. */
  mayBeAdded?: boolean;
}

/**
 * Findings in order, made as they are taken, since a text can hold millions. Undefined is a place to pause
 * in a long stretch that has none.
 */
export type Findings = Iterable<Finding | undefined>;

/** Its steps add to `findings`. Undefined where a quick look shows that there is nothing to find. */
export type Finder = (text: string, findings: Finding[]) => Steps<void> | undefined;

export const COMMENT_OPENS = '[hidden-comment:';
export const COMMENT_CLOSES = ':end-comment]';
export const REDACTED = '[masked:field]';

const MARKER =
  /\[masked:[\w-]{1,40}\]|\[hidden:U\+[\dA-F]{4,5}(?: and \d{1,4} more)?\]|\[hidden-comment:|:end-comment\]/g;

export function secretAt(start: number, end: number, kind: string): Finding {
  return { start, end, marker: `[masked:${kind}]`, secret: true };
}

/** Text that has the form of a marker, whoever wrote it. */
export function* markersIn(text: string): Generator<Finding, void> {
  for (let end = 0; ;) {
    MARKER.lastIndex = end;
    const match = MARKER.exec(text);
    if (!match) return;
    end = MARKER.lastIndex;
    yield { start: match.index, end, marker: match[0], secret: false };
  }
}

/** Calls `visit` for each match of a global pattern. Unlike matchAll, it does not copy the pattern. */
export function eachMatch(pattern: RegExp, text: string, visit: (match: RegExpExecArray) => void): void {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) visit(match);
}

function byPlace(a: Finding, b: Finding): number {
  return a.start - b.start || b.end - a.end;
}

function* inOrder(one: Findings, other: Findings): Findings {
  const rest = one[Symbol.iterator]();
  let next = rest.next();
  for (const finding of other) {
    if (finding)
      for (; !next.done && (!next.value || byPlace(next.value, finding) <= 0); next = rest.next())
        yield next.value;
    yield finding;
  }
  for (; !next.done; next = rest.next()) yield next.value;
}

/** Joins findings that overlap, so that no part of a secret is left over. */
function* joined(findings: Findings): Findings {
  let last: Finding | undefined;
  for (const next of findings) {
    if (!next) yield next;
    else if (last && next.start < last.end) {
      const [start, end] = [last.start, Math.max(last.end, next.end)];
      last = { ...(last.secret ? last : next), start, end, mayBeAdded: false };
    } else {
      if (last) yield last;
      last = next;
    }
  }
  if (last) yield last;
}

/** The findings of several sources as one. Undefined if no source has any. */
export function combined(...sources: (Findings | undefined)[]): Findings | undefined {
  const used = sources.filter((source) => source !== undefined);
  return used.length < 2 ? used[0] : joined(used.reduce(inOrder));
}

/** Sorts findings and joins those that overlap. */
export function* merging(findings: Finding[]): Steps<Finding[]> {
  const merged: Finding[] = [];
  for (const finding of joined(findings.sort(byPlace))) if (isPausePoint(merged.push(finding!))) yield;
  return merged;
}

export function lineEnd(text: string, from: number): number {
  const end = text.indexOf('\n', from);
  return end < 0 ? text.length : end;
}

export function lineNumber(text: string, offset: number): number {
  let line = 1;
  for (let end = lineEnd(text, 0); end < offset; end = lineEnd(text, end + 1)) line++;
  return line;
}
