import * as z from 'zod';
import { projectOrGroup, projectOrGroupInput } from '../../domain/groups.ts';
import { paging, placeRef } from '../../domain/inputs.ts';
import { listPage, notACursor } from '../../domain/paging.ts';
import { commitBySha, notingTwin, resolveCommit } from '../../domain/repository/commits.ts';
import { repositoryUrl } from '../../domain/repository/paths.ts';
import { placeOf } from '../../domain/repository/place.ts';
import { matchPager } from '../../domain/repository/search-hits.ts';
import { parseCodeQuery, whyNotRun } from '../../domain/search/code-query.ts';
import { searchExactly } from '../../domain/search/exact.ts';
import { CodedError, hasCode } from '../../errors/errors.ts';
import { type ArgsOf, defineTool, type ProjectContext } from '../../gate/tool.ts';
import { type Fields, ifAny, type Reply, shortSha } from '../../replies/replies.ts';
import { searchGroup } from './search-group.ts';
import { matchBlocks, matchRows } from './search-pages.ts';

const DEFAULT_LIMIT = 40;
const MAX_LIMIT = 500;
const MAX_CONTEXT = 40;
const MAX_NAMES = 20;
/** The matches passed, and the commit: later pages stay on it. */
const CURSOR = /^(\d{1,9})@([\da-f]{12})$/;
const LOOKS_LIKE_A_PATTERN = /\.[*+]|\\[bdsw.(]|\w\|\w|^\^|\w\$$|\[\w-\w/;

const input = {
  ...projectOrGroupInput,
  query: z.string().min(2).max(500),
  regex: z.boolean().optional(),
  context: z.number().int().min(0).optional().describe('Lines around each match'),
  ref: placeRef,
  ...paging,
};

type Args = ArgsOf<typeof input>;

function firstOf(paths: string[]): string[] | undefined {
  return ifAny(
    paths.length > MAX_NAMES ? [...paths.slice(0, MAX_NAMES), `and ${paths.length - MAX_NAMES} more`] : paths,
  );
}

async function byGit(context: ProjectContext, args: Args, commit: string, folder: string): Promise<Fields> {
  const offset = args.cursor ? Number(CURSOR.exec(args.cursor)?.[1]) : 0;
  if (Number.isNaN(offset)) throw notACursor();
  const { files, total, named, notSearched } = await searchExactly(context, {
    ...parseCodeQuery(args.query),
    commit,
    folder,
    regex: !!args.regex,
    context: Math.min(args.context ?? 0, MAX_CONTEXT),
    offset,
    limit: Math.min(args.limit ?? DEFAULT_LIMIT, MAX_LIMIT),
  });
  const { rows, count } = args.context ? matchBlocks(files) : matchRows(files);
  const more = offset + count < total;
  if (notSearched.length > 0) context.note('Files over 1 MB, or too slow for the pattern, are not searched.');
  return {
    total: more ? `${total} lines in ${files.length} files` : undefined,
    file_names: offset === 0 ? firstOf(named) : undefined,
    not_searched: firstOf(notSearched),
    matches: rows,
    more,
    cursor: more ? `${offset + count}@${shortSha(commit)}` : undefined,
  };
}

async function byGitLab(
  { project, guard }: ProjectContext,
  args: Args,
  commit: string,
  folder: string,
): Promise<Fields> {
  const refusal = whyNotRun(args.query);
  if (refusal) throw refusal;
  const { rows, next } = await listPage(
    matchPager(project, args.query, commit, guard),
    args,
    (match) => (!folder || `${match.path}/`.startsWith(`${folder}/`) ? match : undefined),
    { defaultLimit: DEFAULT_LIMIT },
  );
  return { matches: rows, ...next };
}

async function searchProject(context: ProjectContext, args: Args): Promise<Fields> {
  const { project, note } = context;
  const { within, revision, ref } = await placeOf(context, [], args.ref);
  const pinned = CURSOR.exec(args.cursor ?? '')?.[2];
  const { id: commit } = await (pinned
    ? commitBySha(project, pinned)
    : notingTwin(context, ref, resolveCommit(project, revision)));
  const fallBack = (error: unknown): Promise<Fields> => {
    if (!hasCode(error, 'feature_unavailable', 'too_large')) throw error;
    const isLarge = error.code === 'too_large';
    if (args.regex || pinned)
      throw new CodedError(
        error.code,
        `${error.message} ${isLarge ? 'Add path:FOLDER to the query, or search' : 'Search'} without regex and cursor.`,
      );
    note(
      `${isLarge ? 'The repository is too large to read whole (path:FOLDER narrows it)' : 'Git cannot be used'}, so GitLab's search answered. It gives no context, and may lack matches in long runs of them.`,
    );
    return byGitLab(context, args, commit, within);
  };
  const found = await (args.cursor && !pinned
    ? byGitLab(context, args, commit, within)
    : byGit(context, args, commit, within).catch(fallBack));
  if (
    !args.regex &&
    LOOKS_LIKE_A_PATTERN.test(parseCodeQuery(args.query).text) &&
    (found.matches as Fields[]).length === 0
  )
    note('The query was taken as literal text. Set regex for a pattern.');
  return { commit: shortSha(commit), url: repositoryUrl(project, 'tree', ref, within), ...found };
}

export const searchCode = defineTool({
  name: 'search_code',
  title: 'Search code',
  access: 'read',
  description:
    "Find text (any case) or a regex (exact case) in a project's or a group's files. The query may add filename:*.ts, path:src or extension:ts.",
  input,
  async run(args, context): Promise<Reply> {
    const { project, group } = await projectOrGroup(context, args);
    return {
      data: await (group ? searchGroup(context, group, args) : searchProject({ ...context, project }, args)),
    };
  },
});
