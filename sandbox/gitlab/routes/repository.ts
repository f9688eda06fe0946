import { extname } from 'node:path';
import { commitAt, commitEntity } from '../entities/commits.ts';
import { projectUrl } from '../entities/projects.ts';
import { limitDiff, readDiff } from '../git/diff.ts';
import { log, mergeBase } from '../git/history.ts';
import { fileSizes, readTree, type TreeEntry } from '../git/trees.ts';
import type { Call, Json } from '../http/call.ts';
import { found, refusal } from '../http/errors.ts';
import { paginate, paginateByKey, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { findCode, findCommitSha } from '../model/lookups.ts';

const LANGUAGES: Record<string, string> = {
  '.ts': 'TypeScript',
  '.tsx': 'TSX',
  '.js': 'JavaScript',
  '.py': 'Python',
  '.rb': 'Ruby',
  '.go': 'Go',
  '.rs': 'Rust',
  '.java': 'Java',
  '.c': 'C',
  '.sh': 'Shell',
  '.html': 'HTML',
  '.css': 'CSS',
  '.tf': 'HCL',
};

async function listTree(call: Call): Promise<TreeEntry[]> {
  const { params } = call;
  const project = findCode(call);
  const pagination = params.oneOf('pagination', ['legacy', 'keyset', 'none']);
  const recursive = params.boolean('recursive');
  if (pagination === 'none' && !recursive)
    throw refusal(400, '400 Bad request - pagination cannot be "none" unless "recursive" is true');
  const sha = await findCommitSha(project, params.string('ref') || 'HEAD', 'Tree');
  const { entries, listing } = await readTree(project.repository, sha);
  const path = params.string('path')?.replace(/^\/|\/$/g, '');
  if (path && entries.get(path)?.type !== 'tree')
    throw refusal(404, '404 invalid revision or path Not Found');
  const prefix = path ? `${path}/` : '';
  const rows = listing.filter(
    (entry) => entry.path.startsWith(prefix) && (recursive || !entry.path.includes('/', prefix.length)),
  );
  if (pagination !== 'keyset') return pagination === 'none' ? rows : paginate(call, rows);

  const tokenOf = (entry: TreeEntry): string =>
    Buffer.from(JSON.stringify({ file_name: entry.path })).toString('base64');
  const token = params.string('page_token');
  const start = token ? rows.findIndex((entry) => entry.id === token || tokenOf(entry) === token) + 1 : 0;
  if (token && start === 0) throw refusal(400, 'Invalid page token');
  return paginateByKey(call, rows.slice(start), (last) => ({ page_token: tokenOf(last) }));
}

async function compare(call: Call): Promise<Json> {
  const { gitlab, params } = call;
  const project = findCode(call);
  const { repository } = project;
  const from = await findCommitSha(project, params.required('from'), 'Ref');
  const to = await findCommitSha(project, params.required('to'), 'Ref');
  const base = params.boolean('straight') ? from : ((await mergeBase(repository, from, to)) ?? from);
  const [history, diff] = await Promise.all([
    log(repository, ['--reverse', `${from}..${to}`]),
    readDiff(repository, base, to),
  ]);
  const commits = history.map((commit) => commitEntity(gitlab, project, commit));
  const { files, overflow } = limitDiff(diff, { collapse: true });
  return {
    commit: commits.at(-1) ?? null,
    commits,
    diffs: files,
    compare_timeout: overflow,
    compare_same_ref: from === to,
    web_url: `${projectUrl(gitlab, project)}/-/compare/${from}...${to}`,
  };
}

async function languages(call: Call): Promise<Json> {
  const { repository, defaultBranch } = findCode(call);
  const tip = await repository.tip(defaultBranch);
  const bytes = new Map<string, number>();
  for (const [path, size] of tip ? await fileSizes(repository, tip) : []) {
    const language = LANGUAGES[extname(path)];
    if (language && size > 0) bytes.set(language, (bytes.get(language) ?? 0) + size);
  }
  const total = [...bytes.values()].reduce((sum, size) => sum + size, 0);
  const largestFirst = sortBy([...bytes], ([, size]) => size, 'desc');
  return Object.fromEntries(
    largestFirst.map(([name, size]) => [name, Math.round((size / total) * 10_000) / 100]),
  );
}

export function repositoryRoutes(api: Router): void {
  api.get('/projects/:id/repository/tree', listTree);
  api.get('/projects/:id/repository/compare', compare);
  api.get('/projects/:id/languages', languages);

  api.get('/projects/:id/repository/merge_base', async (call) => {
    const project = findCode(call);
    const refs = call.params.list('refs') ?? [];
    if (refs.length < 2) throw refusal(400, 'Provide at least 2 refs');
    const shas = await Promise.all(refs.map((ref) => project.repository.resolve(ref)));
    const unknown = refs.filter((_, index) => !shas[index]);
    if (unknown.length > 0) throw refusal(400, `Could not find ref: ${unknown.join(', ')}`);
    return commitAt(
      call.gitlab,
      project,
      found(await mergeBase(project.repository, ...(shas as string[])), 'Merge Base'),
    );
  });
}
