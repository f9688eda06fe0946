import { pauseIfBusy } from '../../common/turns.ts';
import { conflict } from '../../errors/errors.ts';
import type { Context, Guard } from '../../gate/tool.ts';
import type { TextEdit } from '../../guardrails/edit.ts';
import { withoutReturns } from '../../guardrails/line-endings.ts';
import { rememberingWrite } from '../resend.ts';
import { asStored, versionOf } from './stored-text.ts';

/** How to see that one edit is in a text: its new text is there more often than before, or its old less often. */
interface Trace {
  edit: number;
  side: 'old' | 'new';
  countBefore: number;
}

interface Memo {
  version: string;
  traces: Trace[];
}

export interface EditRecord {
  /** Whether the same call made these edits a moment ago, and nobody has undone them. */
  areIn(text: string): Promise<boolean>;
  /** Call it before the write. */
  remember(before: string, after: string): Promise<void>;
}

const comparable = (text: string): string => asStored(text).replaceAll('\\/', '/');

function occurrences(part: string, text: string): number {
  let count = 0;
  for (let at = part ? text.indexOf(part) : -1; at >= 0; at = text.indexOf(part, at + part.length)) count++;
  return count;
}

/** A text's version, and how often each edit's texts occur. Edits are written against the masked text but stored unmasked, so both count. */
async function survey(
  text: string,
  edits: TextEdit[],
  guard: Guard,
): Promise<{ version: string; counts: Record<Trace['side'], number>[] }> {
  const masked = comparable(await guard.maskLongProse(text));
  await pauseIfBusy();
  const views = [comparable(text), masked];
  const count = (part: string): number =>
    views.reduce((sum, view) => sum + occurrences(comparable(part), view), 0);
  const counts = [];
  for (const edit of edits) {
    counts.push({ old: count(edit.old), new: count(edit.new) });
    await pauseIfBusy();
  }
  return { version: versionOf(masked), counts };
}

async function memoOf(edits: TextEdit[], before: string, after: string, guard: Guard): Promise<Memo> {
  const [earlier, later] = [await survey(before, edits, guard), await survey(after, edits, guard)];
  const traces = earlier.counts.flatMap(({ old, new: added }, edit): Trace[] => {
    if (later.counts[edit]!.new > added) return [{ edit, side: 'new', countBefore: added }];
    return later.counts[edit]!.old < old ? [{ edit, side: 'old', countBefore: old }] : [];
  });
  return { version: later.version, traces };
}

async function holds(
  { version, traces }: Memo,
  edits: TextEdit[],
  text: string,
  guard: Guard,
): Promise<boolean> {
  const { version: now, counts } = await survey(text, edits, guard);
  if (now === version) return true;
  const found = traces.filter(({ edit, side, countBefore }) =>
    side === 'new' ? counts[edit]!.new > countBefore : counts[edit]!.old < countBefore,
  );
  if (found.length === 0 || found.length === traces.length) return found.length > 0;
  throw conflict(
    'The same call was made a moment ago, and only some of its changes are still there. Read the text again, and send what is missing.',
  );
}

/** Runs `job` under the lock `key`, with what an identical call did to the text. An append is an edit with no old text. */
export function withEditRecord<Result>(
  context: Context,
  key: string,
  edits: TextEdit[],
  job: (record: EditRecord) => Promise<Result>,
): Promise<Result> {
  const { guard, withLock } = context;
  if (edits.length === 0)
    return withLock(key, () => job({ areIn: async () => false, remember: async () => {} }));
  return rememberingWrite<Memo, Result>(context, [key, edits], (earlier, remember) =>
    withLock(key, () =>
      job({
        areIn: async (text) => !!earlier && holds(earlier, edits, text, guard),
        remember: async (before, after) => remember(await memoOf(edits, before, after, guard)),
      }),
    ),
  );
}

/** Whether an edit only adds, and the text already reads as it would make it read. */
export async function mayRepeat(edits: TextEdit[], text: string, guard: Guard): Promise<boolean> {
  const additions = edits.filter((edit) => edit.new !== edit.old && edit.new.includes(edit.old));
  if (additions.length === 0) return false;
  const shown = withoutReturns(await guard.maskLongProse(text));
  return additions.some((edit) => shown.includes(withoutReturns(edit.new)));
}
