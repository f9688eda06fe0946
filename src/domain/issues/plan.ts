import * as z from 'zod';
import { CodedError, invalidArgument } from '../../errors/errors.ts';
import type { ArgsOf, ProjectContext } from '../../gate/tool.ts';
import type { Writer } from '../../gitlab/gitlab.ts';
import type { Issue } from './issue.ts';
import { movePlanner, planDuplicate } from './move.ts';
import { oneName } from './names.ts';
import { changesPlacement, Placements } from './placement.ts';
import { reference } from './references.ts';
import type { Step, StepResult } from './steps.ts';
import { estimateInput, estimateStep, spentInput, spentStep } from './time-tracking.ts';

/** Text, since 0 is a weight, and some clients send 0 for every number that they do not mean. */
export const weightInput = z.string().regex(/^(?:\d{1,9}|none)$/i, 'must be a whole number, or "none"');

/** What GitLab's own update of an issue cannot set. */
export const stepInputs = {
  parent: reference.optional().describe('Issue, or epic: group&5'),
  iteration: oneName.optional(),
  status: oneName.optional(),
  estimate: estimateInput.optional(),
  spent: spentInput.optional().describe('To add: 1h 30m'),
  duplicate_of: reference.optional().describe('Closes it'),
  move_to: reference.optional().describe('Project'),
};

export type TypedSteps = ArgsOf<typeof stepInputs>;

export function hasSteps(typed: TypedSteps): boolean {
  return Object.keys(stepInputs).some((name) => typed[name as keyof TypedSteps]);
}

/** Checks and authorizes the steps of a call's entries. */
export function stepPlanner(
  context: ProjectContext,
  entries: (TypedSteps & { iid: number })[],
): (typed: TypedSteps & { iid: number }, issue: Issue) => Promise<Step[]> {
  const placements = new Placements(
    context,
    entries.filter(changesPlacement).map(({ iid }) => iid),
  );
  const planMove = movePlanner(context);
  return async (typed, issue) => {
    const { iid, estimate, spent, duplicate_of: original, move_to: target } = typed;
    if (original && target) throw invalidArgument('Give duplicate_of or move_to, but not both.');
    const steps: Step[] = [];
    if (changesPlacement(typed)) steps.push(await placements.plan(typed, issue));
    if (estimate) steps.push(estimateStep(context, iid, estimate));
    if (spent) steps.push(spentStep(context, iid, spent));
    if (original) steps.push(await planDuplicate(context, original, iid));
    if (!target) return steps;
    // A move comes last, and what was done before it went along.
    return [...(issue.moved_to_id ? [] : steps), await planMove(target, iid)];
  };
}

/** `done` says what has been changed before these steps, if anything has. */
export async function runSteps(
  steps: Step[],
  writer: Writer,
  issue: Issue,
  done: string | undefined,
): Promise<Required<Omit<StepResult, 'movedTo'>> & StepResult> {
  const result = { wrote: false, ignored: [] as string[], movedTo: undefined as string | undefined };
  for (const step of steps) {
    const {
      wrote,
      ignored = [],
      movedTo,
    } = await step(writer, issue).catch((error: unknown) => {
      const before = done ?? (result.wrote && 'Its earlier changes were made.');
      if (!before || !(error instanceof CodedError) || error.code === 'gitlab_rate_limited') throw error;
      throw new CodedError(error.code, `${before} ${error.message}`, error.facts);
    });
    result.wrote ||= wrote;
    result.ignored.push(...ignored);
    result.movedTo ??= movedTo;
  }
  return result;
}
