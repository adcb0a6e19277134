import type { PeakPerformance, ModelConfig, Precision } from '../lib/native/engine-addon';
import type { EncodedPairs } from '../lib/native/sequences';
import type { Utilization } from './results';

/**
 * The theoretical cost of a workload, in the resource that bounds it: compute or memory bandwidth.
 */
export type WorkloadCost = { readonly flops: number } | { readonly bytes: number };

const BYTES_PER_WEIGHT = { fp32: 4, bf16: 2, int8: 1 };

/** Returns the fraction of `peak` that a workload of this `cost` reached in `seconds`. */
export function computeUtilization(
  cost: WorkloadCost,
  seconds: number,
  peak: PeakPerformance,
): Utilization {
  return 'flops' in cost
    ? { of: 'matrix rate', value: cost.flops / seconds / peak.flops }
    : { of: 'bandwidth', value: cost.bytes / seconds / peak.bytesPerSecond };
}

/** Counts the FLOPs of one forward pass over `examples`, without padding or recomputation. */
export function countForwardFlops(config: ModelConfig, examples: EncodedPairs): number {
  const { source, target, innerSize } = countWeightsPerToken(config);
  return sumOverExamples(examples, (sourceLength, targetLength) => {
    const queryKeyPairs =
      config.encoderLayerCount * sourceLength * sourceLength +
      config.decoderLayerCount * targetLength * (sourceLength + (targetLength + 1) / 2);
    // Each query-key pair costs one dot product for the score and one multiply-add of the value.
    return 2 * (source * sourceLength + target * targetLength + 2 * innerSize * queryKeyPairs);
  });
}

/** Counts the weight bytes read when decoding each example at batch size 1, one token at a time. */
export function countDecodingBytes(
  config: ModelConfig,
  examples: EncodedPairs,
  precision: Precision,
): number {
  const { source, target } = countWeightsPerToken(config);
  return (
    BYTES_PER_WEIGHT[precision] *
    sumOverExamples(examples, (_, targetLength) => source + target * targetLength)
  );
}

/**
 * Counts the matrix weights applied to each source token and to each target token. `innerSize` is
 * the total size of the attention heads.
 */
function countWeightsPerToken(
  config: ModelConfig,
): Record<'source' | 'target' | 'innerSize', number> {
  const { hiddenSize, headCount, encoderLayerCount, decoderLayerCount } = config;
  const isT5 = config.family === 't5';
  const innerSize = isT5 ? headCount * config.headSize : hiddenSize;
  const projectionWeights = hiddenSize * innerSize;
  const feedForwardWeights = (isT5 && config.isGated ? 3 : 2) * hiddenSize * config.feedForwardSize;
  const headWeights = hiddenSize * (isT5 ? config.vocabularySize : config.targetVocabularySize);
  // The key and value projections of cross-attention apply to source tokens.
  return {
    source:
      encoderLayerCount * (4 * projectionWeights + feedForwardWeights) +
      decoderLayerCount * 2 * projectionWeights,
    target: decoderLayerCount * (6 * projectionWeights + feedForwardWeights) + headWeights,
    innerSize,
  };
}

function sumOverExamples(
  { sources, targets }: EncodedPairs,
  getCost: (sourceLength: number, targetLength: number) => number,
): number {
  let sum = 0;
  for (let row = 1; row < sources.offsets.length; row++) {
    const [sourceLength, targetLength] = [sources, targets].map(
      ({ offsets }) => offsets[row]! - offsets[row - 1]!,
    );
    sum += getCost(sourceLength!, targetLength!);
  }
  return sum;
}
