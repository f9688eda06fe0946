import { randomBytes } from 'node:crypto';
import { type Call, type Json, Reply } from '../http/call.ts';
import { found, invalidParameter } from '../http/errors.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import { findProject } from '../model/lookups.ts';
import { requireRole, ROLE } from '../model/permissions.ts';
import type { Project } from '../model/types.ts';

/** By `secret/filename`. */
const uploads = (): Map<string, Buffer> => new Map();

export function storeUpload(
  gitlab: Instance,
  project: Project,
  name: string,
  bytes: Buffer,
): Json & { markdown: string } {
  const filename = name.replace(/[^\p{L}\p{N}.+_-]/gu, '_');
  const key = `${randomBytes(16).toString('hex')}/${filename}`;
  project.state.of(uploads).set(key, bytes);
  const embedded = /\.(png|jpe?g|gif|bmp|tiff|ico|webp|mp4|mov|webm)$/i.test(filename);
  const alt = embedded ? filename.replace(/\.[^.]*$/, '') : filename;
  const url = `/uploads/${key}`;
  return {
    id: gitlab.nextId('upload'),
    alt,
    url,
    full_path: `/-/project/${project.id}${url}`,
    markdown: `${embedded ? '!' : ''}[${alt}](${url})`,
  };
}

/** The type says nothing of the file: the API sends every upload as plain bytes. */
function download(call: Call): Reply {
  const project = findProject(call);
  if (project.visibility === 'private') requireRole(call, project, ROLE.guest);
  const filename = call.params.required('filename');
  const bytes = found(
    project.state.of(uploads).get(`${call.params.required('secret')}/${filename}`),
    'Upload',
  );
  const encoded = encodeURIComponent(filename);
  return new Reply(200, bytes, {
    'content-type': 'application/octet-stream',
    'content-disposition': `attachment; filename="${encoded}"; filename*=UTF-8''${encoded}`,
  });
}

export function uploadRoutes(api: Router, gitlab: Instance): void {
  api.post('/projects/:id/uploads', async (call) => {
    const project = findProject(call);
    const { file } = call.params.values;
    if (!(file instanceof File))
      throw invalidParameter(file === undefined ? 'file is missing' : 'file is invalid');
    return storeUpload(gitlab, project, file.name, Buffer.from(await file.arrayBuffer()));
  });
  api.get('/projects/:id/uploads/:secret/:filename', download);
}
