import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'dotenv';
import { expect, test } from 'vitest';
import { generatedFiles } from '../scripts/generated.ts';
import { TOOL_NOTES } from '../scripts/tool-notes.ts';
import { parseSettings } from '../src/config/config.ts';
import { SETTING_NAMES } from '../src/config/settings.ts';
import { TOOLSETS } from '../src/tools/toolsets.ts';
import { PAGES } from './support/pages.ts';

test.each(Object.entries(generatedFiles()))('%s is up to date (npm run docs rewrites it)', (path, text) => {
  expect(readFileSync(path, 'utf8')).toBe(text);
});

test('.env.example names every setting, and works once its blanks are filled in', () => {
  const example = parse(readFileSync('.env.example', 'utf8').replace(/^#(?=\w+=)/gm, ''));
  expect(Object.keys(example)).toEqual(SETTING_NAMES);
  const filled = {
    GITLAB_URL: 'https://gitlab.example.com',
    GITLAB_TOKEN: 'token',
    MCP_AUTH_MODE: 'static',
    MCP_AUTH_TOKEN: 'b'.repeat(32),
  };
  expect(parseSettings({ ...example, ...filled })).toEqual({ ...parseSettings(filled), problems: [] });
});

test('every note in the tool reference belongs to a tool or toolset', () => {
  const names = Object.entries(TOOLSETS).flatMap(([name, { tools }]) => [
    name,
    ...tools.map((tool) => tool.name),
  ]);
  expect(Object.keys(TOOL_NOTES).filter((name) => !names.includes(name))).toEqual([]);
});

const withoutCode = (text) => text.replace(/^ *(`{3,})[^`\n]*\n[^]*?^ *\1$/gm, '');
const anchorsOf = (page) =>
  Array.from(withoutCode(PAGES[page]).matchAll(/^#+ (.+)/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(Object.keys(PAGES))('%s links only to files and headings that exist', (page) => {
  const links = withoutCode(PAGES[page]).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g);
  const broken = Array.from(links).filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
