/** The most that one reply may cost, in estimated tokens. */
export const REPLY_TOKENS = 8000;
/** What a tool may spend on content, leaving room for labels and notes. */
export const CONTENT_TOKENS = 7400;

const MARK = 5;
const [NEWLINE, LETTER] = [0x0a, 0x61];

const KIND = Uint8Array.from({ length: 128 }, (_, code) => {
  const kind = [/[a-z]/, /[A-Z]/, /\d/, /[ \t]/, /[\r\n]/].findIndex((set) =>
    set.test(String.fromCharCode(code)),
  );
  return kind === -1 ? MARK : kind;
});

// Hundredths of a token for a character (column) after another (row), fitted to the o200k tokenizer.
// oxfmt-ignore
const COST = Uint8Array.from([
  // a    A    0    _   \n    .
     5, 130, 150,   0, 100,  85, // a
    20,  45, 130,   0, 100,  85, // A
   130, 130,  36,  20, 100, 100, // 0
    85,  95, 200,  20,  60, 100, // _
   100, 100, 100,  60,  10, 100, // \n
    45,  70, 100,   0,  20,  35, // .
]);

/** The same by the two characters' codes, since one lookup is twice as fast as two. */
const PAIR_COST = new Uint8Array(128 * 128);
for (let pair = 0; pair < PAIR_COST.length; pair++)
  PAIR_COST[pair] = COST[KIND[pair >> 7]! * 6 + KIND[pair & 127]!]!;

const MOST_PER_CHARACTER = 2.3;

function costOutsideAscii(code: number): number {
  if (code < 0x800) return 45;
  // Arrows, box drawing and other symbols, which test runners print by the thousand.
  if (code >= 0x2190 && code < 0x2c00) return 230;
  return code >= 0xd800 && code < 0xe000 ? 130 : 95;
}

/** How much of `text` fits in `budget` tokens, and what that costs. A real tokenizer is a hundred times slower. */
export function measure(text: string, budget = Infinity): { length: number; tokens: number } {
  // A small integer keeps the loop out of floating point.
  const limit = Math.min(budget * 100, 2 ** 30) | 0;
  let total = 0;
  let previous = NEWLINE;
  let length = 0;
  for (; length < text.length; length++) {
    const code = text.charCodeAt(length);
    const next = total + (code < 128 ? PAIR_COST[(previous << 7) | code]! : costOutsideAscii(code));
    if (next > limit) break;
    total = next;
    previous = code < 128 ? code : LETTER;
  }
  return { length, tokens: Math.ceil(total / 100) };
}

export function fits(text: string, budget: number): boolean {
  return text.length * MOST_PER_CHARACTER <= budget || measure(text, budget).length === text.length;
}

/** The start of `text` within `budget`: whole lines, unless the first alone is too long. Mask before cutting. */
export function cutToFit(text: string, budget: number): string {
  if (text.length * MOST_PER_CHARACTER <= budget) return text;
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
