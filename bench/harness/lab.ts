import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createToken } from '../../sandbox/gitlab/model/accounts.ts';
import type { StandInGitLab } from '../../sandbox/gitlab/server.ts';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox.ts';
import { GROUP, seedPeople } from '../fixtures/projects.ts';
import { type Headers, HttpClient } from './client.ts';
import { logIn } from './login.ts';
import { load, times } from './measure.ts';
import { freePort, launch, listening, type Program, ROOT, type Settings } from './process.ts';
import { installRival } from './rival.ts';

const AUDIENCE = 'gitlab-mcp-bench';
export const PROFILES = join(ROOT, 'reports/profiles');

export interface Options {
  quick: boolean;
  profile: boolean;
}

export interface Server extends Program {
  side: 'ours' | 'rival';
  origin: string;
  client: HttpClient;
}

/** A GitLab user who may write in the group, and their personal access token. */
export interface Member {
  username: string;
  token: string;
}

function imageFlags(): string {
  const flags = /^ENV NODE_OPTIONS="(.*)"$/m.exec(readFileSync(join(ROOT, 'Dockerfile'), 'utf8'))?.[1];
  if (!flags) throw new Error('The Dockerfile no longer sets NODE_OPTIONS.');
  return flags;
}

/** One section's sandbox and the servers that run against it. */
export class Lab {
  readonly quick: boolean;
  readonly gitlab: StandInGitLab;
  readonly folder = mkdtempSync(join(tmpdir(), 'gitlab-mcp-bench-'));
  readonly auditKeys = generateKeyPairSync('ed25519', {
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  });
  readonly sandbox: Sandbox;
  readonly #nodeArgs: string[];
  readonly #programs: Program[] = [];

  constructor(sandbox: Sandbox, section: string, { quick, profile }: Options) {
    this.sandbox = sandbox;
    this.#nodeArgs = profile ? ['--cpu-prof', `--cpu-prof-dir=${join(PROFILES, section)}`] : [];
    this.gitlab = sandbox.gitlab;
    this.quick = quick;
  }

  static async open(section: string, options: Options): Promise<Lab> {
    const sandbox = await startSandbox({ company: false });
    await seedPeople(sandbox.gitlab);
    return new Lab(sandbox, section, options);
  }

  /** A signed access token for each of so many people. */
  people(count: number, claims: Record<string, unknown> = {}): Promise<Headers[]> {
    const person = async (_: unknown, index: number): Promise<Headers> => {
      const token = await this.sandbox.identity.mint({
        sub: `person-${index}`,
        name: `Person ${index}`,
        email: `person-${index}@example.com`,
        azp: 'bench',
        aud: AUDIENCE,
        scope: 'gitlab.read gitlab.write gitlab.destructive',
        exp: Math.floor(Date.now() / 1000) + 3600,
        ...claims,
      });
      return { authorization: `Bearer ${token}` };
    };
    return Promise.all(Array.from({ length: count }, person));
  }

  async members(count: number): Promise<Member[]> {
    const { api, instance } = this.gitlab;
    const members: Member[] = [];
    for (const username of times(count, (index) => `member-${index}`)) {
      const account = { username, name: username, email: `${username}@example.com`, reset_password: true };
      // GitLab lets only confirmed users authorize an application.
      const { id } = await api('POST', '/users', { ...account, skip_confirmation: true });
      await api('POST', `/groups/${GROUP}/members`, { user_id: id, access_level: 30 });
      members.push({
        username,
        token: createToken(instance, instance.users.get(id)!, 'bench', ['api']).secret,
      });
    }
    return members;
  }

