import { paging } from '../../domain/inputs.ts';
import { listPage } from '../../domain/paging.ts';
import { splitRange } from '../../domain/text/file-window.ts';
import {
  explainClosedWiki,
  findPage,
  missingPage,
  PAGE_TOKENS,
  pageName,
  pageUrl,
  slugOf,
  viewPage,
  wikiPager,
} from '../../domain/wiki/pages.ts';
import { projectTool } from '../../gate/tool.ts';
import type { Reply } from '../../replies/replies.ts';

export const readWiki = projectTool({
  name: 'read_wiki',
  title: 'Read the wiki',
  access: 'read',
  description: 'Read a wiki page, or without `page` list them. A page may end in #L10-40.',
  input: { page: pageName.optional(), cursor: paging.cursor },
  async run(args, { project, guard }): Promise<Reply> {
    if (args.page === undefined) {
      const { rows, next } = await listPage(wikiPager(project), args, ({ slug }) => ({ page: slug }), {
        defaultLimit: Infinity,
      }).catch(explainClosedWiki);
      return { data: { url: pageUrl(project, 'pages'), pages: rows, ...next } };
    }
    const { path, range } = splitRange(args.page);
    const name = slugOf(project, path);
    const page = await findPage(project, name);
    if (!page) throw missingPage(project, name);
    const { window, version } = await viewPage(page, range, guard);
    const { fields, rest } = window.within(PAGE_TOKENS);
    return {
      data: {
        page: page.slug,
        version,
        format: page.format === 'markdown' ? undefined : page.format,
        url: pageUrl(project, page.slug),
        ...fields,
        'cut; for the rest, read': rest && page.slug + rest,
      },
    };
  },
});
