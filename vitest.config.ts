import { defineConfig } from 'vitest/config';

// Generous limits: they only end a hung test. No test asserts a time.
const patience = { testTimeout: 120_000, hookTimeout: 120_000 };
const slow = { testTimeout: 300_000, hookTimeout: 300_000, fileParallelism: false };
const system = 'test/system/**/*.test.ts';
const live = 'test/live/**/*.test.ts';
// Only `npm run test:live` may reach a real GitLab, whatever the environment holds.
const sandboxOnly = { LIVE_GITLAB_URL: '', LIVE_GITLAB_TOKEN: '', LIVE_GITLAB_GROUP: '' };

export default defineConfig({
  test: {
    coverage: { include: ['src/**'], reporter: ['text-summary', 'cobertura'] },
    projects: [
      { test: { name: 'quick', include: ['test/**/*.test.ts'], exclude: [system, live], ...patience } },
      { test: { name: 'system', include: [system, live], env: sandboxOnly, ...slow } },
      { test: { name: 'live', include: [live], ...slow } },
    ],
  },
});
