import { paging, ref } from '../../domain/inputs.ts';
import type { MergeRequest } from '../../domain/merge-requests/merge-request.ts';
import { listPage, pagerOf } from '../../domain/paging.ts';
import { type Candidates, candidatesFrom, mergedIn } from '../../domain/releases/merged.ts';
import {
  directCommits,
  MAX_ITEMS,
  recentTags,
  type Span,
  spanSince,
  spanSinceLastTag,
  timeOf,
} from '../../domain/releases/unreleased.ts';
import {
  commitRow,
  findBranch,
  findCommit,
  findTag,
  type KnownTag,
  resolveCommit,
} from '../../domain/repository/commits.ts';
import { repositoryUrl } from '../../domain/repository/paths.ts';
import { type Project, projectTool } from '../../gate/tool.ts';
import { day, excerpt, type Fields, type Reply, shortSha } from '../../replies/replies.ts';

function mergedRow({ iid, title, author, labels }: MergeRequest): Fields {
  return { iid, title: excerpt(title, 160), author: author?.username, labels };
}

async function startAt(project: Project, name: string): Promise<KnownTag> {
  return (await findTag(project, name)) ?? { name, commit: await resolveCommit(project, name) };
}

async function readSpan(
  project: Project,
  named: string | undefined,
  since: string | undefined,
): Promise<[head: string, Span, Candidates | undefined]> {
  const [tip, starts] = await Promise.all([
    // HEAD is the default branch, and can be asked for before its name is known.
    named ? findBranch(project, named).then((branch) => branch?.commit) : findCommit(project, 'HEAD'),
    since ? startAt(project, since).then((start) => [start]) : recentTags(project),
  ]);
  const { id: head } = tip ?? (await resolveCommit(project, named));
  const likely = starts[0]?.commit;
  const [span, candidates] = await Promise.all([
    since ? spanSince(project, starts[0], head) : spanSinceLastTag(project, starts, head),
    // The commits will only tell whether to look further back than this.
    likely && likely.id !== head ? candidatesFrom(project, timeOf(likely)) : undefined,
  ]);
  return [head, span, candidates];
}

export const prepareRelease = projectTool({
  name: 'prepare_release',
  title: 'Prepare a release',
  access: 'read',
  description:
    'List what merged into `ref` since its last tag, or the tag or commit `since`, and give the commit for create_release.',
  input: { ref: ref.optional(), since: ref.optional(), cursor: paging.cursor },
  async run(args, { project, note }): Promise<Reply> {
    const [head, span, candidates] = await readSpan(project, args.ref, args.since);
    const { since, commits } = span;
    const merged = await mergedIn(project, span, candidates);
    const requests = [...commits.keys()].flatMap((id) => merged?.landed.get(id) ?? []);
    const direct = directCommits(span, head, merged?.landed);
    const all = [...requests.map(mergedRow), ...direct.map(commitRow)];
    const { rows, next } = await listPage(pagerOf(all), args, (row) => row, { defaultLimit: Infinity });

    if (!since) note('There is no earlier tag, so this starts at the first commit.');
    else if (commits.size === 0)
      note('Nothing is new. For the changes that led to this tag, give an earlier one as since.');
    if (!span.complete)
      note(
        `Cut: only the newest ${MAX_ITEMS} commits were read. For the rest, give ref ${shortSha([...commits.keys()].at(-1))} and the same since.`,
      );
    if (!merged) note('Merge requests cannot be read here, so their commits are listed instead.');
    else if (!merged.complete)
      note(
        `Cut: only ${MAX_ITEMS} merge requests were read, so the commits of older ones are listed instead.`,
      );
    if (next.more) note('With the cursor, give this commit as ref, so that a push cannot shift the list.');
    return {
      data: {
        commit: head,
        since: since?.name,
        since_date: day(since?.commit.committed_date),
        url: since
          ? `${project.url}/-/compare/${shortSha(since.commit.id)}...${shortSha(head)}`
          : repositoryUrl(project, 'commits', head),
        total: next.more ? `${requests.length} merge requests, ${direct.length} direct commits` : undefined,
        merge_requests: rows.filter((row) => 'iid' in row),
        direct_commits: rows.filter((row) => 'commit' in row),
        ...next,
      },
    };
  },
});
