function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min(next[j]! + 1, row[j + 1]! + 1, row[j]! + (a[i] === b[j] ? 0 : 1)));
    }
    row = next;
  }
  return row[b.length]!;
}

/** Says that a name is unknown, and which known one is close to it. */
export function unknownName(what: string, name: string, known: Iterable<string>): string {
  let closest: string | undefined;
  let least = Math.max(3, name.length / 2);
  for (const candidate of known) {
    const distance = editDistance(name.toLowerCase(), candidate.toLowerCase());
    if (distance < least) [closest, least] = [candidate, distance];
  }
  return `Unknown ${what} "${name}".${closest === undefined ? '' : ` Did you mean "${closest}"?`}`;
}
