// Usage: node --import tsx bench/false-alarms.ts DIRECTORY...
// Lists everything that the built-in guardrails would mask in the directories' text files.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { lineNumber } from '../src/guardrails/findings.ts';
import { findingsIn } from '../src/guardrails/masking.ts';
import { createScanner } from '../src/guardrails/scanner.ts';

const directories = process.argv.slice(2);
if (directories.length === 0) {
  console.error('Name one or more directories of source code or prose.');
  process.exit(2);
}

const scan = createScanner([], []);
const seen = new Set<string>();

function* distinctTextFiles(directory: string): Generator<{ path: string; bytes: Buffer }> {
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) yield* distinctTextFiles(path);
    if (!entry.isFile()) continue;
    const bytes = readFileSync(path);
    if (bytes.includes(0) || !isUtf8(bytes)) continue;
    const digest = createHash('sha256').update(bytes).digest('hex');
    if (seen.has(digest)) continue;
    seen.add(digest);
    yield { path, bytes };
  }
}

function measure(directory: string): Record<string, string | number> {
  const total = { files: 0, megabytes: 0, secrets: 0, hidden: 0, onlyInFragments: 0, ms: 0 };
  for (const { path, bytes } of distinctTextFiles(directory)) {
    const text = bytes.toString();
    const started = performance.now();
    const secrets = scan(text, 'plain');
    const findings = [...(findingsIn(text, secrets) ?? [])].filter((each) => each !== undefined);
    total.ms += performance.now() - started;
    total.files++;
    total.megabytes += bytes.length / 1e6;
    total.onlyInFragments += scan(text, 'fragment').length - secrets.length;
    for (const { start, end, marker, secret } of findings) {
      total[secret ? 'secrets' : 'hidden']++;
      const context = text.slice(Math.max(0, start - 30), Math.min(end, start + 40) + 10);
      console.log(`${marker} ${path}:${lineNumber(text, start)} ${JSON.stringify(context)}`);
    }
  }
  const { megabytes, ms, ...counts } = total;
  return {
    directory,
    MB: Number(megabytes.toFixed(1)),
    ...counts,
    'hits per MB': Number(((total.secrets + total.hidden) / megabytes).toFixed(3)),
    'ms per MB': Number((ms / megabytes).toFixed(2)),
  };
}

console.table(directories.map(measure));
