import type { Call } from './call.ts';

const MAX_COUNTED_ROWS = 10_000;

export function pageWindow({ params }: Call, maxSize = 100): { page: number; size: number; offset: number } {
  const page = Math.max(params.integer('page') ?? 1, 1);
  const asked = params.integer('per_page') ?? 0;
  const size = Math.min(asked > 0 ? asked : 20, maxSize);
  return { page, size, offset: (page - 1) * size };
}

function link({ gitlab, request }: Call, rel: string, changes: Record<string, string | number>): string {
  const query = new URLSearchParams(request.query);
  for (const [name, value] of Object.entries(changes)) query.set(name, String(value));
  return `<${gitlab.url}/api/v4${request.path}?${query.toString()}>; rel="${rel}"`;
}

/** The headers of offset paging. Without `total` there are no totals and no last link. */
export function setPageHeaders(call: Call, page: number, size: number, more: boolean, total?: number): void {
  const last = total === undefined ? undefined : Math.max(Math.ceil(total / size), 1);
  const pages = { prev: page > 1 ? page - 1 : undefined, next: more ? page + 1 : undefined, first: 1, last };
  Object.assign(call.replyHeaders, {
    'x-page': `${page}`,
    'x-per-page': `${size}`,
    'x-next-page': `${pages.next ?? ''}`,
    'x-prev-page': `${pages.prev ?? ''}`,
    ...(last && { 'x-total': `${total}`, 'x-total-pages': `${last}` }),
    link: Object.entries(pages)
      .flatMap(([rel, to]) => (to ? link(call, rel, { page: to, per_page: size }) : []))
      .join(', '),
  });
}

export function paginate<T>(call: Call, rows: readonly T[], maxSize?: number): T[] {
  const { page, size, offset } = pageWindow(call, maxSize);
  const total = rows.length > MAX_COUNTED_ROWS ? undefined : rows.length;
  setPageHeaders(call, page, size, offset + size < rows.length, total);
  return rows.slice(offset, offset + size);
}

/** Keyset paging over the rows after the cursor: only a `Link`, offered whenever the page is full. */
export function paginateByKey<T>(
  call: Call,
  rows: readonly T[],
  cursor: (last: T) => Record<string, string | number>,
): T[] {
  const { size } = pageWindow(call);
  const last = rows[size - 1];
  if (last !== undefined) call.replyHeaders.link = link(call, 'next', cursor(last));
  return rows.slice(0, size);
}

/** Whether a time lies between two parameters such as `updated_after` and `updated_before`. */
export const isInPeriod = (params: Call['params'], name: string, time: string): boolean =>
  new Date(time) >= (params.date(`${name}_after`) ?? 0) &&
  new Date(time) <= (params.date(`${name}_before`) ?? Infinity);

export function sortBy<T>(
  rows: readonly T[],
  key: (row: T) => string | number,
  direction: 'asc' | 'desc' = 'asc',
): T[] {
  const sorted = rows.toSorted((a, b) => (key(a) < key(b) ? -1 : Number(key(a) > key(b))));
  return direction === 'asc' ? sorted : sorted.reverse();
}

/** GitLab's plain search: every word is in one of the fields, in any letter case. */
export function matchesSearch(search: string | undefined, ...fields: (string | null)[]): boolean {
  if (!search) return true;
  const words = search.toLowerCase().split(/\s+/);
  return fields.some((field) => words.every((word) => field?.toLowerCase().includes(word)));
}
