import { hash, randomBytes } from 'node:crypto';
import { type Browser, csrfOf, newBrowser, type Page } from '../../test/support/browser.ts';
import { addIssue, addProject, GROUP } from '../fixtures/projects.ts';
import { passingTests } from '../fixtures/text.ts';
import { HttpClient } from '../harness/client.ts';
import type { Lab, Member, Server } from '../harness/lab.ts';
import { logIn } from '../harness/login.ts';
import { cost, expectIn, load } from '../harness/measure.ts';
import { freePort } from '../harness/process.ts';
import { found } from '../jobs/job.ts';
import { policyFile } from './commands.ts';
import type { Figures, Timings } from './summary.ts';

const REDIRECT = 'http://localhost/callback';
const SMALL = { people: 10, teams: 5, records: 100, clients: 2, heldLines: 20 };
const LARGE = { people: 1000, teams: 1000, records: 20_000, clients: 20, heldLines: 20_000 };
type Size = typeof SMALL;

/** Times one request, whose answer or redirect must hold `wanted`. */
type Step = (name: string, wanted: string, send: () => Promise<Page>) => Promise<Page>;

interface Site {
  lab: Lab;
  server: Server;
  step: Step;
  browser: Browser;
}

const EVERYONE = `  everyone: { groups: [${GROUP}], namespaces: [${GROUP}], tools: all }
admins: [{ role: admin, groups: [${GROUP}], teams: all }]
ask: [attach_file]
`;

async function postJson(url: string, body: object, headers = {}): Promise<Page> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
  return {
    url: new URL(url),
    status: response.status,
    headers: response.headers,
    html: await response.text(),
  };
}

/** A client logs in, makes a write that is held, and logs out. Meanwhile the person approves the write. */
async function clientPages(
  { lab, server: { origin }, step, browser }: Site,
  project: string,
  size: Size,
): Promise<void> {
  const { request, follow } = browser;
  await step('OAuth metadata', 'token_endpoint', () =>
    request(`${origin}/.well-known/oauth-authorization-server`),
  );
  const registered = await step('Register a client', 'client_id', () =>
    postJson(`${origin}/oauth/register`, { redirect_uris: [REDIRECT] }),
  );
  const { client_id } = JSON.parse(registered.html);
  const code_verifier = randomBytes(32).toString('base64url');
  const code_challenge = hash('sha256', code_verifier, 'base64url');
  const query = new URLSearchParams({
    client_id,
    response_type: 'code',
    code_challenge,
    code_challenge_method: 'S256',
  });
  const consent = await step('Consent page', 'csrf', () =>
    request(`${origin}/oauth/authorize?${query.toString()}`),
  );
  const toGitLab = await step('Give consent', lab.gitlab.url, () =>
    request(consent.url, { csrf: csrfOf(consent), access: 'write' }),
  );
  const { url: callback } = await follow(toGitLab, /callback/);
  const back = await step("Return from GitLab's login", 'code=', () => request(callback));
  const code = new URL(back.headers.get('location')!).searchParams.get('code')!;
  const exchange = async (name: string, form: Record<string, string>): Promise<Record<string, string>> =>
    JSON.parse(
      (await step(name, 'access_token', () => request(`${origin}/oauth/token`, { client_id, ...form }))).html,
    );
  const first = await exchange('Redeem the code', { grant_type: 'authorization_code', code, code_verifier });
  const tokens = await exchange('Refresh a token', {
    grant_type: 'refresh_token',
    refresh_token: first.refresh_token!,
  });

  await browser.open(`${origin}/account`);
  await step('Account page', 'Disconnect', () => request(`${origin}/account`));
  const client = new HttpClient(origin, [{ authorization: `Bearer ${tokens.access_token}` }]);
  const held = await client.attempt('attach_file', {
    project,
    name: `${code_verifier}.txt`,
    content: passingTests(size.heldLines),
  });
  await client.close();
  const link = found(held.text, /(http\S+\/approvals\/\w+)/);
  const question = await step('Approval page', 'case-1.test.ts', () => request(link));
  const shown = found(question.html, /name="shown" value="([^"]+)"/);
  await step('Approve a write', link, () =>
    request(link, { csrf: csrfOf(question), shown, decision: 'once' }),
  );
  await step('Revoke a token', '', () =>
    request(`${origin}/oauth/revoke`, { client_id, token: tokens.refresh_token! }),
  );
}

