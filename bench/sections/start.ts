import { seedReads } from '../fixtures/reads.ts';
import type { Lab, Server } from '../harness/lab.ts';
import { alternate, median } from '../harness/measure.ts';
import { type Report, spread, table, verdict } from '../harness/report.ts';

export async function start(lab: Lab): Promise<Report> {
  const [, , issue] = await seedReads(lab.gitlab);
  const person = await lab.people(1);
  const starters = [
    async (): Promise<Server> => {
      const server = await lab.ours(person);
      await server.client.initialize();
      return server;
    },
    () => lab.rival(1),
  ];
  const rounds = await alternate(starters, lab.quick ? 3 : 12, async (starter) => {
    const server = await starter();
    await issue[server.side](server.client.call);
    const elapsed = performance.now() - server.spawnedAt;
    await server.stop();
    return elapsed;
  });
  // The first round fills the file cache.
  const samples = rounds.map((each) => each.slice(1));
  const [ours = 0, rival = 0] = samples.map(median);
  const label = 'Start to first tool reply';
  const row = [
    label,
    ...samples.map(spread),
    (ours / rival).toFixed(2),
    verdict('two thirds', ours <= (rival * 2) / 3),
  ];
  return {
    markdown: table(['', 'Ours, ms', 'Rival, ms', 'Ours ÷ rival', 'Target'], [row]),
    bars: [{ label, unit: 'ms', ours, rival }],
  };
}
