import { commitEntity } from '../entities/commits.ts';
import { type FileDiff, limitDiff } from '../git/diff.ts';
import { log } from '../git/history.ts';
import type { Call, Json } from '../http/call.ts';
import { found } from '../http/errors.ts';
import { paginate } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { mergeRequestDetail, storedDiff } from './merge-request-entity.ts';
import { findMergeRequest, MERGE_REQUEST, show } from './merge-requests.ts';
import { isPreparing } from './merge-status.ts';
import type { DiffVersion, MergeRequest } from './records.ts';

const MAX_FILES_A_PAGE = 30;

function present({ params }: Call, files: FileDiff[]): FileDiff[] {
  if (!params.boolean('unidiff')) return files;
  return files.map((file) => {
    const header = `--- ${file.new_file ? '/dev/null' : `a/${file.old_path}`}\n+++ ${file.deleted_file ? '/dev/null' : `b/${file.new_path}`}\n`;
    return file.diff.startsWith('@@') ? { ...file, diff: header + file.diff } : file;
  });
}

const collapsed = (files: FileDiff[]): FileDiff[] => limitDiff(files, { collapse: true }).files;

async function patchId({ project }: MergeRequest, { base, head }: DiffVersion): Promise<string | null> {
  const { repository } = project;
  const output = await repository.read(['diff', '--full-index', base, head], (input) =>
    repository.run(['patch-id', '--stable'], { input }),
  );
  return output.toString().slice(0, 40) || null;
}

async function versionEntity(request: MergeRequest, version: DiffVersion): Promise<Json> {
  const { files, overflow, size } = await storedDiff(request, version);
  const state = overflow ? 'overflow' : 'collected';
  return {
    id: version.id,
    head_commit_sha: version.head,
    base_commit_sha: version.base,
    start_commit_sha: version.start,
    created_at: version.createdAt,
    merge_request_id: request.id,
    state: files.length === 0 ? 'empty' : state,
    real_size: size,
    patch_id_sha: await patchId(request, version),
  };
}

async function commitsOf(
  { gitlab }: Call,
  { project }: MergeRequest,
  { start, head }: DiffVersion,
): Promise<Json[]> {
  return (await log(project.repository, [`${start}..${head}`])).map((commit) =>
    commitEntity(gitlab, project, commit),
  );
}

/** `access_raw_diffs` only stops the collapsing: the files are still the stored ones. */
async function withChanges(call: Call, request: MergeRequest): Promise<Json> {
  const { files, overflow } = await storedDiff(request);
  const raw = call.params.boolean('access_raw_diffs');
  return {
    ...(await mergeRequestDetail(call, request)),
    changes: isPreparing(request) ? [] : present(call, raw ? files : collapsed(files)),
    overflow: !raw && overflow,
  };
}

export function diffRoutes(api: Router): void {
  const route = (path: string, handler: (call: Call, request: MergeRequest) => unknown): void =>
    api.get(`${MERGE_REQUEST}/${path}`, (call) => handler(call, findMergeRequest(call)));

  route('diffs', async (call, request) => {
    const files = isPreparing(request) ? [] : (await storedDiff(request)).files;
    return present(call, collapsed(paginate(call, files, MAX_FILES_A_PAGE)));
  });
  api.get(`${MERGE_REQUEST}/changes`, (call) => show(call, withChanges));
  route('commits', async (call, request) =>
    paginate(call, isPreparing(request) ? [] : await commitsOf(call, request, request.versions[0])),
  );
  route('versions', (call, request) =>
    Promise.all(
      paginate(call, isPreparing(request) ? [] : request.versions).map((version) =>
        versionEntity(request, version),
      ),
    ),
  );
  route('versions/:version_id', async (call, request) => {
    const version = found(
      request.versions.find(({ id }) => id === call.params.integer('version_id')),
      'Version',
    );
    return {
      ...(await versionEntity(request, version)),
      commits: await commitsOf(call, request, version),
      diffs: present(call, (await storedDiff(request, version)).files),
    };
  });
}
