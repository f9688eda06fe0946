import { availableParallelism, cpus, loadavg, totalmem, type } from 'node:os';
import { parseArgs } from 'node:util';
import { Lab, PROFILES } from './harness/lab.ts';
import { writeChart, writeFigures } from './harness/page.ts';
import { type Bar, figure, type Report } from './harness/report.ts';
import { faults } from './sections/faults.ts';
import { jobs } from './sections/jobs.ts';
import { modes } from './sections/modes.ts';
import { replicas } from './sections/replicas.ts';
import { soak } from './sections/soak.ts';
import { start } from './sections/start.ts';
import { throughput } from './sections/throughput.ts';
import { wide } from './sections/wide.ts';

type Sections = Record<string, (lab: Lab) => Promise<Report>>;

const CHARTED: Sections = { throughput, jobs, start };
const DEFAULT: Sections = { ...CHARTED, faults, replicas };
const ALL: Sections = { ...DEFAULT, modes, soak, wide };

const flag = { type: 'boolean', default: false } as const;
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { quick: flag, write: flag, profile: flag },
});
const names = positionals.length > 0 ? [...new Set(positionals)] : Object.keys(DEFAULT);
if (
  names.some((name) => !Object.hasOwn(ALL, name)) ||
  (options.write && (options.quick || options.profile))
) {
  console.error(`Usage: npm run bench -- [${Object.keys(ALL).join(' ')}] [--write | --quick --profile]`);
  process.exit(2);
}

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${figure(totalmem() / 2 ** 30)} GB, ${type()}, Node ${process.versions.node}`;
const bars: Bar[] = [];
for (const name of names) {
  const [began, busy] = [performance.now(), loadavg()[0] ?? 0];
  const lab = await Lab.open(name, options);
  try {
    const report = await ALL[name]!(lab);
    const seconds = figure((performance.now() - began) / 1000);
    const markdown = `${report.markdown}\n\nMeasured in ${seconds} s on ${machine}; load average ${figure(busy)} before.`;
    console.log(`## ${name}\n\n${markdown}\n`);
    if (options.write) writeFigures(name, markdown);
    bars.push(...(report.bars ?? []));
  } catch (error) {
    console.error(`## ${name} failed\n`, error);
    process.exitCode = 1;
  } finally {
    await lab.close();
  }
}
if (options.write && !process.exitCode && Object.keys(CHARTED).every((name) => names.includes(name)))
  writeChart(bars);
if (options.profile) console.error(`CPU profiles are in ${PROFILES}`);
