import type { ProjectInfo } from '../gitlab/projects.ts';
import { type ProjectResources, projectResources } from '../gitlab/resources.ts';
import { Rest, type Send } from '../gitlab/rest.ts';
import { isRead } from '../gitlab/transport.ts';
import type { Call } from './call.ts';

export type RefTarget = { branch: string } | { tag: string };

/** One allowed project. Nothing reached through it belongs to another. */
export interface Project {
  readonly id: number;
  readonly path: string;
  readonly url: string;
  readonly gitlabUrl: string;
  /** Its count of open issues and its last activity may be missing until `wholeInfo` resolves. */
  readonly info: ProjectInfo;
  wholeInfo(): Promise<ProjectInfo>;
  /** gitbeaker's resources, with the project filled in. */
  readonly api: ProjectResources;
  /** Routes below `projects/:id/`. */
  readonly rest: Rest;
  /**
   * Holds a change to a branch or tag against the policy. No such change is sent before this has passed.
   * `paths` is asked only when a path rule applies, and must then list every path or throw.
   */
  authorizeRef(target: RefTarget, paths: () => readonly string[] | Promise<readonly string[]>): Promise<void>;
}

const MOVES_A_REF = /^\/(?:repository\/|releases$|merge_requests\/\d+\/(?:merge|rebase)$)/;
const CHANGES_NOTHING = /^\/ci\/lint$/;

export function openProject(call: Call, info: ProjectInfo, readOnly = false): Project {
  const { id, path_with_namespace: path } = info;
  const prefix = `projects/${id}`;
  const send: Send = (request) => {
    if (isRead(request)) return call.send(request);
    const route = request.path.slice(prefix.length);
    if (CHANGES_NOTHING.test(route)) return call.sendHarmless(request);
    if (readOnly) throw new Error(`${call.tool.name} tried to write to a project that it did not open.`);
    if (MOVES_A_REF.test(route) && !call.refsAuthorized.has(id)) {
      throw new Error(`${call.tool.name} must call authorizeRef before it changes a branch or tag.`);
    }
    return call.send(request);
  };
  return {
    id,
    path,
    url: info.web_url ?? `${call.gitlabUrl}/${path}`,
    gitlabUrl: call.gitlabUrl,
    info,
    async wholeInfo() {
      await call.hold;
      return info;
    },
    api: projectResources(send, id),
    rest: new Rest(send, prefix),
    async authorizeRef(target, paths) {
      const { grants } = call.caller;
      const { name } = call.tool;
      const touched = grants.limitsPaths(name, call.access, path) ? await paths() : [];
      call.assertAllowed(grants.write(name, call.access, path, target, touched));
      call.refsAuthorized.add(id);
    },
  };
}
