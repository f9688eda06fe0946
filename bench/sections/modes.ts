import { randomBytes } from 'node:crypto';
import { seedReads } from '../fixtures/reads.ts';
import type { Lab } from '../harness/lab.ts';
import { cpuUnderLoad } from '../harness/measure.ts';
import type { Settings } from '../harness/process.ts';
import { type Report, spread, table } from '../harness/report.ts';

/** Shows that the rival's mode in the other sections is its fastest. */
export async function modes(lab: Lab): Promise<Report> {
  const [, , issue] = await seedReads(lab.gitlab);
  const members = await lab.members(200);
  const choices: Record<string, Settings> = {
    'As measured: sessions, no log, default toolsets': {},
    'Its default log': { LOG_LEVEL: 'info', LOG_FORMAT: 'pretty' },
    'All toolsets': { GITLAB_TOOLSETS: 'all' },
    'One toolset': { GITLAB_TOOLSETS: 'issues' },
    Stateless: {
      OAUTH_STATELESS_MODE: 'true',
      OAUTH_STATELESS_SECRET: randomBytes(32).toString('base64url'),
    },
  };
  const servers = await Promise.all([
    ...Object.values(choices).map((settings) => lab.rival(members, settings)),
    lab.rival(members.length),
  ]);
  const micros = await cpuUnderLoad(
    servers.map((server) => ({ programs: [server], work: () => issue.rival(server.client.call) })),
    lab.quick,
  );
  const rows = [...Object.keys(choices), 'One shared GitLab token'].map((name, index) => [
    name,
    spread(micros[index]!),
  ]);
  return { markdown: table(["The rival's mode", 'µs of CPU to read an issue'], rows) };
}
