import type { Call, Json } from '../http/call.ts';
import { Params } from '../http/params.ts';

const MAX_PAGE = 100;

/** The same caller with other parameters, so that a REST handler can do a resolver's work. */
export const withParams = (call: Call, values: Json): Call => ({ ...call, params: new Params(values) });

/** A mutation's `input`. Where the document spells it out, its values must be variables or null. */
export function inputOf({ params }: Call, document: string): Params {
  const [, literal = '$input'] = /\(input: ([^)]*)\)/.exec(document) ?? [];
  const json = literal.replace(/(\w+):|\$(\w+)/g, (_, field: string | undefined, variable: string) =>
    field ? `"${field}":` : JSON.stringify(params.values[variable] ?? null),
  );
  return new Params(JSON.parse(json));
}

/** The page that `$after` and the variable for its size select. */
export function connection<T>({ params }: Call, rows: T[], present: (row: T) => Json, size = 'first'): Json {
  const start = Number(atob(params.string('after') ?? ''));
  const nodes = rows.slice(start, start + Math.min(params.integer(size) ?? MAX_PAGE, MAX_PAGE)).map(present);
  const end = start + nodes.length;
  return {
    nodes,
    pageInfo: { hasNextPage: end < rows.length, endCursor: end > start ? btoa(`${end}`) : null },
  };
}
