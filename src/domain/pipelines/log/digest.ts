import { excerptOf, type Suspect } from './excerpt.ts';
import { clipped, type Line } from './line.ts';
import type { LogReader, Run } from './run.ts';
import { LINE_CHARACTERS, read, ScriptEnd, type Unread } from './script-end.ts';
import {
  AFTER_THE_SCRIPT,
  COMMAND,
  LIKELY,
  NOTABLE,
  SCRIPT_RUNS,
  shapeOf,
  suspectAt,
  VERDICT,
  weightOf,
} from './signs.ts';

const BEFORE = 4;
const AFTER = 10;
const MAX_CLUES = 100;

/** Suspect lines of one shape are one clue. */
interface Clue extends Suspect {
  /** The first cause in its command's output, from which the others often follow. */
  first: boolean;
  times: number;
  lastAt: number;
}

/** Keeps, in bounded memory, the lines of a log that may say why its job failed. */
export class Digest implements LogReader {
  #clues = new Map<string, Clue>();
  /** The clues whose following lines are still to come. */
  readonly #waiting: Clue[] = [];
  readonly #script = new ScriptEnd();
  #verdicts: Line[] = [];
  #command: Line | undefined;
  /** The highest weight in this command's output so far. */
  #heaviest = 0;
  /** This command's first likely cause of that weight. It is kept however many errors follow from it. */
  #firstCause: Clue | undefined;
  #scriptEnded = false;
  #lastAt = 0;

  take(run: Run): void {
    run.scan(NOTABLE, (number, start, end, notable) => {
      if (notable) this.#consider(run.text(start, end), number);
      else if (!this.#scriptEnded) this.#script.add(this.#follow({ number, run, start, end }));
    });
    this.#script.settle(run);
  }

  /** Gives a line of the script to the clues before it. */
  #follow(next: Line | Unread): Line | Unread {
    this.#lastAt = next.number;
    if (this.#waiting.length === 0) return next;
    const line = read(next);
    for (const clue of this.#waiting) clue.after.push(line);
    if (this.#waiting[0]!.after.length === AFTER) this.#waiting.shift();
    return line;
  }

  #consider(whole: string, number: number): void {
    const at = suspectAt(whole);
    const line = { number, text: clipped(whole, LINE_CHARACTERS, at) };
    if (at !== -1 && VERDICT.test(whole)) {
      this.#verdicts = [...this.#verdicts.slice(-1), line];
      return;
    }
    if (AFTER_THE_SCRIPT.test(whole)) this.#scriptEnded = true;
    else if (SCRIPT_RUNS.test(whole)) this.#scriptEnded = false;
    if (this.#scriptEnded) return;

    this.#follow(line);
    if (COMMAND.test(whole)) {
      this.#command = line;
      this.#heaviest = 0;
      this.#firstCause = undefined;
    } else if (at !== -1) this.#weigh(line);
    this.#script.add(line);
  }

  #weigh(line: Line): void {
    const shape = `${this.#command?.number} ${shapeOf(line.text)}`;
    const known = this.#clues.get(shape);
    if (known) {
      known.times++;
      known.lastAt = line.number;
      return;
    }
    const weight = weightOf(line.text);
    if (weight === 0) return;
    const first = weight >= LIKELY && weight > this.#heaviest;
    this.#heaviest = Math.max(this.#heaviest, weight);
    const clue: Clue = {
      line,
      before: this.#script.last(BEFORE),
      after: [],
      weight,
      command: this.#command,
      first,
      times: 1,
      lastAt: line.number,
    };
    if (first) this.#firstCause = clue;
    this.#waiting.push(clue);
    this.#clues.set(shape, clue);
    if (this.#clues.size >= MAX_CLUES * 2) this.#clues = new Map(this.#ranked().slice(0, MAX_CLUES));
  }

  /** The last command is the one that failed. What is repeated is mostly noise, and what is late matters more. */
  #ranked(): [string, Clue][] {
    const score = ({ weight, command, first, times, lastAt }: Clue): number =>
      weight +
      (first ? 0.5 : 0) -
      (command === this.#command ? 0 : 2) -
      Math.min(2, Math.log10(times)) -
      Math.log10(30 + this.#lastAt - lastAt) / 4;
    return [...this.#clues]
      .map((entry) => ({ entry, score: score(entry[1]) }))
      .sort((a, b) => b.score - a.score)
      .map(({ entry }) => entry);
  }

  /** The lines that matter most, numbered and in order. */
  within(tokens: number): string {
    // Earlier commands passed. They count only if the last one explains nothing, as when it checks a saved status.
    const suspects = this.#ranked()
      .map(([, clue]) => clue)
      .filter(({ weight, command }) => {
        const signs = [weight > 1, command === this.#command];
        return this.#heaviest < LIKELY ? signs.some(Boolean) : signs.every(Boolean);
      });
    const tail = this.#script.last().reverse();
    return excerptOf(
      { verdicts: this.#verdicts, command: this.#command, suspects, firstCause: this.#firstCause, tail },
      tokens,
    );
  }
}
