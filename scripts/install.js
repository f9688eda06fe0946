// Installs the dependencies unless those of this lockfile are already there.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const packagesOf = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).packages : {});
const installed = packagesOf('node_modules/.package-lock.json');
const missing = Object.entries(packagesOf('package-lock.json')).some(
  ([path, { version, optional }]) => path !== '' && !optional && installed[path]?.version !== version,
);

if (missing) {
  console.error('Installing dependencies…');
  // Standard output belongs to the command that follows.
  execSync('npm ci --global=false --include=dev --ignore-scripts --loglevel=error', {
    stdio: ['ignore', 2, 2],
  });
}
