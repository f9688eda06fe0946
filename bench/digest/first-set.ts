import { type Recipe, snake, times, title } from './recipe.ts';

/** The logs that the digest was written against. */
export const FIRST_SET: Recipe[] = [
  {
    name: 'tsc: a wrong type, before a long file list',
    files: {
      'tsconfig.json':
        '{"compilerOptions":{"strict":true,"noEmit":true,"types":["node"],"skipLibCheck":true},"include":["src"]}',
      'src/cart.ts':
        'export function total(prices: number[]): number {\n  return prices.map(String).join();\n}\n',
    },
    command: 'tsc --pretty --listFiles',
    cause: ["Type 'string' is not assignable to type 'number'", 'src/cart.ts'],
  },
  {
    name: 'vitest: one assertion among tests that log errors',
    files: {
      'cart.test.js': `import { test, expect } from 'vitest';\n${times(300, (i) =>
        i === 120
          ? "test('rounds the total', () => { expect(Math.round(1049.5)).toBe(1049); });"
          : `test('${title(i)}', () => { if (${i} % 9 === 0) console.error('Error: ${title(i)} was refused'); });`,
      )}`,
    },
    command: 'vitest run --reporter=verbose --no-cache',
    cause: ['expected 1050 to be 1049', 'rounds the total'],
  },
  {
    name: 'pytest: a KeyError, with captured logs',
    needs: ['pytest'],
    files: {
      'test_shop.py': `import logging\n${times(300, (i) => `def test_${snake(i)}(): pass`)}def test_currency():\n    for n in range(200): logging.warning("rate %d is stale", n)\n    assert {"EUR": 1}["CHF"] == 1\n`,
    },
    command: 'pytest -v --color=yes -p no:cacheprovider',
    cause: ["KeyError: 'CHF'", 'test_currency'],
  },
  {
    name: 'gcc: one error among warnings',
    files: {
      'cart.c': times(200, (i) =>
        i === 60
          ? 'int total(void) { return subtotal + 1; }'
          : `int f${i}(void) { int spare${i}; return 0; }`,
      ),
    },
    command: 'gcc -Wall -fdiagnostics-color=always -c cart.c',
    cause: ['subtotal', 'undeclared', 'cart.c:61'],
  },
  {
    name: 'make -k: a link error, then other targets',
    needs: ['make'],
    files: {
      Makefile: `all: shop ${times(120, (i) => `doc${i}`).replaceAll('\n', ' ')}\nshop: main.c\n\tgcc main.c -o shop\ndoc%:\n\techo "rendering $@" > $@.txt\n`,
      'main.c': 'int vat_rate(void);\nint main(void) { return vat_rate(); }\n',
    },
    command: 'make -k',
    cause: ['undefined reference to', 'vat_rate'],
  },
  {
    name: 'npm: a lock file that is out of date',
    files: {
      'app/package.json': '{"name":"shop","version":"1.0.0","dependencies":{"money":"file:../money"}}',
      'app/package-lock.json':
        '{"name":"shop","version":"1.0.0","lockfileVersion":3,"packages":{"":{"name":"shop","version":"1.0.0"}}}',
      'money/package.json': '{"name":"money","version":"2.0.0"}',
    },
    command: 'cd app && npm ci --offline --no-audit --cache ../cache',
    cause: ['Missing: money@2.0.0 from lock file'],
  },
  {
    name: 'cargo: a moved value among warnings',
    needs: ['cargo'],
    files: {
      'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/main.rs': `${times(80, (i) => `fn f${i}() { let spare${i} = 1; }`)}fn main() { let cart = vec![1]; drop(cart); println!("{:?}", cart); }\n${times(80, (i) => `fn g${i}() { let mut other${i} = 1; }`)}`,
    },
    command: 'cargo check --offline --color always',
    cause: ['borrow of moved value: `cart`', 'src/main.rs:81'],
  },
  {
    name: 'javac: an unknown symbol',
    needs: ['javac'],
    files: {
      'Shop.java': `import java.util.*;\nclass Shop {\n  int total() { return new ArrayList<String>().lenght(); }\n${times(90, (i) => `  List f${i}() { return null; }`)}}\n`,
    },
    command: 'javac -Xlint:all -verbose Shop.java',
    cause: ['cannot find symbol', 'lenght'],
  },
  {
    name: 'shell: an unset variable, then a clean-up trap',
    files: {
      'deploy.sh':
        'set -eu\nmkdir out\ntrap "rm -rv out" EXIT\nfor n in $(seq 200); do touch out/page$n.html; done\necho "to $TARGET_BUCKET"\n',
    },
    command: 'bash deploy.sh',
    cause: ['TARGET_BUCKET: unbound variable'],
  },
  {
    name: 'a process that is killed',
    files: {
      'index.js':
        "for (let n = 0; n < 3000; n++) require('fs').writeSync(1, `indexed product ${n}\\n`);\nprocess.kill(process.pid, 'SIGKILL');\n",
    },
    command: 'node index.js',
    cause: ['Killed', 'exit code 137'],
  },
  {
    name: 'node: out of heap',
    files: { 'bundle.js': 'const all = [];\nfor (;;) all.push(new Array(1e5).fill(all.length));\n' },
    command: 'ulimit -c 0; node --max-old-space-size=40 bundle.js',
    cause: ['JavaScript heap out of memory'],
  },
  {
    name: 'node --test: a failure early in TAP output',
    files: {
      'shop.mjs': `import test from 'node:test';\nimport assert from 'node:assert';\n${times(300, (i) =>
        i === 30
          ? "test('adds shipping', () => assert.strictEqual(400 + 90, 499));"
          : `test('${title(i)}', () => {});`,
      )}`,
    },
    command: 'node --test-reporter=tap shop.mjs',
    cause: ['adds shipping', '490 !== 499'],
  },
];
