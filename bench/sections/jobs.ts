import { setTimeout as sleep } from 'node:timers/promises';
import { GROUP } from '../fixtures/projects.ts';
import type { Call } from '../harness/client.ts';
import type { Lab, Server } from '../harness/lab.ts';
import { alternate, cost, expectIn, median, sum } from '../harness/measure.ts';
import { figure, type Report, table, tokensIn, verdict } from '../harness/report.ts';
import { saveReport } from '../harness/saved.ts';
import type { Attempt } from '../jobs/job.ts';
import { JOBS } from '../jobs/jobs.ts';
import { listRounds, traceRounds } from '../wide/round-trips.ts';

const LATENCY_MS = 50;
/** A read trusts a lookup for five seconds, which would spare it a request that a later visit makes. */
const UNTIL_LOOKUP_IS_OLD_MS = 5100;

interface Way {
  name: string;
  server: Server;
  lean?: boolean;
  /** The person has used the project before. */
  isReturn?: true;
}

type Run = Record<'calls' | 'tokens' | 'cpuMs' | 'requests' | 'wallMs', number>;

interface Column {
  title: string;
  key: keyof Run;
  isJudged?: true;
  isReturn?: true;
}

const REQUESTS: Column = { title: 'GitLab requests', key: 'requests', isJudged: true };
const WALL_TIME: Column = { title: 'Wall time, ms', key: 'wallMs', isJudged: true };
const COLUMNS: Column[] = [
  { title: 'Calls', key: 'calls' },
  { title: 'Tokens', key: 'tokens' },
  { title: 'CPU, ms', key: 'cpuMs' },
  REQUESTS,
  WALL_TIME,
  { title: 'The same in a project used before', key: 'wallMs', isReturn: true },
];

/** Each job in a new project. */
async function prepare({ gitlab }: Lab, { server, isReturn }: Way): Promise<Attempt[]> {
  const attempts: Attempt[] = [];
  for (const job of JOBS) {
    const name = `shop-${gitlab.instance.nextId('bench')}`;
    attempts.push(await job.prepare(gitlab, name));
    if (isReturn) await server.client.call('list_refs', { project: `${GROUP}/${name}` });
  }
  if (isReturn) await sleep(UNTIL_LOOKUP_IS_OLD_MS);
  return attempts;
}

function work(attempt: Attempt, { server, lean = false }: Way, call: Call): Promise<unknown> {
  if (server.side === 'ours') return attempt.ours(call);
  return attempt.rival({
    lean,
    call: (tool, args, jmespath) => call(tool, lean ? { ...args, jmespath } : args),
  });
}

async function run(lab: Lab, attempt: Attempt, way: Way): Promise<Run> {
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
  for (const way of ways) {
    for (const [index, attempt] of (await prepare(lab, way)).entries()) {
      const rounds = await traceRounds(lab.gitlab, () => work(attempt, way, way.server.client.call));
      parts.push(`## ${JOBS[index]!.name}: ${way.name}`, listRounds(rounds));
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
  const startRival = (): Promise<Server> => lab.rival(members, { GITLAB_TOOLSETS: 'all' });
  const rival = await startRival();
  const ways: Way[] = [
    { name: 'ours', server: ours },
    { name: 'ours, in a project used before', server: ours, isReturn: true },
    { name: 'the rival, plain', server: rival },
    { name: 'the rival, lean', server: await startRival(), lean: true },
  ];
  /** By way, round and job. */
  const measure = (some: Way[]): Promise<Run[][][]> =>
    alternate(some, lab.quick ? 1 : 5, async (way) => {
      const runs: Run[] = [];
      for (const attempt of await prepare(lab, way)) runs.push(await run(lab, attempt, way));
      return runs;
    });
  const firstVisits = ways.filter(({ isReturn }) => !isReturn);
  await measure(firstVisits);
  const traced = saveReport('jobs', ['# Requests by round trip', ...(await traces(lab, firstVisits))]);
  gitlab.faults.latencyMs = LATENCY_MS;
  const measured = await measure(ways);

  /** Our median, and that of the rival's better way. */
  function pair({ key, isReturn }: Column, job?: number): { ours: number; rival: number } {
    const total = (runs: Run[]): number =>
      sum((job === undefined ? runs : [runs[job]!]).map((each) => each[key]));
    const [first = 0, later = 0, ...rivals] = measured.map((rounds) => median(rounds.map(total)));
    return { ours: isReturn ? later : first, rival: Math.min(...rivals) };
  }
  const cells = (job?: number): string[] =>
    COLUMNS.map((column) => Object.values(pair(column, job)).map(figure).join(' / '));
  const ratio = (column: Column): string => {
    const share = pair(column).ours / pair(column).rival;
    return share.toFixed(2) + (column.isJudged ? `; ${verdict('at most 1', share <= 1)}` : '');
  };
  const rows = [
    ...JOBS.map(({ name }, index) => [name, ...cells(index)]),
    ['All six', ...cells()],
    ['Ours ÷ the rival', ...COLUMNS.map(ratio)],
  ];
  return {
    markdown: [
      table(['Ours / the rival', ...COLUMNS.map(({ title }) => title)], rows),
      `The run lists each job's requests in \`${traced}\`. ${await toolLists(lab, ours, rival)}`,
    ].join('\n\n'),
    bars: [
      { label: 'Six jobs: GitLab requests', unit: 'requests', ...pair(REQUESTS) },
      { label: 'Six jobs: wall time', unit: 'ms', ...pair(WALL_TIME) },
    ],
  };
}
