import * as z from 'zod';
import { exactText } from '../../domain/inputs.ts';
import { type EditRecord, mayRepeat, withEditRecord } from '../../domain/text/resent-edits.ts';
import { assertShownWhole, isVersion, longProseVersion } from '../../domain/text/stored-text.ts';
import {
  findPage,
  isSame,
  missingPage,
  PAGE_TOKENS,
  pageName,
  pageUrl,
  slugOf,
  storePage,
  type WikiPage,
} from '../../domain/wiki/pages.ts';
import { conflict, invalidArgument } from '../../errors/errors.ts';
import { type Guard, type ProjectContext, projectTool } from '../../gate/tool.ts';
import type { TextEdit } from '../../guardrails/edit.ts';
import type { Reply } from '../../replies/replies.ts';

/** GitLab's default limit for a page is 5 MB. */
const text = exactText.max(5_000_000).meta({ verbatim: true });

async function assertVersion(
  { slug, content }: WikiPage,
  version: string | undefined,
  guard: Guard,
): Promise<void> {
  if (isVersion(version, await longProseVersion(content, guard))) return;
  throw conflict(
    version
      ? `The page ${slug} has changed since you read it. Read it again with read_wiki, and make your change on what is there now.`
      : `The page ${slug} exists, and may already hold this change. Read it with read_wiki, and give the version that it shows.`,
  );
}

async function replaced(
  page: WikiPage,
  content: string,
  version: string | undefined,
  guard: Guard,
): Promise<string> {
  assertShownWhole(page.content, PAGE_TOKENS, guard, `The page ${page.slug}`, 'Change it with edits.');
  if (isSame(page.content, content)) return page.content;
  await assertVersion(page, version, guard);
  await guard.checkWrite(content, page.content, 'content');
  return content;
}

async function edited(
  page: WikiPage,
  edits: TextEdit[],
  version: string | undefined,
  guard: Guard,
): Promise<string> {
  if (version || (await mayRepeat(edits, page.content, guard))) await assertVersion(page, version, guard);
  const options = { what: `the page ${page.slug}`, prose: true };
  let { content } = page;
  for (const edit of edits) content = await guard.edit(content, edit, options);
  return content;
}

async function save(
  context: ProjectContext,
  name: string,
  { content, edits, version }: { content?: string; edits: TextEdit[]; version?: string },
  record: EditRecord,
): Promise<Reply> {
  const { project, guard } = context;
  const page = await findPage(project, name);
  let next = content ?? '';
  if (page && (await record.areIn(page.content))) next = page.content;
  else if (page)
    next = await (edits.length > 0
      ? edited(page, edits, version, guard)
      : replaced(page, next, version, guard));
  // Someone deleted or moved the page that was read, and a new one would undo that.
  else if (version || edits.length > 0) throw missingPage(project, name);
  else await guard.checkWrite(next, undefined, 'content');

  const unchanged = next === page?.content;
  if (page && !unchanged) await record.remember(page.content, next);
  const slug = (unchanged ? page : await storePage(context, name, page, next)).slug ?? page?.slug ?? name;
  if (page && slug !== page.slug)
    context.note(
      `GitLab renamed ${page.slug}, and any pages below it, as it does on every save of such a name.`,
    );
  return {
    changed: unchanged ? undefined : `wiki page ${slug}`,
    data: {
      [unchanged ? 'already_so' : page ? 'updated' : 'created']: slug,
      version: await longProseVersion(next, guard),
      url: pageUrl(project, slug),
    },
  };
}

export const saveWikiPage = projectTool({
  name: 'save_wiki_page',
  title: 'Save a wiki page',
  access: 'write',
  overwrites: true,
  checksOwnText: ['content', 'edits'],
  description:
    'Create a wiki page with `content`, or change one with exact `edits`. Replacing its content needs the `version` from read_wiki.',
  input: {
    page: pageName,
    content: text.optional(),
    edits: z
      .array(z.object({ old: text, new: text }))
      .max(50)
      .optional(),
    version: z.string().max(64).optional(),
  },
  async run({ page: typed, content, edits = [], version }, context): Promise<Reply> {
    const { project } = context;
    const hasContent = !!content?.trim();
    if (edits.length > 0 ? hasContent : !hasContent) throw invalidArgument('Give either content or edits.');
    const name = slugOf(project, typed);
    // One lock serves the whole wiki: it is one branch, and a page has many spellings.
    return withEditRecord(context, `wiki ${project.id}`, edits, (record) =>
      save(context, name, { content, edits, version }, record),
    );
  },
});
