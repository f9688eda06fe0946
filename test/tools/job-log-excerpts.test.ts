import { beforeAll, describe, expect, test } from 'vitest';
import { runnerLog } from '../../sandbox/gitlab/delivery/setup.ts';
import { useStack } from '../support/stack.ts';
import { type CiProject, ciProject, lines, SECRET } from './pipelines-fixture.ts';

const stack = useStack({ company: false });
let ci: CiProject;

beforeAll(async () => {
  ci = await ciProject(stack, 'logs');
});

async function read(output: string, args = {}) {
  const { job } = await ci.addJob({ log: runnerLog(lines(300) + output, { exitCode: 1 }) });
  return stack.ok('get_job_log', { project: ci.project, job, ...args });
}

const CAUSED_BY_WARNINGS = {
  eslint: [
    `/builds/shop/src/cart.ts
  12:7  warning  'total' is assigned a value but never used  no-unused-vars

✖ 1 problem (0 errors, 1 warning)

ESLint found too many warnings (maximum: 0).`,
    ['src/cart.ts', "'total' is assigned", 'too many warnings'],
  ],
  'eslint, with an error below a warning': [
    `/builds/shop/src/cart.ts
   3:1  warning  Unexpected console statement  no-console
  12:7  error    'total' is not defined        no-undef

✖ 2 problems (1 error, 1 warning)`,
    ['src/cart.ts', "'total' is not defined"],
  ],
  'eslint, with an error alone': [
    `/builds/shop/src/cart.ts
  12:7  error  'total' is not defined  no-undef

✖ 1 problem (1 error, 0 warnings)`,
    ['src/cart.ts', "'total' is not defined"],
  ],
  javac: [
    `src/Cart.java:12: warning: [unchecked] unchecked conversion
        List<Item> items = raw;
                           ^
error: warnings found and -Werror specified
1 error
1 warning`,
    ['Cart.java:12', '-Werror'],
  ],
  sphinx: [
    `docs/cart.rst:12: WARNING: undefined label: 'checkout'
${lines(12, (index) => `writing output... [${index * 8}%] page${index}`)}build finished with problems, 1 warning (with warnings treated as errors).
make: *** [Makefile:20: html] Error 1`,
    ['undefined label'],
  ],
  maven: [
    `[INFO] Compiling 12 source files
[WARNING] /builds/shop/src/Cart.java:[12,8] found raw type: java.util.List
[INFO] 1 warning
[INFO] -------------------------------------------------------------
[ERROR] COMPILATION ERROR :
[INFO] -------------------------------------------------------------
[ERROR] warnings found and -Werror specified
[INFO] BUILD FAILURE`,
    ['found raw type', '-Werror'],
  ],
  'a test about a warning': [
    `  ● cart › tells of low stock

    expect(received).toBe(expected)

    Expected: "Warning: 2 left"
    Received: "Sold out"

      at Object.<anonymous> (src/cart.test.ts:12:20)
${lines(20, (index) => `PASS src/other${index}.test.ts`)}Tests: 1 failed, 20 passed, 21 total`,
    ['2 left', 'Sold out', 'cart.test.ts:12'],
  ],
} as const;

describe('the excerpt', () => {
  test.each(Object.entries(CAUSED_BY_WARNINGS))(
    'shows the cause and its place: %s',
    async (_, [log, wanted]) => {
      const text = await read(log);
      expect(
        wanted.filter((words) => !text.includes(words)),
        text,
      ).toEqual([]);
    },
  );

  test('names failed tests that differ only in a number, or counts them', async () => {
    const codes = [400, 401, 403, 404, 500];
    const text = await read(
      lines(5, (index) => `FAILED tests/test_api.py::test_status_${codes[index]} - AssertionError`),
    );
    const isNamed = codes.every((code) => text.includes(`test_status_${code}`));
    expect(isNamed || /\b(?:5 times|[34] more)/.test(text), text).toBe(true);
  });

  test('shows the same compiler error at each of a few lines', async () => {
    const places = [12, 48, 97];
    const text = await read(
      lines(3, (index) => `src/cart.ts(${places[index]},5): error TS2532: Object is possibly 'undefined'.`),
    );
    expect(
      places.filter((line) => !text.includes(`cart.ts(${line},`)),
      text,
    ).toEqual([]);
  });

  test('shows both sides of a diff that differ only in numbers', async () => {
    const text = await read(`AssertionError: expected totals to be equal
-   "grandTotalInCents": 1200,
+   "grandTotalInCents": 1250,`);
    expect(text).toMatch(/1200[^]*1250/);
  });
});

test('a search shows two masked lines after each of the first three matches, and counts only matches', async () => {
  const text = await read(
    lines(4, (index) => `Coverage\nnext${index} ${SECRET}\nthen${index}\nfar${index}`),
    { search: 'coverage' },
  );
  expect(text.match(/(?:next|then|far)\d/g)).toEqual(['next0', 'then0', 'next1', 'then1', 'next2', 'then2']);
  expect(text).toMatch(/^match\w*: 4\b/m);
  expect(text).not.toContain(SECRET);
});

test('a search prefers the typed letter case, and counts the rest', async () => {
  const log = `${lines(200, (index) => `test_failed_login_${index} ok`)}test_cart FAILED\n`;
  const exact = await read(log, { search: 'FAILED' });
  expect([exact.includes('test_cart'), exact.includes('login')]).toEqual([true, false]);
  expect(exact).toMatch(/20\d in another letter case/);
  expect(await read(log, { search: 'Failed_Login' })).toMatch(/login_0[^]*Call again with from/);
});
