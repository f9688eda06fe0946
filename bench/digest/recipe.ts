import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runnerLog } from '../../sandbox/gitlab/delivery/runner-log.ts';

/** A job that fails for real. */
export interface Recipe {
  name: string;
  /** The programs it runs, beside Node and a shell. */
  needs?: string[];
  files?: Record<string, string>;
  command: string;
  /** Model-labelled: what a reader must see, all of it, to know what to fix. */
  cause: string[];
}

const MODULES = fileURLToPath(new URL('../../node_modules', import.meta.url));

export function times(count: number, line: (index: number) => string): string {
  return `${Array.from({ length: count }, (_, index) => line(index)).join('\n')}\n`;
}

const TOPICS = [
  'returns an error for',
  'fails fast on',
  'rejects invalid',
  'logs the exception of',
  'accepts',
  'retries a timed out',
];
const THINGS = ['cart', 'order', 'coupon', 'refund', 'invoice', 'address', 'session'];

/** A passing test's title, often with an alarming word in it. */
export function title(index: number): string {
  return `${TOPICS[index % TOPICS.length]} ${THINGS[index % THINGS.length]} ${index}`;
}

export function snake(index: number): string {
  return title(index).replaceAll(' ', '_');
}

/** Commands that succeed, print much, and mention errors. */
const NOISE = {
  'noise/warnings.c': times(150, (i) => `int parse_error_${i}(int code) { int unused_${i}; return code; }`),
  'noise/smoke.mjs': `import test from 'node:test';\n${times(400, (i) => `test('${title(i)}', () => { if (${i} % 40 === 0) console.error(new Error('payment ${i} declined')); });`)}`,
};
const BEFORE = [
  'tar -cvf /dev/null node_modules/zod/ node_modules/fastify/ node_modules/undici/',
  'gcc -Wall -fdiagnostics-color=always -fsyntax-only noise/warnings.c',
  'node --test-reporter=spec noise/smoke.mjs',
];
const AFTER = 'ls -lR node_modules/fastify/lib/; cat coverage/summary.txt; git describe; true';

function run(command: string, folder: string): { output: string; exitCode: number } {
  const script = `exec 2>&1; PATH="$PWD/node_modules/.bin:$PATH"; export FORCE_COLOR=1 CI=true GIT_CEILING_DIRECTORIES="$PWD/.."; unset NO_COLOR; set -eo pipefail\n${command}\nexit`;
  const { stdout, status } = spawnSync('bash', ['-c', script], {
    cwd: folder,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  return {
    output: stdout
      .replaceAll(folder, '/builds/acme/shop')
      .replaceAll(MODULES, '/builds/acme/shop/node_modules'),
    exitCode: status ?? 137,
  };
}

function inFolder<Result>(files: Record<string, string>, work: (folder: string) => Result): Result {
  const folder = mkdtempSync(join(tmpdir(), 'digest-'));
  try {
    symlinkSync(MODULES, join(folder, 'node_modules'));
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
    return work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function missingPrograms(recipes: readonly Recipe[]): string[] {
  const programs = new Set(['gcc', 'git', ...recipes.flatMap(({ needs = [] }) => needs)]);
  return [...programs].filter((program) => spawnSync('bash', ['-c', `command -v ${program}`]).status !== 0);
}

/** Runs the noise once, and gives a function that runs a recipe and wraps it all as the runner does. */
export function logMaker(): (recipe: Recipe, timestamps: boolean) => string {
  const echoed = (command: string): string => `\x1b[32;1m$ ${command}\x1b[0;m\n`;
  const { before, after } = inFolder(NOISE, (folder) => ({
    before: BEFORE.map((command) => echoed(command) + run(command, folder).output).join(''),
    after: echoed(AFTER) + run(`set +e; ${AFTER}`, folder).output,
  }));
  return ({ name, files = {}, command }, timestamps) => {
    const { output, exitCode } = inFolder(files, (folder) => run(command, folder));
    if (exitCode === 0) throw new Error(`The recipe "${name}" did not fail:\n${output.slice(-2000)}`);
    return runnerLog(before + echoed(command) + output, {
      command: 'cd .',
      exitCode,
      timestamps,
      afterScript: after,
    });
  };
}
