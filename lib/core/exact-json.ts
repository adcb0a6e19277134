// JSON.stringify writes NaN and ±Infinity as null, but a loss may be NaN and a deadline Infinity.

/** Serializes `value` so that {@link fromExactJson} also restores its non-finite numbers. */
export function toExactJson(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) =>
    typeof item === 'number' && !Number.isFinite(item) ? { $number: String(item) } : item,
  );
}

/** Parses the output of {@link toExactJson}. */
export function fromExactJson<T>(json: string): T {
  return JSON.parse(json, (_, item: { $number?: string } | null) =>
    item?.$number === undefined ? item : Number(item.$number),
  ) as T;
}
