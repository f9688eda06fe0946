export function withLineFeeds(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

/** The offset in `text` of what stands at `offset` in `withLineFeeds(text)`. */
export function offsetWithReturns(text: string, offset: number): number {
  let at = text.indexOf('\r\n');
  for (; at >= 0 && at < offset; at = text.indexOf('\r\n', at + 2)) offset++;
  return offset;
}

/** The ending of the line at `offset`, or of the line before if that one has none. */
export function endingAt(text: string, offset: number): string {
  const next = text.indexOf('\n', offset);
  return text[(next < 0 ? text.lastIndexOf('\n') : next) - 1] === '\r' ? '\r\n' : '\n';
}

/** An ending for each line break of `next`. Lines that `old` had keep theirs, even if mixed. */
export function endingsFor(next: string, old: string, usual: string): string[] {
  const oldEndings = old.match(/\r?\n/g) ?? [];
  const lines = next.split('\n').slice(0, -1);
  if (lines.length === oldEndings.length) return oldEndings;
  const kept = new Map<string, string[]>();
  old.split(/\r?\n/, oldEndings.length).forEach((line, index) => {
    if (!kept.has(line)) kept.set(line, []);
    kept.get(line)!.push(oldEndings[index]!);
  });
  for (const endings of kept.values()) endings.reverse();
  return lines.map((line) => kept.get(line)?.pop() ?? usual);
}