async function adminPages({ step, browser }: Site, url: string, project: string): Promise<void> {
  const { request } = browser;
  const { url: callback } = await browser.open(`${url}/login`, /callback/);
  await step('Admin: return from the login', url, () => request(callback));
  const { csrf, subject } = JSON.parse(
    (await step('Admin API: me', 'roles', () => request(`${url}/api/me`))).html,
  );
  const explain = new URLSearchParams({
    subject,
    tool: 'commit_changes',
    project,
    branch: 'main',
    paths: 'README.md',
  }).toString();
  for (const [name, path, wanted] of [
    ['Admin: overview', '', 'The last hour'],
    ['Admin: audit', 'audit', 'attach_file'],
    ['Admin: audit, a search that finds nothing', 'audit?q=nowhere', 'nowhere'],
    ['Admin: explain', `explain?${explain}`, 'README.md'],
    ['Admin: suspensions', 'suspensions', 'member-'],
    ['Admin API: health', 'api/health', 'GitLab'],
    ['Admin API: stats', 'api/stats', 'minutes'],
    ['Admin API: suspensions', 'api/suspensions', 'suspensions'],
    ['Admin API: callers', 'api/callers', 'member-'],
    ['Admin API: explain', `api/explain?${explain}`, 'steps'],
    ['Admin API: audit, 500 records', 'api/audit?limit=500', 'update_issues'],
    ['Metrics', 'metrics', 'update_issues'],
  ] as const)
    await step(name, wanted, () => request(`${url}/${path}`));
  const tool = { kind: 'tool', name: 'delete_ref' };
  for (const [action, form, wanted] of [
    ['verify', {}, '"ok":true'],
    ['suspend', tool, 'delete_ref'],
    ['lift', tool, 'delete_ref'],
    ['freeze', {}, 'message'],
    ['lift', { kind: 'writes' }, 'message'],
  ] as const) {
    const headers = { cookie: [...browser.cookies.values()].join('; '), 'x-csrf-token': csrf };
    await step(`Admin API: ${action}`, wanted, () => postJson(`${url}/api/${action}`, form, headers));
  }
}

/** In `oauth` mode, where a person connects GitLab once. */
async function connectPages({ server: { origin }, step, browser, lab }: Site): Promise<void> {
  const { request } = browser;
  const account = `${origin}/account`;
  await browser.open(account);
  const page = await step('Connect page', 'Connect GitLab', () => request(account));
  const form = { csrf: csrfOf(page) };
  const toGitLab = await step('Connect GitLab', lab.gitlab.url, () => request(`${account}/connect`, form));
  const { url: callback } = await browser.follow(toGitLab, /callback/);
  await step('Return from connecting GitLab', account, () => request(callback));
  await step('Disconnect GitLab', account, () => request(`${account}/disconnect`, form));
}

async function timeAt(lab: Lab, members: Member[], size: Size): Promise<Map<string, Figures>> {
  const { gitlab } = lab;
  const admin = `http://127.0.0.1:${await freePort()}`;
  const team = await lab.oursWithLogins(members, {
    ADMIN_PORT: new URL(admin).port,
    MCP_POLICY_FILE: policyFile(lab, size.teams - 1, EVERYONE),
    MCP_RATE_LIMIT: '1000000',
  });
  const company = await lab.ours([], lab.sandbox.applicationSettings);
  const shop = await addProject(gitlab, `pages-${size.people}`, { 'README.md': 'A shop.\n' });
  const project = shop.path;
  await addIssue(shop, 0);
  // A write leaves two records: its intent and its outcome.
  await load(size.records / 2, (index) =>
    team.client.call('update_issues', { project, updates: [{ iid: 1, title: `Title ${index}` }] }),
  );
  for (let count = 1; count < size.clients; count++) await logIn(team.origin, gitlab, 'alice');

  const figures = new Map<string, Figures>();
  const siteOf = (server: Server): Site => ({
    lab,
    server,
    browser: newBrowser('alice', [server.origin, admin, gitlab.url, lab.sandbox.identity.issuer]),
    async step(name, wanted, send) {
      gitlab.requests.length = 0;
      const { wallMs, cpuMs, result: page } = await cost([server], send);
      if (page.status >= 400) throw new Error(`${name} gave ${page.status}: ${page.html.slice(-600)}`);
      expectIn(page.headers.get('location') ?? page.html, wanted);
      figures.set(name, {
        httpMs: wallMs,
        cpuMs,
        kilobytes: page.html.length / 1024,
        requests: gitlab.requests.length,
      });
      return page;
    },
  });
  // The first time warms the server up.
  for (let time = 0; time < 2; time++) {
    await clientPages(siteOf(team), project, size);
    await adminPages(siteOf(team), admin, project);
    await connectPages(siteOf(company));
  }
  await Promise.all([team.stop(), company.stop()]);
  return figures;
}

/** Every page and every route of the admin API, and the steps of each way to log in. */
export async function timePages(lab: Lab): Promise<Timings> {
  const large = lab.quick ? { ...LARGE, people: 100, teams: 100, records: 2000 } : LARGE;
  const members = await lab.members(large.people);
  // GitLab lets only confirmed users authorize an application.
  for (const user of lab.gitlab.instance.users.values()) user.confirmedAt ??= new Date().toISOString();
  const small = await timeAt(lab, members.slice(0, SMALL.people), SMALL);
  const big = await timeAt(lab, members, large);
  return new Map(Array.from(small, ([name, figures]) => [name, [figures, big.get(name)!]]));
}
