import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { median } from './measure.ts';

/** What one thing costs each side; less is better. */
export interface Bar {
  label: string;
  unit: string;
  ours: number;
  rival: number;
}

export interface Report {
  markdown: string;
  bars?: Bar[];
}

export const tokensIn = (value: unknown): number =>
  countTokens(typeof value === 'string' ? value : JSON.stringify(value));

export const figure = (value: number): string =>
  value.toLocaleString('en-US', { maximumFractionDigits: Math.abs(value) < 10 ? 1 : 0 });

/** The median, with the least and the most. */
export const spread = (values: number[]): string =>
  `${figure(median(values))} (${figure(Math.min(...values))}–${figure(Math.max(...values))})`;

export const verdict = (target: string, met: boolean): string => `${target}: ${met ? 'met' : '**missed**'}`;

export function table(head: string[], rows: (string | number)[][]): string {
  const line = (cells: (string | number)[]): string =>
    `| ${cells.map((cell) => (typeof cell === 'number' ? figure(cell) : cell)).join(' | ')} |`;
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n');
}
