import { type Bar, figure } from './report.ts';
import { RIVAL } from './rival.ts';

const [WIDTH, LEFT, TOP, ROW, FULL] = [860, 300, 64, 44, 420];
const [OURS, THEIRS] = ['#1f6feb', '#afb8c1'];

const text = (x: number, y: number, words: string, extra = ''): string =>
  `<text x="${x}" y="${y}"${extra}>${words}</text>`;
const box = (x: number, y: number, width: number, fill: string): string =>
  `<rect x="${x}" y="${y}" width="${width.toFixed(1)}" height="14" rx="2" fill="${fill}"/>`;

/** A pair of bars for each measure, scaled to the longer of the two. */
export function chart(bars: Bar[]): string {
  const height = TOP + bars.length * ROW;
  const rows = bars.flatMap(({ label, unit, ours, rival }, index) => {
    const y = TOP + index * ROW;
    const bar = (value: number, top: number, fill: string): string => {
      const width = (FULL * value) / Math.max(ours, rival);
      return (
        box(LEFT, top, width, fill) + text(Math.round(LEFT + width + 6), top + 12, `${figure(value)} ${unit}`)
      );
    };
    return [
      text(LEFT - 10, y + 20, label, ' text-anchor="end"'),
      bar(ours, y, OURS),
      bar(rival, y + 16, THEIRS),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    text(
      16,
      24,
      'What the same work costs, against a stand-in GitLab. Shorter is better.',
      ' font-weight="bold"',
    ),
    box(LEFT, 37, 14, OURS) + text(LEFT + 20, 49, 'This server'),
    box(LEFT + 120, 37, 14, THEIRS) + text(LEFT + 140, 49, RIVAL),
    ...rows,
    '</svg>\n',
  ].join('\n');
}
