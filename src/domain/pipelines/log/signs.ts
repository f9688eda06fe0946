import { asBytes } from './run.ts';

// Plain words only: V8 searches for those in less than half the time.
const WORDS =
  /error|errno|err!|fail|fatal|panic|exception|traceback|assert|expected|denied|refused|not found|no such|cannot|can't|could not|couldn't|unable|undefined|unbound|missing|invalid|killed|abort|fault|timed out|timeout|out of memory|no space|conflict|unauthorized|forbidden|exceed|mismatch|not ok|caused by/i;
const MARKS = /\*\*\*|✗|✘|✖|×|●|^E(?: {2}|: )|:\d+:\d+: /;

/** Where a line first looks like trouble, or -1. Only such lines are weighed. */
export function suspectAt(line: string): number {
  const at = line.search(WORDS);
  return at === -1 ? line.search(MARKS) : at;
}

const PASSED = [
  /^\s*(?:[✓✔√]|ok\b|PASS\b|--- PASS|=== RUN|(?:Compiling|Downloading|Downloaded|Checking|Collecting|Unpacking|Setting up)\b)/,
  /(?:\.\.\. ?ok| (?:PASSED|SKIPPED|XFAIL)(?: \(.*\))?(?: +\[ *\d+%\])?)$/,
];
/** A sign's word in a place where it reports nothing wrong. */
const HARMLESS = [...PASSED, /^\s*(?:at |File "|[\w@./-]+$(?<=\.\w{1,5}|\/))/];
const NOT_A_SIGN =
  /\b(?:0|no) (?:errors?|fail\w*)|(?:errors?|fail\w*)[:= ] ?0\b|default|-W[\w=-]+|[/_-](?:error|fail)\w*/gi;
const MILD = /\b(?:warn(?:ing)?|deprecat\w+|debug|info|notice|retrying|ignored)\b/i;

/** What a compiler, a test runner or the system says when it gives up. */
const CAUSE = [
  /\berror(?: [A-Z]+\d+|\[\w+\]):|\d:? +(?:fatal )?error\b[: ]|^(?:error|fatal):|^FATAL|^npm (?:ERR!|error)|^E: /,
  /Assertion\w*Error|^E {2}|\bpanic(?::|ked)|\b[Aa]ssert(?:ion)?\b.{0,200}fail/,
  /^\s*(?:--- )?FAIL(?:ED|URE)?\b|\bFAILED\b|^\s*not ok\b|^\s*[✗✘✖×●]|^\s*Failure\/Error/,
  /command not found|: not found|unbound variable|undefined reference|\bkilled\b|segmentation fault|out of memory|no space left|\*\*\* |^CONFLICT/i,
];
/** As often the cause, but programs also log these and go on. */
const ERROR =
  /\b(?:error|fatal):|^\[ERROR\]|(?:Error|Exception)(?::| \[|$)|^Caused by|no such file|permission denied/i;

export const LIKELY = 2.5;

/** A wrapper, such as make or npm, says only that something else has failed. */
export const SECOND_HAND =
  /\*\*\* .*Error \d+$|exit(?:ed with)? (?:code|status)|^npm (?:ERR!|error)|ELIFECYCLE/;

export function reportsSuccess(line: string): boolean {
  return PASSED.some((sign) => sign.test(line));
}

/** Where the report around a failure has ended, in either direction. */
export function endsReport(line: string): boolean {
  return reportsSuccess(line) || /= (?:warnings summary|short test summary info) =/.test(line);
}

/** Lines that differ only in their numbers have one shape. */
export function shapeOf(line: string): string {
  return line.replace(/\d[\da-f]*/g, '0');
}

/** How strongly a suspect line speaks of a failure, from 0 to 3. */
export function weightOf(line: string): number {
  if (HARMLESS.some((sign) => sign.test(line))) return 0;
  const rest = line.replace(NOT_A_SIGN, '');
  const at = suspectAt(rest);
  if (at === -1) return 0;
  const weight = CAUSE.some((sign) => sign.test(line)) ? 3 : ERROR.test(line) ? LIKELY : 1.5;
  return MILD.test(weight >= LIKELY ? rest.slice(0, at) : rest) ? 0.5 : weight;
}

/** The runner's headings for what follows the script. Nothing there made the script fail. */
export const AFTER_THE_SCRIPT =
  /^(?:Running after[_ ]script|Uploading artifacts for failed job|Saving cache for failed job|Cleaning up (?:project directory and )?file based variables)/;

/** The script passed, so what fails from here on fails the job. */
const FINAL_UPLOAD = 'Uploading artifacts for successful job$';
export const SCRIPT_RUNS = new RegExp(`^(?:Executing "step_script"|${FINAL_UPLOAD})`);
export const COMMAND = new RegExp(`^(?:\\$ |${FINAL_UPLOAD})`);

export const VERDICT = /^(?:ERROR: Job failed|WARNING: step_script could not run to completion)/;

/** Find, in text that is not decoded yet, every line that the signs above apply to. As one they take twice as long. */
export const NOTABLE = [
  new RegExp(WORDS, 'gi'),
  new RegExp(
    asBytes([MARKS, AFTER_THE_SCRIPT, SCRIPT_RUNS, COMMAND].map(({ source }) => source).join('|')),
    'gm',
  ),
];
