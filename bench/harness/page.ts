import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chart } from './chart.ts';
import { ROOT } from './process.ts';
import type { Bar } from './report.ts';

const PAGE = join(ROOT, 'docs/performance.md');

/** Replaces what stands between a pair of markers in the page. */
export function writeFigures(name: string, markdown: string): void {
  const [open, close] = [`<!-- ${name} -->`, `<!-- /${name} -->`];
  const page = readFileSync(PAGE, 'utf8');
  const [from, to] = [page.indexOf(open), page.indexOf(close)];
  if (from < 0 || to < from) throw new Error(`${PAGE} lacks ${open} and ${close}.`);
  writeFileSync(PAGE, `${page.slice(0, from)}${open}\n${markdown}\n${page.slice(to)}`);
}

export function writeChart(bars: Bar[]): void {
  writeFileSync(join(ROOT, 'docs/performance.svg'), chart(bars));
  writeFigures('chart', '![What the same work costs each server](performance.svg)');
}
