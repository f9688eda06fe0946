import { seedPeople } from '../../sandbox/company/people.ts';
import type { Files } from '../../sandbox/gitlab/model/push.ts';
import { type StandInGitLab, startGitLab } from '../../sandbox/gitlab/server.ts';
import { cloneOf, type RepositoryName } from './repositories.ts';

/** The address in every link. Nothing answers there, so a model can reach GitLab only through its tools. */
export const WEB_URL = 'https://gitlab.example.com';

/** The person whom the assistant works for. */
export const USER = 'alice';

export interface Project {
  id: number;
  path: string;
  /** Its web page. */
  url: string;
  /** GitLab's API below this project, as `USER` unless another person is named. */
  // oxlint-disable-next-line typescript/no-explicit-any -- the shape depends on the route
  api: <T = any>(method: string, route: string, body?: unknown, as?: string) => Promise<T>;
  read: (path: string, ref?: string) => Promise<string>;
  /** One commit, past every permission. A new branch starts at `main`. Gives the commit's id. */
  push: (branch: string, files: Files, message: string, author?: string) => Promise<string>;
}

/** One job's own GitLab: the group `acme`, its subgroup `platform`, alice (maintainer), bob (developer) and carol (reporter). */
export class World {
  readonly gitlab: StandInGitLab;

  constructor(gitlab: StandInGitLab) {
    this.gitlab = gitlab;
  }

  static async open(): Promise<World> {
    const gitlab = await startGitLab({ externalUrl: WEB_URL });
    await seedPeople(gitlab);
    return new World(gitlab);
  }

  /** A project that holds a public repository. */
  async addProject(name: RepositoryName, path = `acme/${name}`): Promise<Project> {
    const { gitlab } = this;
    await gitlab.importRepository(cloneOf(name), path);
    const { id, web_url: url } = await gitlab.api('GET', `/projects/${encodeURIComponent(path)}`);
    const api: Project['api'] = (method, route, body, as = USER) =>
      gitlab.api(method, `/projects/${id}/${route}`, body, { sudo: as });
    return {
      id,
      path,
      url,
      api,
      read: (file, ref = 'main') =>
        api('GET', `repository/files/${encodeURIComponent(file)}/raw?ref=${encodeURIComponent(ref)}`),
      push: (branch, files, message, author = 'bob') => gitlab.push(id, branch, files, { message, author }),
    };
  }

  async userId(username: string): Promise<number> {
    return (await this.gitlab.api('GET', `/users?username=${username}`))[0].id;
  }
}
