import { z } from 'zod';
import { BuntaiError } from '../core/errors';
import { callOptionsShape, createArgumentError, parseOptions } from '../core/options';
import type { CallOptions } from '../core/progress';
import { checkPairs, hasBothSides, type Pair } from '../data/pair';
import { decodingOptionsShape, editOptionsShape, type RewriteOptions } from '../inference/options';
import { Rewriter } from '../inference/rewriter';
import type { Comparison, Interval } from '../metrics/bootstrap';
import { compareSystems } from '../metrics/compare-systems';
import {
  type ScoreOptions,
  type Scores,
  scoringOptionsShape,
  type SystemScores,
} from '../metrics/score';
import type { ByMetric } from '../metrics/statistics/statistics-table';
import { PhraseTable } from './phrase-table-baseline';

/** The options of {@link evaluate}: those of `rewrite` and `score`, plus the optional baselines. */
export interface EvaluateOptions extends RewriteOptions, Omit<ScoreOptions, 'sources'> {
  /** The model's training pairs, from which a phrase-table baseline is trained. Default: none. */
  readonly phraseTable?: readonly Pair[];
  /** A second model to use as a baseline, with the same decoding options. Default: none. */
  readonly against?: Rewriter;
}

/** One value per baseline. */
export interface ByBaseline<T> {
  /** The baseline that returns each source unchanged. */
  readonly copy: T;
  /** The phrase-table baseline. Present with the option `phraseTable`. */
  readonly phraseTable?: T;
  /** The second model. Present with the option `against`. */
  readonly against?: T;
}

/** The scores of a model and of its baselines. */
export interface Evaluation extends Omit<Scores, 'copy'>, ByBaseline<SystemScores> {
  readonly sari: number;
  readonly unchanged: number;
  readonly changed: number;
  /** The 95% confidence interval of each system's scores. */
  readonly intervals: { readonly model: ByMetric<Interval> } & ByBaseline<ByMetric<Interval>>;
  /** A paired bootstrap test of the model against each baseline. */
  readonly comparisons: ByBaseline<ByMetric<Comparison>>;
}

/** An evaluation, with the texts that it scored. */
export interface EvaluationWithTexts {
  readonly evaluation: Evaluation;
  /** The pairs that were not skipped. `rewrites` and `baselines` have the same order. */
  readonly pairs: readonly Pair[];
  readonly rewrites: readonly string[];
  readonly baselines: ByBaseline<readonly string[]>;
}

/** The schema of {@link EvaluateOptions}. */
export const evaluateSchema = z.strictObject({
  phraseTable: z.custom<unknown[]>(Array.isArray, 'expected an array of pairs').optional(),
  against: z
    .custom<Rewriter>((value) => value instanceof Rewriter, 'expected a Rewriter')
    .optional(),
  ...decodingOptionsShape,
  ...editOptionsShape,
  ...scoringOptionsShape,
  ...callOptionsShape,
});

/**
 * Rewrites each pair's source, scores the result against its target, and tests whether the model
 * differs significantly from each baseline. A pair with an empty source or target is skipped and
 * reported to `onProgress`.
 * @throws {@link BuntaiError} `EMPTY_INPUT` if `pairs` or `phraseTable` has no complete pair.
 * @example
 * const scores = await evaluate(rewriter, test, { phraseTable: examples });
 * scores.bleu - scores.copy.bleu; // above 0 if the model beats the copy baseline
 * scores.comparisons.phraseTable?.sari; // { difference, pValue }
 */
export async function evaluate(
  rewriter: Rewriter,
  pairs: readonly Pair[],
  options: EvaluateOptions = {},
): Promise<Evaluation> {
  const parsedOptions = parseOptions('evaluate', evaluateSchema, options);
  return (await evaluateWithTexts(rewriter, pairs, parsedOptions)).evaluation;
}

/** {@link evaluate} for parsed `options`, returning the scored texts too. */
export async function evaluateWithTexts(
  rewriter: Rewriter,
  pairs: readonly Pair[],
  options: z.output<typeof evaluateSchema>,
): Promise<EvaluationWithTexts> {
  if (!(rewriter instanceof Rewriter))
    throw createArgumentError('rewriter', 'a Rewriter', rewriter);
  const { phraseTable, against, keep, minConfidence, ...remainingOptions } = options;
  const { raw, maxTokens, beams, lengthPenalty, draft, ...scoringOptions } = remainingOptions;
  const { signal, onProgress } = scoringOptions;
  const testPairs = getCompletePairs('pairs', pairs, options);
  const trainPairs = phraseTable && getCompletePairs('phraseTable', phraseTable, options);

  const sources = testPairs.map(({ source }) => source);
  const targets = testPairs.map(({ target }) => target);
  const decodingOptions = { raw, maxTokens, beams, lengthPenalty, draft };
  const rewriteOptions = { ...decodingOptions, keep, minConfidence, signal, onProgress };
  const rewrites = await rewriter.rewrite(sources, rewriteOptions);
  const table = trainPairs && (await PhraseTable.train(trainPairs, signal));
  const baselines: ByBaseline<string[]> = {
    copy: sources,
    ...(table && { phraseTable: await table.rewrite(sources, signal, keep) }),
    ...(against && { against: await against.rewrite(sources, rewriteOptions) }),
  };

  const outputsBySystem = [rewrites, ...Object.values({ ...baselines })];
  const sentences = sources.map((source, index) => ({
    source,
    outputs: outputsBySystem.map((outputs) => outputs[index]!),
    references: [targets[index]!],
  }));
  const { systems, intervals, comparisons, signatures, warnings } = await compareSystems(
    sentences,
    scoringOptions,
  );
  const keyByBaseline = <T>(values: readonly T[]): ByBaseline<T> => ({
    copy: values[0]!,
    ...Object.fromEntries(Object.keys(baselines).map((name, index) => [name, values[index]])),
  });
  const evaluation = {
    ...(systems[0] as Required<SystemScores>),
    sentences: sentences.length,
    ...keyByBaseline(systems.slice(1)),
    intervals: { model: intervals[0]!, ...keyByBaseline(intervals.slice(1)) },
    comparisons: keyByBaseline(comparisons),
    signatures,
    ...(warnings && { warnings }),
  };
  return { evaluation, pairs: testPairs, rewrites, baselines };
}

/** Returns the pairs that have both a source and a target. Errors name `argumentName`. */
function getCompletePairs(argumentName: string, pairs: unknown, options: CallOptions): Pair[] {
  const completePairs = checkPairs(argumentName, pairs).filter((pair, index) =>
    hasBothSides(pair, argumentName, index, options),
  );
  if (completePairs.length > 0) return completePairs;
  throw new BuntaiError(
    'EMPTY_INPUT',
    `evaluate: no pair in ${argumentName} has both a source and a target. At least one is required.`,
  );
}
