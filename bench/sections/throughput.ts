import { seedReads } from '../fixtures/reads.ts';
import { startWrites } from '../fixtures/writes.ts';
import type { Lab, Server } from '../harness/lab.ts';
import { cpuUnderLoad, load, median } from '../harness/measure.ts';
import { type Bar, figure, type Report, spread, table, verdict } from '../harness/report.ts';

const PEOPLE = 1000;
const WRITE_EVERY = 10;
/** The mix's own warm-up holds too few for V8 to finish compiling them. */
const WARM_UP_WRITES = 6000;

type Work = (index: number) => Promise<unknown>;
type Count = { pieces: number; requests: number };

/** The server as a team runs it, against the rival with each caller's own token. */
export async function throughput(lab: Lab): Promise<Report> {
  const { gitlab } = lab;
  const reads = await seedReads(gitlab);
  const members = await lab.members(PEOPLE);
  const servers = [await lab.oursWithLogins(members), await lab.rival(members)];
  const rows: string[][] = [];
  const bars: Bar[] = [];

  async function measure(
    name: string,
    target: number,
    workOf: (server: Server, index: number) => Work,
  ): Promise<void> {
    const none = (): Count[] => servers.map(() => ({ pieces: 0, requests: 0 }));
    let counts = none();
    const entrants = servers.map((server, entrant) => {
      const work = workOf(server, entrant);
      async function counted(index: number): Promise<void> {
        await work(index);
        counts[entrant]!.pieces++;
        counts[entrant]!.requests += gitlab.requests.splice(0).length;
      }
      return { programs: [server], work: counted };
    });
    const [ours = [], rival = []] = await cpuUnderLoad(entrants, lab.quick, () => (counts = none()));
    const ratio = median(rival) / median(ours);
    rows.push([
      name,
      ...[ours, rival].map((micros) => spread(micros.map((each) => 1e6 / each))),
      counts.map(({ pieces, requests }) => figure(requests / pieces)).join(' / '),
      `${ratio.toFixed(2)}×`,
      verdict(`${target}×`, ratio >= target),
    ]);
    bars.push({ label: `CPU: ${name.toLowerCase()}`, unit: 'µs', ours: median(ours), rival: median(rival) });
  }

  for (const read of reads)
    await measure(read.name, 3, (server) => () => read[server.side](server.client.call));

  const writes = await Promise.all(servers.map((server) => startWrites(gitlab, server)));
  if (!lab.quick) for (const { next } of writes) await load(WARM_UP_WRITES, next);
  await measure('The mix, with one write in ten', 2, ({ side, client }, entrant) => {
    let turn = 0;
    return (index) =>
      index % WRITE_EVERY ? reads[turn++ % reads.length]![side](client.call) : writes[entrant]!.next();
  });
  for (const { verify } of writes) await verify();

  const head = [
    'Work',
    'Ours, per CPU second',
    'Rival, per CPU second',
    'GitLab requests, ours / rival',
    'Ratio',
    'Target',
  ];
  return { markdown: table(head, rows), bars };
}
