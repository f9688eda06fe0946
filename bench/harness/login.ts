import { hash, randomBytes } from 'node:crypto';
import type { StandInGitLab } from '../../sandbox/gitlab/server.ts';
import type { Headers } from './client.ts';

const REDIRECT = 'http://localhost/callback';

/** Takes a new client through our consent page and GitLab's, as a browser would. */
export async function logIn(origin: string, gitlab: StandInGitLab, username: string): Promise<Headers> {
  let cookie = '';
  async function send(url: string | URL, body?: string | URLSearchParams): Promise<Response> {
    const headers = { cookie, ...(typeof body === 'string' && { 'content-type': 'application/json' }) };
    const response = await fetch(new URL(url, origin), {
      method: body ? 'POST' : 'GET',
      body,
      headers,
      redirect: 'manual',
    });
    cookie = response.headers.getSetCookie()[0]?.split(';')[0] ?? cookie;
    return response;
  }
  const field = async (reply: Promise<Response>, name: string): Promise<string> =>
    ((await (await reply).json()) as Record<string, string>)[name]!;
  const location = async (reply: Promise<Response>): Promise<URL> =>
    new URL((await reply).headers.get('location')!);

  const client_id = await field(
    send('/oauth/register', JSON.stringify({ redirect_uris: [REDIRECT] })),
    'client_id',
  );
  const code_verifier = randomBytes(32).toString('base64url');
  const code_challenge = hash('sha256', code_verifier, 'base64url');
  const page = `/oauth/authorize?${new URLSearchParams({ client_id, response_type: 'code', code_challenge, code_challenge_method: 'S256' }).toString()}`;
  const csrf = /name="csrf" value="([^"]+)"/.exec(await (await send(page)).text())![1]!;
  const atGitLab = await location(send(page, new URLSearchParams({ csrf, access: 'write' })));
  const code = (await location(send(gitlab.oauth.approve(atGitLab, username)))).searchParams.get('code')!;
  const form = new URLSearchParams({ grant_type: 'authorization_code', client_id, code, code_verifier });
  return { authorization: `Bearer ${await field(send('/oauth/token', form), 'access_token')}` };
}
