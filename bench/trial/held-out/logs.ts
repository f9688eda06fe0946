import { type JobSpec, runnerLog } from '../../../sandbox/gitlab/delivery/setup.ts';
import { nth } from './team.ts';

const lines = (count: number, line: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('');

const PACKAGES = [
  'pytest',
  'pluggy',
  'iniconfig',
  'packaging',
  'coverage',
  'anyio',
  'certifi',
  'idna',
  'trustme',
  'cryptography',
  'cffi',
  'mypy',
  'ruff',
];
const SUBJECTS = ['basic', 'config', 'encoding', 'headers', 'streams', 'timeouts', 'utils'];
const CASES = [
  'defaults',
  'empty_input',
  'raises_error',
  'unicode',
  'failed_lookup',
  'round_trip',
  'repr',
  'close_twice',
  'large_value',
];

export const INSTALL = lines(PACKAGES.length, (index) => {
  const name = nth(PACKAGES, index);
  return `Collecting ${name}\n  Downloading ${name}-${1 + (index % 8)}.${index}.0-py3-none-any.whl (${40 + index * 17} kB)`;
});

export const testLines = (count: number): string =>
  lines(count, (index) => {
    const file = nth(SUBJECTS, Math.floor((index * SUBJECTS.length) / count));
    const result = index % 97 === 50 ? '\x1b[33mSKIPPED\x1b[0m (needs network)' : '\x1b[32mPASSED\x1b[0m';
    return `tests/test_${file}.py::test_${nth(CASES, index)}[case${index}] ${result} [${String(Math.floor(((index + 1) * 100) / count)).padStart(3)}%]`;
  });

const banner = (text: string): string => `${'='.repeat(28)} ${text} ${'='.repeat(28)}\n`;

/** A verbose run of 1,800 tests, where at most one fails. */
export function pytest(failure?: { test: string; trace: string }): string {
  const warnings = lines(
    90,
    (index) =>
      `tests/test_${nth(SUBJECTS, index)}.py:${20 + index * 3}\n  ResourceWarning: unclosed <socket.socket fd=${11 + index}, family=2, type=1>\n`,
  );
  return [
    INSTALL,
    banner('test session starts'),
    testLines(1800),
    failure &&
      `${failure.test} \x1b[31mFAILED\x1b[0m [100%]\n${banner('FAILURES')}______ ${failure.test.split('::')[1]} ______\n\n${failure.trace}\n`,
    banner('warnings summary'),
    warnings,
    failure && `${banner('short test summary info')}FAILED ${failure.test}\n`,
    banner(`${failure ? '1 failed, ' : ''}1781 passed, 19 skipped, 90 warnings in 84.12s`),
  ].join('');
}

const log = (command: string, output: string, exitCode: number): string =>
  runnerLog(output, { command, exitCode }).replaceAll('node:22', 'python:3.12').replaceAll('acme/shop/', '');

export const passed = (name: string, command = 'pytest -v', output = pytest()): JobSpec => ({
  name,
  log: log(command, output, 0),
});

export const failed = (name: string, output: string, command = 'pytest -v'): JobSpec => ({
  name,
  status: 'failed',
  log: log(command, output, 1),
});

export const LINT = passed('lint', 'ruff check .', `${INSTALL}All checks passed!`);
export const GREEN = [LINT, passed('test-3.11'), passed('test-3.12')];
