// `npm start`: the built program, after starting the sandbox when no GitLab is configured.
import { existsSync, readFileSync } from 'node:fs';
import { parse } from 'dotenv';

const [command = 'serve', ...rest] = process.argv.slice(2);
const environment = {
  ...(existsSync('.env') ? parse(new TextDecoder().decode(readFileSync('.env'))) : {}),
  ...process.env,
};
const wantsSandbox =
  !environment.GITLAB_URL?.trim() &&
  ['serve', 'stdio'].includes(command) &&
  !rest.some((arg) => /^--?h/.test(arg));

let demo;
if (wantsSandbox) {
  const { tsImport } = await import('tsx/esm/api');
  const { startDemo } = await tsImport('../sandbox/demo.ts', import.meta.url);
  demo = await startDemo(environment, command === 'serve');
  Object.assign(process.env, demo.settings);
}
await import('../dist/main.js');
await demo?.close();
