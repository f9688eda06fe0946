import { isUtf8 } from 'node:buffer';
import type { ExpandedSnippetSchema } from '@gitbeaker/core';
import { CodedError, conflict, invalidArgument } from '../../errors/errors.ts';
import type { Visibility } from '../../gate/effect.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { endpoint, rawRoute } from '../../gitlab/gitlab.ts';
import { posterId } from '../people/me.ts';
import { rememberingWrite } from '../resend.ts';
import { FileWindow, WHOLE_FILE } from '../text/file-window.ts';
import { signed } from '../text/signature.ts';
import { isVersion } from '../text/stored-text.ts';
import {
  explainClosedSnippets,
  fetchSnippet,
  filesOf,
  fileVersion,
  missingFile,
  rawPath,
  type Snippet,
  snippetPager,
} from './snippet.ts';

/** The newest snippets, among which an earlier call's is looked for. */
const MAX_CANDIDATES = 20;

export interface Change {
  title?: string;
  file?: string;
  content?: string;
  version?: string;
  visibility?: Visibility;
}

export interface Saved {
  result: 'created' | 'updated' | 'unchanged';
  snippet: Snippet;
}

/** The same call makes no second snippet while its first is still there. */
export async function createSnippet(context: ProjectContext, change: Change): Promise<Saved> {
  const { project, guard } = context;
  const { title, file, content, visibility = 'private' } = change;
  if (!title || !file || !content?.trim())
    throw invalidArgument('A new snippet needs title, file and content. To change one, give its id.');
  await guard.checkWrite(content, undefined, 'content');
  const newest = async (): Promise<Snippet[]> =>
    (await snippetPager(project)(undefined, MAX_CANDIDATES).catch(explainClosedSnippets)).items;
  const findAfter = async (after: number): Promise<Snippet | undefined> => {
    const [snippets, poster] = await Promise.all([newest(), posterId(context)]);
    for (const each of snippets) {
      const isAlike = each.title === title && each.author?.id === poster && filesOf(each).includes(file);
      if (isAlike && (each.id ?? 0) > after && (await holds(context, each, file, content))) return each;
    }
    return undefined;
  };
  return rememberingWrite<number, Saved>(context, [project.id, change], async (earlier, remember) => {
    const made = earlier !== undefined && (await findAfter(earlier));
    if (made) return { result: 'unchanged', snippet: made };
    const after = Math.max(0, ...(await newest()).map(({ id }) => id ?? 0));
    const writer = await project.authorize({ kind: 'save', object: `a new ${visibility} snippet` });
    await remember(after);
    const description = signed(context, '', 'Posted');
    // gitbeaker would send the files' keys in camelCase.
    const body = { title, description, visibility, files: [{ file_path: file, content }] };
    const route = rawRoute<ExpandedSnippetSchema>('POST', endpoint`snippets`, { body });
    return { result: 'created', snippet: await writer.send(route, () => findAfter(after)) };
  });
}

function readBytes(context: ProjectContext, snippet: Snippet, file: string): Promise<Buffer> {
  return context.project.gitlab.bytes(rawPath(context, snippet, file), {});
}

async function holds(
  context: ProjectContext,
  snippet: Snippet,
  file: string,
  content: string,
): Promise<boolean> {
  return (await readBytes(context, snippet, file)).equals(Buffer.from(content));
}

/** Whether the file differs. It refuses to replace what the caller has not seen, or cannot see whole. */
function needsReplacing(
  { guard }: ProjectContext,
  stored: Buffer,
  content: string,
  version: string | undefined,
): boolean {
  const window = new FileWindow(WHOLE_FILE, guard);
  window.push(stored);
  const current = fileVersion(window.end());
  const text = stored.toString();
  // This comes first, or a right guess at a masked secret would show as "unchanged".
  if (!current || !isUtf8(stored) || window.text.trimEnd() !== text.trimEnd())
    throw new CodedError(
      'guardrail',
      'That file is too long, masked or not plain text, so replacing it could lose what you did not see. Change it in GitLab.',
    );
  if (text === content) return false;
  if (isVersion(version, current)) return true;
  throw conflict(
    `That file ${version ? 'has changed since you read it' : 'exists'}. Read it with read_snippet, and give the version that it shows.`,
  );
}

async function fileAction(
  context: ProjectContext,
  snippet: Snippet,
  { file, content, version }: Change,
): Promise<{ action: string; file_path: string; content: string } | undefined> {
  if (!content) return undefined;
  if (!content.trim())
    throw invalidArgument('content is blank, and GitLab keeps no blank file in a snippet.');
  const files = filesOf(snippet);
  const name = file ?? (files.length === 1 ? files[0] : undefined);
  if (!name) throw invalidArgument('file is missing: this snippet has several.');
  await context.guard.checkWrite(content, undefined, 'content');
  if (files.includes(name)) {
    const differs = needsReplacing(context, await readBytes(context, snippet, name), content, version);
    return differs ? { action: 'update', file_path: name, content } : undefined;
  }
  // Someone deleted or renamed the file that was read, and a new one would undo that.
  if (version) throw missingFile(snippet, name);
  return { action: 'create', file_path: name, content };
}

export function changeSnippet(context: ProjectContext, id: number, change: Change): Promise<Saved> {
  const { project } = context;
  if (!change.content && (change.file || !change.title))
    throw invalidArgument('Give title, or content for a file. Files are renamed and deleted in GitLab.');
  return context.withLock(`snippet ${project.id} ${id}`, async () => {
    const snippet = await fetchSnippet(project, id);
    // Widening it would publish text that this call does not hold, and that no check has seen.
    if (change.visibility && change.visibility !== snippet.visibility)
      throw invalidArgument(
        `The snippet is ${snippet.visibility ?? 'private'}. Change its visibility in GitLab.`,
      );
    const action = await fileAction(context, snippet, change);
    const title = change.title === snippet.title ? undefined : change.title;
    if (!action && !title) return { result: 'unchanged', snippet };
    const writer = await project.authorize({ kind: 'save', object: `snippet ${id}` });
    const body = { title, files: action && [action] };
    const route = rawRoute<ExpandedSnippetSchema>('PUT', endpoint`snippets/${id}`, { body });
    const saved = await writer.send(route, async () => {
      const now = await fetchSnippet(project, id);
      const hasFile = !action || (await holds(context, now, action.file_path, action.content));
      return hasFile && (!title || now.title === title) ? now : undefined;
    });
    return { result: 'updated', snippet: saved };
  });
}
