import { createHash } from 'node:crypto';
import { commitEntity } from '../entities/commits.ts';
import { type Commit, lastCommitFor, readCommits } from '../git/history.ts';
import { blobSize, readBlob, readTree, type TreeEntry } from '../git/trees.ts';
import { type Call, type Json, plainText, Reply } from '../http/call.ts';
import { found, invalidParameter, refusal } from '../http/errors.ts';
import type { Router } from '../http/router.ts';
import { readLfsObject } from '../model/lfs.ts';
import { findCode, findCommitSha } from '../model/lookups.ts';
import { throttle } from '../model/rate-limits.ts';
import type { Project } from '../model/types.ts';

/** Above this, a blob is streamed when raw and rate-limited as JSON. */
const LARGE_BLOB = 10 * 2 ** 20;

interface Blob {
  project: Project;
  id: string;
  size: number;
}

type RepositoryFile = Blob & { entry: TreeEntry; ref: string; commit: string };

const digests = (): Map<string, string> => new Map();

async function findFile(call: Call, ref: string): Promise<RepositoryFile> {
  const project = findCode(call);
  const path = call.params.required('file_path');
  if (path.split('/').includes('..')) throw invalidParameter('file_path should be a valid file path');
  const commit = await findCommitSha(project, ref);
  const named = (await readTree(project.repository, commit)).entries.get(path);
  const entry = found(named?.type === 'tree' ? undefined : named, 'File');
  // A submodule passes for an empty file.
  const size = entry.type === 'commit' ? 0 : await blobSize(project.repository, entry.id);
  return { project, id: entry.id, size, entry, ref, commit };
}

async function findBlob(call: Call): Promise<Blob> {
  const project = findCode(call);
  const id = call.params.required('sha');
  const size = /^[0-9a-f]{4,40}$/.test(id)
    ? await blobSize(project.repository, id).catch(() => undefined)
    : undefined;
  return { project, id, size: found(size, 'Blob') };
}

const bytesOf = async ({ project, id, size }: Blob): Promise<Buffer> =>
  size === 0 ? Buffer.alloc(0) : readBlob(project.repository, id);

async function contentDigest(blob: Blob): Promise<string> {
  const { project, id, size } = blob;
  const { repository, state } = project;
  const known = state.of(digests);
  if (!known.has(id)) {
    const hash = createHash('sha256');
    if (size <= LARGE_BLOB) hash.update(await bytesOf(blob));
    else for await (const chunk of repository.stream(['cat-file', 'blob', id])) hash.update(chunk);
    known.set(id, hash.digest('hex'));
  }
  return known.get(id) as string;
}

/** The file's facts, which also go into `X-Gitlab-*` headers. */
async function describe(call: Call, file: RepositoryFile): Promise<Json> {
  const { project, entry, size, ref, commit } = file;
  const [digest, lastCommit] = await Promise.all([
    contentDigest(file),
    lastCommitFor(project.repository, commit, entry.path),
  ]);
  const facts = {
    file_name: entry.name,
    file_path: entry.path,
    size,
    encoding: 'base64',
    content_sha256: digest,
    ref,
    blob_id: entry.id,
    commit_id: commit,
    last_commit_id: lastCommit,
    execute_filemode: entry.mode === '100755',
  };
  for (const [name, value] of Object.entries(facts)) {
    call.replyHeaders[`x-gitlab-${name.replaceAll('_', '-')}`] = String(value).replace(
      /[^ -~]+/g,
      encodeURIComponent,
    );
  }
  return facts;
}

async function base64Of({ gitlab }: Call, blob: Blob): Promise<string> {
  if (blob.size > LARGE_BLOB) throttle(gitlab, `large blob ${blob.project.id}`, 5, 60);
  return (await bytesOf(blob)).toString('base64');
}

async function raw({ params }: Call, blob: Blob): Promise<Reply> {
  const { project, id, size } = blob;
  const headers = {
    'content-type': 'text/plain; charset=utf-8',
    'cache-control': 'max-age=0, private, must-revalidate, no-store, no-cache',
  };
  if (size > LARGE_BLOB)
    return plainText(project.repository.stream(['cat-file', 'blob', id]), {
      ...headers,
      'content-length': `${size}`,
    });
  const stored = await bytesOf(blob);
  const bytes = (params.boolean('lfs') && readLfsObject(project, stored)) || stored;
  return plainText(
    bytes,
    bytes.subarray(0, 8000).includes(0)
      ? { ...headers, 'content-type': 'application/octet-stream' }
      : headers,
  );
}

async function blame(call: Call): Promise<Json[]> {
  const { project, entry, commit } = await findFile(call, call.params.filled('ref'));
  const range = call.params.object('range');
  const start = range ? Number(range.required('start')) : 1;
  const end = range ? Number(range.required('end')) : Infinity;
  if (!(start >= 1 && start <= end))
    throw refusal(400, 'range[start] must be less than or equal to range[end]');
  const lines = await project.repository.read(
    ['blame', '--porcelain', commit, '--', entry.path],
    (output) => {
      let sha = '';
      return output
        .toString()
        .split('\n')
        .flatMap((line) => {
          sha = /^[0-9a-f]{40}(?= )/.exec(line)?.[0] ?? sha;
          return line.startsWith('\t') ? { sha, text: line.slice(1) } : [];
        });
    },
  );
  const runs: { sha: string; lines: string[] }[] = [];
  for (const { sha, text } of lines.slice(start - 1, end)) {
    if (runs.at(-1)?.sha !== sha) runs.push({ sha, lines: [] });
    runs.at(-1)?.lines.push(text);
  }
  const commits = await readCommits(project.repository, [...new Set(runs.map(({ sha }) => sha))]);
  return runs.map((run) => {
    const { short_id, created_at, title, trailers, extended_trailers, web_url, ...facts } = commitEntity(
      call.gitlab,
      project,
      commits.get(run.sha) as Commit,
    );
    return { commit: facts, lines: run.lines };
  });
}

export function fileRoutes(api: Router): void {
  const base = '/projects/:id/repository/files/:file_path';
  api.get(base, async (call) => {
    const file = await findFile(call, call.params.filled('ref'));
    const facts = await describe(call, file);
    return call.request.method === 'HEAD'
      ? new Reply(200)
      : { ...facts, content: await base64Of(call, file) };
  });
  api.get(`${base}/raw`, async (call) => {
    const file = await findFile(call, call.params.string('ref') || 'HEAD');
    await describe(call, file);
    return raw(call, file);
  });
  api.get(`${base}/blame`, blame);

  api.get('/projects/:id/repository/blobs/:sha', async (call) => {
    const blob = await findBlob(call);
    return { size: blob.size, encoding: 'base64', content: await base64Of(call, blob), sha: blob.id };
  });
  api.get('/projects/:id/repository/blobs/:sha/raw', async (call) => raw(call, await findBlob(call)));
}
