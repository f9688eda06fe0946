import { encode } from 'gpt-tokenizer/encoding/o200k_base';
import type { Assistant } from './stack.ts';

export function tokensIn(value: unknown) {
  return encode(typeof value === 'string' ? value : JSON.stringify(value)).length;
}

/** The value of a reply's first `name: value` line. */
export function field(text: string, name: string) {
  return new RegExp(`^[ -]*${name}: (.*)$`, 'm').exec(text)?.[1];
}

/** The rows of the table under `name:`, as records. */
export function rows(text: string, name: string): Record<string, string>[] {
  const lines = text.split('\n');
  const start = lines.indexOf(`${name}:`);
  if (start === -1) return [];
  const end = lines.findIndex((line, index) => index > start && /^\w+:(?: |$)/.test(line));
  const [head = [], ...body] = lines
    .slice(start + 1, end === -1 ? undefined : end)
    .map((line) => line.split(/(?<=(?<!\\)(?:\\\\)*)\|/));
  return body.map((cells) => Object.fromEntries(head.map((column, index) => [column, cells[index] ?? ''])));
}

/** Every page of a list, by following its cursors. */
export async function allPages({ ok }: Pick<Assistant, 'ok'>, tool: string, args: Record<string, unknown>) {
  const pages = [await ok(tool, args)];
  for (let cursor; (cursor = field(pages.at(-1)!, 'cursor'));)
    pages.push(await ok(tool, { ...args, cursor }));
  return pages;
}

/** A reply without what differs from run to run, for snapshots. */
export function stable(text: string) {
  return text
    .replace(/http:\/\/127\.0\.0\.1:\d+/g, 'https://gitlab.test')
    .replace(/\bshop-\d+/g, 'shop-N')
    .replace(/\b(?:[\da-f]{40}|[\da-f]{12})\b/g, '<sha>')
    .replace(/\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::[\d.]+)?Z?)?/g, '<date>');
}

/** The rows of a table of comments, without the fenced text that may follow each. */
export function commentRows(text: string, name = 'threads') {
  return rows(text.replace(/^(?:code|body):\n(`{3,})\n[^]*?^\1(?:\n|$)/gm, '').trimEnd(), name);
}
