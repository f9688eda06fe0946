#!/usr/bin/env node
// The built program's entry. It runs the bundle of main.ts, from the compiled code that the build made if that is there.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';

/** Set by scripts/build.js. It holds a hash of the bundle, since V8 would take another source of the same length for it. */
declare const BUNDLE_NAME: string;

type Bundle = (
  module: { exports?: typeof import('./main.ts') },
  require: NodeJS.Require,
  url: string,
) => void;

const filename = fileURLToPath(new URL(BUNDLE_NAME, import.meta.url));
const cache = `${filename}.${process.version}-${process.arch}.cache`;
const script = new Script(readFileSync(filename, 'latin1'), {
  filename,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
});
const bundle: Parameters<Bundle>[0] = {};
(script.runInThisContext() as Bundle)(bundle, createRequire(import.meta.url), import.meta.url);
await bundle.exports?.finished;
