import * as z from 'zod';
import type { Principal } from '../common/principal.ts';
import { enabledAccess, scopesOf } from '../config/config.ts';
import { branchName } from '../domain/inputs.ts';
import { findBranch, resolveCommit } from '../domain/repository/commits.ts';
import { cleanPath } from '../domain/repository/paths.ts';
import { assumedPush, newRef, pushNew, pushTo } from '../domain/repository/push.ts';
import { hasCode, invalidArgument, notAllowed, notFound } from '../errors/errors.ts';
import type { Step } from '../gate/authorizer.ts';
import { type Caller, callerFor, suspendedIn } from '../gate/caller.ts';
import type { Effect } from '../gate/effect.ts';
import { explainCall, principalOf } from '../gate/explain.ts';
import type { Project, Tool } from '../gate/tool.ts';
import { parseLink } from '../gitlab/links.ts';
import { findCallers, findKey, isIn, labelOf, theOnly } from './callers.ts';
import { flag, list, text, word } from './inputs.ts';
import type { AdminOptions } from './options.ts';
import { covers, type Scope, within } from './roles.ts';
import { effectOf } from './suspensions.ts';
import { readTrail, type ShownRecord } from './trail.ts';

export const explainQuery = z.strictObject({
  request: word.optional(),
  subject: text.optional(),
  key: text.optional(),
  groups: list.default([]),
  before_first_call: flag,
  tool: word.optional(),
  project: text.optional(),
  branch: text.pipe(branchName).optional(),
  paths: list.default([]),
});
type Query = z.infer<typeof explainQuery>;

export interface Answer {
  allowed: boolean;
  steps: Step[];
  /** Whom the answer is about, and what it takes for granted. */
  assumptions?: string[];
  record?: ShownRecord;
}

export const WITHHELD = 'The details are withheld: this caller is also in teams outside your role.';
const NOT_ASKED =
  'GitLab cannot be asked as someone who has not called, so the project is taken to exist, the branch to be protected and the call to need no approval, and CI configuration is known by its name.';
const NOT_YOURS = "Your role covers only your own teams' members and projects.";

const refusal = (check: string, reason: string): Step => ({ check, allowed: false, reason });
const allPass = (steps: Step[]): boolean => steps.every((step) => step.allowed);

async function explainRequest(options: AdminOptions, scope: Scope, request: string): Promise<Answer> {
  const [record] = (await readTrail(options, scope, { show: 'refusals', request, limit: 1 })).records;
  if (!record) {
    throw notFound(
      "No refusal with this request id is among the recent records of your teams. Calls without a valid credential are only counted: the server's log has their ids.",
    );
  }
  const { code, reason = 'No cause was recorded.' } = record.detail;
  const steps = [refusal(String(code), record.withheld ? WITHHELD : String(reason))];
  return { allowed: false, steps, record };
}

/** Where GitLab is asked as each person, it cannot be asked for someone who is only described. */
async function canAskGitLab({ config, state }: AdminOptions, { kind, subject }: Principal): Promise<boolean> {
  if (kind !== 'oauth' || !(config.GITLAB_SUDO_ENABLED || config.GITLAB_OAUTH_CLIENT_ID)) return true;
  return (await state.callers.find(subject)).some((caller) => caller.subject === subject);
}

/** The caller as a real call would show them, or why their key would not be accepted. */
async function whoCalls(options: AdminOptions, scope: Scope, query: Query): Promise<Principal | Step> {
  const { subject = '', groups } = query;
  const found = query.key || /^key:/i.test(subject) ? [] : await findCallers(options, scope, subject);
  const known = theOnly(found);
  if (known && known.kind !== 'key') return groups.length > 0 ? { ...known, groups } : known;
  if (query.key || known || /^key:/i.test(subject)) {
    const key = findKey(options, query.key ?? subject);
    const principal = key && { ...principalOf(`key:${key.name}`), access: new Set(key.scopes) };
    if (!principal || !isIn(options, scope, principal))
      return refusal('credential', 'No API key of your teams has that name.');
    return key.expires > new Date() ? principal : refusal('credential', 'The API key has expired.');
  }
  if (groups.length > 0 || query.before_first_call) return principalOf(subject, groups);
  throw notFound(
    'Nobody of that name has called in your teams. Pick a caller, or give the groups of someone who has yet to call (before_first_call, if they have none).',
  );
}

type Opened = [project: Project, whyHeld: (effect: Effect) => Promise<string | undefined>];

/** The branch's protection and the CI configuration are read as a commit would read them. */
async function explainIn(
  { catalogue }: AdminOptions,
  caller: Caller,
  tool: Tool,
  [project, whyHeld]: Opened,
  { branch, paths }: Query,
): Promise<Step[]> {
  if (tool.access === 'read') return explainCall(catalogue, caller, tool, project.info);
  const existing = branch ? await findBranch(project, branch) : undefined;
  let push: Effect | undefined;
  if (branch && existing) push = pushTo(project, branch, existing, async () => paths);
  else if (branch) {
    const start = project.info.empty_repo ? undefined : (await resolveCommit(project)).id;
    push = pushNew(project, newRef(project, { branch }), start, paths);
  }
  const steps = await explainCall(catalogue, caller, tool, project.info, push);
  const held = allPass(steps) && (await whyHeld(push ?? { kind: 'post', object: '' }));
  if (held) steps.push(refusal('approval', `It is held until the person approves it. ${held}`));
  if (paths.length > 0 && existing?.can_push === false)
    steps.push(refusal('GitLab', `GitLab does not let this caller's GitLab user push to ${branch}.`));
  return steps;
}

