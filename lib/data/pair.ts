import { createArgumentError } from '../core/options';
import { type CallOptions, reportProgress } from '../core/progress';

/** A training example: a source text, and the same content in the target style. */
export interface Pair {
  readonly source: string;
  readonly target: string;
  /** An English translation, where the corpus has one. */
  readonly english?: string;
  /**
   * For an augmented pair, the source of the original pair. Both are assigned to the same split.
   */
  readonly augmentedFrom?: string;
}

/** The optional fields of {@link Pair}. */
export const OPTIONAL_FIELDS = ['english', 'augmentedFrom'] as const;

/**
 * Checks that `value` is an array of pairs, and returns it without copying.
 * @throws {@link BuntaiError} `INVALID_ARGUMENT`, with the index of the first invalid item.
 */
export function checkPairs(argumentName: string, value: unknown): readonly Pair[] {
  if (!Array.isArray(value))
    throw createArgumentError(argumentName, 'an array of { source, target }', value);
  const index = value.findIndex(
    (item: Partial<Pair> | null | undefined) =>
      typeof item?.source !== 'string' || typeof item.target !== 'string',
  );
  if (index >= 0) {
    throw createArgumentError(
      `${argumentName}[${index}]`,
      '{ source: string, target: string }',
      value[index],
    );
  }
  return value as Pair[];
}

/** Whether both sides of `pair` are non-blank. Otherwise reports a `skipped` event for `index`. */
export function hasBothSides(
  pair: Pair,
  argumentName: string,
  index: number,
  options: CallOptions,
): boolean {
  const emptySide = (['source', 'target'] as const).find((side) => pair[side].trim() === '');
  if (emptySide) {
    reportProgress(options, {
      type: 'skipped',
      path: argumentName,
      line: index + 1,
      reason: `the ${emptySide} is empty`,
    });
  }
  return !emptySide;
}

/** Returns a key that is equal for two pairs if and only if their sources and targets are equal. */
export function getPairKey({ source, target }: Pair): string {
  return JSON.stringify([source, target]);
}

/** Swaps the source and the target, and drops the optional fields. */
export function reversePair({ source, target }: Pair): Pair {
  return { source: target, target: source };
}
