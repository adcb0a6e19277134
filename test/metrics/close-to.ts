/**
 * Returns a matcher for `expected` that compares every number to `digits` decimal places. The
 * default suits double-precision oracles, which differ only in rounding order.
 */
export function closeTo(expected: unknown, digits = 6): unknown {
  if (typeof expected === 'number') return expect.closeTo(expected, digits);
  if (Array.isArray(expected)) return expected.map((item) => closeTo(item, digits));
  if (typeof expected !== 'object' || expected === null) return expected;
  return Object.fromEntries(
    Object.entries(expected).map(([key, value]) => [key, closeTo(value, digits)]),
  );
}
