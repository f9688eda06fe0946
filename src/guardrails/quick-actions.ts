/**
 * A line that some release of GitLab could take for a command. `//` and `/usr/bin` are not.
 * With these flags the Kelvin sign is a `k`, as it is for GitLab.
 */
const COMMAND = /^\/\w+(?:\s|$)/iu;
/** Markup that GitLab's parsers delimit otherwise than CommonMark: it may swallow a fence's start. */
const DISPUTED = /^\s*(?:<|>>>)|```|~~~/;
const FRONT_MATTER = /^\s*(?:---|\+\+\+|;;;)/;
const PARSED_WIDTH = 80;

/** The first and last line, counted from 0, of each closed backtick fence in column 0. */
async function closedFences(lines: string[]): Promise<Map<number, number>> {
  const fences = new Map<number, number>();
  if (!lines.some((line) => line.startsWith('```'))) return fences;
  const { Parser } = await import('commonmark');
  // The parser is slow on hostile inline markup, long lines and runs of blank lines. None of these
  // decides where a fence is, except on the fence's own lines, which are checked in full below.
  const parser = Object.assign(new Parser(), { processInlines: (): void => {} });
  const isBlank = (at: number): boolean => lines[at]?.slice(0, PARSED_WIDTH).trim() === '';
  const kept = [...lines.keys()].filter((at) => !isBlank(at) || !isBlank(at - 1));
  const outline = kept.map((at) => lines[at]!.slice(0, PARSED_WIDTH)).join('\n');
  for (let node = parser.parse(outline).firstChild; node; node = node.next) {
    if (node.type !== 'code_block') continue;
    const first = kept[node.sourcepos[0][0] - 1]!;
    const last = kept[node.sourcepos[1][0] - 1]!;
    const opening = /^(`{3,})[^`]*$/.exec(lines[first]!)?.[1];
    const closing = /^ {0,3}(`+)[ \t]*$/.exec(lines[last]!)?.[1];
    if (opening && last > first && closing?.startsWith(opening)) fences.set(first, last);
  }
  return fences;
}

/** Older releases pair backticks across lines, so one left over would take a fence's first. */
function isUndisputed(line: string): boolean {
  return !DISPUTED.test(line) && !line.replace(/`.[^`]*`/gs, '').includes('`');
}

/**
 * Keeps GitLab from running any line of `text` as a quick action, with a backslash that Markdown
 * does not show. Call it last, after joining and cutting text.
 */
export async function escapeQuickActions(text: string): Promise<{ text: string; escaped: boolean }> {
  // GitLab deletes every CR before it looks for commands.
  const plain = text.replaceAll('\r', '');
  if (!plain.startsWith('/') && !plain.includes('\n/')) return { text, escaped: false };

  const lines = plain.split('\n');
  const fences = await closedFences(lines);
  // Whether every release of GitLab sees the fences so far where CommonMark does.
  let agreed = !FRONT_MATTER.test(plain);
  let fenceEnd = -1;
  const safe = lines.map((line, index) => {
    const last = fences.get(index);
    if (last !== undefined) {
      fenceEnd = last;
      agreed &&= lines[last] === '```' && last > index + 1;
    }
    if (index <= fenceEnd) return !agreed && COMMAND.test(line) ? `\\${line}` : line;
    agreed &&= isUndisputed(line);
    return line.startsWith('/') ? `\\${line}` : line;
  });
  const result = safe.join('\n');
  return { text: result, escaped: result !== plain };
}
