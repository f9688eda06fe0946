import type { MergeRequestSchema } from '@gitbeaker/core';
import type { Project } from '../../gate/tool.ts';
import { type Loose, MAX_PER_PAGE, type Pager } from '../../gitlab/gitlab.ts';
import { once, orUndefined } from '../reading.ts';
import type { FileDiff } from './diffs.ts';

/** The default, and gitlab.com's. */
const FILE_LIMITS = [1000, 3000];
/** A tenth of GitLab's default limits. A smaller diff is taken as whole. */
const SMALL = { lines: 5000, bytes: 500_000 };

const MAX_TAGS = 300;
const NAMED_TAGS = 3;

/** 1.9 comes before 1.10, whether or not either begins with a v. */
function byVersion(one: string, other: string): number {
  return one.replace(/^v/, '').localeCompare(other.replace(/^v/, ''), 'en', { numeric: true });
}

export function isAtFileLimit(files: number): boolean {
  return FILE_LIMITS.includes(files);
}

/** A commit's diff. GitLab ends it at a number of files, lines or bytes, and does not say so. */
export class CommitDiff {
  readonly pager: Pager<FileDiff>;
  readonly #project: Project;
  readonly #sha: string;

  constructor(project: Project, sha: string) {
    this.#project = project;
    this.#sha = sha;
    const pager = project.gitlab.pager((api, id) => api.commits.showDiff(id, sha));
    const first = once(() => pager(undefined, MAX_PER_PAGE));
    this.pager = (position, perPage) =>
      !position && perPage === MAX_PER_PAGE ? first() : pager(position, perPage);
  }

  /** Holds the changed lines that came against GitLab's own count of them. */
  async mayBeCut(): Promise<boolean> {
    const seen = { files: 0, lines: 0, bytes: 0, changed: 0 };
    let position: string | undefined;
    do {
      const { items, next, total = 0 } = await this.pager(position, MAX_PER_PAGE);
      if (isAtFileLimit(total) || items.some((file) => file.collapsed)) return true;
      for (const { diff } of items) {
        seen.bytes += diff?.length ?? 0;
        seen.lines += diff?.match(/\n/g)?.length ?? 0;
        seen.changed += diff?.match(/\n[+-]/g)?.length ?? 0;
      }
      if ((seen.files += MAX_PER_PAGE) > FILE_LIMITS.at(-1)!) return true;
      position = next;
    } while (position !== undefined);
    if (seen.lines < SMALL.lines && seen.bytes < SMALL.bytes) return false;
    const { stats } = await this.#project.gitlab.get((api, id) =>
      api.commits.show(id, this.#sha, { stats: true }),
    );
    return !(seen.changed >= (stats?.total ?? Infinity));
  }
}

/** The merge requests that hold a commit: the merged ones, if there are any. */
export async function mergeRequestsOf(
  { gitlab }: Project,
  sha: string,
): Promise<Loose<MergeRequestSchema>[]> {
  const all = (await orUndefined(gitlab.first((api, id) => api.commits.allMergeRequests(id, sha), 20))) ?? [];
  const merged = all.filter(({ state }) => state === 'merged');
  return (merged.length > 0 ? merged : all).slice(-3);
}

/** The tags that hold a commit, lowest version first. The first is the release that shipped it. */
export async function tagsWith({ gitlab }: Project, sha: string): Promise<string | undefined> {
  const listing = await orUndefined(
    gitlab.all((api, id) => api.commits.allReferences(id, sha, { type: 'tag' }), MAX_TAGS),
    'not_found',
    'gitlab_forbidden',
    'gitlab_token_scope',
    'gitlab_unavailable',
  );
  if (!listing) return undefined;
  // GitLab lists them by name, so the lowest version may be among the rest.
  if (!listing.complete) return `more than ${MAX_TAGS}`;
  const names = listing.items.flatMap(({ name }) => name ?? []).sort(byVersion);
  const others = names.length - NAMED_TAGS;
  return names.slice(0, NAMED_TAGS).join(', ') + (others > 0 ? ` and ${others} later` : '') || 'none';
}
