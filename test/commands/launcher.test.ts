import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { VERSION } from '../../src/config/version.ts';
import { folderWith, PROGRAM } from './support.ts';

const DOCKERFILE = readFileSync('Dockerfile', 'utf8');
/** An older Node takes compiled code only under the heap sizes with which it was made. */
const isImageNode = DOCKERFILE.includes(`FROM node:${parseInt(process.versions.node)}-`);
const NODE_OPTIONS = isImageNode ? /^ENV NODE_OPTIONS="(.*)"$/m.exec(DOCKERFILE)![1] : '';
/** Prints what V8 made of the compiled code that it was given. */
const SPY = `
  const { Script } = require('node:vm');
  const run = Script.prototype.runInThisContext;
  Script.prototype.runInThisContext = function () {
    console.log('rejected:', this.cachedDataRejected);
    return run.call(this);
  };`;

test.each([
  ['takes the compiled code, under the flags of the image', () => {}, false],
  ['runs without compiled code', (cache: string) => rmSync(cache), undefined],
  ['runs if the compiled code is of no use', (cache: string) => writeFileSync(cache, 'x'.repeat(999)), true],
])('the built program %s', (_, change, rejected) => {
  const cwd = folderWith({ 'package.json': '{"type":"module"}', 'spy.cjs': SPY });
  cpSync(dirname(PROGRAM), cwd, { recursive: true });
  change(
    join(
      cwd,
      readdirSync(cwd).find((name) => name.includes(process.version))!,
    ),
  );
  const out = execFileSync(process.execPath, ['--require', './spy.cjs', 'main.js', '--version'], {
    cwd,
    env: { NODE_OPTIONS },
  });
  expect(String(out)).toBe(`rejected: ${rejected}\n${VERSION}\n`);
});
