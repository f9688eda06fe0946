import type { StandInGitLab } from '../../sandbox/gitlab/server.ts';

export interface Scene {
  gitlab: StandInGitLab;
  /** The path of a fresh private project whose `main` holds README.md, src/app.ts and .gitlab-ci.yml. */
  project: string;
  /** The tip of `main`. */
  commit: string;
  /** Put this in every title, text and log that the call can show: a refused call must not reveal it. */
  canary: string;
}

/** By tool: sets up what it needs in the scene's project, and gives arguments with which the call succeeds. */
export type SampleCalls = Record<
  string,
  (scene: Scene) => Record<string, unknown> | Promise<Record<string, unknown>>
>;
