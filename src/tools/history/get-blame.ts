import { filePath, placeRef } from '../../domain/inputs.ts';
import { incompleteReply } from '../../domain/reading.ts';
import { mergeRequestsOf } from '../../domain/repository/commit-diff.ts';
import { type Commit, commitRow, notingTwin } from '../../domain/repository/commits.ts';
import { blame, readFile } from '../../domain/repository/file-reader.ts';
import { repositoryUrl } from '../../domain/repository/paths.ts';
import { placeOf } from '../../domain/repository/place.ts';
import { splitRange } from '../../domain/text/file-window.ts';
import { TextAllowance } from '../../domain/text/text-allowance.ts';
import { notFound, quoted } from '../../errors/errors.ts';
import { type ProjectContext, projectTool } from '../../gate/tool.ts';
import {
  code,
  CONTENT_TOKENS,
  costOf,
  cutToFit,
  excerpt,
  type Fields,
  type Reply,
  shortSha,
} from '../../replies/replies.ts';

const MAX_LINE = 300;
const MAX_EXPLAINED = 3;
const BODY_CHARACTERS = 400;

/** The reason for a line is in its commit's message, or in its merge request. */
async function explained({ project, guard }: ProjectContext, owners: Commit[], row: Fields): Promise<Fields> {
  const { id, message } = owners.find((each) => shortSha(each.id) === row.commit) ?? {};
  const mergeRequests = id ? await mergeRequestsOf(project, id) : [];
  return {
    ...row,
    merge_request: mergeRequests.map(({ iid }) => iid),
    message: excerpt(message && guard.maskProse(message).replace(/^.*/, '').trim(), BODY_CHARACTERS),
  };
}

/** As many of the lines as fit, each numbered, so that none can pass for the heading of a run. */
function annotate(lines: string[], owners: Commit[], from: number): { commits: Fields[]; rows: string[] } {
  const commits = new Map<Commit['id'], Fields>();
  const rows: string[] = [];
  let left = CONTENT_TOKENS;
  for (const [index, owner] of owners.entries()) {
    const line = lines[index]!.trimEnd();
    const heading = index > 0 && owner.id === owners[index - 1]!.id ? '' : `@ ${shortSha(owner.id)}\n`;
    const text = line.length > MAX_LINE ? `${line.slice(0, MAX_LINE).toWellFormed()}…` : line;
    const row = `${heading}${from + index} ${text}\n`;
    const commit = commits.has(owner.id)
      ? undefined
      : commitRow({ ...owner, title: owner.message?.split('\n', 1)[0] });
    left -= costOf(row) + costOf(commit);
    if (left < 0) break;
    if (commit) commits.set(owner.id, commit);
    rows.push(row);
  }
  return { commits: [...commits.values()], rows };
}

export const getBlame = projectTool({
  name: 'get_blame',
  title: 'Get blame',
  access: 'read',
  description: 'Show the commit that last changed each line of a file. The path may end in #L10-40.',
  input: { path: filePath, ref: placeRef },
  async run(args, context): Promise<Reply> {
    const { project, guard, countMemory } = context;
    const { path: typed, range } = splitRange(args.path);
    const {
      paths: [path = ''],
      revision,
      ref: named,
    } = await placeOf(context, [typed], args.ref);
    // The text comes from the file, not from the blame, whose range could begin inside a private key.
    const wanted = { path, ref: revision, range: { ...range, column: 1 } };
    const file =
      path &&
      (await notingTwin(context, named, readFile(project, wanted, guard, new TextAllowance(countMemory))));
    if (!file) {
      throw notFound(
        `There is no file ${quoted(path)} at ${named}. list_files shows what is there; letter case counts.`,
      );
    }
    const { window, commit } = file;
    const heading = { commit: shortSha(commit), url: repositoryUrl(project, 'blame', named, path) };
    if (!window.text) return { data: { ...heading, ...window.view('').fields } };

    const enough = Math.max(cutToFit(window.text, CONTENT_TOKENS).length, window.text.search(/\n|$/) + 1);
    const lines = window.text.slice(0, enough).split(/(?<=\n)/);
    const owners = await blame(project, path, commit ?? revision, range.from, range.from + lines.length - 1);
    if (owners.length !== lines.length) throw incompleteReply('a commit for each line');

    const { commits, rows } = annotate(lines, owners, range.from);
    const shown = lines.slice(0, rows.length).join('');
    // Only the start of a long line is shown here, so the rest begins on the next.
    const { fields, rest } = window.view(window.isWhole || shown.endsWith('\n') ? shown : `${shown}\n`);
    return {
      data: {
        ...heading,
        lines: fields.lines,
        commits:
          commits.length > MAX_EXPLAINED
            ? commits
            : await Promise.all(commits.map((row) => explained(context, owners, row))),
        blame: code(rows.join('')),
        'cut; for the rest, ask at this commit':
          rest && range.from + rows.length <= range.to ? path + rest : undefined,
      },
    };
  },
});
