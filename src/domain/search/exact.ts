import { invalidArgument } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import { readFiles } from '../../git/files.ts';
import { search, type SearchResult } from '../../git/search.ts';
import { openGit } from '../repository/git.ts';
import type { CodeQuery } from './code-query.ts';

/** A large file is not fetched, so only its name can tell that there is nothing to search in it. */
const NOT_TEXT = /\.(?:png|jpe?g|gif|webp|ico|ai|psd|pdf|mp[34]|mov|woff2?|[ot]tf|zip|t?gz|jar)$/i;

export interface ExactSearch extends CodeQuery {
  commit: string;
  folder: string;
  regex: boolean;
  context: number;
  offset: number;
  limit: number;
}

export interface ExactResult extends SearchResult {
  /** Files whose paths hold the text. */
  named: string[];
  /** Text files that are too large, or too slow for the pattern. */
  notSearched: string[];
}

/** Searches one commit by git. Literal text is found in any letter case, as GitLab's own search finds it. */
export async function searchExactly(context: ProjectContext, wanted: ExactSearch): Promise<ExactResult> {
  const { project, guard, note } = context;
  const { commit, folder, text, regex, admits } = wanted;
  if (regex && !text) throw invalidArgument('The query has filters but no pattern.');
  const git = openGit(context, project);
  const named: string[] = [];
  const sought = text.toLowerCase();
  const include = (path: string): boolean => {
    if (!admits(path)) return false;
    if (!regex && path.toLowerCase().includes(sought) && guard.mask(path) === path) named.push(path);
    return text !== '';
  };
  const { files, skipped } = await readFiles(git, { commit, folder, include });
  const find = (pattern: string): Promise<SearchResult> =>
    search(git, files, { ...wanted, pattern, ignoreCase: !regex, view: (whole) => guard.mask(whole) });
  let result = text ? await find(text) : { files: [], total: 0, tooSlow: [] };
  // Quotes may be part of the code, or only hold a phrase together.
  if (result.total === 0 && !regex && /^".+"$/.test(text)) {
    result = await find(text.slice(1, -1));
    if (result.total > 0) note('Nothing matched with the quotes, so they were left out.');
  }
  const tooLarge = skipped
    .filter(({ reason, path }) => reason === 'too_large' && !NOT_TEXT.test(path))
    .map(({ path }) => path);
  return { ...result, named, notSearched: [...tooLarge, ...result.tooSlow] };
}
