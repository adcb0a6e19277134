// Prints the totals of the results file that `jest --json --outputFile` wrote.
'use strict';
const { readFileSync } = require('node:fs');

const results = JSON.parse(readFileSync(process.argv[2], 'utf8'));
// A test file that fails to load has no failed tests, so count it as a failure.
const failedCount = results.numFailedTests + results.numRuntimeErrorTestSuites;
const skippedText = results.numPendingTests ? `, ${results.numPendingTests} skipped` : '';
console.log(`${results.numPassedTests} passed, ${failedCount} failed${skippedText}`);
