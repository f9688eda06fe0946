import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { addProject } from '../fixtures/projects.ts';
import type { Lab, Server } from '../harness/lab.ts';
import { load, times } from '../harness/measure.ts';
import type { Timings } from './summary.ts';

async function auditLog(lab: Lab, records: number): Promise<string> {
  const server = await lab.ours(await lab.people(200));
  const { path: project } = await addProject(lab.gitlab, `audited-${records}`);
  // A write leaves two records: its intent and its outcome.
  await load(records / 2, (index) =>
    server.client.call('update_project', { project, description: `${index}` }),
  );
  await server.stop();
  return join(server.folder, 'audit.jsonl');
}

/** A policy with so many teams. `more` follows the last of them. */
export function policyFile({ folder }: Lab, teams: number, more = ''): string {
  const path = join(folder, `policy-${teams}.yaml`);
  const team = (index: number): string =>
    `  team-${index}: { groups: [group-${index}], namespaces: [acme/team-${index}], tools: all }\n`;
  writeFileSync(path, `version: 1\nteams:\n${times(teams, team).join('')}${more}`);
  return path;
}

/** The wall time of each command, with a small and a large policy and audit log. `doctor` checks the given server. */
export async function timeCommands(lab: Lab, { origin }: Server): Promise<Timings> {
  const key = join(lab.folder, 'audit.pub');
  writeFileSync(key, lab.auditKeys.publicKey);
  const timings: Timings = new Map();
  for (const [teams, records] of [[5, 100], lab.quick ? [100, 1000] : [1000, 20_000]] as const) {
    const policy = policyFile(lab, teams);
    const commands = {
      '--version': [],
      doctor: [],
      'keys create': ['robot'],
      'policy check': [policy],
      'policy explain': [
        policy,
        '--subject',
        'a',
        '--group',
        'group-1',
        '--tool',
        'get_project',
        '--project',
        'acme/team-1/a',
      ],
      'audit verify': [await auditLog(lab, records), '--public-key', key],
    };
    for (const [name, args] of Object.entries(commands)) {
      const { child, spawnedAt, output } = lab.command([...name.split(' '), ...args], {
        MCP_POLICY_FILE: policy,
        PORT: new URL(origin).port,
      });
      const [status] = await once(child, 'exit');
      if (status !== 0) throw new Error(`${name} ended with status ${status}:\n${output()}`);
      const wallMs = performance.now() - spawnedAt;
      timings.set(`\`${name}\``, [...(timings.get(`\`${name}\``) ?? []), { wallMs }]);
    }
  }
  return timings;
}
