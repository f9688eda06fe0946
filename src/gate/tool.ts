import * as z from 'zod';
import type { Reader } from '../gitlab/reader.ts';
import type { Guard } from '../guardrails/guardrails.ts';
import type { Reply } from '../replies/reply.ts';
import type { Store } from '../store/types.ts';
import type { PastedReference } from './arguments.ts';
import type { Caller } from './caller.ts';
import type { Project } from './project.ts';
import type { Projects } from './projects.ts';
import type { QuickActions } from './quick-actions.ts';
import type { Repeats } from './repeats.ts';
import type { Resources } from './resources.ts';
import type { ToolInfo } from './tool-info.ts';

export type { Caller, Guard, Project };

/** All that a tool can reach. Everything in it is already bound to this caller and this tool. */
export interface Context extends Resources {
  readonly projects: Projects;
  /** Reads the few routes that show no project's content, such as `user` and `version`. */
  readonly instance: Reader;
  readonly caller: Caller;
  /** The id of the GitLab user as whom the call runs, unless that is the shared token's. */
  readonly gitlabUser: number | undefined;
  /** For masking a text before cutting it, and for edits. The gate masks the rest of a reply. */
  readonly guard: Guard;
  /** Aborts when the client leaves. */
  readonly signal: AbortSignal;
  /** The numbers that were pasted as `!7` or as a URL. */
  readonly references: readonly PastedReference[];
  /** Markdown as a `post` effect will send it, for comparing with what GitLab holds. */
  readonly withoutQuickActions: QuickActions['escape'];
  /** For a read followed by a write that must not race with another call's on the same object, on any replica. */
  withLock<Result>(this: void, key: string, job: () => Promise<Result>): Promise<Result>;
  /** For telling a call that is sent again from a new one. Take it before any other lock. */
  readonly repeats: Repeats;

  /** Records that outlast the call, on every replica. They are stored readably. */
  readonly records: Store['collection'];
  /** Adds a sentence to the reply. */
  note(this: void, text: string): void;
}

export interface ProjectContext extends Context {
  readonly project: Project;
}

export interface Tool extends ToolInfo {
  readonly input: z.ZodObject;
  run(args: Record<string, unknown>, context: Context): Promise<Reply>;
}

/** A tool's arguments, as it gets them. */
export type ArgsOf<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

interface Definition<Shape extends z.ZodRawShape, Given> extends ToolInfo {
  readonly input: Shape;
  run(args: ArgsOf<Shape>, context: Given): Promise<Reply>;
}

/** A tool that spans projects, or needs none. */
export function defineTool<Shape extends z.ZodRawShape>(definition: Definition<Shape, Context>): Tool {
  return { ...definition, input: z.object(definition.input) } as Tool;
}

export const projectName = z.string().max(2000);

/** A tool for one project. It adds the `project` argument and hands over the project once it is allowed. */
export function projectTool<Shape extends z.ZodRawShape>(
  definition: Definition<Shape, ProjectContext>,
): Tool {
  return {
    ...definition,
    input: z.object({ project: projectName, ...definition.input }),
    async run(args, context) {
      const project = await context.projects.open(args.project as string, context.references);
      return definition.run(args as ArgsOf<Shape>, { ...context, project });
    },
  };
}
