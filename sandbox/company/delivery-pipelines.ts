import { addPipeline, type JobSpec, runnerLog } from '../gitlab/delivery/setup.ts';
import type { TestCase } from '../gitlab/delivery/types.ts';
import type { StandInGitLab } from '../gitlab/server.ts';

const INSTALL = Array.from(
  { length: 3000 },
  (_, index) =>
    `npm http fetch GET 200 https://registry.example.com/package-${index} ${20 + (index % 90)}ms (cache miss)\n`,
).join('');

const PASSING: TestCase[] = [
  { classname: 'test/cart.test.ts', name: 'adds up quantities', execution_time: 0.002 },
  { classname: 'test/checkout.test.ts', name: 'charges shipping on a small order', execution_time: 0.001 },
];

const FAILURE = `AssertionError: expected NaN to be 1200 // Object.is equality

- Expected
+ Received

- 1200
+ NaN

 ❯ test/discounts.test.ts:5:39`;

const FAILED_RUN = `
 RUN  v3.2.4 /builds/acme/shop

 ✓ test/cart.test.ts (1 test) 2ms
 ✓ test/checkout.test.ts (1 test) 1ms
 ❯ test/discounts.test.ts (1 test | 1 failed) 6ms

⎯⎯⎯⎯⎯⎯⎯ Failed Tests 1 ⎯⎯⎯⎯⎯⎯⎯

\x1b[41m FAIL \x1b[49m test/discounts.test.ts > ignores an unknown code
${FAILURE}

 Test Files  1 failed | 2 passed (3)
      Tests  1 failed | 2 passed (3)
`;

const passes = (name: string, stage: string, output: string): JobSpec => ({
  name,
  stage,
  log: runnerLog(output, { command: `npm run ${name}` }),
});

export async function seedPipelines(gitlab: StandInGitLab): Promise<void> {
  const [build, lint] = [passes('build', 'build', '> tsc'), passes('lint', 'test', '> eslint src')];
  await addPipeline(gitlab, 'acme/shop', {
    user: 'alice',
    jobs: [
      { ...build, artifacts: { 'dist/manifest.json': '{"entry":"checkout.js","bytes":1843}\n' } },
      lint,
      { ...passes('test', 'test', '      Tests  2 passed (2)'), tests: PASSING },
      { ...passes('deploy-staging', 'deploy', 'Deployed to staging'), environment: 'staging' },
      { name: 'deploy-production', stage: 'deploy', status: 'manual', environment: 'production' },
    ],
  });
  await addPipeline(gitlab, 'acme/shop', {
    ref: 'discount-codes',
    user: 'bob',
    jobs: [
      build,
      lint,
      {
        name: 'test',
        status: 'failed',
        log: runnerLog(INSTALL + FAILED_RUN, { exitCode: 1 }),
        tests: [
          ...PASSING,
          {
            classname: 'test/discounts.test.ts',
            name: 'ignores an unknown code',
            status: 'failed',
            execution_time: 0.006,
            system_output: FAILURE,
          },
        ],
        artifacts: { 'coverage/summary.txt': 'Statements: 91.3%\nBranches: 75%\n' },
      },
    ],
    bridges: [{ name: 'browser-tests', downstream: { jobs: [passes('smoke', 'test', '3 passed (4.1s)')] } }],
  });
}
