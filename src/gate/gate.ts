import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Authenticator } from '../auth/authenticator.ts';
import type { Challenges } from '../auth/challenge.ts';
import type { Access, Principal } from '../common/principal.ts';
import { CodedError, hasCode } from '../errors/errors.ts';
import type { Guard, Guardrails } from '../guardrails/guardrails.ts';
import type { Reply } from '../replies/reply.ts';
import type { State } from '../store/state.ts';
import { type Arguments, readArguments } from './arguments.ts';
import { Authorizer } from './authorizer.ts';
import { type Call, newCall } from './call.ts';
import { type Caller, callerFor, type Rules, suspendedIn } from './caller.ts';
import type { Catalogue } from './catalogue.ts';
import { type Effect, mayChangeProject } from './effect.ts';
import type { Origin } from './origin.ts';
import { failure, type Outcome, success, unexpected } from './outcome.ts';
import { Approvals } from './privacy/approvals.ts';
import { whyHeld } from './privacy/hold.ts';
import { Memberships } from './privacy/outsiders.ts';
import { ReadLog } from './privacy/read-log.ts';
import { ProjectCache } from './project-lookup.ts';
import type { Project } from './project.ts';
import { recordCall, type Recorders } from './record.ts';
import type { ServerPolicy } from './rules.ts';
import { createRunner, type Inspect, type RunnerOptions } from './runner.ts';
import type { ToolInfo } from './tool-info.ts';
import type { Tool } from './tool.ts';

export interface GateOptions extends Rules, Recorders, RunnerOptions {
  catalogue: Catalogue;
  authenticate: Authenticator['authenticate'];
  challenges: Challenges;
  /** Where the pages behind a person's own login are, if people can log in there. */
  accountUrl?: string;
  policy: () => ServerPolicy;
  guardrails: () => Guardrails;

  state: State;
}

export interface Gate {
  /** For the page on which people decide on held writes. */
  readonly approvals: Approvals;
  /** Takes a call through every step. It never rejects. */
  call(name: string, args: unknown, origin: Origin): Promise<Outcome>;
  /** The refusal for a credential that is missing or bad, without a call. */
  refusalOf(authorization: string | undefined): Promise<Outcome | undefined>;
  /** For "explain": runs `use` on a project that is read as this caller would, and cannot be written. Nothing is recorded. */
  openFor<Result>(
    principal: Principal,
    tool: string,
    project: string,
    use: (project: Project, whyHeld: (effect: Effect) => Promise<string | undefined>) => Promise<Result>,
  ): Promise<Result>;
  /** Resolves when no call is under way, including those whose client has left. */
  idle(): Promise<void>;
}

const IDLE_POLL_MS = 20;
/** Stands in the records and the rate limit for a name that is no tool's. */
const UNKNOWN = { name: 'unknown', title: '', description: '', access: 'read' } as const;

async function refuseSecretsIn(value: unknown, name: string, guard: Guard): Promise<void> {
  if (typeof value === 'string') await guard.checkWrite(value, undefined, name);
  else if (typeof value === 'object' && value !== null) {
    for (const item of Object.values(value)) await refuseSecretsIn(item, name, guard);
  }
}

