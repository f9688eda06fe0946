import { GROUP } from '../fixtures/projects.ts';
import type { Call } from '../harness/client.ts';
import type { Lab, Server } from '../harness/lab.ts';
import { alternate, cost, expectIn, median, sum } from '../harness/measure.ts';
import { figure, type Report, table, tokensIn, verdict } from '../harness/report.ts';
import { saveReport } from '../harness/saved.ts';
import type { Attempt, Job } from '../jobs/job.ts';
import { JOBS } from '../jobs/jobs.ts';
import { listRounds, traceRounds } from '../wide/round-trips.ts';

const LATENCY_MS = 50;

interface Way {
  name: string;
  server: Server;
  lean: boolean;
}

type Run = Record<'calls' | 'tokens' | 'cpuMs' | 'requests' | 'wallMs', number>;

const COLUMNS: Record<keyof Run, string> = {
  calls: 'Calls',
  tokens: 'Tokens',
  cpuMs: 'CPU, ms',
  requests: 'GitLab requests',
  wallMs: 'Wall time, ms',
};
const JUDGED = ['requests', 'wallMs'] as const;

const prepare = ({ gitlab }: Lab, job: Job): Promise<Attempt> =>
  job.prepare(gitlab, `shop-${gitlab.instance.nextId('bench')}`);

function work(attempt: Attempt, { server, lean }: Way, call: Call): Promise<unknown> {
  if (server.side === 'ours') return attempt.ours(call);
  return attempt.rival({
    lean,
    call: (tool, args, jmespath) => call(tool, lean ? { ...args, jmespath } : args),
  });
}

async function run(lab: Lab, job: Job, way: Way): Promise<Run> {
  const attempt = await prepare(lab, job);
  const [sent, replies]: [unknown[], string[]] = [[], []];
  const call: Call = async (tool, args) => {
    const text = await way.server.client.call(tool, args);
    sent.push(args);
    replies.push(text);
    return text;
  };
  lab.gitlab.requests.length = 0;
  const { cpuMs, wallMs } = await cost([way.server], () => work(attempt, way, call));
  const requests = lab.gitlab.requests.length;
  expectIn(replies.join('\n'), ...attempt.shown);
  await attempt.verify?.();
  return { calls: sent.length, tokens: sum([...sent, ...replies].map(tokensIn)), cpuMs, requests, wallMs };
}

async function traces(lab: Lab, ways: Way[]): Promise<string[]> {
  const parts: string[] = [];
  for (const job of JOBS) {
    for (const way of ways) {
      const attempt = await prepare(lab, job);
      const rounds = await traceRounds(lab.gitlab, () => work(attempt, way, way.server.client.call));
      parts.push(`## ${job.name}: ${way.name}`, listRounds(rounds));
    }
  }
  return parts;
}

async function toolList({ client }: Server): Promise<string> {
  const { result, error } = await client.request('tools/list', {});
  if (!result?.tools) throw new Error(`No tool list: ${error?.message}`);
  const shown = result.tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    inputSchema,
  }));
  return `${shown.length} tools in ${figure(tokensIn(shown))} tokens`;
}

async function toolLists(lab: Lab, ours: Server, rival: Server): Promise<string> {
  const usual = [await lab.ours(await lab.people(1), { MCP_TOOLSETS: 'default' }), await lab.rival(1)];
  const [oursUsual, rivalUsual, oursAll, rivalAll] = await Promise.all([...usual, ours, rival].map(toolList));
  return `By default we list ${oursUsual}, and the rival ${rivalUsual}. With all toolsets, we list ${oursAll}, and the rival ${rivalAll}.`;
}

export async function jobs(lab: Lab): Promise<Report> {
  const { gitlab } = lab;
  const members = await lab.members(1);
  // Only a maintainer may retry a pipeline of the default branch.
  const { id } = await gitlab.api('GET', '/user', undefined, { token: members[0]!.token });
  await gitlab.api('PUT', `/groups/${GROUP}/members/${id}`, { access_level: 40 });
  // One person does all the jobs, many times faster than the limit allows.
  const ours = await lab.oursWithLogins(members, { MCP_RATE_LIMIT: '1000000' });
  const rival = await lab.rival(members, { GITLAB_TOOLSETS: 'all' });
  const ways: Way[] = [
    { name: 'ours', server: ours, lean: false },
    { name: 'the rival, plain', server: rival, lean: false },
    { name: 'the rival, lean', server: rival, lean: true },
  ];
  /** By way, round and job. */
  const measure = (rounds: number): Promise<Run[][][]> =>
    alternate(ways, lab.quick ? 1 : rounds, async (way) => {
      const runs: Run[] = [];
      for (const job of JOBS) runs.push(await run(lab, job, way));
      return runs;
    });
  await measure(5);
  const traced = saveReport('jobs', ['# Requests by round trip', ...(await traces(lab, ways.slice(0, 2)))]);
  gitlab.faults.latencyMs = LATENCY_MS;
  const measured = await measure(5);

  /** Our median, and that of the rival's better way. */
  function pair(key: keyof Run, job?: number): { ours: number; rival: number } {
    const total = (runs: Run[]): number =>
      sum((job === undefined ? runs : [runs[job]!]).map((each) => each[key]));
    const [first = 0, ...others] = measured.map((rounds) => median(rounds.map(total)));
    return { ours: first, rival: Math.min(...others) };
  }
  const keys = Object.keys(COLUMNS) as (keyof Run)[];
  const cells = (job?: number): string[] =>
    keys.map((key) => Object.values(pair(key, job)).map(figure).join(' / '));
  const ratios = keys.map((key) => pair(key).ours / pair(key).rival);
  const rows = [
    ...JOBS.map(({ name }, index) => [name, ...cells(index)]),
    ['All six', ...cells()],
    ['Ours ÷ the rival', ...ratios.map((ratio) => ratio.toFixed(2))],
    [
      'Target',
      ...keys.map((key, index) =>
        JUDGED.includes(key as never) ? verdict('at most 1', ratios[index]! <= 1) : '',
      ),
    ],
  ];
  return {
    markdown: [
      table(['Ours / the rival', ...Object.values(COLUMNS)], rows),
      `The run lists each job's requests in \`${traced}\`. ${await toolLists(lab, ours, rival)}`,
    ].join('\n\n'),
    bars: [
      { label: 'Six jobs: GitLab requests', unit: 'requests', ...pair('requests') },
      { label: 'Six jobs: wall time', unit: 'ms', ...pair('wallMs') },
    ],
  };
}
