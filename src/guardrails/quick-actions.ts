import { hash } from 'node:crypto';
import { inTurns, isPausePoint, type Steps } from '../common/turns.ts';
import { CodedError } from '../errors/errors.ts';
import { blocksOf, isBlank } from './markdown-blocks.ts';

/**
 * A line that some release of GitLab could take for a command. `//` and `/usr/bin` are not.
 * With these flags the Kelvin sign is a `k`, as it is for GitLab.
 */
const COMMAND = /^\/(\w+)(?:\s|$)/iu;

/** What a changed text was made from. */
export interface Origin {
  stored: string;
  /** Whether the caller wrote or named this line of the new text, counted from 0. */
  isNamed(this: void, line: number): boolean;
}

interface Candidate {
  at: number;
  /** Two lines with the same key are both commands to GitLab, or neither is. */
  key: string;
}

/** Text that can only be a paragraph, with no markup that reaches over a line's end. */
function isPlain(line: string): boolean {
  return /^[\p{L}/\\]/u.test(line) && !/[<[|`]/.test(line.replace(/`[^`<[]+`/g, ''));
}

/** Leaves out the words and ticks, which decide nothing unless they lie in a link or a tag. */
function markupOf(lines: string[]): string {
  const text = lines.join('\n').replace(/^( *[-*+] )\[[ xX]\] /gm, '$1a');
  return /[<[]/.test(text) ? text : text.replace(/\p{L}[\p{L} ]*/gu, 'a');
}

/** Lines from one gap of blank lines or code to the next. `next` is where the run after it begins. */
type Run = [from: number, end: number, next: number];

function digestOf(lines: string[], context: string, [from, end, next]: Run, withGap: boolean): string {
  const indents = withGap ? lines.slice(end, next).map((line) => line.search(/\S/)) : [];
  return hash('sha1', `${context}\n${markupOf(lines.slice(from, end))}\n${indents.join()}`);
}

/** The lines that look like commands and are not certainly in code. */
function* candidatesIn(lines: string[]): Steps<Candidate[]> {
  const { isLiteral, doubtFrom } = yield* blocksOf(lines);
  const isGap = (at: number): boolean => isLiteral[at]! || isBlank(lines[at]!);
  const candidates: Candidate[] = [];
  // The markup above that can still matter: a digest, and the runs that no line has yet needed it to cover.
  let [context, above]: [string, Run[]] = ['', []];
  for (let from = 0, next = 0; from < lines.length; from = next) {
    const found: number[] = [];
    let end = from;
    for (; end < lines.length && !isGap(end); end++) {
      if (COMMAND.test(lines[end]!)) found.push(end);
      if (isPausePoint(end)) yield;
    }
    for (next = end; next < lines.length && isGap(next); next++) if (isPausePoint(next)) yield;
    // After a gap, a line in column 0 ends every list and quote, so nothing before it counts.
    const isFresh = from <= doubtFrom && /^\S/.test(lines[from]!) && !lines[from - 1]?.startsWith(' ');
    if (isFresh) [context, above] = ['', []];
    if (found.length > 0) {
      // A definition turns the paragraph above it into a term.
      const isTerm = /^\s*[:~]\s/.test(lines[next] ?? '');
      const isParagraph = isFresh && !isTerm && lines.slice(from, end).every(isPlain);
      for (const run of above.splice(0)) {
        yield;
        context = digestOf(lines, context, run, true);
      }
      const place = isParagraph ? '' : `${digestOf(lines, context, [from, end, next], false)} ${isTerm}`;
      for (const at of found) {
        candidates.push({ at, key: `${place && `${place} ${at - from}`} ${lines[at]}` });
        if (isPausePoint(at)) yield;
      }
    }
    above.push([from, end, next]);
  }
  return candidates;
}

/** GitLab deletes every CR before it looks for commands. */
function linesOf(text: string): string[] {
  return text.replaceAll('\r', '').split('\n');
}

/**
 * GitLab takes commands out when it saves a description, and skips any that it still holds. It compares their
 * joint result, though, so that is certain only while all of them stay as they were.
 */
function areHeld(candidates: Candidate[], held: Candidate[]): boolean {
  return candidates.length === held.length && candidates.every(({ key }, index) => key === held[index]!.key);
}

function wouldRun({ at }: Candidate): CodedError {
  return new CodedError(
    'guardrail',
    `After this change GitLab could run line ${at + 1}, which begins with "/", as a quick action. Add an edit that puts a backslash before that line, or keep the markup around it as it is.`,
  );
}

interface Escaped {
  text: string;
  escaped: string[];
}

function* escaping(text: string, origin?: Origin): Steps<Escaped> {
  const unchanged = { text, escaped: [] };
  const lines = linesOf(text);
  const candidates = yield* candidatesIn(lines);
  if (candidates.length === 0) return unchanged;
  const held = origin ? yield* candidatesIn(linesOf(origin.stored)) : [];
  if (areHeld(candidates, held)) return unchanged;

  const named = candidates.filter(({ at }) => origin?.isNamed(at) ?? true);
  const escaped = new Set<string>();
  for (const [round, { at }] of named.entries()) {
    escaped.add(COMMAND.exec(lines[at]!)![1]!.toLowerCase());
    lines[at] = `\\${lines[at]}`;
    if (isPausePoint(round)) yield;
  }
  const others = named.length < candidates.length ? yield* candidatesIn(lines) : [];
  if (others.length > 0 && !areHeld(others, held))
    throw wouldRun(others.find(({ key }, index) => key !== held[index]?.key) ?? others[0]!);
  yield;
  return { text: lines.join('\n'), escaped: [...escaped] };
}

/**
 * Keeps GitLab from running any line of `text` as a quick action, with a backslash that Markdown does not show, and
 * gives the names of the escaped commands. Call it last, after joining and cutting text. With an `origin`, only
 * named lines are escaped, and a change that could make another line run is refused.
 */
export async function escapeQuickActions(text: string, origin?: Origin): Promise<Escaped> {
  return /(?:^|[\r\n])\//.test(text) ? inTurns(escaping(text, origin), text.length) : { text, escaped: [] };
}
