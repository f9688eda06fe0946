import { inTurns, takeTurn } from '../common/turns.ts';
import { invalidArgument } from '../errors/errors.ts';
import { editing, type TextEdit } from './edit.ts';
import { lineEnd, lineNumber } from './findings.ts';
import { withLineFeeds } from './line-endings.ts';
import { locate } from './locate.ts';
import { findingsIn, masking } from './masking.ts';
import { outsideKey } from './private-keys.ts';
import type { Scanner } from './scanner.ts';

const PIECE_CHARS = 32 * 1024;

/** Whole lines that do not end inside a private key, and so are masked the same alone as in their file. */
interface Piece {
  text: string;
  view: string;
  lines: number;
}

interface Options {
  what: string;
  /** Whether an error may quote the masked text. */
  quotes: boolean;
  scan: Scanner;
  countMemory?: (bytes: number) => void;
}

async function piecesOf(text: string, { scan, countMemory }: Options): Promise<Piece[]> {
  const pieces: Piece[] = [];
  for (let from = 0, size = PIECE_CHARS; from < text.length || pieces.length === 0;) {
    if (text.length > PIECE_CHARS) await takeTurn();
    const part = text.slice(from, lineEnd(text, from + size) + 1);
    const key = outsideKey();
    const secrets = await inTurns(scan.inSteps(part, key), part.length);
    if (key.patience > 0 && from + part.length < text.length) {
      size = part.length * 2;
      continue;
    }
    const shown = await inTurns(masking(part, findingsIn(part, secrets)), part.length);
    // Markers can make a text many times longer.
    if (shown.length > part.length) countMemory?.(shown.length - part.length);
    const view = withLineFeeds(shown);
    pieces.push({ text: part, view, lines: lineNumber(part, part.length) - 1 });
    [from, size] = [from + part.length, PIECE_CHARS];
  }
  return pieces;
}

/** Edits a file of any size as `guard.edit` would. It scans only around each change, and lets other calls run. */
export class Editor {
  readonly #options: Options;
  #pieces: Promise<Piece[]>;

  constructor(text: string, options: Options) {
    this.#options = options;
    this.#pieces = piecesOf(text, options);
  }

  async text(): Promise<string> {
    return (await this.#pieces).map(({ text }) => text).join('');
  }

  /** An edit that is refused changes nothing. */
  async edit(typed: TextEdit): Promise<void> {
    const { what, quotes, scan } = this.#options;
    const pieces = [...(await this.#pieces)];
    if (pieces.length > 1 || pieces[0]!.text.length > PIECE_CHARS) await takeTurn();
    const { change, places } = locate(pieces.map(({ view }) => view).join(''), typed, what, quotes);
    let length = 0;
    const starts = pieces.map(({ view }) => (length += view.length) - view.length);
    const pieceAt = (offset: number): number => starts.findLastIndex((start) => start <= offset);

    // From the end, so that the places still to come do not move.
    while (places.length > 0) {
      const first = pieceAt(places.at(-1)!);
      const here = places
        .splice(places.findIndex((at) => at >= starts[first]!))
        .map((at) => at - starts[first]!);
      // One piece more, since a change can begin or prolong a key.
      let last = first;
      for (let left = here.at(-1)! + change.old.length; left >= 0 && last < pieces.length; last++)
        left -= pieces[last]!.view.length;
      const around = pieces.slice(first, last + 1);
      if (
        !around
          .map(({ view }) => view)
          .join('')
          .startsWith(change.old, here.at(-1))
      )
        throw invalidArgument(`One change to ${what} alters how the next is shown. Make them one at a time.`);
      const text = around.map((piece) => piece.text).join('');
      const linesBefore = pieces.slice(0, first).reduce((sum, { lines }) => sum + lines, 0);
      const subject = { text, isProse: false, what, linesBefore };
      const next = await inTurns(
        editing(subject, scan, () => ({ change, places: here })),
        text.length,
      );
      pieces.splice(first, around.length, ...(await piecesOf(next, { what, quotes, scan })));
    }
    this.#pieces = Promise.resolve(pieces);
  }
}
