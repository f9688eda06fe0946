import type { ProjectContext } from '../../gate/tool.ts';
import type { Pager } from '../../gitlab/gitlab.ts';
import { code, cutToFit, type Fields, fits, rowText } from '../../replies/replies.ts';
import { type ListOptions, type ListPage, listPage } from '../paging.ts';
import { orUndefined } from '../reading.ts';
import { streamFile } from '../repository/file-reader.ts';
import { commentsIn, type Discussion, linesOf, threadRows } from './threads.ts';

const CODE_TOKENS = 120;
const LINES_ABOVE = 2;
/** Lines that lie further into a file are not shown. */
const MAX_FILE_BYTES = 2 ** 20;
/** Keeps a thread's room on the page until its code has been read. */
const ROOM = code(' 0'.repeat(CODE_TOKENS / 2));

interface Place {
  path: string;
  commit: string;
  from: number;
  to: number;
}

export interface ThreadOptions extends ListOptions {
  head: () => string | null | undefined;
  shows?: (thread: Discussion) => boolean;
  /** Whether to leave a thread's code out. */
  omitsCode?: (place: Place, thread: Discussion) => boolean;
}

/** The lines as they were when they were commented on. */
function placeOf(thread: Discussion): Place | undefined {
  const position = commentsIn(thread)[0]?.position;
  if (!position) return undefined;
  const { start_line: start, line, old_line: old } = linesOf(position);
  const [path, commit, to] = line
    ? [position.new_path, position.head_sha, line]
    : [position.old_path, position.base_sha, old];
  return path && commit && to
    ? { path, commit, from: start ?? Math.max(1, to - LINES_ABOVE), to }
    : undefined;
}

/** All that precedes a line is masked with it, so that a secret which starts above stays masked. */
async function maskedLines(
  { project, guard, countMemory }: ProjectContext,
  { path, commit }: Place,
  count: number,
): Promise<string[]> {
  const chunks: Buffer[] = [];
  let size = 0;
  const keep = (chunk: Buffer): boolean => chunks.push(chunk) > 0 && (size += chunk.length) < MAX_FILE_BYTES;
  if (!(await orUndefined(streamFile(project, path, commit, keep)))) return [];
  countMemory(size);
  const text = Buffer.concat(chunks).toString();
  const whole = size < MAX_FILE_BYTES ? text : text.slice(0, text.lastIndexOf('\n') + 1);
  return guard
    .lineMasker()(`${whole.split('\n', count).join('\n')}\n`)
    .split(/\r?\n/)
    .slice(0, -1);
}

/** The last line is the one that was commented on, so it is the first to be kept. */
function excerptOf(lines: string[], { from, to }: Place): string {
  let shown = '';
  for (let line = to; line >= from && line <= lines.length; line--) {
    const longer = `${line} ${lines[line - 1]}\n${shown}`;
    if (!fits(longer, CODE_TOKENS)) return shown || `${cutToFit(longer, CODE_TOKENS)}[cut]`;
    shown = longer;
  }
  return shown;
}

/** One reply's worth of threads, each with the code that it is about. Each file is read once. */
export async function threadPage(
  context: ProjectContext,
  threads: Pager<Discussion>,
  paging: Parameters<typeof listPage>[1],
  { head, shows, omitsCode, ...options }: ThreadOptions,
): Promise<ListPage> {
  const places = new Map<Fields, Place>();
  function* view(thread: Discussion): Generator<Fields> {
    if (shows && !shows(thread)) return;
    const found = placeOf(thread);
    const place = found && omitsCode?.(found, thread) ? undefined : found;
    for (const row of threadRows(thread, context.guard, head(), place && ROOM)) {
      if (place && 'code' in row) places.set(row, place);
      yield row;
    }
  }
  const { rows, next } = await listPage(threads, paging, view, { defaultLimit: Infinity, ...options });
  const shown = rows.flatMap((row) => places.get(row) ?? []);
  const files = new Map<string, Promise<string[]>>();
  const withCode = async (row: Fields): Promise<Fields> => {
    const place = places.get(row);
    if (!place) return row;
    const key = `${place.commit} ${place.path}`;
    const count = Math.max(...shown.map(({ path, to }) => (path === place.path ? to : 0)));
    if (!files.has(key)) files.set(key, maskedLines(context, place, count));
    const text = excerptOf(await files.get(key)!, place);
    return { ...row, code: text ? rowText(text) : undefined };
  };
  return { rows: await Promise.all(rows.map(withCode)), next };
}
