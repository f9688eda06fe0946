import { setTimeout as sleep } from 'node:timers/promises';
import { type Read, seedReads } from '../fixtures/reads.ts';
import type { Lab, Server } from '../harness/lab.ts';
import { alternate, cost, cpuUnderLoad, median, times } from '../harness/measure.ts';
import { type Report, spread, table, verdict } from '../harness/report.ts';

const MOST_REPLICAS = 3;
const WAVE = 16;
/** Long enough for a wave to end before the next replica's begins, so that they do not compete for a core. */
const TURN_MS = 25;

/** Microseconds of CPU a call, when each replica gets a wave in its turn, however many others there are. */
async function atEqualLoad(fleet: Server[], reads: Read[], waves: number): Promise<number> {
  const { cpuMs } = await cost(fleet, async () => {
    for (let turn = 0; turn < waves * MOST_REPLICAS; turn++) {
      const call = fleet[turn % MOST_REPLICAS]?.client.call;
      const wave = call ? times(WAVE, (index) => reads[index % reads.length]!.ours(call)) : [];
      await Promise.all([...wave, sleep(TURN_MS)]);
    }
  });
  return (cpuMs * 1000) / (waves * WAVE * fleet.length);
}

export async function replicas(lab: Lab): Promise<Report> {
  const reads = await seedReads(lab.gitlab);
  const people = await lab.people(500);
  const fleets = await Promise.all(
    times(MOST_REPLICAS, (index) => Promise.all(times(index + 1, () => lab.ours(people)))),
  );
  const flatOut = await cpuUnderLoad(
    fleets.map((fleet) => ({
      programs: fleet,
      work(index) {
        const read = reads[Math.floor(index / fleet.length) % reads.length]!;
        return read.ours(fleet[index % fleet.length]!.client.call);
      },
    })),
    lab.quick,
  );
  const [rounds, waves] = lab.quick ? [3, 10] : [11, 40];
  const equal = await alternate(fleets, rounds, (fleet) => atEqualLoad(fleet, reads, waves));

  const rows = Object.entries({
    'The same for each replica': equal,
    'Flat out, on shared cores': flatOut,
  }).map(([load, micros]) => {
    const ratio = Math.max(...micros.slice(1).map(median)) / median(micros[0]!);
    return [load, ...micros.map(spread), `${ratio.toFixed(2)}×`, verdict('1.1×', ratio <= 1.1)];
  });
  const counts = times(MOST_REPLICAS - 1, (index) => `With ${index + 2}`);
  return { markdown: table(['Load', 'µs of CPU a call, 1 replica', ...counts, 'Ratio', 'Target'], rows) };
}
