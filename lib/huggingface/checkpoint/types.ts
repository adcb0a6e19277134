import { z } from 'zod';
import type { StoredTensor, T5Architecture } from '../../native/engine-addon';
import { MAX_VOCABULARY_SIZE } from '../../tokenizers/sentencepiece/model-proto';

export type { StoredTensor, T5Architecture };

/**
 * The T5 architectures that the engine can build. The limits cover all published sizes, up to 11B.
 */
export const t5ArchitectureSchema = z
  .strictObject({
    family: z.literal('t5'),
    vocabularySize: z.int().min(3).max(MAX_VOCABULARY_SIZE),
    hiddenSize: z.int().min(1).max(16_384),
    headCount: z.int().min(1).max(256),
    headSize: z.int().min(1).max(1024),
    feedForwardSize: z.int().min(1).max(131_072),
    encoderLayerCount: z.int().min(1).max(64),
    decoderLayerCount: z.int().min(1).max(64),
    bucketCount: z.int().min(4).max(1024),
    // The engine allocates a bias per head and distance up to this value. File size does not bound
    // it.
    maxDistance: z.int().min(1).max(4096),
    normEpsilon: z.number().positive().max(1),
    activation: z.enum(['relu', 'gelu', 'gelu-tanh', 'silu']),
    isGated: z.boolean(),
    tieWordEmbeddings: z.boolean(),
    scaleDecoderOutput: z.boolean(),
  })
  // The bucket of a large distance is computed by dividing by log(maxDistance / (bucketCount / 2)).
  .refine(({ bucketCount, maxDistance }) => maxDistance > Math.floor(bucketCount / 2), {
    path: ['maxDistance'],
    message: 'must be greater than half the number of buckets',
  }) satisfies z.ZodType<T5Architecture>;

/** The supported dtypes of weights, and their element sizes in bytes. */
export const ELEMENT_BYTES = { F32: 4, F16: 2, BF16: 2, F64: 8 } as const;

/** An entry in a file's tensor index, whose `dtype` has not been validated. */
export type ListedTensor = Omit<StoredTensor, 'dtype'> & { readonly dtype: string };

/** Upper limits of the decoding settings. The lower limit of `lengthPenalty` is its negation. */
export const GENERATION_LIMITS = { beams: 64, lengthPenalty: 10, maxTokens: 4096 } as const;

/** The decoding settings of a checkpoint. Settings that its files omit are absent. */
export interface GenerationConfig {
  readonly beams?: number;
  readonly lengthPenalty?: number;
  /** The maximum number of generated tokens, excluding the decoder start token. */
  readonly maxTokens?: number;
}

/** The config and tensor index of a T5. The weights remain on disk. */
export interface Checkpoint {
  readonly architecture: T5Architecture;
  /** Uses engine names. Entries with the same name are concatenated along dimension 0, in order. */
  readonly tensors: readonly StoredTensor[];
  readonly generation: GenerationConfig;
}
