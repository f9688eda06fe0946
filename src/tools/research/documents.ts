import { type Issue, readIssue } from '../../domain/issues/issue.ts';
import { type MergeRequest, readMergeRequest } from '../../domain/merge-requests/merge-request.ts';
import {
  allDiscussions,
  commentsIn,
  type Discussion,
  type Note,
  statusOf,
} from '../../domain/merge-requests/threads.ts';
import { orUndefined } from '../../domain/reading.ts';
import { revisionFor } from '../../domain/repository/commits.ts';
import { readFile } from '../../domain/repository/file-reader.ts';
import { placeIn, repositoryUrl } from '../../domain/repository/paths.ts';
import type { FileWindow, LineRange } from '../../domain/text/file-window.ts';
import { TextAllowance } from '../../domain/text/text-allowance.ts';
import { findPage, missingPage, viewPage, windowOn } from '../../domain/wiki/pages.ts';
import { notFound, quoted } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import type { Page } from '../../gitlab/gitlab.ts';
import { day, inUrl } from '../../replies/replies.ts';

export interface Document {
  /** What follows `/-/` in its URL. */
  page: string;
  title: string;
  window: FileWindow;
  commit?: string;
}

export interface Reading extends ProjectContext {
  range: LineRange;
}

const MAX_THREADS = 1000;

async function file({ project, range, guard, countMemory }: Reading, link: string): Promise<Document> {
  const { path, ref } = await placeIn(project, link);
  const wanted = { path, ref: revisionFor(project, ref), range };
  const read = path && (await readFile(project, wanted, guard, new TextAllowance(countMemory)));
  if (!read) throw notFound(`${project.path} has no file ${quoted(path)} at ${ref}. Letter case counts.`);
  const page = repositoryUrl(project, 'blob', ref, path).slice(`${project.url}/-/`.length);
  return { page, title: path, window: read.window, commit: read.commit };
}

async function wikiPage({ project, range, guard }: Reading, name: string): Promise<Document> {
  const found = await findPage(project, name);
  if (!found) throw missingPage(project, name);
  const { window } = await viewPage(found, range, guard);
  return { page: `wikis/${inUrl(found.slug)}`, title: `wiki ${found.slug}`, window };
}

function byline({ author, created_at: date }: Note | Issue | MergeRequest): string {
  return `by @${author?.username ?? 'unknown'} on ${day(date) ?? 'an unknown date'}`;
}

function threadParts(thread: Discussion, linked: number | undefined): (string | null | undefined)[] {
  return commentsIn(thread).flatMap((note, index) => {
    const { new_path: path, new_line: line, old_line: oldLine } = note.position ?? {};
    const facts = [
      `${index > 0 ? '### Reply' : `## ${note.internal ? 'Internal comment' : 'Comment'}`} ${byline(note)}`,
      index === 0 && path && `at ${path}${(line ?? oldLine) ? `:${line ?? oldLine}` : ''}`,
      index === 0 && statusOf(thread),
      linked && `note ${note.id}${note.id === linked ? ' (the linked one)' : ''}`,
      linked && index === 0 && `thread ${thread.id}`,
    ];
    return [facts.filter(Boolean).join(', '), note.body];
  });
}

/** With `note`, only that comment's thread. */
async function conversation(
  { project, range, guard }: Reading,
  kind: string,
  iid: number,
  note?: number,
): Promise<Document> {
  const subject = { on: kind === 'issues' ? 'issue' : 'merge_request', iid } as const;
  const read = subject.on === 'issue' ? readIssue : readMergeRequest;
  const [item, threads] = await Promise.all([
    read(project, iid) as Promise<Issue & MergeRequest>,
    orUndefined(allDiscussions(project, subject, MAX_THREADS)),
  ]);
  const linked = threads?.items.find((thread) => commentsIn(thread).some(({ id }) => id === note));
  if (note && !linked)
    throw notFound(
      `Comment ${note} was not found there. It may have been deleted: fetch the URL without #note_${note}.`,
    );
  const facts = [
    `Opened ${byline(item)}`,
    item.state && `state: ${item.state}`,
    item.confidential && 'confidential',
    item.source_branch && `${item.source_branch} into ${item.target_branch}`,
    item.labels?.length && `labels: ${item.labels.join(', ')}`,
  ];
  const parts = [
    `# ${item.title ?? ''}`,
    facts.filter(Boolean).join('; '),
    !linked && item.description,
    ...(linked ? [linked] : (threads?.items ?? [])).flatMap((thread) => threadParts(thread, note)),
    !linked &&
      !threads?.complete &&
      `[cut: ${threads ? `only the first ${MAX_THREADS} threads and events were` : 'the comments could not be'} read. The URL shows them all.]`,
  ];
  // Each part by itself, so that one person's unclosed comment cannot swallow another's text.
  const masked: string[] = [];
  for (const part of parts) if (part) masked.push(await guard.maskLongProse(part));
  const text = masked.join('\n\n');
  const title = `${kind === 'issues' ? 'issue #' : 'merge request !'}${iid}: ${item.title ?? ''}`;
  return {
    page: `${kind}/${iid}${note ? `#note_${note}` : ''}`,
    title,
    window: windowOn(text, range, guard),
  };
}

/** How to read a page that is a document. A project's own page stands for its README. */
export function documentReader(
  link: string,
  page: Page,
): ((reading: Reading) => Promise<Document>) | undefined {
  if (page.kind === 'file' || page.kind === 'blame') return (reading) => file(reading, link);
  if (page.kind === 'wiki') return (reading) => wikiPage(reading, page.name);
  if (page.kind === 'list' && page.of === 'wikis') return (reading) => wikiPage(reading, 'home');
  if (page.kind === 'numbered' && ['issues', 'merge_requests'].includes(page.of))
    return (reading) => conversation(reading, page.of, page.number, page.note);
  if (page.kind !== 'project') return undefined;
  return (reading) => {
    const { path, info } = reading.project;
    if (!info.readme_url)
      throw notFound(`${path} has no README. Give an id from search, or the URL of a file.`);
    return file(reading, info.readme_url);
  };
}
