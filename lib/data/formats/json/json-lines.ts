import { OPTIONAL_FIELDS, type Pair } from '../../pair';

// Characters that make a file look binary, that some readers treat as line terminators, or that
// start a formula when a spreadsheet splits the line into cells.
const UNSAFE_CHARACTER = /[\p{Cc}\p{Co}\u2028\u2029]|[=+\-@](?<=[,;"] *.)/gu;

/**
 * Serializes `value` as one line of JSON with `UNSAFE_CHARACTER` escaped. `value` must contain no
 * negative number, whose sign could be escaped.
 */
export function formatJsonLine(value: object): string {
  const escapeCodeUnit = (codeUnit: string): string =>
    `\\u${codeUnit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(UNSAFE_CHARACTER, (match) =>
    match.split('').map(escapeCodeUnit).join(''),
  );
}

/**
 * Creates a function that formats one of `pairs` as a JSON line. A field that any pair has is
 * written on every line, as `null` if absent, because readers infer the columns from the first
 * lines.
 */
export function createPairFormatter(
  pairs: readonly Pair[],
  fields: readonly (keyof Pair)[] = OPTIONAL_FIELDS,
): (pair: Pair) => string {
  const presentFields = fields.filter((name) => pairs.some((pair) => pair[name] !== undefined));
  const names = ['source', 'target', ...presentFields] as const;
  return (pair) =>
    formatJsonLine(Object.fromEntries(names.map((name) => [name, pair[name] ?? null])));
}
