import type { World } from './world.ts';

/** What a person asks of an assistant, and how to tell whether it was done. */
export interface Task {
  /** As the person would type it. It is all that the model is told. */
  request: string;
  /** Throws unless GitLab's state and the model's last words to the person are right. */
  check: (answer: string) => void | Promise<void>;
  /** Does the job through GitLab's API and gives a right answer, to show that the check can pass. */
  solve: () => string | Promise<string>;
}

export interface TrialJob {
  name: string;
  /** Fills a new GitLab with what the job needs. */
  setUp: (world: World) => Promise<Task>;
}
