import { CodedError } from '../../errors/errors.ts';
import type { Call } from '../call.ts';
import { alwaysNeedsApproval, describeEffect, governingTool, isWider } from '../effect.ts';
import type { ProjectPlan } from '../plan.ts';
import { digestOf } from '../repeats.ts';
import type { CallServices } from '../services.ts';
import type { HeldWrite, Target } from './approvals.ts';
import { leaksInto } from './flows.ts';
import { upstreamReachedBy } from './forks.ts';
import { audienceOf } from './visibility.ts';
import { questionAbout, reasonsFor } from './wording.ts';

/** A client's dialog cannot show more than this, and nothing is approved unseen. */
const MAX_QUESTION_CHARACTERS = 20_000;
const MAX_FLOWS_NAMED = 5;

/** The projects of the plan in which a person must approve. */
async function heldTargets(call: Call, { shared, lookup }: CallServices): Promise<Target[]> {
  const { caller, tool } = call;
  async function targetOf(part: ProjectPlan): Promise<Target | undefined> {
    const { project, effects } = part;
    const path = project.path_with_namespace;
    const leaks = await leaksInto(call, part, shared.readLog, async (name) => lookup.find(name));
    const tools = [tool.name, ...effects.flatMap((effect) => governingTool(effect) ?? [])];
    const teams = project.isGroup ? caller.grants.teams : caller.grants.teamsIn(path);
    const asked = tools.some((name) => caller.sharing.asks(name, teams));
    const widens = effects.some(alwaysNeedsApproval) || undefined;
    if (leaks.length === 0 && !asked && !widens) return undefined;
    const visibility = effects
      .map((effect) => audienceOf(project, effect))
      .reduce((a, b) => (isWider(a, b) ? a : b));
    const target = {
      path,
      visibility,
      effects: [...new Set(effects.map(describeEffect))],
      leaks,
      asked,
      widens,
    };
    return (await shared.approvals.isApprovedForNow(caller.principal, tool.name, target))
      ? undefined
      : target;
  }
  const { projects } = call.plan;
  const upstreams = await Promise.all(projects.map((part) => upstreamReachedBy(part, lookup)));
  const unplanned = upstreams
    .filter((each) => each !== undefined)
    .filter(({ project }) => !projects.some((part) => part.project.id === project.id));
  return (await Promise.all([...projects, ...unplanned].map(targetOf))).filter((each) => each !== undefined);
}

/** Why a person would have to approve the call's plan. It stores nothing. */
export async function whyHeld(call: Call, services: CallServices): Promise<string | undefined> {
  const targets = await heldTargets(call, services);
  return targets.flatMap((target) => reasonsFor(call.tool.name, target)).join(' ') || undefined;
}

function questionIfShort(held: HeldWrite): string | undefined {
  // JSON takes at most six characters for one, and wording megabytes would hold up other calls.
  if (JSON.stringify(held.args).length > 6 * MAX_QUESTION_CHARACTERS) return undefined;
  const question = questionAbout(held);
  return question.length <= MAX_QUESTION_CHARACTERS ? question : undefined;
}

function withoutAnyoneToAsk(targets: Target[]): string {
  const flows = targets.flatMap(({ path, leaks }) =>
    leaks.map(({ from }) => `{ from: ${from ?? 'all'}, to: ${path} }`),
  );
  const fix = targets.some(({ asked, widens }) => asked || widens)
    ? 'The user can do it in GitLab, or with a client that supports elicitation.'
    : `The operator can allow it for good with this line in the policy file: flows: [${flows.slice(0, MAX_FLOWS_NAMED).join(', ')}${flows.length > MAX_FLOWS_NAMED ? ', …' : ''}].`;
  return `Nobody can be asked here. ${fix}`;
}

/**
 * Holds a plan that could carry private content somewhere more visible, or that the policy's `ask` names.
 * It returns only if no person is needed, or the caller in person has approved exactly this call.
 */
export async function holdUnlessApproved(call: Call, services: CallServices): Promise<void> {
  const targets = await heldTargets(call, services);
  if (targets.length === 0) return;
  const { approvals, accountUrl } = services.shared;
  const { tool, args, origin, caller } = call;
  const { principal, grants } = caller;
  const why = targets.flatMap((target) => reasonsFor(tool.name, target)).join(' ');
  const refusal = (next: string, question?: Call['trail']['question']): CodedError => {
    call.trail.question = question;
    const message = `This write needs a person's approval, so nothing was changed. ${why} ${next}`;
    return new CodedError('approval_needed', message, { saysUnchanged: true });
  };
  const hasPage = accountUrl !== undefined && principal.kind === 'oauth';
  const id = digestOf(
    call,
    targets.map(({ path, visibility, effects }) => [path, visibility, effects]),
  ).slice(0, 32);

  let held: HeldWrite | undefined = await approvals.find(principal, id);
  const answer = origin.elicitation?.answer;
  if (held && answer?.decision && answer.requestState === held.requestState) {
    await approvals.decide(principal, id, held, answer.decision, 'client');
    held = await approvals.find(principal, id);
  }
  if (held?.decision === 'deny') throw refusal('The user has denied it. Do not send it again in any form.');
  if (held?.decision && (await approvals.use(principal, id, held))) return;
  if (!hasPage && !origin.elicitation) throw refusal(withoutAnyoneToAsk(targets));

  const from = {
    name: principal.name,
    client: principal.client,
    teams: grants.teams,
    request: origin.requestId,
  };
  if (!held || held.decision)
    held = await approvals.add(principal, id, { tool: tool.name, args, targets, origin: from });
  // Someone who has just closed the dialog is not shown it again.
  const message = origin.elicitation && !answer ? questionIfShort(held) : undefined;
  const elsewhere = hasPage
    ? `Ask the user to look at ${accountUrl}/approvals/${id} and decide. If they approve, send exactly the same call again.`
    : answer
      ? 'The user did not answer. The same call asks them again.'
      : "It is too long for the client's dialog: send less at a time.";
  throw refusal(elsewhere, message ? { message, requestState: held.requestState } : undefined);
}
