import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';

/** Compiles an operator's pattern to run in linear time. The engine loads on first use. */
export function compilePattern(pattern: string): RE2JS {
  const engine = createRequire(import.meta.url)('re2js') as { RE2JS: typeof RE2JS };
  return engine.RE2JS.compile(pattern);
}
