import { inspect } from 'node:util';
import { z } from 'zod';
import { BuntaiError } from './errors';
import type { CallOptions } from './progress';

/** The Zod shape of {@link CallOptions}, to spread into the options schema of a function. */
export const callOptionsShape = {
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: z
    .custom<CallOptions['onProgress']>(
      (value) => typeof value === 'function',
      'expected a function',
    )
    .optional(),
};

/** Seeds are unsigned 32-bit integers. */
export const seedSchema = z.uint32();

/** Formats `value` for an error message: on one line, and truncated. */
export function formatValue(value: unknown): string {
  return inspect(value, {
    depth: 0,
    maxArrayLength: 3,
    maxStringLength: 40,
    breakLength: Infinity,
  });
}

/**
 * Validates the `options` of the public function `functionName`, and applies their defaults.
 * @throws {@link BuntaiError} `INVALID_OPTION`, with the option and its expected and received
 *   values.
 */
export function parseOptions<Schema extends z.ZodObject>(
  functionName: string,
  schema: Schema,
  options: unknown,
): z.output<Schema> {
  const result = schema.safeParse(options, { reportInput: true });
  if (result.success) return result.data;
  const { issues } = result.error;
  // A misspelled key also causes a missing-option issue. The unknown key is the more useful to
  // report.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0]!;
  const optionName = issue.path.length > 0 ? `the option ${issue.path.join('.')}` : 'the options';
  const context =
    issue.path.length > 0
      ? ` in ${issue.path.join('.')}`
      : `. It takes ${Object.keys(schema.shape).join(', ')}`;
  const problem =
    issue.code === 'unrecognized_keys'
      ? `unknown option ${issue.keys.join(', ')}${context}`
      : `${optionName} cannot be ${formatValue(issue.input)}. ${issue.message}`;
  throw new BuntaiError('INVALID_OPTION', `${functionName}: ${problem}.`);
}

/** Creates the `INVALID_ARGUMENT` error for a positional argument. */
export function createArgumentError(
  argumentName: string,
  expected: string,
  received: unknown,
): BuntaiError {
  return new BuntaiError(
    'INVALID_ARGUMENT',
    `${argumentName} must be ${expected}, not ${formatValue(received)}.`,
  );
}

/** @throws {@link BuntaiError} `INVALID_ARGUMENT` unless `value` is a non-empty string. */
export function checkPath(argumentName: string, value: unknown): void {
  if (typeof value !== 'string' || value === '')
    throw createArgumentError(argumentName, 'a path', value);
}
