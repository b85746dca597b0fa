import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// Generous, because a limit that a loaded machine can hit makes a test flaky.
const limits = { testTimeout: 90_000, hookTimeout: 90_000, expect: { poll: { timeout: 45_000, interval: 50 } } };

/** These spy on node:fs or count the process's descriptors, so each needs a process of its own. */
const ISOLATED = ['test/forwarder/state/faults.test.ts', 'test/forwarder/tail/{many-files,sources}.test.ts'];

// The workers already fill every core, and little of their code stays hot long enough to repay V8's optimiser.
// Together, these two flags take a fifth off the backend's tests.
const execArgv = ['--single-threaded-gc'];
// Later versions lack this flag.
if (process.versions.node.startsWith('20.')) execArgv.push('--interrupt-budget=1000000');

export default defineConfig({
  test: {
    // Many tests wait for a process or a timer.
    maxWorkers: 2 * availableParallelism(),
    projects: [
      // These two need only Node. Sharing a process among files, and so its compiled code, saves a third of the time.
      {
        test: {
          ...limits,
          name: 'node',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{browser,system}/**', ...ISOLATED],
          isolate: false,
          execArgv,
        },
      },
      { test: { ...limits, name: 'node-isolated', include: ISOLATED } },
      // Needs Chromium.
      { test: { ...limits, name: 'browser', include: ['test/browser/**/*.test.ts'] } },
      // Needs the other programs that .ci/run installs.
      { test: { ...limits, name: 'system', include: ['test/system/**/*.test.ts'] } },
    ],
  },
});