  /** A command of ours, set up as the image ships. Guardrails, the rate limit and the log keep their defaults. */
  command(args: string[], settings: Settings = {}): Program {
    const env = {
      ...this.sandbox.settings,
      NODE_ENV: 'production',
      NODE_OPTIONS: imageFlags(),
      MALLOC_ARENA_MAX: '2',
      MCP_OAUTH_AUDIENCE: AUDIENCE,
      MCP_TOOLSETS: 'all',
      GITLAB_ALLOWED_NAMESPACES: GROUP,
      GITLAB_WRITE_ENABLED: 'true',
      GITLAB_DESTRUCTIVE_ENABLED: 'true',
      AUDIT_LOG_PATH: 'audit.jsonl',
      STATE_DIR: 'state',
      AUDIT_SIGNING_KEY: this.auditKeys.privateKey,
      ...settings,
    };
    const main = join(ROOT, 'dist/main.js');
    const program = launch(this.folder, [...this.#nodeArgs, main, ...args], env, args[0] === 'stdio');
    this.#programs.push(program);
    return program;
  }

  async ours(people: Headers[], settings: Settings = {}): Promise<Server> {
    const port = await freePort();
    return this.#connect('ours', this.command(['serve'], { PORT: `${port}`, ...settings }), port, people);
  }

  /** Our server as a team runs it: in `gitlab` mode, with each member logged in to GitLab through it. */
  async oursWithLogins(members: Member[], settings: Settings = {}): Promise<Server> {
    const { clientId, clientSecret } = this.gitlab.oauth.application;
    const server = await this.ours([], {
      MCP_AUTH_MODE: 'gitlab',
      GITLAB_OAUTH_CLIENT_ID: clientId,
      GITLAB_OAUTH_CLIENT_SECRET: clientSecret,
      ...settings,
    });
    const callers: Headers[] = [];
    await load(members.length, async (index) => {
      callers[index] = await logIn(server.origin, this.gitlab, members[index]!.username);
    });
    return this.#connect('ours', server, Number(new URL(server.origin).port), callers);
  }

  /**
   * The rival in its fastest mode, which the `modes` section checks. It has so many sessions on one shared GitLab
   * token, or a session for each member with their own.
   */
  async rival(sessions: number | Member[], settings: Settings = {}): Promise<Server> {
    const [main, port] = [installRival(), await freePort()];
    const shared = randomBytes(24).toString('hex');
    const isShared = typeof sessions === 'number';
    const bearers = isShared ? times(sessions, () => shared) : sessions.map(({ token }) => token);
    const program = launch(this.folder, [main], {
      ...this.#rivalSettings(),
      HOST: '127.0.0.1',
      PORT: `${port}`,
      STREAMABLE_HTTP: 'true',
      ...(isShared
        ? { STREAMABLE_HTTP_AUTH_TOKEN: shared, GITLAB_PERSONAL_ACCESS_TOKEN: this.gitlab.adminToken }
        : { REMOTE_AUTHORIZATION: 'true' }),
      // Its limit is for each client address, and cannot be set higher.
      MAX_REQUESTS_PER_MINUTE: '1000',
      MCP_TRUST_PROXY: 'true',
      ...settings,
    });
    this.#programs.push(program);
    const callers = bearers.map((bearer, index) => ({
      authorization: `Bearer ${bearer}`,
      'x-forwarded-for': `127.1.${index >> 8}.${index & 255}`,
    }));
    const server = await this.#connect('rival', program, port, callers);
    await server.client.initialize();
    return server;
  }

  rivalOverStdio(): Program {
    const env = { ...this.#rivalSettings(), GITLAB_PERSONAL_ACCESS_TOKEN: this.gitlab.adminToken };
    const program = launch(this.folder, [installRival()], env, true);
    this.#programs.push(program);
    return program;
  }

  /** Either side with all of its tools, and a caller for each of these people. `settings` are ours. */
  start(side: Server['side'], people: Headers[], settings?: Settings): Promise<Server> {
    return side === 'ours'
      ? this.ours(people, settings)
      : this.rival(people.length, { GITLAB_TOOLSETS: 'all' });
  }

  #rivalSettings(): Settings {
    return {
      NODE_ENV: 'production',
      GITLAB_API_URL: `${this.gitlab.url}/api/v4`,
      LOG_LEVEL: 'silent',
      LOG_FORMAT: 'json',
      GITLAB_DISABLE_VERSION_CHECK: 'true',
    };
  }

  async #connect(side: Server['side'], program: Program, port: number, callers: Headers[]): Promise<Server> {
    await listening(program, port);
    const origin = `http://127.0.0.1:${port}`;
    const client = new HttpClient(origin, callers);
    program.child.once('exit', () => void client.close());
    return { ...program, side, origin, client };
  }

  async close(): Promise<void> {
    await Promise.all(this.#programs.map((program) => program.stop()));
    await this.sandbox.close();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
