import type { Call, Json } from '../http/call.ts';
import { found, refusal } from '../http/errors.ts';
import { paginate } from '../http/paging.ts';
import { Params } from '../http/params.ts';
import type { Router } from '../http/router.ts';
import { findGroup } from '../model/lookups.ts';
import { requireRole, ROLE } from '../model/permissions.ts';
import { findCi } from './access.ts';

const variables = (): Json[] => [];

function variablesOf(call: Call, kind: 'projects' | 'groups'): Json[] {
  const place = kind === 'projects' ? findCi(call) : findGroup(call);
  requireRole(call, place, kind === 'projects' ? ROLE.maintainer : ROLE.owner);
  return place.state.of(variables);
}

/** Masking is for logs: the API gives a masked value in the clear. Only a hidden one is withheld. */
function addVariable({ params }: Call, all: Json[]): Json {
  const [key, value] = [params.filled('key'), params.required('value')];
  const hidden = params.boolean('masked_and_hidden') ?? false;
  const masked = hidden || (params.boolean('masked') ?? false);
  const scope = params.string('environment_scope') ?? '*';
  if (!/^\w+$/.test(key)) throw refusal(400, { key: ["can contain only letters, digits and '_'."] });
  if (masked && !/^\S{8,}$/.test(value)) throw refusal(400, { value: ['is invalid'] });
  if (all.some((other) => other.key === key && other.environment_scope === scope))
    throw refusal(400, { key: [`(${key}) has already been taken`] });
  const variable = {
    variable_type: params.oneOf('variable_type', ['env_var', 'file']) ?? 'env_var',
    key,
    value: hidden ? null : value,
    hidden,
    protected: params.boolean('protected') ?? false,
    masked,
    raw: params.boolean('raw') ?? false,
    environment_scope: scope,
    description: params.string('description') ?? null,
  };
  all.push(variable);
  return variable;
}

function findVariable({ params }: Call, all: Json[]): Json {
  const scope = params.object('filter')?.string('environment_scope');
  const [first, second] = all.filter(
    ({ key, environment_scope }) => key === params.required('key') && (!scope || scope === environment_scope),
  );
  if (second)
    throw refusal(
      409,
      "There are multiple variables with provided parameters. Please use 'filter[environment_scope]'",
    );
  return found(first, 'Variable');
}

/** A change is checked as a new variable would be. A hidden one stays hidden. */
function updateVariable(call: Call, all: Json[]): Json {
  const variable = findVariable(call, all);
  const params = new Params({ ...variable, masked_and_hidden: variable.hidden, ...call.params.values });
  return Object.assign(
    variable,
    addVariable(
      { ...call, params },
      all.filter((other) => other !== variable),
    ),
  );
}

/** A project's list leaves out what it inherits from its groups. */
export function variableRoutes(api: Router): void {
  for (const kind of ['projects', 'groups'] as const) {
    api.get(`/${kind}/:id/variables`, (call) => paginate(call, variablesOf(call, kind)));
    api.post(`/${kind}/:id/variables`, (call) => addVariable(call, variablesOf(call, kind)));
    const one = `/${kind}/:id/variables/:key`;
    api.get(one, (call) => findVariable(call, variablesOf(call, kind)));
    api.put(one, (call) => updateVariable(call, variablesOf(call, kind)));
    api.delete(one, (call) => {
      const all = variablesOf(call, kind);
      all.splice(all.indexOf(findVariable(call, all)), 1);
    });
  }
}
