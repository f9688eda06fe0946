// `npm run docs`: rewrites the files that are made from the code.
import { writeFileSync } from 'node:fs';
import { generatedFiles } from './generated.ts';

for (const [path, text] of Object.entries(generatedFiles())) writeFileSync(path, text);
