import assert from 'node:assert/strict';
import { GROUP } from '../fixtures/projects.ts';
import { type Call, stdioClient } from '../harness/client.ts';
import type { Lab, Server } from '../harness/lab.ts';
import { cost, expectIn } from '../harness/measure.ts';
import { figure, type Report, tokensIn } from '../harness/report.ts';
import { saveReport } from '../harness/saved.ts';
import { CALLS, type Row } from '../wide/calls.ts';
import { timeCommands } from '../wide/commands.ts';
import { timePages } from '../wide/pages.ts';
import { listRounds, type Rounds, roundTrips, traceRounds } from '../wide/round-trips.ts';
import { buildScene, LARGE, type Scene, type Size, SMALL } from '../wide/scene.ts';
import { type Figures, summarize, type Timings, timingTable } from '../wide/summary.ts';
import { VARIANTS } from '../wide/variants.ts';

const EVERY_TOOL = { MCP_TOOLSETS: 'all,administration' };
const AS_ROOT = { email: 'admin@example.com', email_verified: true };
/** A tool's variants follow it, so that reads come before the writes that would change what they find. */
const ROWS = Object.keys(CALLS).flatMap((tool) =>
  Object.entries({ ...CALLS, ...VARIANTS }).filter(([label]) => label.split(' ')[0] === tool),
);

/** An allowlist of single projects cannot be listed as a group can. */
async function listByName(lab: Lab): Promise<string> {
  const listed = await lab.gitlab.api<{ path_with_namespace: string }[]>(
    'GET',
    `/groups/${GROUP}/projects?search=large-&per_page=100`,
  );
  const paths = listed.map((project) => project.path_with_namespace);
  const { client } = await lab.ours(await lab.people(1), {
    GITLAB_ALLOWED_NAMESPACES: '',
    GITLAB_ALLOWED_PROJECTS: paths.join(),
  });
  await client.call('whoami', {});
  const waves = await roundTrips(lab.gitlab, async () =>
    expectIn(await client.call('list_projects', {}), `${GROUP}/large-`),
  );
  return `With ${paths.length} projects allowed by name, \`list_projects\` makes ${lab.gitlab.requests.length} GitLab requests, ${waves} in sequence.`;
}

async function timeTools(lab: Lab, http: Server): Promise<{ timings: Timings; traces: string[] }> {
  // A shared token approves for nobody who logged in, so approvals go out under Sudo.
  const underSudo = await lab.ours(await lab.people(1, AS_ROOT), { GITLAB_SUDO_ENABLED: 'true' });
  const stdio = await stdioClient(lab.command(['stdio'], EVERY_TOOL));
  const { result } = await http.client.request('tools/list', {});
  assert.deepEqual(new Set(Object.keys(CALLS)), new Set(result?.tools?.map(({ name }) => name)));

  async function measure(scene: Scene, tool: string, [wanted, argsFor]: Row): Promise<[Figures, Rounds]> {
    const server = tool === 'approve_merge_request' ? underSudo : http;
    const prepare = async (call: Call): Promise<() => Promise<string>> => {
      const args = { project: scene.path, ...(await argsFor?.(scene)) };
      lab.gitlab.requests.length = 0;
      return async () => {
        const text = await call(tool, args);
        expectIn(text, wanted);
        return text;
      };
    };
    // The first call warms up the server and the stand-in.
    await (
      await prepare(stdio)
    )();
    const trace = await traceRounds(lab.gitlab, await prepare(server.client.call));
    const { wallMs: stdioMs } = await cost([], await prepare(stdio));
    const { wallMs: httpMs, cpuMs, result: reply } = await cost([server], await prepare(server.client.call));
    const requests = lab.gitlab.requests.length;
    return [{ httpMs, stdioMs, cpuMs, tokens: tokensIn(reply), requests, rounds: trace.length }, trace];
  }

  const tenth = Object.fromEntries(Object.entries(LARGE).map(([key, value]) => [key, value / 10])) as Size;
  const timings: Timings = new Map();
  const traces: string[] = [];
  for (const [sizeName, size] of Object.entries({ small: SMALL, large: lab.quick ? tenth : LARGE })) {
    const scene = await buildScene(lab.gitlab, sizeName, size);
    for (const [label, row] of ROWS) {
      const name = label.replace(/^\w+/, '`$&`');
      try {
        const [figures, trace] = await measure(scene, label.split(' ')[0]!, row);
        timings.set(name, [...(timings.get(name) ?? []), figures]);
        traces.push(`### ${name}, ${sizeName}`, listRounds(trace));
      } catch (error) {
        console.error(`${label}, ${sizeName}: ${String(error)}`);
        process.exitCode = 1;
      }
    }
  }
  return { timings, traces };
}

export async function wide(lab: Lab): Promise<Report> {
  const http = await lab.ours(await lab.people(100), EVERY_TOOL);
  const { timings: tools, traces } = await timeTools(lab, http);
  const notes = `Peak RSS over HTTP: ${figure((await http.usage()).peakMb)} MB. ${await listByName(lab)}`;
  const commands = await timeCommands(lab, http);
  const pages = await timePages(lab);
  const whole = [
    timingTable('Tool', tools, ['httpMs', 'stdioMs', 'cpuMs', 'tokens', 'requests', 'rounds']),
    notes,
    timingTable('Page', pages, ['httpMs', 'cpuMs', 'kilobytes', 'requests']),
    timingTable('Command', commands, ['wallMs']),
  ];
  console.log(`${whole.join('\n\n')}\n`);
  const saved = saveReport('wide', [
    '# Every tool, page and command',
    ...whole,
    '## Requests by round trip',
    ...traces,
  ]);
  const slowest = Math.max(...[...commands.values()].flat().map(({ wallMs = 0 }) => wallMs));
  return {
    markdown: `${summarize(new Map([...tools, ...pages]))} No command takes over ${figure(Math.ceil(slowest))} ms. The run saves every figure and request in \`${saved}\`.`,
  };
}
