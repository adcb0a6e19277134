import type { GenerationConfig, T5Architecture } from './types';
import { CONFIG_KEYS, TOKEN_IDS } from './read-config';

const ACTIVATION_NAMES = { relu: 'relu', gelu: 'gelu', 'gelu-tanh': 'gelu_new', silu: 'silu' };

// Without `max_length`, `transformers` truncates the output at 20 tokens.
const FALLBACK_MAX_LENGTH = 512;

/**
 * The contents of `config.json`. `tieWordEmbeddings` must equal `scaleDecoderOutput`, because
 * `transformers` 4 has one flag for both.
 */
export function buildConfigJson(
  architecture: T5Architecture,
  dropout: number,
  prefix?: string,
): object {
  const { isGated, tieWordEmbeddings, scaleDecoderOutput } = architecture;
  const activation = ACTIVATION_NAMES[architecture.activation];
  const numericEntries = Object.entries(CONFIG_KEYS).map(
    ([field, key]) => [key, architecture[field as keyof typeof CONFIG_KEYS]] as const,
  );
  return {
    architectures: ['T5ForConditionalGeneration'],
    model_type: 't5',
    is_encoder_decoder: true,
    ...Object.fromEntries(numericEntries),
    // `gated-gelu` selects the tanh approximation unless `dense_act_fn` overrides it.
    feed_forward_proj: isGated ? `gated-${activation.replace('_new', '')}` : activation,
    dense_act_fn: activation,
    is_gated_act: isGated,
    tie_word_embeddings: tieWordEmbeddings,
    scale_decoder_outputs: scaleDecoderOutput,
    dropout_rate: dropout,
    // The text-to-text pipelines of `transformers` 4 prepend it to each input.
    prefix: prefix || undefined,
    ...TOKEN_IDS,
  };
}

/** The contents of `generation_config.json`. */
export function buildGenerationConfigJson({
  beams,
  lengthPenalty,
  maxTokens,
}: GenerationConfig): object {
  const usesBeamSearch = (beams ?? 1) > 1;
  return {
    ...TOKEN_IDS,
    num_beams: beams,
    // `transformers` fails to save a config that sets `length_penalty` without beam search.
    length_penalty: usesBeamSearch ? lengthPenalty : undefined,
    // Includes the decoder start token. Unlike `max_new_tokens`, a caller overrides it with either
    // key.
    max_length: maxTokens ? maxTokens + 1 : FALLBACK_MAX_LENGTH,
    // Lets `readGenerationConfig` recover what `length_penalty` and `max_length` cannot express.
    buntai: {
      length_penalty: usesBeamSearch ? undefined : lengthPenalty,
      fallback_max_length: maxTokens ? undefined : FALLBACK_MAX_LENGTH,
    },
  };
}
