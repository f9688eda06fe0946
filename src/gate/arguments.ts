import { distance } from 'fastest-levenshtein';
import type { z } from 'zod';
import { invalidArgument, quoted } from '../errors/errors.ts';
import { squash } from '../errors/spelling.ts';
import type { Schema } from './input-schema.ts';
import { fillFromLink, numberIn, type PastedReference, type Reading, revisionIn } from './link-arguments.ts';

export type { PastedReference };

export interface Arguments {
  args: Record<string, unknown>;
  references: PastedReference[];
}

const MAX_PROBLEMS = 8;
const FLAGS = new Map([
  ...['true', 'yes', '1'].map((w) => [w, true] as const),
  ...['false', 'no', '0'].map((w) => [w, false] as const),
]);
const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
};

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Words that people add to a name without changing what it means. */
const FILLER = /^(?:i?id|number|name|file|full|url|mr|issue|merge|request)$/;

/** A name is suggested only if it means the same: `start_line` is not `line`, nor `unresolved` `resolved`. */
function suggestion(typed: string, names: string[]): string {
  const wanted = squash(typed);
  const words = typed.split(/[\s_-]+|(?<=[a-z])(?=[A-Z])/).map(squash);
  const letters = (name: string): string => name.split('').sort().join('');
  const isMeant = (name: string): boolean =>
    (wanted.length > 2 &&
      name.length < 50 &&
      (distance(wanted, name) === 1 || letters(wanted) === letters(name))) ||
    (wanted.length > 3 && words.length === 1 && name.startsWith(wanted) && !FILLER.test(wanted)) ||
    words.filter((word) => word === name || !FILLER.test(word)).join('') === name ||
    wanted === `${name}branch`;
  const match = wanted.length < 50 && names.find((name) => isMeant(squash(name)));
  return match ? ` Did you mean ${match}?` : '';
}

function readObject(value: object, schema: Schema, where: string, reading: Reading): Record<string, unknown> {
  const properties = schema.properties ?? {};
  const result: Record<string, unknown> = {};
  for (const [typed, item] of Object.entries(value)) {
    if (reading.problems.length >= MAX_PROBLEMS) break;
    const name = Object.hasOwn(properties, typed)
      ? typed
      : Object.keys(properties).find((n) => squash(n) === squash(typed));
    const prefix = where && `${where}.`;
    if (name === undefined) {
      const names = Object.keys(properties);
      const known = names.length > 0 ? `Known: ${names.join(', ')}.` : 'This tool takes none.';
      reading.problems.push(
        `Unknown argument ${quoted(prefix + typed)}.${suggestion(
          typed,
          names.filter((each) => !Object.hasOwn(value, each)),
        )} ${known}`,
      );
      continue;
    }
    const tidy = read(item, properties[name]!, prefix + name, reading);
    if (tidy === undefined) continue;
    if (name in result) reading.problems.push(`${prefix}${name} is given twice.`);
    result[name] = tidy;
  }
  return result;
}

function readList(value: unknown, items: Schema, where: string, reading: Reading): unknown[] {
  let list = typeof value === 'string' && /^[[{]/.test(value) ? (fromJson(value) ?? value) : value;
  if (typeof list === 'string' && items.type !== 'object') {
    const pieces = list
      .split(/[,\n]/)
      .map((piece) => piece.trim())
      .filter(Boolean);
    list = pieces.length > 0 ? pieces : [''];
  }
  // A blank item is left for zod to refuse: without it the list could be empty, which means "remove all".
  return (Array.isArray(list) ? list : [list]).map((item: unknown, index) =>
    read(item, items, `${where}[${index}]`, reading),
  );
}

/** Mends spelling, never meaning. What it cannot mend is passed on for zod to refuse. */
function read(typed: unknown, schema: Schema, where: string, reading: Reading): unknown {
  if (typeof typed === 'string' && !typed.isWellFormed()) {
    reading.problems.push(`${where} holds half of a surrogate pair, which is not text.`);
  }
  if (schema.verbatim) return typed ?? undefined;
  const value = typeof typed === 'string' ? typed.trim() : typed;
  if (value == null || value === '') return undefined;
  const text = typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
  switch (schema.type) {
    case 'string':
      if (text === undefined) return value;
      if (schema.revision) return revisionIn(text, reading);
      if (schema.untrimmed && typeof typed === 'string') return typed;
      return schema.enum?.find((choice) => squash(choice) === squash(text)) ?? text;
    case 'boolean':
      return FLAGS.get(text?.toLowerCase() ?? '') ?? value;
    case 'integer':
      // Some clients fill every number that they do not use with zero.
      if (text === '0' && (schema.minimum ?? 0) > 0) return undefined;
      if (typeof value !== 'string') return value;
      if (/^-?\d+$/.test(value)) return Number(value);
      return schema.pages && value.length < 2000 ? numberIn(value, schema.pages, where, reading) : value;
    case 'array':
      return readList(value, schema.items!, where, reading);
    default: {
      const object =
        typeof value === 'string' ? (FLAGS.get(value.toLowerCase()) ?? fromJson(value) ?? value) : value;
      // A group of options that are all optional can be switched on or off as a whole.
      if (typeof object === 'boolean' && where && !schema.required) return object ? {} : undefined;
      return typeof object === 'object' && !Array.isArray(object)
        ? readObject(object, schema, where, reading)
        : object;
    }
  }
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is missing';
  if (issue.code === 'invalid_type') return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
  if (issue.code === 'invalid_value') return `must be one of: ${issue.values.map(String).join(', ')}`;
  const unit = { array: ' items', string: ' characters' }[String(issue.origin)] ?? '';
  if (issue.code === 'too_big') return `must be at most ${issue.maximum}${unit}`;
  return issue.code === 'too_small' ? `must be at least ${issue.minimum}${unit}` : undefined;
}

/** Strict about what arguments mean, easy about how they are spelt. */
export function readArguments(typed: unknown, input: z.ZodType, schema: Schema): Arguments {
  const reading: Reading = { problems: [], references: [] };
  const tidy = read(typed ?? {}, schema, '', reading);
  if (typeof tidy === 'object' && tidy !== null)
    fillFromLink(tidy as Record<string, unknown>, schema, reading);
  const { data, success } = input.safeParse(tidy);
  if (success && reading.problems.length === 0) {
    return { args: data as Record<string, unknown>, references: reading.references };
  }
  // Parsed again only now: zod's own error map is slow to set up.
  const issues = input.safeParse(tidy, { error: describeIssue }).error?.issues.slice(0, MAX_PROBLEMS) ?? [];
  const where = (path: PropertyKey[]): string =>
    path
      .map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`))
      .join('')
      .slice(1) || 'arguments';
  const problems = [...reading.problems, ...issues.map(({ path, message }) => `${where(path)} ${message}.`)];
  throw invalidArgument(problems.slice(0, MAX_PROBLEMS).join(' '));
}
