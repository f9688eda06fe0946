import { costOfLine, type Line, withNumbers } from './line.ts';
import { endsReport, LIKELY, reportsSuccess, SECOND_HAND, shapeOf, suspectAt, weightOf } from './signs.ts';

const MAX_OF_ONE_SHAPE = 2;
/** Shorter lines are values, as in a diff, and there the numbers are what matters. */
const MIN_SHAPED_LENGTH = 20;

/** A suspect line with its surroundings. */
export interface Suspect {
  line: Line;
  before: Line[];
  after: Line[];
  weight: number;
  command: Line | undefined;
}

/** What a digest has kept of a log. */
export interface Findings {
  /** The runner's last words. */
  verdicts: Line[];
  /** The last command, which is the one that failed. */
  command: Line | undefined;
  /** The likeliest first. */
  suspects: Suspect[];
  /** The last command's first cause, from which the others often follow. */
  firstCause: Suspect | undefined;
  /** The end of the script, last line first. */
  tail: Line[];
}

/** Lines chosen within a budget. Those offered first come first. */
class Selection {
  readonly #tokens: number;
  readonly #chosen = new Map<number, Line>();
  readonly #shapes = new Map<string, number>();
  #spent = 0;

  constructor(tokens: number) {
    this.#tokens = tokens;
  }

  /** Takes lines until this share of the budget is spent. */
  offer(lines: readonly (Line | undefined)[], share: number): void {
    for (const line of lines) {
      if (!line || this.#chosen.has(line.number)) continue;
      const shape = shapeOf(line.text);
      const alike = this.#shapes.get(shape) ?? 0;
      const isRepeat = alike >= MAX_OF_ONE_SHAPE && shape.trim().length >= MIN_SHAPED_LENGTH;
      // Failed tests and compiler errors may differ in nothing but a number.
      if (isRepeat && weightOf(line.text) <= LIKELY) continue;
      const cost = costOfLine(line);
      if (this.#spent + cost > this.#tokens * share) return;
      this.#spent += cost;
      this.#chosen.set(line.number, line);
      this.#shapes.set(shape, alike + 1);
    }
  }

  toString(): string {
    return withNumbers([...this.#chosen.values()].sort((a, b) => a.number - b.number));
  }
}

function upTo(lines: Line[], ends: (line: Line) => boolean): Line[] {
  const end = lines.findIndex(ends);
  return end === -1 ? lines : lines.slice(0, end);
}

/** The lines that say why a job failed, numbered and in order. The clearer the cause, the fewer it takes. */
export function excerptOf(
  { verdicts, command, suspects, firstCause, tail }: Findings,
  tokens: number,
): string {
  const likely = suspects.filter((each) => each.weight > 1 && each.command === command);
  const causes = likely.filter(({ weight, line }) => weight >= LIKELY && !SECOND_HAND.test(line.text));
  const isClear = causes.length > 0;
  // Once the cause is known, only a last line that speaks of failure, such as a count of failed tests, adds to it.
  const isIdle = ({ text }: Line): boolean => reportsSuccess(text) || (isClear && suspectAt(text) === -1);
  const around = (suspect: Suspect, back: number, on: number): Line[] => {
    const ends = (line: Line): boolean =>
      endsReport(line.text) || line.number <= (suspect.command?.number ?? 0);
    const { line, before, after } = suspect;
    return [line, ...upTo(after.slice(0, on), ends), ...upTo(before.slice(-back).reverse(), ends)];
  };
  const ending = (isClear ? tail.slice(0, 6) : tail).filter(
    (line) => !isIdle(line) && (likely.length === 0 || line.number > (command?.number ?? 0)),
  );

  const selection = new Selection(tokens);
  selection.offer([...verdicts, command], 0.3);
  selection.offer([firstCause?.line], 0.5);
  for (const { line } of suspects.slice(0, 3)) selection.offer([line], 0.5);
  selection.offer(ending.slice(0, 6), 0.45);
  for (const each of suspects.slice(0, isClear ? 4 : 8)) selection.offer([each.line, each.command], 0.6);
  if (firstCause) selection.offer(around(firstCause, 1, 3), 0.75);
  const leading = isClear ? causes : likely;
  for (const each of leading.slice(0, 4)) selection.offer(around(each, 1, 4), 0.8);
  for (const each of leading.slice(0, 2)) selection.offer(around(each, Infinity, Infinity), 0.9);
  // Each failed test or compiler error is named. Errors that a program logs and survives are not.
  const heaviest = Math.max(...leading.map(({ weight }) => weight));
  const named = leading.filter(({ weight }) => weight === heaviest);
  if (!isClear) selection.offer(ending.slice(0, 15), 0.95);
  for (const { line } of named) selection.offer([line], 1);
  for (const each of isClear ? named : suspects.slice(0, 3)) selection.offer(around(each, 1, 2), 1);
  // With nothing to point at, the end is the best guess.
  if (!isClear && likely.length < 3) selection.offer(ending, 1);
  return selection.toString();
}
