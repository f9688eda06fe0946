import { hasCode } from '../../../errors/errors.ts';
import type { ProjectContext } from '../../../gate/tool.ts';
import { fetchTrees } from '../../../git/fetch.ts';
import { readFiles } from '../../../git/files.ts';
import { readCommit } from '../../../git/objects.ts';
import { applySpans, replace, type Replaced, type ReplaceOptions } from '../../../git/replace.ts';
import type { GitSession } from '../../../git/session.ts';
import { diffTrees } from '../../../git/trees.ts';
import { orUndefined } from '../../reading.ts';
import type { FileChange } from '../commit/changes.ts';
import type { Derivation } from '../commit/job.ts';
import { isInLfs } from '../commit/rewrite.ts';
import { TouchedFiles } from '../commit/touched-files.ts';
import { openGit } from '../git.ts';
import type { PathFilter } from './path-filter.ts';

export interface Replacement {
  old: string;
  new: string;
  regex?: boolean;
  paths?: string[];
}

export interface Derived {
  work: { changes: FileChange[]; files: TouchedFiles; derivation: Derivation };
  changed: Replaced[];
  /** Files that match, or may, and are not changed. */
  leftAlone: { path: string; reason: string }[];
  searched: number;
}

const REASONS = {
  masked: 'a match is beside masked text: use commit_changes',
  not_utf8: 'it matches, but is not UTF-8',
  too_slow: 'not searched: the pattern is too slow on it',
  too_large: 'not searched: over 1 MB',
};

/** Judges the masked views, so that no answer depends on what they hide. */
async function checkChanges({ guard }: ProjectContext, git: GitSession, changed: Replaced[]): Promise<void> {
  for (const { file, shown, spans } of changed) {
    if (git.due()) await git.pause();
    guard.checkInput({ changes: [{ path: file.path, new: [...new Set(spans.map(({ text }) => text))] }] });
    await guard.checkWrite(applySpans(shown, spans), shown, file.path);
  }
}

function derivationOf(
  context: ProjectContext,
  git: GitSession,
  commit: string,
  from: unknown,
  options: ReplaceOptions,
  changed: Replaced[],
): Derivation {
  const results = changed.map(({ file: { path, mode, id }, bytes }) => ({ path, mode, id, bytes }));
  return {
    commit,
    from,
    async filesIn(made, parent) {
      const trees = await fetchTrees(git, [made, parent]);
      const paths = await git.run(
        diffTrees(trees, readCommit(trees, parent).tree, readCommit(trees, made).tree),
      );
      const changes = Array.from(paths.keys(), (path): FileChange => ({ action: 'chmod', path }));
      return new TouchedFiles(context, changes, { git, commit: made, trees });
    },
    async matchesItsResult() {
      const again = await orUndefined(replace(git, results, options), 'too_large');
      return !again || again.changed.length + again.refused.length > 0;
    },
  };
}

/** Works out what a replacement changes in one commit's files. Undefined if the filter leaves no file. */
export async function deriveChanges(
  context: ProjectContext,
  commit: string,
  replacement: Replacement,
  filter: PathFilter,
): Promise<Derived | undefined> {
  const { old, new: next, regex = false, paths = [] } = replacement;
  const git = openGit(context, context.project);
  const snapshot = await readFiles(git, { commit, ...filter }).catch((error: unknown) => {
    // What the git server did not say itself is about the folder.
    if (!hasCode(error, 'not_found') || error.facts.said) throw error;
  });
  if (!snapshot || snapshot.files.length + snapshot.skipped.length === 0) return undefined;
  const { files, skipped, trees } = snapshot;
  const options = {
    pattern: old,
    regex,
    replacement: next,
    view: (text: string) => context.guard.mask(text),
  };
  const { changed, refused } = await replace(
    git,
    files.filter(({ bytes }) => !isInLfs(bytes)),
    options,
  );
  await checkChanges(context, git, changed);

  const changes = changed.map(({ file, bytes }): FileChange => ({
    action: 'update',
    path: file.path,
    content: bytes,
  }));
  const touched = new TouchedFiles(context, changes, { git, commit, trees });
  await touched.read(commit);
  const tooLarge = skipped.flatMap(({ path, reason }) => (reason === 'too_large' ? { path, reason } : []));
  return {
    work: {
      changes,
      files: touched,
      derivation: derivationOf(context, git, commit, [old, next, regex, paths], options, changed),
    },
    changed,
    leftAlone: [...refused, ...tooLarge].map(({ path, reason }) => ({ path, reason: REASONS[reason] })),
    searched: files.length,
  };
}
