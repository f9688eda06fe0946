import { join } from 'node:path';
import { launch, type Program, ROOT } from '../harness/process.ts';
import { installRival } from '../harness/rival.ts';
import { USER, WEB_URL, type World } from './world.ts';

export const SIDES = ['ours', 'rival'] as const;
export type Side = (typeof SIDES)[number];

/** Either server over stdio, with every toolset on and the person's own token. */
export async function startServer(side: Side, world: World): Promise<Program> {
  const { gitlab } = world;
  const { token } = await gitlab.api('POST', `/users/${await world.userId(USER)}/personal_access_tokens`, {
    name: 'assistant',
    scopes: ['api'],
  });
  const folder = gitlab.instance.directory;
  if (side === 'ours') {
    const settings = {
      GITLAB_URL: gitlab.url,
      GITLAB_PUBLIC_URL: WEB_URL,
      GITLAB_TOKEN: token,
      EGRESS_ALLOWED_CIDRS: '127.0.0.1/32',
      MCP_TOOLSETS: 'all,administration',
      GITLAB_WRITE_ENABLED: 'true',
      GITLAB_DESTRUCTIVE_ENABLED: 'true',
      STATE_DIR: 'state',
    };
    return launch(folder, [join(ROOT, 'dist/main.js'), 'stdio'], settings, true);
  }
  // GitLab gives a new merge request's diff_refs as null or as nulls, and the rival fails on the second form.
  gitlab.faults.add({
    method: 'POST',
    path: /merge_requests$/,
    times: Infinity,
    transform: (request) => ({ ...request, diff_refs: null }),
  });
  const settings = {
    GITLAB_API_URL: `${gitlab.url}/api/v4`,
    GITLAB_PERSONAL_ACCESS_TOKEN: token,
    GITLAB_TOOLSETS: 'all',
    GITLAB_DISABLE_VERSION_CHECK: 'true',
    LOG_LEVEL: 'silent',
  };
  return launch(folder, [installRival()], settings, true);
}
