// For `npm run bench:inputs`, which borrows the system tests' Docker engine and journald.
export default {
  test: {
    include: ['bench/inputs.js'],
    testTimeout: 900_000,
    disableConsoleIntercept: true,
    expect: { poll: { timeout: 300_000, interval: 100 } },
  },
};
