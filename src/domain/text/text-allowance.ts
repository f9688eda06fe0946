import { CONTENT_TOKENS } from '../../replies/replies.ts';
import type { CountMemory } from './lines.ts';

/** More than any reply can hold. */
export const MAX_CHARACTERS = CONTENT_TOKENS * 10;

export interface KeptText {
  /** Whole lines, unless the first alone is too long. */
  readonly text: string;
  readonly isCut: boolean;
  add(source: string, start: number, end: number): void;
}

type Part = { text: string; isCut: boolean };

function cut(part: Part, length: number): void {
  const { text } = part;
  const lineEnd = text.lastIndexOf('\n', length - 1) + 1;
  // Never between the halves of a surrogate pair. A copy, since a slice would keep the whole text alive.
  part.text = structuredClone(
    text.slice(0, lineEnd || length - Number(text.codePointAt(length - 1)! > 0xffff)),
  );
  part.isCut = true;
}

/**
 * The text that one call keeps of all its files: at most two replies' worth. Each file has an equal share of one,
 * and the other goes to the first files that need it.
 */
export class TextAllowance {
  readonly countMemory: CountMemory | undefined;
  readonly #share: number;
  readonly #parts: Part[] = [];
  #added = 0;

  constructor(countMemory?: CountMemory, files = 1) {
    this.countMemory = countMemory;
    this.#share = Math.ceil(MAX_CHARACTERS / files);
  }

  open(): KeptText {
    const part = {
      text: '',
      isCut: false,
      add: (source: string, start: number, end: number): void => {
        if (part.isCut) return;
        const piece = source.slice(start, end);
        part.text += source.length - piece.length > this.#share ? structuredClone(piece) : piece;
        if ((this.#added += piece.length) > MAX_CHARACTERS) this.#trim();
      },
    };
    this.#parts.push(part);
    return part;
  }

  #trim(): void {
    let spare = MAX_CHARACTERS;
    for (const part of this.#parts) {
      const most = Math.min(MAX_CHARACTERS, this.#share + spare);
      if (part.text.length > most) cut(part, most);
      spare -= Math.max(0, part.text.length - this.#share);
    }
  }
}
