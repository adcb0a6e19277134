import { z } from 'zod';
import { formatValue } from '../../core/options';
import { createFileError } from '../../io/file-errors';
import {
  type GenerationConfig,
  GENERATION_LIMITS,
  type T5Architecture,
  t5ArchitectureSchema,
} from './types';
import { createUnsupportedFormatError } from './model-files';
import { readModelJson } from './open-file';

/** Maps each numeric field of {@link T5Architecture} to its key in `config.json`. */
export const CONFIG_KEYS = {
  vocabularySize: 'vocab_size',
  hiddenSize: 'd_model',
  headCount: 'num_heads',
  headSize: 'd_kv',
  feedForwardSize: 'd_ff',
  encoderLayerCount: 'num_layers',
  decoderLayerCount: 'num_decoder_layers',
  bucketCount: 'relative_attention_num_buckets',
  maxDistance: 'relative_attention_max_distance',
  normEpsilon: 'layer_norm_epsilon',
} as const;

/** The special token ids that the engine requires. */
export const TOKEN_IDS = { decoder_start_token_id: 0, pad_token_id: 0, eos_token_id: 1 } as const;

// The defaults of `transformers` for omitted keys.
const SHARED_DEFAULTS = { hiddenSize: 512, headSize: 64, bucketCount: 32, maxDistance: 128 };
const DEFAULTS = {
  t5: {
    vocabularySize: 32_128,
    headCount: 8,
    feedForwardSize: 2048,
    encoderLayerCount: 6,
    normEpsilon: 1e-6,
  },
  mt5: {
    vocabularySize: 250_112,
    headCount: 6,
    feedForwardSize: 1024,
    encoderLayerCount: 8,
    normEpsilon: 1e-6,
  },
};

const ACTIVATIONS = new Map<string, T5Architecture['activation']>([
  ['relu', 'relu'],
  ['gelu', 'gelu'],
  ['gelu_new', 'gelu-tanh'],
  ['gelu_fast', 'gelu-tanh'],
  ['gelu_pytorch_tanh', 'gelu-tanh'],
  ['silu', 'silu'],
  ['swish', 'silu'],
]);

const configSchema = z.looseObject({
  feed_forward_proj: z.string().nullish(),
  dense_act_fn: z.string().nullish(),
  is_gated_act: z.boolean().nullish(),
  tie_word_embeddings: z.boolean().nullish(),
  scale_decoder_outputs: z.boolean().nullish(),
});

const generationSchema = z.looseObject({
  num_beams: z.int().positive().nullish(),
  length_penalty: z.number().nullish(),
  max_new_tokens: z.int().positive().nullish(),
  max_length: z.int().min(2).nullish(),
  // Written by `buildGenerationConfigJson`.
  buntai: z
    .object({ length_penalty: z.number().optional(), fallback_max_length: z.int().optional() })
    .optional(),
});

/**
 * Reads the `config.json` of a T5 or an mT5. `tieWordEmbeddings` is false only if the config
 * requires a separate LM head. `transformers` 5 marks every head as tied, so `readCheckpoint`
 * determines the final value from the tensors.
 * @throws {@link BuntaiError} `NOT_A_MODEL` for another model type, `UNSUPPORTED_FORMAT` for a T5
 *   that the engine cannot build, `CORRUPT_MODEL` or `FILE_UNREADABLE`.
 */
export async function readConfig(path: string): Promise<T5Architecture> {
  const config = await readModelJson(path, configSchema);
  const modelType = config.model_type;
  if (modelType !== 't5' && modelType !== 'mt5') {
    const reason =
      modelType === undefined
        ? 'the config has no model_type'
        : `model_type is ${formatValue(modelType)}`;
    const message = `this is not a T5: ${reason}. Supported types: 't5', 'mt5'.`;
    throw createFileError('NOT_A_MODEL', { path }, message);
  }
  checkTokenIds(path, config);

  const numericFields: Record<string, unknown> = { ...SHARED_DEFAULTS, ...DEFAULTS[modelType] };
  for (const [field, key] of Object.entries(CONFIG_KEYS)) {
    numericFields[field] = config[key] ?? numericFields[field];
  }
  numericFields.decoderLayerCount ??= numericFields.encoderLayerCount;

  const projection = config.feed_forward_proj ?? (modelType === 'mt5' ? 'gated-gelu' : 'relu');
  const impliedActivation =
    projection === 'gated-gelu' ? 'gelu_new' : projection.replace(/^gated-/, '');
  const activation = config.dense_act_fn ?? impliedActivation;
  if (!ACTIVATIONS.has(activation)) {
    const supported = [...ACTIVATIONS.keys()].join(', ');
    throw createUnsupportedFormatError(
      path,
      `the activation ${formatValue(activation)} is not supported. Supported activations: ${supported}`,
    );
  }

  const tieWordEmbeddings = config.tie_word_embeddings ?? true;
  const architecture = {
    family: 't5',
    ...numericFields,
    activation: ACTIVATIONS.get(activation),
    isGated: config.is_gated_act ?? projection.startsWith('gated-'),
    tieWordEmbeddings,
    scaleDecoderOutput: modelType === 't5' && (config.scale_decoder_outputs ?? tieWordEmbeddings),
  };
  const result = t5ArchitectureSchema.safeParse(architecture);
  if (result.success) return result.data;
  const issue = result.error.issues[0]!;
  const field = issue.path[0] as keyof typeof CONFIG_KEYS;
  const message = `${CONFIG_KEYS[field]} cannot be ${formatValue(numericFields[field])} (${issue.message})`;
  throw createUnsupportedFormatError(path, message);
}

/**
 * Reads the decoding settings in `generation_config.json` or `config.json`, clamped to {@link
 * GENERATION_LIMITS}.
 */
export async function readGenerationConfig(path: string): Promise<GenerationConfig> {
  const config = await readModelJson(path, generationSchema);
  checkTokenIds(path, config);
  const { num_beams: beams, buntai } = config;
  const lengthPenalty = config.length_penalty ?? buntai?.length_penalty;
  const maxLength =
    config.max_length === buntai?.fallback_max_length ? undefined : config.max_length;
  // `max_length` includes the decoder start token.
  const maxTokens = config.max_new_tokens ?? (maxLength && maxLength - 1);
  const settings = { beams, lengthPenalty, maxTokens };
  const entries = Object.entries(GENERATION_LIMITS).flatMap(([name, limit]) => {
    const value = settings[name as keyof GenerationConfig];
    return typeof value === 'number'
      ? [[name, Math.max(-limit, Math.min(limit, value))] as const]
      : [];
  });
  return Object.fromEntries(entries);
}

function checkTokenIds(path: string, config: Record<string, unknown>): void {
  for (const [key, expected] of Object.entries(TOKEN_IDS)) {
    const tokenIds = [config[key] ?? expected].flat();
    if (tokenIds.length > 0 && tokenIds.every((id) => id === expected)) continue;
    throw createUnsupportedFormatError(
      path,
      `${key} is ${formatValue(config[key])}, but buntai supports only T5's value, ${expected}`,
    );
  }
}
