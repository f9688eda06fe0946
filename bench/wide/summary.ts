import { median } from '../harness/measure.ts';
import { figure, table } from '../harness/report.ts';

const COLUMNS = {
  wallMs: 'ms',
  httpMs: 'HTTP, ms',
  stdioMs: 'stdio, ms',
  cpuMs: 'CPU, ms',
  tokens: 'Reply tokens',
  kilobytes: 'KB',
  requests: 'GitLab requests',
  rounds: 'In sequence',
};
const WORST = 5;

type Column = keyof typeof COLUMNS;
export type Figures = Partial<Record<Column, number>>;
/** By name, the figures at the small size and at the large one. */
export type Timings = Map<string, Figures[]>;

export function timingTable(title: string, timings: Timings, columns: Column[]): string {
  const cell = (sizes: Figures[], column: Column): string =>
    sizes[0]?.[column] === undefined ? '' : sizes.map((each) => figure(each[column]!)).join(' / ');
  return table(
    [`${title}, small / large`, ...columns.map((column) => COLUMNS[column])],
    Array.from(timings, ([name, sizes]) => [name, ...columns.map((column) => cell(sizes, column))]),
  );
}

/** The worst few by CPU, by requests and by round trips, and a sentence on the rest. */
export function summarize(timings: Timings): string {
  const most = (name: string, column: Column): number =>
    Math.max(...timings.get(name)!.map((each) => each[column] ?? 0));
  const worstBy = (column: Column): string[] =>
    [...timings.keys()].sort((a, b) => most(b, column) - most(a, column)).slice(0, WORST);
  const worst = new Set([...worstBy('cpuMs'), ...worstBy('requests'), ...worstBy('rounds')]);
  const rest = [...timings.keys()].filter((name) => !worst.has(name));
  const ofRest = (pick: (values: number[]) => number): string => {
    const [cpu, requests, rounds] = (['cpuMs', 'requests', 'rounds'] as const).map((column) =>
      figure(pick(rest.map((name) => most(name, column)))),
    );
    return `${cpu} ms of CPU, ${requests} for requests and ${rounds} for round trips`;
  };
  const shown = new Map(Array.from(worst, (name) => [name, timings.get(name)!]));
  return [
    timingTable('The costliest', shown, ['httpMs', 'stdioMs', 'cpuMs', 'requests', 'rounds']),
    `Of the other ${rest.length}, each at its costlier size, the median is ${ofRest(median)}. The most is ${ofRest((values) => Math.max(...values))}.`,
  ].join('\n\n');
}
