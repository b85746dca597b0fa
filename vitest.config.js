import { defineConfig } from 'vitest/config';

// Generous, because a limit that a loaded machine can hit makes a test flaky.
const limits = { testTimeout: 90_000, hookTimeout: 90_000, expect: { poll: { timeout: 45_000, interval: 50 } } };

export default defineConfig({
  test: {
    projects: [
      // Needs only Node.
      { test: { ...limits, name: 'node', include: ['test/**/*.test.ts'], exclude: ['test/{browser,system}/**'] } },
      // Needs Chromium.
      { test: { ...limits, name: 'browser', include: ['test/browser/**/*.test.ts'] } },
      // Needs the other programs that .ci/run installs.
      { test: { ...limits, name: 'system', include: ['test/system/**/*.test.ts'] } },
    ],
  },
});
