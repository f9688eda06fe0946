import { type Findings, lineEnd } from './findings.ts';

// Zero-width and direction controls, variation selectors, and (as surrogates) tag characters.
const INVISIBLE = '\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff';
const RUN = new RegExp(`(?:[${INVISIBLE}]|\udb40[\udc00-\uddef]){1,1000}`, 'y');
/** Several times quicker to look for than a run. */
const RUN_START = new RegExp(`[${INVISIBLE}\udb40]`, 'g');
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
/** Real text needs a few invisible characters in a row; a longer run can carry a message. */
const MAX_HONEST_RUN = 5;
const RUNS_AT_ONCE = 4096;

const BLACK_FLAG = '\u{1f3f4}';
const FLAG_TAGS = ['gbeng', 'gbsct', 'gbwls'].map((region) =>
  String.fromCodePoint(...Array.from(Buffer.from(region), (code) => 0xe0000 + code), 0xe007f),
);

const isTagOrOverride = (code: number): boolean =>
  (code >= 0xe0000 && code <= 0xe007f) || code === 0x202d || code === 0x202e;
const isEmbedding = (code: number): boolean =>
  code === 0x202a || code === 0x202b || (code >= 0x2066 && code <= 0x2068);

/** Where a pattern's match at or after `from` ends, or -1. Unlike `exec`, it leaves nothing to collect. */
function matchEnd(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

export function hiddenCharactersIn(text: string): Findings | undefined {
  return matchEnd(RUN_START, text, 0) < 0 ? undefined : hiddenRuns(text);
}

function* hiddenRuns(text: string): Findings {
  let checkedUpTo = -1;
  let rightToLeft = false;
  const inRightToLeftLine = (offset: number): boolean => {
    if (offset > checkedUpTo) {
      checkedUpTo = lineEnd(text, offset);
      rightToLeft = RIGHT_TO_LEFT.test(text.slice(text.lastIndexOf('\n', offset) + 1, checkedUpTo));
    }
    return rightToLeft;
  };
  const markers = new Map<number, string>();
  const markerFor = (first: number, count: number): string => {
    const key = first * 1000 + count;
    if (!markers.has(key))
      markers.set(
        key,
        `[hidden:U+${first.toString(16).toUpperCase()}${count > 1 ? ` and ${count - 1} more` : ''}]`,
      );
    return markers.get(key)!;
  };

  for (let end = 0, start, runs = 1; (start = matchEnd(RUN_START, text, end) - 1) >= 0; runs++) {
    if (runs % RUNS_AT_ONCE === 0) yield undefined;
    end = matchEnd(RUN, text, start);
    if (end < 0) {
      end = start + 1;
      continue;
    }
    if (text.charCodeAt(start) === 0xdb40) start += flagLength(text, start);
    let [count, isHidden] = [0, end - start > MAX_HONEST_RUN];
    for (let at = start, code = 0; at < end; at += code > 0xffff ? 2 : 1, count++) {
      code = text.codePointAt(at)!;
      isHidden ||= isTagOrOverride(code) || (isEmbedding(code) && !inRightToLeftLine(start));
    }
    if (isHidden) yield { start, end, marker: markerFor(text.codePointAt(start)!, count), secret: false };
  }
}

/** How much of a run spells the flag of England, Scotland or Wales. */
function flagLength(text: string, start: number): number {
  if (!text.endsWith(BLACK_FLAG, start)) return 0;
  return FLAG_TAGS.find((tags) => text.startsWith(tags, start))?.length ?? 0;
}
