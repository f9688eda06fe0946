import type { WikiSchema } from '@gitbeaker/core';
import * as z from 'zod';
import { CodedError, hasCode, invalidArgument, notFound, quoted } from '../../errors/errors.ts';
import type { Guard, Project, ProjectContext } from '../../gate/tool.ts';
import { type Loose, type Pager, parseLink, type Route } from '../../gitlab/gitlab.ts';
import { withoutReturns } from '../../guardrails/line-endings.ts';
import { CONTENT_TOKENS, inUrl } from '../../replies/replies.ts';
import { incompleteReply } from '../reading.ts';
import { cleanPath } from '../repository/paths.ts';
import { FileWindow, type LineRange } from '../text/file-window.ts';
import { signerOf } from '../text/signature.ts';
import { longProseVersion } from '../text/stored-text.ts';

type ListedPage = Loose<Pick<WikiSchema, 'slug' | 'title' | 'format'>>;

export type WikiPage = ListedPage & { slug: string; content: string };

export const PAGE_TOKENS = CONTENT_TOKENS - 200;

/** GitLab shows other formats, which came in by git, but its API would refuse or convert them. */
const SAVED_FORMATS = ['markdown', 'rdoc', 'asciidoc', 'org'];

export const pageName = z.string().max(2000);

/** A page's slug or title, from either or from its URL. */
export function slugOf(project: Project, typed: string): string {
  if (!/^https?:\/\//i.test(typed)) return cleanPath(typed) || 'home';
  const link = parseLink(typed, project.gitlabUrl);
  if (link.project.toLowerCase() === project.path.toLowerCase() && /^wikis(?:\/|$)/.test(link.page))
    return cleanPath(link.page.slice('wikis'.length)) || 'home';
  throw invalidArgument(
    `That URL is not of a wiki page of ${project.path}. Give a name such as guides/setup.`,
  );
}

export function withoutExtension(name: string): string {
  return name.replace(/(?<=[^/])\.md$/i, '');
}

export function pageUrl(project: Project, slug: string): string {
  return `${project.url}/-/wikis/${inUrl(slug)}`;
}

export function explainClosedWiki(error: unknown): never {
  if (!hasCode(error, 'gitlab_forbidden')) throw error;
  throw new CodedError(
    'feature_unavailable',
    "This project's wiki is switched off, or closed to this GitLab user. A maintainer can change that in the project's settings.",
  );
}

export async function findPage(project: Project, name: string): Promise<WikiPage | undefined> {
  const page = await project.gitlab.find((api, id) => api.wikis.show(id, name)).catch(explainClosedWiki);
  if (!page) return withoutExtension(name) === name ? undefined : findPage(project, withoutExtension(name));
  if (!page.slug || typeof page.content !== 'string') throw incompleteReply("the page's slug and content");
  return { ...page, slug: page.slug, content: page.content };
}

export function missingPage(project: Project, name: string): CodedError {
  return notFound(
    `The wiki of ${project.path} has no page ${quoted(name)}. read_wiki without a page lists them.`,
  );
}

export function windowOn(masked: string, range: LineRange, guard: Guard): FileWindow {
  const window = new FileWindow(range, guard);
  window.pushText(masked);
  return window.end();
}

/** A range of a page and the version of all of it. */
export async function viewPage(
  { content }: WikiPage,
  range: LineRange,
  guard: Guard,
): Promise<{ window: FileWindow; version: string }> {
  const window = new FileWindow(range, guard);
  const version = await longProseVersion(content, guard, (piece) => window.pushText(piece));
  return { window: window.end(), version };
}

export function wikiPager({ gitlab }: Project): Pager<ListedPage> {
  return gitlab.pager((api, id) => api.wikis.all(id));
}

export function isSame(one: string, other: string): boolean {
  return withoutReturns(one) === withoutReturns(other);
}

export async function storePage(
  { project, caller }: ProjectContext,
  name: string,
  page: WikiPage | undefined,
  content: string,
): Promise<ListedPage> {
  if (page?.format && !SAVED_FORMATS.includes(page.format))
    throw new CodedError(
      'feature_unavailable',
      `GitLab's API cannot save a page in the format ${page.format}. Change it in a clone of the wiki.`,
    );
  // Left out, the title would lose its folders and the format would become Markdown.
  const title = page?.slug ?? withoutExtension(name);
  const person = signerOf(caller);
  const message = person && `${page ? 'Update' : 'Create'} ${title}\n\nRequested-by: ${person}`;
  const options = { format: page?.format ?? undefined, message } as object;
  const writer = await project.authorize({ kind: 'save', object: `wiki page ${title}` });
  const route: Route<WikiSchema> = (api, id) =>
    page
      ? api.wikis.edit(id, page.slug, { ...options, title, content } as { content: string })
      : api.wikis.create(id, content, title, options);
  return writer.send(route, async () => {
    const now = await findPage(project, title);
    return now && isSame(now.content, content) ? now : undefined;
  });
}
