import { type Recipe, snake, times, title } from './recipe.ts';

const GIT = 'git init -qb main . && git config user.name CI && git config user.email ci@example.com';

/** Written after the digest was finished. A change made to pass one of these calls for a new set. */
export const HELD_OUT_SET: Recipe[] = [
  {
    name: 'unittest: a wrong list, then a coverage-like report',
    needs: ['python3'],
    files: {
      'test_stock.py': `import unittest\nclass Stock(unittest.TestCase):\n${times(250, (i) => `    def test_${snake(i)}(self): pass`)}    def test_lists_sold_out(self):\n        self.assertEqual(sorted({"tea", "mug"}), ["mug", "pot"])\n`,
    },
    command:
      'python3 -m trace --count --summary -C cover --module unittest -v test_stock; python3 -m unittest -v test_stock || { wc -l cover/*; exit 1; }',
    cause: ['test_lists_sold_out', "['mug', 'tea'] != ['mug', 'pot']"],
  },
  {
    name: 'python: a chained exception after logged errors',
    needs: ['python3'],
    files: {
      'migrate.py':
        'import json, logging\nlogging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")\nfor n in range(400):\n    try: int("row%d" % n)\n    except ValueError: logging.exception("skipped row %d", n)\ntry: json.loads(\'{"pool": 5,}\')\nexcept ValueError as e: raise RuntimeError("settings.json is unreadable") from e\n',
    },
    command: 'python3 migrate.py',
    cause: ['settings.json is unreadable', 'JSONDecodeError'],
  },
  {
    name: 'pytest: a module that cannot be imported',
    needs: ['pytest'],
    files: {
      'test_a.py': 'import invoicing_rules\n',
      'test_b.py': `import warnings\n${times(80, (i) => `warnings.warn("${title(i)} is deprecated", DeprecationWarning)`)}def test_b(): pass\n`,
    },
    command: 'pytest --color=yes -p no:cacheprovider',
    cause: ["No module named 'invoicing_rules'"],
  },
  {
    name: 'cargo test: a panic, with a backtrace and more suites',
    needs: ['cargo'],
    files: {
      'Cargo.toml': '[package]\nname = "stock"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/lib.rs': `${times(150, (i) => `#[test] fn ${snake(i)}() {}`)}#[test] fn keeps_reserve() { assert_eq!(7u32.saturating_sub(9), 2, "reserve is wrong"); }\n`,
      'tests/api.rs': times(250, (i) => `#[test] fn ${snake(i)}() {}`),
    },
    command: 'RUST_BACKTRACE=full cargo test --offline --no-fail-fast --color always',
    cause: ['keeps_reserve', 'reserve is wrong', 'left: 0'],
  },
  {
    name: 'g++: a template error',
    needs: ['g++'],
    files: {
      'sort.cpp':
        '#include <algorithm>\n#include <vector>\nstruct Parcel { int grams; };\nint main() { std::vector<Parcel> all(3); std::sort(all.begin(), all.end()); }\n',
    },
    command: 'g++ -fdiagnostics-color=always -c sort.cpp',
    cause: ['no match for', 'operator<', 'Parcel'],
  },
  {
    name: 'java: a cause at the bottom of a deep stack',
    needs: ['java'],
    files: {
      'Boot.java':
        'public class Boot {\n  static void bean(int n) { if (n == 0) Integer.parseInt("80a"); try { bean(n - 1); } catch (RuntimeException e) { if (n % 10 != 0) throw e; throw new IllegalStateException("Error creating bean number " + n, e); } }\n  public static void main(String[] a) { bean(120); }\n}\n',
    },
    command: 'java Boot.java',
    cause: ['NumberFormatException: For input string: "80a"'],
  },
  {
    name: 'cmake: a package that is not installed',
    needs: ['cmake', 'make'],
    files: {
      'CMakeLists.txt':
        'cmake_minimum_required(VERSION 3.10)\nproject(shop C)\nfind_package(Barcodes REQUIRED)\n',
    },
    command: 'cmake -S . -B build || { cat build/CMakeCache.txt; exit 1; }',
    cause: ['CMakeLists.txt:3', 'FindBarcodes.cmake'],
  },
  {
    name: 'make -j: a missing header in one of many files',
    needs: ['make'],
    files: {
      Makefile:
        'all: $(patsubst %.c,%.o,$(wildcard *.c))\nCFLAGS = -Wall -Wextra -Werror=implicit-function-declaration\n',
      ...Object.fromEntries(
        Array.from({ length: 60 }, (_, i) => [`m${i}.c`, `int error_code${i}(int spare) { return 0; }\n`]),
      ),
      'm2.c': '#include <ledger.h>\n',
    },
    command: 'make -k -j2',
    cause: ['ledger.h: No such file or directory'],
  },
  {
    name: 'git: a merge conflict among many files',
    command: `${GIT}; for n in $(seq 150); do seq 20 > part$n.txt; done; echo 1 > VERSION; git add part* VERSION; git commit -qm a; git branch next; sed -i 1s/1/a/ part*; echo 2 > VERSION; git commit -qam b; git switch -q next; sed -i 20s/20/z/ part*; echo 3 > VERSION; git commit -qam c; git merge main`,
    cause: ['Merge conflict in VERSION'],
  },
  {
    name: 'sqlite: a migration that breaks a constraint and goes on',
    needs: ['sqlite3'],
    files: {
      'seed.sql': `create table users(email text unique);\n${times(500, (i) => `insert into users values('user${i === 140 ? 7 : i}@example.com');`)}`,
    },
    command: 'sqlite3 -echo shop.db < seed.sql',
    cause: ['UNIQUE constraint failed: users.email'],
  },
  {
    name: 'npm run: a module that is not there',
    files: {
      'package.json':
        '{"name":"shop","scripts":{"prebuild":"find node_modules/zod/ -name \'*.js\'","build":"node build.mjs"}}',
      'build.mjs': "import './plugins/sitemap.mjs';\n",
    },
    command: 'npm run build --offline --cache cache',
    cause: ['Cannot find module', 'plugins/sitemap.mjs'],
  },
  {
    name: 'vitest: every test passes, but a promise is rejected',
    files: {
      'mail.test.js': `import { test } from 'vitest';\ntest('sends', async () => { Promise.reject(new RangeError('no template for locale nb')); await new Promise((go) => setTimeout(go, 20)); });\n${times(200, (i) => `test('${title(i)}', () => {});`)}`,
    },
    command: 'vitest run --reporter=verbose --no-cache || { ls -l node_modules/; exit 1; }',
    cause: ['no template for locale nb'],
  },
  {
    name: 'oxlint: one error among warnings',
    files: {
      'src/shop.js': times(120, (i) =>
        i === 50 ? 'export function pay() { debugger; }' : `const spare${i} = ${i};`,
      ),
    },
    command: 'oxlint -D no-debugger src',
    cause: ['no-debugger', 'src/shop.js:51'],
  },
  {
    name: 'a sanitizer: a write past a buffer',
    files: {
      'label.c':
        '#include <stdlib.h>\n#include <string.h>\nvoid print_label(char *to) { strcpy(to, "a rather long name"); }\nint main(void) { print_label(malloc(8)); }\n',
    },
    command: 'gcc -g -fsanitize=address label.c -o label && ./label',
    cause: ['heap-buffer-overflow', 'print_label'],
  },
  {
    name: 'sha256sum: one bad file of many',
    command:
      'for n in $(seq 400); do echo $n > asset$n.bin; done; sha256sum asset*.bin > SUMS; echo x >> asset217.bin; sha256sum -c SUMS',
    cause: ['asset217.bin: FAILED'],
  },
  {
    name: 'shell: a check that reports in its own words, and exits later',
    files: {
      'budget.sh':
        'status=0\nfor n in $(seq 300); do\n  size=$((n == 90 ? 412 : 100 + n % 50))\n  if [ $size -gt 250 ]; then echo "chunk-$n.js is $size kB, over its budget of 250 kB"; status=1; else echo "chunk-$n.js $size kB"; fi\ndone\nexit $status\n',
    },
    command: 'bash budget.sh',
    cause: ['chunk-90.js is 412 kB'],
  },
  {
    name: 'perl: a syntax slip under prove',
    needs: ['prove'],
    files: {
      't/a.t': 'use strict; use Test::More;\nmy $total = 1;\nis($totl, 1);\ndone_testing;\n',
      't/b.t': `use Test::More;\n${times(300, (i) => `pass('${title(i)}');`)}done_testing;\n`,
    },
    command: 'prove -v',
    cause: ['Global symbol "$totl"'],
  },
  {
    name: 'timeout: a step that hangs',
    files: {
      'wait.sh':
        'seq -f "warming cache %g" 2000\nwhile true; do echo "waiting for the lock on orders.db"; sleep 0.01; done\n',
    },
    command: 'timeout 1 bash wait.sh',
    cause: ['waiting for the lock on orders.db', 'exit code 124'],
  },
  {
    name: 'tsc: a missing export, and all that follows from it',
    files: {
      'tsconfig.json': '{"compilerOptions":{"strict":true,"noEmit":true,"types":[]},"include":["src"]}',
      'src/money.ts': 'export const formatPrice = String;\n',
      ...Object.fromEntries(
        Array.from({ length: 80 }, (_, i) => [
          `src/view${i}.ts`,
          "import { formatMoney } from './money';\nexport const text = formatMoney(1);\n",
        ]),
      ),
    },
    command: 'tsc --pretty',
    cause: ["has no exported member 'formatMoney'"],
  },
  {
    name: 'jq: bad JSON in a traced script',
    needs: ['jq'],
    files: { 'release.json': '{"version": "1.2.0" "notes": []}\n' },
    command: 'set -x; for n in $(seq 300); do test -d . ; done; jq -r .version release.json',
    cause: ['Expected separator between values', 'release.json'],
  },
];
