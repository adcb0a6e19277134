// OpenMP's threads would otherwise spin on the core that the other worker needs.
process.env.GOMP_SPINCOUNT ??= '1000';

// `npm run jest` passes --experimental-vm-modules, without which tests cannot require an ES module.
module.exports = {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  // Tests are transpiled, not type-checked: `tsc` checks the source alone.
  transform: { '\\.ts$': ['ts-jest', { diagnostics: false }] },
  maxWorkers: 2,
  testTimeout: 120_000,
};
