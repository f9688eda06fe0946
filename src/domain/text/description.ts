import * as z from 'zod';
import { conflict, invalidArgument } from '../../errors/errors.ts';
import type { ArgsOf, Context, Guard } from '../../gate/tool.ts';
import { lineNumber } from '../../guardrails/findings.ts';
import { fits } from '../../replies/replies.ts';
import { exactText, markdown } from '../inputs.ts';
import { mayRepeat, withEditRecord } from './resent-edits.ts';
import { signed, signerOf, withSignaturesOf } from './signature.ts';
import { assertShownWhole, asStored, isVersion, versionOf } from './stored-text.ts';

/** How much of a description the first reply shows. A longer one cannot be replaced whole. */
export const DESCRIPTION_TOKENS = 3000;

export const descriptionInputs = {
  description: markdown.optional(),
  version: z.string().max(100).optional().describe('As read; needed to replace a description'),
  edits: z
    .array(z.object({ old: exactText, new: exactText }))
    .max(50)
    .optional()
    .describe('In the description'),
  append: markdown.optional(),
};

/** For a tool's `checksOwnText`. */
export const DESCRIPTION_TEXTS = ['description', 'edits', 'append'];

export type DescriptionArgs = ArgsOf<typeof descriptionInputs>;

type Stored = string | null | undefined;

const WHAT = 'the description';

/** What a replacement must repeat. None for a text that is shown masked or cut, which cannot be replaced. */
export function versionIfWhole(stored: string, masked: string): string | undefined {
  return masked === stored && fits(stored, DESCRIPTION_TOKENS) ? versionOf(stored) : undefined;
}

export function descriptionVersion(stored: Stored, guard: Guard): string | undefined {
  return stored ? versionIfWhole(stored, guard.maskProse(stored)) : undefined;
}

export function changesDescription({ description, edits, append }: DescriptionArgs): boolean {
  return description !== undefined || !!edits?.length || append !== undefined;
}

function assertReplaceable(stored: string, version: string | undefined, guard: Guard): void {
  assertShownWhole(stored, DESCRIPTION_TOKENS, guard, 'The description', 'Use edits or append.');
  if (isVersion(version, versionOf(stored))) return;
  throw version
    ? conflict(
        'The description has changed since you read it. Read it again and keep what was added, or use edits or append.',
      )
    : invalidArgument(
        'There is a description already. To replace it, read it and give its version; or use edits or append.',
      );
}

/** A text after a change, and for each of its lines whether the change named it. Lines past the list are new. */
interface Draft {
  text: string;
  named: boolean[];
}

const lineCount = (text: string): number => lineNumber(text, text.length);

async function replaced(context: Context, before: string, description: string): Promise<Draft> {
  await context.guard.checkWrite(description, before, WHAT);
  const text = before.trim()
    ? await withSignaturesOf(before, description, context)
    : signed(context, description, 'Posted');
  return { text, named: [] };
}

async function edited(
  context: Context,
  before: string,
  { edits = [], append, version }: DescriptionArgs,
): Promise<Draft> {
  const { guard, caller } = context;
  if (
    (await mayRepeat(edits, before, guard)) &&
    !isVersion(version, versionOf(await guard.maskLongProse(before)))
  )
    throw conflict(
      'The description already holds what an edit adds. To add it once more, put the first copy in the old text too.',
    );
  let text = before;
  let named = Array<boolean>(lineCount(before)).fill(false);
  for (const edit of edits) {
    const next = await guard.edit(text, edit, { what: WHAT, prose: true });
    // Masking keeps every line, so the lines of the masked text are those of the real one.
    const [shown, old] = [
      (await guard.maskLongProse(text)).replaceAll('\r', ''),
      edit.old.replaceAll('\r', ''),
    ];
    const first = lineCount(shown.slice(0, shown.indexOf(old))) - 1;
    const written = Array<boolean>(lineCount(old) + lineCount(next) - named.length).fill(true);
    named = named.slice(0, first).concat(written, named.slice(first + lineCount(old)));
    text = next;
  }
  if (text !== before) text = await withSignaturesOf(before, text, context);
  if (append === undefined) return { text, named };

  await guard.checkWrite(append, undefined, 'append');
  const addition = signed(context, append, text.trim() ? 'Edited' : 'Posted');
  if (!text.trim()) return { text: addition, named: [] };
  // Only a signature tells the caller's own last addition from a colleague's with the same words.
  if (signerOf(caller) && text.endsWith(`\n\n${addition}`)) return { text, named };
  const kept = text.trimEnd();
  return { text: `${kept}\n\n${addition}`, named: named.slice(0, lineCount(kept)) };
}

/**
 * The description to store, or undefined to leave it. Read `stored` just before, and write at once.
 * GitLab runs no quick action in a milestone's, which therefore needs no escaping.
 */
export async function nextDescription(
  context: Context,
  stored: Stored,
  args: DescriptionArgs,
  runsQuickActions = true,
): Promise<string | undefined> {
  const { guard, withoutQuickActions } = context;
  const { description, version, edits, append } = args;
  if (!changesDescription(args)) return undefined;
  if (description !== undefined && (edits?.length || append !== undefined))
    throw invalidArgument('Give description, or edits and append, but not both.');
  const before = stored ?? '';
  const { text, named } = await (description === undefined
    ? edited(context, before, args)
    : replaced(context, before, description));
  const origin = { stored: before, isNamed: (line: number) => named[line] ?? true };
  const next = runsQuickActions ? await withoutQuickActions(text, origin) : text;
  if (description === undefined) return next === before ? undefined : next;
  // Masked text is never compared, or a right guess at its secret would show.
  if (asStored(next) === asStored(before) && descriptionVersion(before, guard)) return undefined;
  if (before.trim()) assertReplaceable(before, version, guard);
  return next;
}

export interface DescriptionChange {
  /** Whether a description, which may have been read earlier, needs no write. */
  isIn(stored: Stored): Promise<boolean>;
  /** As `nextDescription`, but edits that an identical call has just made are not made again. */
  next(stored: Stored): Promise<string | undefined>;
}

/** Runs `job` under the lock `key`, which names the issue, merge request or milestones. */
export function withDescriptionChange<Result>(
  context: Context,
  key: string,
  args: DescriptionArgs,
  job: (change: DescriptionChange) => Promise<Result>,
  runsQuickActions = true,
): Promise<Result> {
  const { edits = [], append } = args;
  const all = append === undefined ? edits : [...edits, { old: '', new: append }];
  const nextOf = (stored: Stored): Promise<string | undefined> =>
    nextDescription(context, stored, args, runsQuickActions);
  return withEditRecord(context, key, all, (record) =>
    job({
      isIn: async (stored) =>
        all.length > 0 ? record.areIn(stored ?? '') : (await nextOf(stored).catch(() => '')) === undefined,
      async next(stored) {
        if (await record.areIn(stored ?? '')) return undefined;
        const next = await nextOf(stored);
        if (next !== undefined) await record.remember(stored ?? '', next);
        return next;
      },
    }),
  );
}
