import { parseJson } from '../../gitlab/json.ts';
import type { ProjectInfo } from '../../gitlab/projects.ts';
import type { GitLabRequest, Send } from '../../gitlab/request.ts';
import type { NetResponse } from '../../net/net.ts';
import { VISIBILITIES, type Visibility } from '../effect.ts';
import { visibilityOf, visibilityOfRead } from './visibility.ts';

/** Content that may not be public. `unknown` came from a list that does not say, and is looked up if it ever matters. */
export interface Source {
  path: string;
  visibility: Exclude<Visibility, 'public'> | 'unknown';
}

/** Inside a JSON string these quotes would be escaped, so nobody's text can match. */
const CONFIDENTIAL = /"(?:confidential|internal)"\s*:\s*true/;
/** An issue or a snippet, and whether the route is of a part of it. */
const ITEM_ROUTE = /^(projects\/\d+\/(?:issues|snippets)\/\d+)(\/)?/;
const SNIPPET_ROUTE = /^projects\/\d+\/snippets(?:\/\d+)?$/;

const WINDOW_BYTES = 100_000;
const OVERLAP_BYTES = 1000;

/** A window at a time, since a string of all of a large reply would double its memory. */
function holdsConfidential(json: Buffer): boolean {
  for (let at = 0; at < json.length; at += WINDOW_BYTES)
    if (CONFIDENTIAL.test(json.toString('latin1', at, at + WINDOW_BYTES + OVERLAP_BYTES))) return true;
  return false;
}

/** Each snippet has a visibility of its own, which may be narrower than its project's. */
function visibilitiesOfSnippets(body: Buffer): Visibility[] {
  const snippets = [parseJson(body)].flat() as ({ visibility?: string } | undefined)[];
  return snippets.map((snippet) => VISIBILITIES.find((each) => each === snippet?.visibility) ?? 'private');
}

interface Event {
  target_title?: string;
  target_type?: string;
  note?: { noteable_type?: string };
}

function isEventOnIssue({ target_title: title, target_type: type, note }: Event): boolean {
  return !!title && (note?.noteable_type ?? type) !== 'MergeRequest';
}

/** The content that one call has read, and so may show. It watches the requests, so that no tool can forget. */
export class Shown {
  readonly sources = new Map<string, Source>();
  readonly #isRead: boolean;

  constructor(isRead: boolean) {
    this.#isRead = isRead;
  }

  add(path: string, visibility: Visibility | 'unknown'): void {
    if (visibility !== 'public') this.sources.set(`${visibility} ${path}`, { path, visibility });
  }

  /** A row of a list across projects. A write lists only to find things, and shows none of it. */
  addRow(path: string, row: unknown, isKnownPrivate = false): void {
    if (!this.#isRead) return;
    // A to-do quotes its comment, and does not say whether that is internal.
    // An event gives an issue's title, and does not say whether that is confidential.
    const isPrivate =
      isKnownPrivate ||
      isEventOnIssue(row as Event) ||
      CONFIDENTIAL.test(JSON.stringify(row)) ||
      /#note_/.test(String((row as { target_url?: string }).target_url));
    this.add(path, isPrivate ? 'private' : 'unknown');
  }

  /** Notes the project itself, and gives a `send` that notes whatever in it is less visible than that. */
  watch(project: ProjectInfo, send: Send): Send {
    const path = project.path_with_namespace;
    this.add(path, visibilityOf(project));
    if (visibilityOf(project) === 'private') return send;
    const itemsRead = new Set<string>();

    const watched = async (request: GitLabRequest): Promise<NetResponse> => {
      const note = (): void =>
        this.add(path, visibilityOfRead(project, request) ?? (this.#isRead ? 'private' : 'public'));
      // Part of a stream may be shown even if the rest fails.
      if (request.onChunk) note();
      const [, item, below] = ITEM_ROUTE.exec(request.path) ?? [];
      // An issue's comments do not say that it is confidential, nor a snippet's files that it is private.
      const needsItem = this.#isRead && item && below && !itemsRead.has(item);
      if (item && (needsItem || !below)) itemsRead.add(item);
      const [response] = await Promise.all([
        send(request),
        needsItem && watched({ method: 'GET', path: item }),
      ]);
      if (response.status >= 300) return response;
      note();
      const isJson = response.headers['content-type']?.includes('json');
      if (isJson && !this.#isRead && response.body.toString('latin1', 0, 1) === '[') return response;
      if (isJson && holdsConfidential(response.body)) this.add(path, 'private');
      if (SNIPPET_ROUTE.test(request.path))
        for (const visibility of visibilitiesOfSnippets(response.body)) this.add(path, visibility);
      return response;
    };
    return watched;
  }
}
