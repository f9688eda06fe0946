import { COMMENT_CLOSES, COMMENT_OPENS, type Findings, lineEnd } from './findings.ts';

const CHARS_AT_ONCE = 32 * 1024;
const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;

function closesFence(line: string, fence: string): boolean {
  const match = FENCE.exec(line);
  return match !== null && match[2]!.startsWith(fence) && match[3]!.trim() === '';
}

function backticksAt(line: string, at: number): number {
  let end = at;
  while (line[end] === '`') end++;
  return end - at;
}

/** Where each length of backtick run last occurs: a run opens a code span only if another follows. */
function lastBacktickRuns(line: string): Map<number, number> {
  const runs = new Map<number, number>();
  for (let at = line.indexOf('`'), length = 0; at >= 0; at = line.indexOf('`', at + length))
    runs.set((length = backticksAt(line, at)), at);
  return runs;
}

/** `<!-->` and `<!--->` open nothing. */
function opensComment(line: string, at: number): boolean {
  return line.startsWith('<!--', at) && line[line[at + 4] === '-' ? at + 5 : at + 4] !== '>';
}

export function commentDelimitersIn(text: string): Findings | undefined {
  return text.includes('<!--') ? delimiters(text) : undefined;
}

/**
 * Finds the delimiters of HTML comments outside code. Where Markdown is hard to call (indented
 * code, code spans over several lines, raw HTML), the comment is marked.
 */
function* delimiters(text: string): Findings {
  let fence: { run: string; indent: string } | undefined;
  let inComment = false;
  let inHtml = false;
  let pauseAt = CHARS_AT_ONCE;

  /** Follows the blocks, and says whether a line is outside fenced code. */
  function isProse(line: string): boolean {
    const blank = line.trim() === '';
    // A fence in a list item ends with the item.
    if (fence && !blank && !line.startsWith(fence.indent)) fence = undefined;
    if (fence) {
      if (closesFence(line, fence.run)) fence = undefined;
      return false;
    }
    inHtml = !blank && (inHtml || /^ {0,3}<[/A-Za-z]/.test(line));
    const opening = blank || inComment || inHtml ? null : FENCE.exec(line);
    if (opening) fence = { indent: opening[1]!, run: opening[2]! };
    return !opening;
  }

  for (let offset = 0; offset < text.length;) {
    const line = text.slice(offset, lineEnd(text, offset));
    const length = isProse(line) && line.includes('--') ? line.length : 0;
    let lastRuns: Map<number, number> | undefined;
    /** The length of the backtick run that opened the code span under way. */
    let code = 0;
    for (let at = 0; at <= length; at++) {
      const start = offset + at;
      if (start >= pauseAt) {
        pauseAt = start + CHARS_AT_ONCE;
        yield undefined;
      }
      const character = at < length && line[at];
      if (character === '`') {
        const run = backticksAt(line, at);
        if (code) code = run === code ? 0 : code;
        else if (!inComment && !inHtml && ((lastRuns ??= lastBacktickRuns(line)).get(run) ?? 0) > at)
          code = run;
        at += run - 1;
      } else if (code) continue;
      else if (character === '<' && opensComment(line, at)) {
        yield { start, end: start + 4, marker: COMMENT_OPENS, secret: false };
        inComment = true;
        at += 3;
      } else if (character === '-' && inComment && line.startsWith('-->', at)) {
        yield { start, end: start + 3, marker: COMMENT_CLOSES, secret: false };
        inComment = false;
        at += 2;
        // A backslash escapes nothing in code, comments and raw HTML.
      } else if (character === '\\' && !inComment && !inHtml && '\\`<'.includes(line[at + 1] ?? ' ')) at++;
    }
    offset += line.length + 1;
  }
}
