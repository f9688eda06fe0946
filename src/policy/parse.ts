import type { Document, LineCounter } from 'yaml';
import { CodedError, messageOf } from '../errors/errors.ts';
import { type PolicyContext, type PolicyFile, policySchema, toolAndToolsetNames } from './schema.ts';
import { unknownName } from './suggest.ts';

type Yaml = typeof import('yaml');
type Path = readonly PropertyKey[];
type Problem = { line: number; message: string };
type Finding = { path: Path; message: string };

const SECTIONS_OF_NAMES = new Set<unknown>(['teams', 'tool_keys', 'suspended', 'admins', 'flows']);
const NOT_UTF8 = 'The file is not UTF-8. Save it as UTF-8.';

/** What pasting leaves behind, for which the parser's own words do not name the cause. */
const PASTING: [RegExp, string][] = [
  [/^\s*```/, 'This is a Markdown fence. Delete the line.'],
  [/^ *\t/, 'This line is indented with a tab. Use spaces.'],
  [/\u00a0/, 'This line has a no-break space. Use an ordinary one.'],
];

function pastingProblems(source: string): Problem[] {
  const lines = source.split('\n');
  return PASTING.map(([pattern, message]) => ({
    line: lines.findIndex((line) => pattern.test(line)) + 1,
    message,
  })).filter(({ line }) => line > 0);
}

/** Reads and checks a policy file, or throws `invalid_policy` with every problem and its line. */
export async function readPolicyFile<Key, Rules>(
  text: string,
  context: PolicyContext<Key, Rules>,
  fileName: string,
): Promise<PolicyFile<Key, Rules>> {
  const invalid = (problems: Problem[]): CodedError => {
    const listed = problems
      .toSorted((a, b) => a.line - b.line)
      .map(({ line, message }) => `${fileName}:${line}: ${message}`);
    return new CodedError('invalid_policy', ['The policy file is not valid.', ...listed].join('\n'));
  };
  if (text.includes('\0')) throw invalid([{ line: 1, message: NOT_UTF8 }]);

  const yaml = await import('yaml');
  const lines = new yaml.LineCounter();
  const source = text
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .normalize();
  const document = yaml.parseDocument(source, { lineCounter: lines, prettyErrors: false, merge: true });
  const unreadable = syntaxProblems(yaml, document, lines);
  if (unreadable.length > 0) throw invalid([...unreadable, ...pastingProblems(source)]);

  keepNamesAsTyped(yaml, document);
  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: 10_000 });
  } catch (error) {
    throw invalid([{ line: 1, message: messageOf(error) }]);
  }
  if (!isMapping(data) || Object.keys(data).every((section) => section === 'version')) {
    const message = 'The file holds no rules. It needs "version: 1" and a section such as teams.';
    throw invalid([{ line: 1, message }]);
  }

  const result = policySchema(context, namesIn(data.teams)).safeParse(data);
  const findings: Finding[] = [...unknownTools(data, context.toolsets)];
  for (const issue of result.error?.issues ?? []) {
    const field = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
    findings.push({ path: [...issue.path, ...field], message: issue.message });
  }
  if (result.success && findings.length === 0) return result.data;
  throw invalid(
    findings.map(({ path, message }) => ({
      line: lines.linePos(offsetOf(yaml, document.contents, path) ?? 0).line,
      message: `${path.filter((step) => typeof step === 'string').join('.')}: ${message}`,
    })),
  );
}

function syntaxProblems(yaml: Yaml, document: Document, lines: LineCounter): Problem[] {
  const problems: Problem[] = [];
  const add = (offset: number | undefined, message: string): void => {
    problems.push({ line: lines.linePos(offset ?? 0).line, message });
  };
  for (const { pos, code, message } of [...document.errors, ...document.warnings]) {
    add(
      pos[0],
      code === 'MULTIPLE_DOCS' ? 'Only comments may follow a "..." line or a second "---".' : message,
    );
  }
  yaml.visit(document, {
    Alias(_, node) {
      if (!node.resolve(document)) add(node.range?.[0], 'Put text that starts with * in quotes.');
    },
    Scalar(_, node) {
      if (node.source?.includes('\uFFFD')) add(node.range?.[0], NOT_UTF8);
    },
  });
  return problems;
}

/** YAML would read the branch 1.10 as 1.1, and round a subject of 21 digits. */
function keepNamesAsTyped(yaml: Yaml, document: Document): void {
  if (!yaml.isMap(document.contents)) return;
  for (const { key, value } of document.contents.items) {
    if (!yaml.isScalar(key) || !SECTIONS_OF_NAMES.has(key.value) || !yaml.isNode(value)) continue;
    yaml.visit(value, {
      Scalar(_, node) {
        if (typeof node.value === 'number' || typeof node.value === 'boolean') node.value = node.source;
      },
    });
  }
}

/** Tool names that the schema does not see: those of `tool_keys` and of guardrail rules. */
function* unknownTools(
  data: Record<string, unknown>,
  toolsets: PolicyContext<unknown, unknown>['toolsets'],
): Generator<Finding> {
  const toolsAndSets = toolAndToolsetNames(toolsets);
  for (const name of namesIn(data.tool_keys)) {
    if (toolsAndSets.includes(name)) continue;
    yield { path: ['tool_keys', name], message: unknownName('tool or toolset', name, toolsAndSets) };
  }
  const tools = Object.values(toolsets).flat();
  // The depth is bounded because an alias can hold itself.
  function* search(value: unknown, path: Path): Generator<Finding> {
    if (typeof value === 'string' && path.includes('tools') && !tools.includes(value)) {
      yield { path, message: unknownName('tool', value, tools) };
    } else if (typeof value === 'object' && value !== null && path.length < 6) {
      for (const [step, inner] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
        yield* search(inner, [...path, step]);
      }
    }
  }
  yield* search(data.guardrails, ['guardrails']);
}

/** Where the deepest part of the path that exists stands in the text. */
function offsetOf(yaml: Yaml, node: unknown, [step, ...rest]: Path): number | undefined {
  if (step === undefined) return undefined;
  const pair = yaml.isMap(node)
    ? node.items.find(({ key }) => yaml.isScalar(key) && String(key.value) === step)
    : undefined;
  const item = yaml.isSeq(node) && typeof step === 'number' ? node.items[step] : undefined;
  const start = pair?.key ?? item;
  return offsetOf(yaml, pair?.value ?? item, rest) ?? (yaml.isNode(start) ? start.range?.[0] : undefined);
}

function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function namesIn(section: unknown): string[] {
  return isMapping(section) ? Object.keys(section) : [];
}
