import { StringDecoder } from 'node:string_decoder';
import * as z from 'zod';
import { pauseIfBusy } from '../../common/turns.ts';
import { exactText, title } from '../../domain/inputs.ts';
import { attach, uploadName } from '../../domain/issues/attach.ts';
import { CodedError, invalidArgument } from '../../errors/errors.ts';
import { type Guard, projectTool } from '../../gate/tool.ts';
import type { Reply } from '../../replies/replies.ts';

/** As base64 it still fits the default limit on a request. */
const MAX_BYTES = 5_000_000;
const PIECE_BYTES = 64 * 1024;

function decoded(typed: string): Buffer {
  const base64 = typed.replace(/^data:[^,]*;base64,/i, '').replace(/\s+/g, '');
  const bytes = Buffer.from(base64, 'base64');
  // Node skips what is not base64, which would store a damaged file.
  const digits = base64.replace(/={1,2}$/, '');
  if (bytes.length > 0 && digits.length % 4 !== 1 && !/[^\w+/-]/.test(digits)) return bytes;
  throw invalidArgument('base64 is not valid base64. Give text as content instead.');
}

/** Any file may hold text. Without its zero bytes, UTF-16 reads as text too. */
async function checkAsText(bytes: Buffer, guard: Guard): Promise<void> {
  const decoder = new StringDecoder();
  let content = '';
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    await pauseIfBusy();
    // replaceAll would leave millions of small strings to collect.
    content += decoder
      .write(bytes.subarray(at, at + PIECE_BYTES))
      .split('\0')
      .join('');
  }
  content += decoder.end();
  await pauseIfBusy();
  guard.checkInput({ content });
  await guard.checkWrite(content, undefined, 'the file');
}

export const attachFile = projectTool({
  name: 'attach_file',
  title: 'Attach a file',
  access: 'write',
  checksOwnText: ['content', 'base64'],
  showsNoContent: true,
  description: 'Upload text `content` or `base64`. Gives Markdown for a comment or description.',
  input: {
    name: title.overwrite(uploadName).regex(/[^.]/, 'must be a file name such as report.txt'),
    content: exactText.optional(),
    base64: z.string().optional(),
  },
  async run({ name, content, base64 }, context): Promise<Reply> {
    if (!content === !base64) throw invalidArgument('Give either content or base64.');
    await pauseIfBusy();
    const bytes = base64 ? decoded(base64) : Buffer.from(content!);
    if (bytes.length > MAX_BYTES)
      throw new CodedError('too_large', `The file is over ${MAX_BYTES / 1e6} MB. Attach it in GitLab.`);
    await checkAsText(bytes, context.guard);
    await pauseIfBusy();
    const { markdown, isNew } = await attach(context, name, bytes);
    return {
      changed: isNew ? 'an attachment' : undefined,
      data: {
        markdown,
        bytes: bytes.length,
        next: 'Nobody sees it until you put that Markdown in a comment or description of this project.',
      },
    };
  },
});
