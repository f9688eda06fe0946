import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { Lab, PROFILES } from './harness/lab.ts';
import type { Report } from './harness/report.ts';
import { throughput } from './sections/throughput.ts';

const SECTIONS: Record<string, (lab: Lab) => Promise<Report>> = { throughput };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { quick: { type: 'boolean', default: false }, profile: { type: 'boolean', default: false } },
});
console.log(availableParallelism(), cpus()[0]?.model, totalmem(), loadavg(), PROFILES);
for (const name of positionals.length ? positionals : Object.keys(SECTIONS)) {
  const lab = await Lab.open(name, values);
  try {
    console.log((await SECTIONS[name]!(lab)).markdown);
  } finally {
    await lab.close();
  }
}
