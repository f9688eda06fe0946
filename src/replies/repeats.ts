import { isDeepStrictEqual } from 'node:util';
import type { Fields, Value } from './reply.ts';

const FEWEST_REPEATS = 3;

/** A list under its name. What every row would say in one of these columns, as rows do after a filter, is said once. */
export function withoutRepeats(name: string, rows: Fields[], columns: readonly string[]): Fields {
  const [shared, blanks]: [Record<string, Value>, Record<string, undefined>] = [{}, {}];
  for (const column of rows.length < FEWEST_REPEATS ? [] : columns) {
    const value = rows[0]![column];
    if (!(value as string | string[] | undefined)?.length) continue;
    if (!rows.every((row) => isDeepStrictEqual(row[column], value))) continue;
    shared[column] = value;
    blanks[column] = undefined;
  }
  if (Object.keys(shared).length === 0) return { [name]: rows };
  return { in_every_row: shared, [name]: rows.map((row) => ({ ...row, ...blanks })) };
}
