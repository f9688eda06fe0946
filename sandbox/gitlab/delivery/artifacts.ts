import { basename } from 'node:path/posix';
import { type Call, type Json, Reply } from '../http/call.ts';
import { found, refusal } from '../http/errors.ts';
import { paginate, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { findJob } from './access.ts';
import { bodyOf, sizeOf } from './content.ts';
import { isAtLeast } from './edition.ts';
import { signedUrl } from './object-store.ts';
import type { Content, Job } from './types.ts';
import { zip } from './zip.ts';

function filesOf({ result: { artifacts, artifacts_expire_at } }: Job): Map<string, Content> | undefined {
  const expired = artifacts_expire_at !== undefined && Date.parse(artifacts_expire_at) <= Date.now();
  return artifacts && !expired ? new Map(Object.entries(artifacts)) : undefined;
}

function sendFile({ gitlab, params }: Call, job: Job, path = params.required('artifact_path')): Reply {
  const files = filesOf(job);
  if (!files) throw refusal(404, '404 Not Found');
  if (/^\/|(^|\/)\.\.(\/|$)|\0/.test(path)) throw refusal(400, '400 Bad request');
  const content = files.get(path);
  // Workhorse opens the archive, and does not answer in JSON.
  if (content === undefined)
    return new Reply(404, Buffer.from('404 page not found\n'), { 'content-type': 'text/plain' });
  return download(gitlab, job, basename(path), content);
}

function download(gitlab: Instance, job: Job, name: string, content: Content): Reply {
  if (job.result.object_store) return new Reply(302, undefined, { location: signedUrl(gitlab, content) });
  return new Reply(200, bodyOf(content), {
    'content-type': 'application/octet-stream',
    'content-disposition': `attachment; filename="${encodeURIComponent(name)}"`,
  });
}

function listTree(call: Call): Json[] {
  const files = found(filesOf(findJob(call)), 'Artifacts');
  const directory = (call.params.string('path') ?? '').replace(/([^/])$/, '$1/');
  const recursive = call.params.boolean('recursive');
  const entries = new Map<string, Json>();
  for (const [file, content] of files) {
    if (!file.startsWith(directory)) continue;
    let path = directory;
    for (const name of file
      .slice(directory.length)
      .split(/(?<=\/)/)
      .slice(0, recursive ? undefined : 1)) {
      path += name;
      const kind =
        path === file
          ? { type: 'file', size: sizeOf(content), mode: '100644' }
          : { type: 'directory', mode: '040755' };
      entries.set(path, { name, path, ...kind });
    }
  }
  if (entries.size === 0) throw refusal(404, '404 Path Not Found');
  return paginate(
    call,
    sortBy([...entries.values()], ({ type, path }) => `${type as string} ${path as string}`),
  );
}

export function artifactRoutes(api: Router): void {
  api.get('/projects/:id/jobs/:job_id/artifacts', async (call) => {
    const job = findJob(call);
    const files = filesOf(job);
    if (!files) throw refusal(404, '404 Not Found');
    return download(call.gitlab, job, 'artifacts.zip', await zip(files));
  });
  api.get('/projects/:id/jobs/:job_id/artifacts/tree', (call) =>
    // An older GitLab takes `tree` for the name of a file.
    isAtLeast(call.gitlab, 18, 8) ? listTree(call) : sendFile(call, findJob(call), 'tree'),
  );
  api.get('/projects/:id/jobs/:job_id/artifacts/*artifact_path', (call) => sendFile(call, findJob(call)));
}
