import { measure } from '../../../gate/tokens.ts';

export interface Line {
  number: number;
  text: string;
}

/** At most `characters` of a masked line, around the place `at`. */
export function clipped(text: string, characters: number, at = 0): string {
  if (text.length <= characters) return text;
  const start = Math.max(0, Math.min(at - Math.floor(characters / 3), text.length - characters));
  const end = start + characters;
  // A copy: a slice would keep the whole line in memory.
  const piece = Buffer.from(text.slice(start, end)).toString();
  const before = start > 0 ? `[${start} characters]…` : '';
  return `${before}${piece}${end < text.length ? `…[${text.length - end} more characters]` : ''}`;
}

export function costOfLine({ text }: Line): number {
  return measure(text).tokens + 4;
}

export function withNumbers(lines: readonly Line[]): string {
  return lines.map(({ number, text }) => `${number} ${text}`.trimEnd()).join('\n');
}

/** The last lines of a stream. */
export class Recent {
  readonly #most: number;
  #lines: Line[] = [];

  constructor(most: number) {
    this.#most = most;
  }

  add(line: Line): void {
    if (this.#lines.push(line) >= this.#most * 2) this.#lines = this.last();
  }

  last(count = this.#most): Line[] {
    return this.#lines.slice(-count);
  }
}
