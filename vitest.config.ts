import { defineConfig } from 'vitest/config';

// Generous limits: they only end a hung test. No test asserts a time.
const patience = { testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    coverage: { include: ['src/**'], reporter: ['text-summary', 'cobertura'] },
    projects: [
      { test: { name: 'quick', include: ['test/**/*.test.ts'], exclude: ['test/system/**'], ...patience } },
      {
        test: { name: 'system', include: ['test/system/**/*.test.ts'], fileParallelism: false, ...patience },
      },
    ],
  },
});
