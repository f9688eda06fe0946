import { filePath, paging, ref } from '../../domain/inputs.ts';
import { listPage, pagerOf } from '../../domain/paging.ts';
import { orUndefined } from '../../domain/reading.ts';
import { CommitDiff, isAtFileLimit, mergeRequestsOf, tagsWith } from '../../domain/repository/commit-diff.ts';
import { notingTwin, resolveCommit, revisionFor } from '../../domain/repository/commits.ts';
import { compare, diffRows, type FileDiff, touchesPath } from '../../domain/repository/diffs.ts';
import { locate } from '../../domain/repository/paths.ts';
import { invalidArgument, quoted } from '../../errors/errors.ts';
import { type Project, projectTool } from '../../gate/tool.ts';
import { MAX_PER_PAGE, type Pager } from '../../gitlab/gitlab.ts';
import {
  CONTENT_TOKENS,
  costOf,
  day,
  excerpt,
  type Fields,
  ifAny,
  prose,
  type Reply,
  shortSha,
} from '../../replies/replies.ts';

const CUT_BY_GITLAB =
  'GitLab may have cut this diff short: files can be missing. Use read_files at both commits, or list_commits with a path.';

interface Changes {
  heading: Fields;
  files: Pager<FileDiff>;
  /** Asked on the last page, since it may cost requests. */
  mayBeCut(): Promise<boolean> | boolean;
}

async function ofCommit(project: Project, named: string, isFirstPage: boolean): Promise<Changes> {
  const load = async (
    sha: string,
  ): Promise<{ diff: CommitDiff; mergeRequests?: Fields[]; tags?: string }> => {
    const diff = new CommitDiff(project, sha);
    if (!isFirstPage) return { diff };
    const [found, tags] = await Promise.all([
      mergeRequestsOf(project, sha),
      tagsWith(project, sha),
      diff.pager(undefined, MAX_PER_PAGE),
    ]);
    return {
      diff,
      tags,
      mergeRequests: found.map(({ iid, state, author, title }) => ({
        iid,
        state,
        author: author?.username,
        title: excerpt(title, 120),
      })),
    };
  };
  // A branch can move between two requests, so only a SHA's diff is asked for at once.
  const [commit, early] = await Promise.all([
    resolveCommit(project, named),
    /^[\da-f]{7,}$/.test(named) ? orUndefined(load(named), 'not_found') : undefined,
  ]);
  const { diff, mergeRequests, tags } = (commit.id.startsWith(named) && early) || (await load(commit.id));
  return {
    heading: {
      commit: shortSha(commit.id),
      parents: commit.parent_ids?.map(shortSha),
      author: commit.author_name,
      date: day(commit.committed_date),
      url: `${project.url}/-/commit/${shortSha(commit.id)}`,
      merge_request: ifAny(mergeRequests),
      in_tags: tags,
      message: prose(commit.message, { tokens: 800, rest: 'The URL shows it all.' }),
    },
    files: diff.pager,
    mayBeCut: () => diff.mayBeCut(),
  };
}

async function between(project: Project, from: string, dots: string, to: string): Promise<Changes> {
  const [older, newer, comparison] = await Promise.all([
    resolveCommit(project, from),
    resolveCommit(project, to),
    orUndefined(
      compare(project, revisionFor(project, from), revisionFor(project, to), dots === '..' || undefined),
      'not_found',
    ),
  ]);
  const diffs = comparison?.diffs ?? [];
  const [start, end] = [shortSha(older.id), shortSha(newer.id)];
  return {
    heading: {
      from: start,
      commit: end,
      commits: comparison?.commits?.length,
      files_changed: diffs.length,
      url: `${project.url}/-/compare/${start}${dots}${end}`,
    },
    files: pagerOf(diffs),
    mayBeCut: () => !comparison?.diffs || !!comparison.compare_timeout || isAtFileLimit(diffs.length),
  };
}

export const getDiff = projectTool({
  name: 'get_diff',
  title: 'Get a diff',
  access: 'read',
  description:
    'Show the commit `ref` with its diff and tags, or with `from`, what `ref` changed since they diverged.',
  input: { ref, from: ref.optional(), path: filePath.optional(), cursor: paging.cursor },
  async run(args, context): Promise<Reply> {
    const { project, guard, note } = context;
    // As in git, two dots compare the two commits, and three start where they diverged.
    const [, from = args.from, dots = '...', to = args.ref] = /^(.+?)(\.{2,3})(.+)$/.exec(args.ref) ?? [];
    if (args.from && args.from !== from)
      throw invalidArgument(
        `ref starts at ${quoted(from!)}, but from is ${quoted(args.from)}. Give one of them.`,
      );
    const [{ path }, changes] = await Promise.all([
      locate(project, args.path ?? '', to),
      notingTwin(
        context,
        from ? `${from}..${to}` : to,
        from ? between(project, from, dots, to) : ofCommit(project, to, !args.cursor),
      ),
    ]);
    const { rows, next } = await listPage(
      changes.files,
      args,
      (file) => (touchesPath(file, path) ? diffRows(file, guard) : undefined),
      { defaultLimit: Infinity, perPage: MAX_PER_PAGE, tokens: CONTENT_TOKENS - costOf(changes.heading) },
    );
    if ((from || !next.more) && (await changes.mayBeCut())) note(CUT_BY_GITLAB);
    return { data: { ...changes.heading, files: rows, ...next } };
  },
});
