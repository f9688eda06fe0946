import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './process.ts';

/** Saves what is too long for the docs, and gives its path from the project's root. */
export function saveReport(name: string, parts: string[]): string {
  const path = `reports/${name}.md`;
  mkdirSync(join(ROOT, 'reports'), { recursive: true });
  writeFileSync(join(ROOT, path), `${parts.join('\n\n')}\n`);
  return path;
}
