import { isUtf8 } from 'node:buffer';
import { CodedError, invalidArgument } from '../../../errors/errors.ts';
import type { Guard } from '../../../gate/tool.ts';
import type { Editor } from '../../../guardrails/guardrails.ts';
import { withEndingsOf, withLineFeeds } from '../../../guardrails/line-endings.ts';
import { CONTENT_TOKENS, fits } from '../../../replies/replies.ts';
import type { CountMemory } from '../../text/lines.ts';
import { isLfsPointer } from '../file-reader.ts';

const SHOWN_WHOLE_TOKENS = CONTENT_TOKENS - 100;
const BOM = '\ufeff';

function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

export function isInLfs(bytes: Buffer): boolean {
  return isLfsPointer(bytes.toString('utf8', 0, 100));
}

function refuseLfs(before: Buffer, path: string): void {
  if (!isInLfs(before)) return;
  throw invalidArgument(
    `${path} is stored in Git LFS, and GitLab would put raw content over its pointer. Change it with git.`,
  );
}

/** Nobody sees line endings or a byte order mark in a reply, so new text takes those of the old. */
function inFormOf(previous: string, text: string): string {
  const lines = previous.includes('\n') ? withEndingsOf(previous, withLineFeeds(text)) : text;
  return previous.startsWith(BOM) && text !== '' && !text.startsWith(BOM) ? BOM + lines : lines;
}

/** A file's bytes after a replacement, unless that could lose what the caller did not see. */
export async function replaced(
  before: Buffer,
  { path, content, isBase64 }: { path: string; content: Buffer; isBase64: boolean },
  guard: Guard,
): Promise<Buffer> {
  refuseLfs(before, path);
  const unseen = (why: string, instead = 'Change it with edit'): CodedError =>
    new CodedError(
      'guardrail',
      `${path} ${why}, so replacing it could lose what you did not see. ${instead}.`,
    );
  const previous = isText(before) ? before.toString() : undefined;
  if (previous === undefined) {
    if (isText(content)) throw unseen('is not UTF-8 text', 'Send its bytes in base64, or delete it first');
  } else if (!fits(previous, SHOWN_WHOLE_TOKENS)) throw unseen('is too long to be shown whole');
  else if (guard.mask(previous) !== previous) throw unseen('holds masked text');
  await guard.checkWrite(content.toString(), previous, path);
  return previous === undefined || isBase64 ? content : Buffer.from(inFormOf(previous, content.toString()));
}

/** An editor for a file, unless an edit would damage it. */
export function editorFor(before: Buffer, path: string, guard: Guard, countMemory: CountMemory): Editor {
  refuseLfs(before, path);
  if (isText(before)) return guard.editor(before.toString(), path, countMemory);
  throw invalidArgument(
    `${path} is not UTF-8 text, so an edit could damage its other bytes. Change it with git.`,
  );
}
