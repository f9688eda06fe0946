// `npm run docs`: rewrites the files that are made from the code, and the replies in the manual's examples.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { generatedFiles } from './generated.ts';

for (const [path, text] of Object.entries(generatedFiles())) writeFileSync(path, text);

const examples = ['node_modules/vitest/vitest.mjs', 'run', 'test/examples.test.ts', '--update'];
process.exitCode = spawnSync(process.execPath, examples, { stdio: 'inherit' }).status ?? 1;
