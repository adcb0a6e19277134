import type { RandomInt } from '../core/random';
import type { Span } from '../text/sentences';

/** The pre-training objectives. */
export const OBJECTIVES = ['restore', 'sentinel'] as const;

/**
 * `restore` (Kyogoku, 2021) masks or replaces each corrupted token, and the target is the original
 * sentence. `sentinel` (T5) replaces each span with one sentinel, and the target lists the spans.
 */
export type Objective = (typeof OBJECTIVES)[number];

/** The token IDs that corruption inserts. */
export interface NoiseTokenIds {
  /** `<extra_id_0>` first. */
  readonly sentinelIds: readonly number[];
  /** The IDs from which a random replacement is drawn. */
  readonly wordIds: readonly number[];
}

/** A pre-training example. `source` and `target` both end with EOS. */
export interface CorruptedExample {
  readonly source: number[];
  readonly target: number[];
}

const [EOS_ID, UNKNOWN_ID] = [1, 2];
const CORRUPTED_PERCENT = 15;
const REPLACED_PERCENT = 10;
const MEAN_SPAN_LENGTH = 3;

/** Builds one example from the `tokens` of a sentence, which must not include EOS. */
export function corruptSpans(
  tokens: Iterable<number>,
  objective: Objective,
  { sentinelIds, wordIds }: NoiseTokenIds,
  randomInt: RandomInt,
): CorruptedExample {
  const sentence = [...tokens, EOS_ID];
  const tokenCount = sentence.length - 1;
  // Stochastic rounding keeps the expected corruption rate exact for short sentences.
  const corruptedCount = Math.floor((tokenCount * CORRUPTED_PERCENT + randomInt(100)) / 100);
  if (objective === 'sentinel') {
    const spans = sampleSpans(
      tokenCount,
      Math.max(corruptedCount, 1),
      sentinelIds.length,
      randomInt,
    );
    return replaceSpansWithSentinels(sentence, spans, sentinelIds);
  }
  const source = [...sentence];
  for (const { start, end } of sampleSpans(tokenCount, corruptedCount, Infinity, randomInt)) {
    for (let index = start; index < end; index++) {
      const isReplaced = randomInt(100) < REPLACED_PERCENT;
      source[index] = isReplaced
        ? wordIds[randomInt(wordIds.length)]!
        : (sentinelIds[0] ?? UNKNOWN_ID);
    }
  }
  return { source, target: sentence };
}

function replaceSpansWithSentinels(
  sentence: readonly number[],
  spans: readonly Span[],
  sentinelIds: readonly number[],
): CorruptedExample {
  const source: number[] = [];
  const target: number[] = [];
  let position = 0;
  spans.forEach(({ start, end }, index) => {
    source.push(...sentence.slice(position, start), sentinelIds[index]!);
    target.push(sentinelIds[index]!, ...sentence.slice(start, end));
    position = end;
  });
  return { source: [...source, ...sentence.slice(position)], target: [...target, EOS_ID] };
}

/** Samples sorted, non-adjacent spans that cover `corruptedCount` of `tokenCount` tokens. */
function sampleSpans(
  tokenCount: number,
  corruptedCount: number,
  maxSpans: number,
  randomInt: RandomInt,
): Span[] {
  if (corruptedCount === 0) return [];
  const spanCount = Math.min(maxSpans, Math.max(1, Math.round(corruptedCount / MEAN_SPAN_LENGTH)));
  // Span i ends after `cumulativeLengths[i]` corrupted tokens, and `keptCounts[i]` uncorrupted
  // tokens precede it.
  const cumulativeLengths = [
    ...sampleDistinct(spanCount - 1, corruptedCount - 1, randomInt).map((boundary) => boundary + 1),
    corruptedCount,
  ];
  const keptCounts = sampleDistinct(spanCount, tokenCount - corruptedCount + 1, randomInt);
  return keptCounts.map((keptCount, index) => ({
    start: keptCount + (cumulativeLengths[index - 1] ?? 0),
    end: keptCount + cumulativeLengths[index]!,
  }));
}

/** Samples `sampleSize` distinct integers below `bound` (Floyd's algorithm), in ascending order. */
function sampleDistinct(sampleSize: number, bound: number, randomInt: RandomInt): number[] {
  const sample = new Set<number>();
  for (let upperLimit = bound - sampleSize; upperLimit < bound; upperLimit++) {
    const candidate = randomInt(upperLimit + 1);
    sample.add(sample.has(candidate) ? upperLimit : candidate);
  }
  return [...sample].sort((left, right) => left - right);
}
