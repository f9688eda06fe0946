import { median, sum } from '../harness/measure.ts';
import { figure, table, tokensIn, verdict } from '../harness/report.ts';
import type { Transcript } from './transcripts.ts';

/** One job, as it went with each server. */
export type Pair = [ours: Transcript, rival: Transcript];

const callsOf = ({ calls }: Transcript): number => calls.length;
const tokensOf = ({ calls }: Transcript): number =>
  sum(calls.map(({ args, text }) => tokensIn(args) + tokensIn(text)));
const errorsOf = ({ calls }: Transcript): number => calls.filter(({ failed }) => failed).length;

export function byJob(pairs: Pair[]): string {
  const cells: ((transcript: Transcript) => string | number)[] = [
    ({ fault }: Transcript) => (fault ? 'no' : 'yes'),
    callsOf,
    errorsOf,
    tokensOf,
  ];
  return table(
    ['Job, ours / rival', 'Correct', 'Calls', 'Errors', 'Tokens'],
    pairs.map((pair) => [pair[0].job, ...cells.map((cell) => pair.map(cell).join(' / '))]),
  );
}

export function summary(pairs: Pair[]): string {
  const totals = (measure: (transcript: Transcript) => number): [number, number] => [
    sum(pairs.map(([ours]) => measure(ours))),
    sum(pairs.map(([, rival]) => measure(rival))),
  ];
  const cost = (title: string, measure: (transcript: Transcript) => number): (string | number)[] => {
    const [ours, rival] = totals(measure);
    const middle = median(pairs.map((pair) => measure(pair[0]) / measure(pair[1])));
    const ratio = `${(ours / rival).toFixed(2)} (median job ${middle.toFixed(2)})`;
    return [title, ours, rival, ratio, verdict('half', ours <= rival / 2)];
  };
  const correct = totals(({ fault }) => (fault ? 0 : 1));
  const [calls, errors] = [totals(callsOf), totals(errorsOf)];
  const success = calls.map((count, side) => 100 * (1 - errors[side]! / count));
  return table(
    [`${pairs.length} jobs done by a model`, 'Ours', 'Rival', 'Ours ÷ rival', 'Target'],
    [
      ['Finished correctly', ...correct, '', verdict('all', correct[0] === pairs.length)],
      cost('Calls', callsOf),
      cost('Tokens in arguments and replies', tokensOf),
      [
        'Calls that succeeded',
        ...success.map((share) => `${figure(share)}%`),
        '',
        verdict('95%', success[0]! >= 95),
      ],
    ],
  );
}
