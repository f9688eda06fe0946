import { seedReads } from '../fixtures/reads.ts';
import type { Lab } from '../harness/lab.ts';
import { cpuUnderLoad, median } from '../harness/measure.ts';
import { type Bar, figure, type Report, spread, table, tokensIn, verdict } from '../harness/report.ts';

export async function throughput(lab: Lab): Promise<Report> {
  const reads = await seedReads(lab.gitlab);
  const servers = [await lab.ours(await lab.people(1000)), await lab.rival(200)];
  const rows: string[][] = [];
  const bars: Bar[] = [];
  for (const read of reads) {
    const entrants = servers.map((server) => ({
      programs: [server],
      work: () => read[server.side](server.client.call),
    }));
    const [ours = [], rival = []] = await cpuUnderLoad(entrants, lab.quick);
    const [requests, tokens]: [number[], number[]] = [[], []];
    for (const { work } of entrants) {
      // Counted as under load, with the project remembered.
      await work();
      lab.gitlab.requests.length = 0;
      tokens.push(tokensIn(await work()));
      requests.push(lab.gitlab.requests.length);
    }
    const ratio = median(rival) / median(ours);
    rows.push([
      read.name,
      ...[ours, rival].map((micros) => spread(micros.map((each) => 1e6 / each))),
      ...[[median(ours), median(rival)], requests, tokens].map((pair) => pair.map(figure).join(' / ')),
      `${ratio.toFixed(2)}×`,
      verdict('2×', ratio >= 2),
    ]);
    bars.push({
      label: `CPU: ${read.name.toLowerCase()}`,
      unit: 'µs',
      ours: median(ours),
      rival: median(rival),
    });
  }
  const head = ['Read', 'Ours, per CPU second', 'Rival, per CPU second'];
  const pairs = ['µs', 'GitLab requests', 'Reply tokens'].map((name) => `${name}, ours / rival`);
  return { markdown: table([...head, ...pairs, 'Ratio', 'Target'], rows), bars };
}