export function createGate(options: GateOptions): Gate {
  const { catalogue, state, identities, audit } = options;
  const cache = new ProjectCache();
  const { store } = state;
  const [readLog, approvals] = [new ReadLog(store), new Approvals(store, audit)];
  const shared = {
    audit,
    store,
    readLog,
    approvals,
    memberships: new Memberships(),
    accountUrl: options.accountUrl,
    assertMayUse,
  };
  const runTool = createRunner(options, cache, shared);
  let underWay = 0;

  /** Counts the call against the rate limit, and gives the caller as the suspensions leave them. */
  async function admitted(caller: Caller, { name, access }: ToolInfo): Promise<Caller> {
    const { principal, grants } = caller;
    const suspended = await state.admit({
      principal,
      teams: grants.teams,
      tool: name,
      writes: access !== 'read',
    });
    return suspended ? suspendedIn(caller, suspended) : caller;
  }

  async function assertMayUse({ caller }: Call, name: string, project: string): Promise<void> {
    const tool = catalogue.find(name);
    const authorizer = new Authorizer(tool, await admitted(caller, tool));
    authorizer.tool(catalogue.whyNotServed(tool));
    authorizer.project(project);
  }

  async function checkedArguments(tool: Tool, typed: unknown, guard: Guard): Promise<Arguments> {
    const { args, references } = readArguments(typed, tool.input, catalogue.inputSchema(tool));
    guard.checkInput(args);
    for (const name of tool.access === 'read' ? [] : Object.keys(args)) {
      if (!tool.checksOwnText?.includes(name)) await refuseSecretsIn(args[name], name, guard);
    }
    return { args, references };
  }

  /** Before anything that a tool gave leaves, be it a reply or an error. */
  async function settle({ plan, caller, shown }: Call): Promise<void> {
    await plan.begun;
    const recorded = readLog.record(caller.principal, shown);
    // A write that was made must be reported, and where nobody may write nothing can leak.
    await (plan.hasBegun || !options.enabled.includes('write') ? recorded?.catch(() => {}) : recorded);
  }

  function refuse(error: CodedError, call: Call | undefined, guard: Guard, access: Access): Outcome {
    const outcome = failure(error, call, guard);
    if (outcome.code && hasCode(error, 'unauthenticated', 'invalid_token', 'insufficient_scope')) {
      const needed = options.enabled.includes(access) ? access : 'read';
      outcome.challenge = options.challenges.challenge(error, {
        held: call?.caller.principal.access,
        needed,
      });
    }
    return outcome;
  }

  async function run(name: string, args: unknown, origin: Origin): Promise<Outcome> {
    const started = performance.now();
    const info = catalogue.has(name) ? catalogue.find(name) : UNKNOWN;
    const guard = options.guardrails().forTool(info.name);
    let call: Call | undefined;
    let result: Reply | CodedError;
    let outcome: Outcome;
    try {
      const principal = await options.authenticate(origin.authorization);
      let caller = callerFor(principal, options.policy(), options, identities.isPersonal(principal));
      call = newCall(info, caller, origin, guard);
      caller = await admitted(caller, info);
      if (caller !== call.caller) call = newCall(info, caller, origin, guard);
      const tool = catalogue.find(name);
      call.authorizer.tool(catalogue.whyNotServed(tool));
      const given = await checkedArguments(tool, args, guard);
      const nextAttempt = (): Call =>
        (call = newCall(info, caller, origin, guard, given.args, catalogue.inputSchema(tool)));
      result = await runTool(tool, given, call, nextAttempt).finally(() => settle(call!));
      outcome = success(result, call, guard);
    } catch (thrown) {
      result = thrown instanceof CodedError ? thrown : unexpected(origin.requestId, thrown);
      outcome = refuse(result, call, guard, call?.authorizer.access ?? info.access);
      outcome.unknownTool = info === UNKNOWN && result.code === 'not_found';
    }
    for (const { project, effects, intent } of call?.plan.projects ?? [])
      if (intent !== undefined && effects.some(mayChangeProject)) cache.noteWrite(project.id);
    recordCall({ name: info.name, args, origin, call, result, guard, started }, options);
    return result instanceof CodedError || !result.forward ? outcome : forward(result.forward, origin);
  }

  async function forward(
    { tool, args, wrap }: NonNullable<Reply['forward']>,
    origin: Origin,
  ): Promise<Outcome> {
    if (catalogue.find(tool).access !== 'read')
      throw new Error(`A call cannot be forwarded to ${tool}, which writes.`);
    const outcome = await run(tool, args, origin);
    const structured = !outcome.failed && wrap?.(outcome.text);
    return structured ? { text: JSON.stringify(structured), structured } : outcome;
  }

  return {
    approvals,
    async openFor(principal, name, typed, use) {
      const caller = callerFor(principal, options.policy(), options, identities.isPersonal(principal));
      const origin = {
        authorization: undefined,
        requestId: randomUUID(),
        signal: new AbortController().signal,
      };
      let used: Awaited<ReturnType<typeof use>> | undefined;
      const inspect: Inspect = async ({ projects }, call, services) => {
        const project = (await projects.related((await projects.open(typed)).id))!;
        used = await use(project, (effect) => {
          call.plan.add(project.info, effect);
          return whyHeld({ ...call, hasText: () => true }, services);
        });
        return { data: {} };
      };
      const tool = catalogue.find(name);
      const attempt = (): Call => newCall(tool, caller, origin, options.guardrails().forTool(name));
      await runTool(tool, { args: {}, references: [] }, attempt(), attempt, inspect);
      return used!;
    },
    async call(name, args, origin) {
      underWay++;
      try {
        return await run(name, args, origin);
      } finally {
        underWay--;
      }
    },
    async refusalOf(authorization) {
      try {
        await options.authenticate(authorization);
        return undefined;
      } catch (error) {
        if (!(error instanceof CodedError)) throw error;
        audit.countUnauthenticated();
        return refuse(error, undefined, options.guardrails().forTool(UNKNOWN.name), 'read');
      }
    },
    async idle() {
      while (underWay > 0) await sleep(IDLE_POLL_MS);
    },
  };
}
