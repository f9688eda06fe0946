import * as z from 'zod';
import { paging } from '../../domain/inputs.ts';
import { listPage } from '../../domain/paging.ts';
import { commitRow } from '../../domain/repository/commits.ts';
import { refListPager } from '../../domain/repository/ref-list.ts';
import { projectTool } from '../../gate/tool.ts';
import { ifSet, type Reply } from '../../replies/replies.ts';

export const listRefs = projectTool({
  name: 'list_refs',
  title: 'List branches or tags',
  access: 'read',
  description: 'List branches or tags with their last commits.',
  input: {
    type: z.enum(['branches', 'tags']).default('branches'),
    search: z.string().max(255).optional(),
    ...paging,
  },
  async run(args, { project }): Promise<Reply> {
    const refs = refListPager(project, args.type, args.search);
    const { rows, next } = await listPage(refs, args, (each) => ({
      name: each.name,
      ...commitRow(each.commit ?? {}),
      // A tag's name says what it is for.
      ...(args.type === 'tags' && { author: undefined, title: undefined }),
      default: ifSet(each.default),
      protected: ifSet(each.protected),
      merged: ifSet(each.merged),
    }));
    return { data: { url: `${project.url}/-/${args.type}`, [args.type]: rows, ...next } };
  },
});
