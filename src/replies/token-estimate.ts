/** The most that one reply may cost, in estimated tokens. */
export const REPLY_TOKENS = 8000;
/** What a tool may spend on content, leaving room for labels and notes. */
export const CONTENT_TOKENS = 7400;

/** Kinds of character, as rows and columns of COST. */
const [NEWLINE, MARK, ALPHABET, SYMBOL, SURROGATE, OTHER] = [4, 5, 6, 7, 8, 9];

const KIND = new Uint8Array(0x10000)
  .fill(OTHER)
  .fill(ALPHABET, 0, 0x800)
  // Arrows, box drawing and other symbols, which test runners print by the thousand.
  .fill(SYMBOL, 0x2190, 0x2c00)
  .fill(SURROGATE, 0xd800, 0xe000);
for (let code = 0; code < 128; code++) {
  const character = String.fromCharCode(code);
  const kind = [/[a-z]/, /[A-Z]/, /\d/, /[ \t]/, /[\r\n]/].findIndex((set) => set.test(character));
  KIND[code] = kind === -1 ? MARK : kind;
}

// Hundredths of a token for a character (column) after another (row), fitted to the o200k tokenizer.
// oxfmt-ignore
const COST = Uint8Array.from([
  // a    A    0    _   \n    .   é    →   😀  字
     5, 130, 150,   0, 100,  85, 45, 230, 130, 95, // a
    20,  45, 130,   0, 100,  85, 45, 230, 130, 95, // A
   130, 130,  36,  20, 100, 100, 45, 230, 130, 95, // 0
    85,  95, 200,  20,  60, 100, 45, 230, 130, 95, // _
   100, 100, 100,  60,  10, 100, 45, 230, 130, 95, // \n
    45,  70, 100,   0,  20,  35, 45, 230, 130, 95, // .
     5, 130, 150,   0, 100,  85, 45, 230, 130, 95, // é
     5, 130, 150,   0, 100,  85, 45, 230, 130, 95, // →
     5, 130, 150,   0, 100,  85, 45, 230, 130, 95, // 😀
     5, 130, 150,   0, 100,  85, 45, 230, 130, 95, // 字
]);

const MAX_PER_CHARACTER = 2.3;

/** A copy of a piece of text. A loop over it that has no early exit is three times as fast as one over the string. */
const CODES = new Uint16Array(2048);
const CODE_BYTES = Buffer.from(CODES.buffer);
/** Up to this length, such as a table's cell, a loop copies faster than a call into Node. */
const SHORT = 48;

function costBetween(text: string, from: number, to: number): number {
  // In the bundle a module's constant is a variable, which a loop would look up at every turn.
  const [codes, kinds, costs, columns] = [CODES, KIND, COST, OTHER + 1];
  if (to - from > SHORT) CODE_BYTES.write(text.slice(from, to), 'utf16le');
  else for (let index = from; index < to; index++) codes[index - from] = text.charCodeAt(index);
  let total = 0;
  let previous = from === 0 ? NEWLINE : kinds[text.charCodeAt(from - 1)]!;
  for (let index = 0; index < to - from; index++) {
    const kind = kinds[codes[index]!]!;
    total = (total + costs[previous * columns + kind]!) | 0;
    previous = kind;
  }
  return total;
}

/** How much of `text` fits in `budget` tokens, and what that costs. A real tokenizer is a hundred times slower. */
export function measure(text: string, budget = Infinity): { length: number; tokens: number } {
  let total = 0;
  let length = 0;
  for (let step = CODES.length; step > 0 && length < text.length;) {
    const end = Math.min(length + step, text.length);
    const next = total + costBetween(text, length, end);
    // A piece that does not fit is halved, down to the character.
    if (next > budget * 100) step = (end - length) >> 1;
    else [total, length] = [next, end];
  }
  return { length, tokens: Math.ceil(total / 100) };
}

export function fits(text: string, budget: number): boolean {
  return text.length * MAX_PER_CHARACTER <= budget || measure(text, budget).length === text.length;
}

/** The start of `text` within `budget`: whole lines, unless the first alone is too long. Mask before cutting. */
export function cutToFit(text: string, budget: number): string {
  if (text.length * MAX_PER_CHARACTER <= budget) return text;
  const { length } = measure(text, budget);
  if (length === text.length) return text;
  const lineEnd = length > 0 ? text.lastIndexOf('\n', length - 1) + 1 : 0;
  // Never between the halves of a surrogate pair.
  return text.slice(0, lineEnd || length - Number(text.codePointAt(length - 1)! > 0xffff));
}

/** A masked text in parts of at most `budget` tokens, so that a page can end inside it. */
export function partsOf(text: string, budget: number): string[] {
  const parts: string[] = [];
  for (let rest = text; rest !== ''; rest = rest.slice(parts.at(-1)!.length))
    parts.push(cutToFit(rest, budget));
  return parts;
}
