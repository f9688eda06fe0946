import { readdirSync, readFileSync } from 'node:fs';

/** The text of each page of the manual, by its path. */
export const PAGES = Object.fromEntries(
  [...readdirSync('.'), ...readdirSync('docs').map((name) => `docs/${name}`)]
    .filter((path) => path.endsWith('.md'))
    .map((path) => [path, readFileSync(path, 'utf8')]),
);
