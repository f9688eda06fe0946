import * as z from 'zod';
import { paging } from '../../domain/inputs.ts';
import { readerOf } from '../../domain/link-readers.ts';
import { defineTool } from '../../gate/tool.ts';
import type { Reply } from '../../replies/replies.ts';

export const openLink = defineTool({
  name: 'open_link',
  title: 'Open a link',
  access: 'read',
  description: 'Read a GitLab URL, such as that of a comment or a filtered list.',
  input: { url: z.string().max(2000), cursor: paging.cursor },
  async run({ url, cursor }): Promise<Reply> {
    const { tool, args } = readerOf(url);
    return { data: {}, forward: { tool, args: cursor ? { ...args, cursor } : args } };
  },
});
