import { join } from 'node:path';
import { runNode } from '../processes';

// `npm run fuzz` runs many more cases, under AddressSanitizer.
const CASE_COUNT = 600;

test('a mutated model is either rejected or rewrites, with bounded memory', () => {
  const { status, stdout, stderr } = runNode([join(__dirname, 'fuzz.js'), '0', String(CASE_COUNT)]);
  const lastCase = stderr.slice(stderr.lastIndexOf('\ncase '));
  expect({ status, lastCase }).toEqual({ status: 0, lastCase: expect.stringMatching(/^\n.*\n$/) });
  const { used, CORRUPT_MODEL } = JSON.parse(stdout);
  // Both outcomes must be common, or the mutations would be too weak or stopped by the checksums.
  expect(Math.min(used, CORRUPT_MODEL)).toBeGreaterThan(CASE_COUNT / 5);
});