async function stepsFor(
  options: AdminOptions,
  scope: Scope,
  caller: Caller,
  tool: Tool,
  query: Query,
  asksGitLab: boolean,
): Promise<Step[]> {
  const { catalogue, policy, gate, transport } = options;
  const isOurs = (path: string): boolean =>
    scope === 'all' || within(scope, policy.current().teamsOfProject(path)).length > 0;
  const name = query.project && parseLink(query.project, transport.url).project;
  if (name && !isOurs(name)) throw notAllowed(NOT_YOURS);
  const early = await explainCall(catalogue, caller, tool);
  if (!name || !allPass(early)) return early;
  const typed = name.includes('/') ? { id: 0, path_with_namespace: name } : undefined;
  if (!asksGitLab) {
    if (!typed) throw invalidArgument("Give the project's path, such as group/project.");
    const push = query.branch ? assumedPush(typed, query.branch, query.paths) : undefined;
    return explainCall(catalogue, caller, tool, typed, push);
  }
  const steps = await gate
    .openFor(caller.principal, tool.name, name, async (...opened) =>
      isOurs(opened[0].path) ? explainIn(options, caller, tool, opened, query) : undefined,
    )
    .catch(async (error: unknown) => {
      if (!hasCode(error, 'not_found', 'not_allowed', 'gitlab_forbidden', 'invalid_token')) throw error;
      // The caller is not told why a project is closed. The rules for the path as it was typed tell.
      return [...(await explainCall(catalogue, caller, tool, typed)), refusal('call', error.message)];
    });
  if (!steps) throw notAllowed(NOT_YOURS);
  return steps;
}

function assumptionsOf(principal: Principal, tool: Tool, { groups, branch }: Query): string[] {
  const whose = groups.length > 0 ? 'the groups that you gave' : 'the groups of their last call, if any';
  const change = branch
    ? 'The call adds a commit to the branch, and deletes no file.'
    : 'The call sends text. No branch was given, so rules on branches and paths were not checked.';
  return [
    principal.kind === 'key'
      ? `The caller is ${principal.subject}.`
      : `The caller is ${labelOf(principal) || 'someone'}, with ${whose}, and a token that has every scope.`,
    ...(tool.access === 'read' ? [] : [change]),
    'The arguments pass the guardrails, and no rate limit is reached.',
  ];
}

/** Why a recorded request was refused, or what would happen to a call that is not made. */
export async function explain(options: AdminOptions, scope: Scope, typed: Query): Promise<Answer> {
  if (typed.request) return explainRequest(options, scope, typed.request);
  const query = { ...typed, paths: typed.paths.map(cleanPath) };
  if (!query.tool || !(query.subject ?? query.key ?? query.groups[0]))
    throw invalidArgument('Give a request id, or a tool with a subject, a key or groups.');
  if ((query.branch && !query.project) || (query.paths.length > 0 && !query.branch))
    throw invalidArgument('A path needs a branch, and a branch needs a project.');
  const { allowlist, config, catalogue, policy, state } = options;
  const tool = catalogue.find(query.tool);
  const principal = await whoCalls(options, scope, query);
  if ('check' in principal) return { allowed: false, steps: [principal] };
  if (!isIn(options, scope, principal)) throw notAllowed(NOT_YOURS);

  const rules = { allowlist, enabled: enabledAccess(config), scopes: scopesOf(config) };
  const caller = callerFor(principal, policy.current(), rules);
  const { teams } = caller.grants;
  const call = { principal, teams, tool: tool.name, writes: tool.access !== 'read' };
  const { refusal: stopped, suspendedTeams = [] } = effectOf(await state.suspensions(), call);
  const ours = within(scope, suspendedTeams).join(', ');
  const otherwise = ours
    ? `It is suspended in ${ours}, so only other teams count.`
    : 'No suspension applies in your teams.';
  const asksGitLab = await canAskGitLab(options, principal);
  // As in a real call, GitLab is not asked in the name of someone who is stopped.
  const asked = stopped ? { ...query, project: undefined } : query;
  const checks = await stepsFor(options, scope, suspendedIn(caller, suspendedTeams), tool, asked, asksGitLab);
  const steps = [
    { check: 'suspensions', allowed: !stopped, reason: stopped ?? otherwise },
    ...checks.map((step) => (covers(scope, teams) ? step : { ...step, reason: WITHHELD })),
  ];
  return {
    allowed: allPass(steps),
    steps,
    assumptions: [...assumptionsOf(principal, tool, query), ...(asksGitLab ? [] : [NOT_ASKED])],
  };
}
