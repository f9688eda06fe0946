/** Finds the few lines that are worth weighing. Every sign below holds one of these. */
export const SUSPECT =
  /err(?:or|no|!)|fail|fatal|panic|exception|traceback|assert|expected|denied|refused|not found|no such|cannot|can't|could ?n[o']t|unable|undefined|unbound|missing|invalid|killed|abort|fault|timed? ?out|out of memory|no space|conflict|unauthorized|forbidden|exceed|mismatch|not ok|caused by|\*\*\*|[✗✘✖×●]|^E {2}|:\d+:\d+: /i;

/** A sign's word in a place where it reports nothing wrong. */
const HARMLESS = [
  /^\s*(?:[✓✔√]|ok\b|PASS\b|--- PASS|=== RUN|(?:Compiling|Downloading|Downloaded|Checking|Collecting|Unpacking|Setting up)\b)/,
  /(?:\.\.\. ?ok| PASSED(?: +\[ *\d+%\])?)$/,
  /^\s*(?:at |File ")/,
];
const NOT_A_SIGN =
  /\b(?:0|no) (?:errors?|fail\w*)|(?:errors?|fail\w*)[:=] ?0\b|default|-W[\w=-]+|[/_-](?:error|fail)\w*/gi;
const MILD = /\b(?:warn(?:ing)?|deprecat\w+|debug|info|notice|retrying|ignored)\b/i;

/** What a compiler, a test runner or the system says when it gives up. */
const CAUSE = [
  /\b(?:error|fatal)(?: error| [A-Z]+\d+|\[\w+\])?:|\d+:\d+ +error\b|^\[ERROR\]|^npm (?:ERR!|error)|^E: /i,
  /\b\w+(?:Error|Exception)(?::| \[|$)|^E {2}|\bpanic(?::|ked)|^Caused by|\bassert(?:ion)?\b.{0,200}fail/,
  /^\s*(?:--- )?FAIL(?:ED|URE)?\b|\bFAILED\b|^\s*not ok\b|^\s*[✗✘✖×●]|^Failure\/Error/,
  /command not found|: not found|no such file|permission denied|unbound variable|undefined reference|\bkilled\b|segmentation fault|out of memory|no space left|\*\*\* |^CONFLICT/i,
];

/** How strongly a suspect line speaks of a failure: 0 not at all, 3 as a cause does. */
export function weightOf(line: string): number {
  if (HARMLESS.some((sign) => sign.test(line))) return 0;
  const rest = line.replace(NOT_A_SIGN, '');
  const at = rest.search(SUSPECT);
  if (at === -1) return 0;
  const causes = CAUSE.some((sign) => sign.test(line));
  if (MILD.test(causes ? rest.slice(0, at) : rest)) return 0.5;
  return causes ? 3 : 1.5;
}

/** The runner's headings for what follows the script. Nothing there made the script fail. */
export const AFTER_THE_SCRIPT =
  /^(?:Running after[_ ]script|Uploading artifacts for failed job|Saving cache for failed job|Cleaning up (?:project directory and )?file based variables)/;

export const VERDICT = /^(?:ERROR: Job failed|WARNING: step_script could not run to completion)/;
