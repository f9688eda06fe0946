import { seedReads } from '../fixtures/reads.ts';
import type { Lab } from '../harness/lab.ts';
import { cpuUnderLoad, median, times } from '../harness/measure.ts';
import { type Report, spread, table, verdict } from '../harness/report.ts';

export async function replicas(lab: Lab): Promise<Report> {
  const reads = await seedReads(lab.gitlab);
  const people = await lab.people(500);
  const fleets = await Promise.all([1, 2, 3].map((size) => Promise.all(times(size, () => lab.ours(people)))));
  const micros = await cpuUnderLoad(
    fleets.map((fleet) => ({
      programs: fleet,
      work(index) {
        const read = reads[Math.floor(index / fleet.length) % reads.length]!;
        return read.ours(fleet[index % fleet.length]!.client.call);
      },
    })),
    lab.quick,
  );
  const rows = micros.map((each, index) => {
    const ratio = median(each) / median(micros[0]!);
    return [
      index + 1,
      spread(each),
      ratio.toFixed(2),
      index ? verdict('at most 10% more', ratio <= 1.1) : '',
    ];
  });
  return { markdown: table(['Replicas', 'µs of CPU a call', 'Against one', 'Target'], rows) };
}
