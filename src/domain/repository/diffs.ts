import type { CommitDiffSchema } from '@gitbeaker/core';
import type { Guard, Project } from '../../gate/tool.ts';
import type { Loose } from '../../gitlab/gitlab.ts';
import { code, type Fields, partsOf } from '../../replies/replies.ts';
import type { Commit } from './commits.ts';

export type FileDiff = Loose<CommitDiffSchema & { too_large: boolean; collapsed: boolean }>;

type Comparison = Loose<{ commits: Commit[]; diffs: FileDiff[]; compare_timeout: boolean }>;

export function compare(
  { gitlab }: Project,
  from: string,
  to: string,
  straight?: boolean,
): Promise<Comparison> {
  return gitlab.get((api, id) => api.repositories.compare(id, from, to, { straight })) as Promise<Comparison>;
}

/** By default GitLab stops a diff here without saying so. */
export const GITLAB_FILE_LIMIT = 1000;

/** An added line has only `newLine`, a removed one only `oldLine`, and a hunk's header neither. */
export interface DiffLine {
  text: string;
  oldLine?: number;
  newLine?: number;
}

/** A long diff comes in parts of this size, so that pages can end inside it. */
const PART_TOKENS = 2400;
const MAX_LINE = 2000;

export function diffLines(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let oldLine: number | undefined;
  let newLine = 0;
  for (const text of diff.replace(/\n$/, '').split('\n')) {
    const hunk = text.startsWith('@@') && /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(text);
    if (hunk) [oldLine, newLine] = [Number(hunk[1]), Number(hunk[2])];
    if (hunk || text.startsWith('\\') || text.startsWith('Binary files')) lines.push({ text });
    else if (oldLine === undefined) continue;
    else if (text.startsWith('+')) lines.push({ text, newLine: newLine++ });
    else if (text.startsWith('-')) lines.push({ text, oldLine: oldLine++ });
    else lines.push({ text, oldLine: oldLine++, newLine: newLine++ });
  }
  return lines;
}

function numbered({ text, oldLine, newLine }: DiffLine): string {
  const shown =
    text.length > MAX_LINE
      ? `${text.slice(0, MAX_LINE).toWellFormed()}[cut: read_files has the whole line]`
      : text;
  return `${newLine ?? oldLine ?? ''}${shown}\n`;
}

const KINDS: Record<string, string> = { 100755: ', executable', 120000: ', symlink', 160000: ', submodule' };

function changeOf(file: FileDiff): string | undefined {
  if (file.new_file) return `added${KINDS[file.b_mode ?? ''] ?? ''}`;
  if (file.deleted_file) return 'deleted';
  const mode =
    file.a_mode && file.b_mode && file.a_mode !== file.b_mode
      ? `mode ${file.a_mode} to ${file.b_mode}`
      : undefined;
  return [file.renamed_file && `renamed from ${file.old_path}`, mode].filter(Boolean).join(', ') || undefined;
}

/** A file's diff as rows of a reply. A line starts with its number: the old one if it was removed, else the new. */
export function diffRows(file: FileDiff, guard: Guard): Fields[] {
  const path = file.new_path ?? file.old_path;
  const change = changeOf(file);
  if (!file.diff) {
    // Older releases do not flag a diff that they left out, so an empty one proves nothing.
    const flagged = file.too_large || file.collapsed;
    const unflagged = change && file.too_large === false && file.collapsed === false;
    const missing = `${flagged ? 'GitLab left this diff out as too large' : 'GitLab gave no diff, but the content may have changed'}. Use read_files at both commits.`;
    return [{ path, change, missing: unflagged ? undefined : missing }];
  }
  const parts = partsOf(diffLines(guard.maskFragment(file.diff)).map(numbered).join(''), PART_TOKENS);
  if (parts.length === 0) parts.push(guard.maskFragment(file.diff).slice(0, MAX_LINE));
  return parts.map((part, index) => ({
    path,
    change,
    part: parts.length > 1 ? `${index + 1} of ${parts.length}` : undefined,
    diff: code(part),
  }));
}

export function touchesPath(file: FileDiff, path: string): boolean {
  return !path || [file.old_path, file.new_path].some((each) => `${each}/`.startsWith(`${path}/`));
}

/** Whether these diffs show all of these lines of a file's new version. */
export function showsLines(files: FileDiff[], path: string, numbers: number[]): boolean {
  const lines = diffLines(files.find((file) => file.new_path === path)?.diff ?? '');
  return numbers.every((number) => lines.some(({ newLine }) => newLine === number));
}
