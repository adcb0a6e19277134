import { z } from 'zod';
import { BuntaiError } from '../core/errors';
import type { CallOptions } from '../core/progress';
import { generationConfigShape } from '../model/generation-config';
import { isT5, type Model } from '../model/types';
import type { SearchOptions } from '../native/engine-addon';

/** The options of `rewrite`. A checkpoint's generation config overrides the defaults listed here. */
export interface RewriteOptions extends CallOptions {
  /**
   * Passes each text, of up to 4,096 characters, to the model as one input and returns the output
   * unmodified, as transformers does. It disables sentence splitting, restoration of the source's
   * characters, token suppression and the fallback to the source. Default: false.
   */
  readonly raw?: boolean;
  /** The maximum output tokens per sentence, up to 4,096. Default: 3 per source token, plus 16. */
  readonly maxTokens?: number;
  /** The beam size, up to 64. Default: 1, which is greedy decoding. */
  readonly beams?: number;
  /**
   * Beams are ranked by log-probability / length ** `lengthPenalty`. From -10 to 10; a higher value
   * favors longer outputs. Default: 1.
   */
  readonly lengthPenalty?: number;
  /**
   * Enables speculative decoding for greedy search: draft tokens are copied from the source and
   * verified in one forward pass. It is faster and does not change the output. Default: true.
   */
  readonly draft?: boolean;
  /** Terms that no edit may alter. URLs, e-mail addresses and inline code are always protected. */
  readonly keep?: readonly string[];
  /** The minimum `confidence` of an applied edit, from 0 to 1. Default: 0. */
  readonly minConfidence?: number;
}

/** The options of `rewriteDetailed`. */
export interface DetailedOptions extends RewriteOptions {
  /** The maximum number of `candidates`. `beams` must be at least `nBest`, and by default is. */
  readonly nBest?: number;
}

/** The schemas of the decoding options, to spread into a call's schema. */
export const decodingOptionsShape = {
  raw: z.boolean().default(false),
  ...generationConfigShape,
  draft: z.boolean().optional(),
};

/** The schemas of the options that filter edits, to spread into a call's schema. */
export const editOptionsShape = {
  keep: z.array(z.string().min(1)).optional(),
  minConfidence: z.number().min(0).max(1).optional(),
};

/**
 * Returns the engine's search options: `options`, with defaults from the model's generation config.
 * @throws {@link BuntaiError} `INVALID_OPTION` if `options` conflict.
 */
export function resolveSearchOptions(model: Model, options: DetailedOptions): SearchOptions {
  const modelDefaults = isT5(model) ? model.generation : {};
  const { nBest = 1, beams = Math.max(nBest, modelDefaults.beams ?? 1) } = options;
  if (nBest > beams) {
    const message = `\`nBest\` (${nBest}) exceeds \`beams\` (${beams}). Increase or omit \`beams\`.`;
    throw new BuntaiError('INVALID_OPTION', message);
  }
  if (options.raw && (options.keep?.length || options.minConfidence)) {
    const message =
      '`raw` returns the unmodified model output, so it cannot be combined with `keep` or ' +
      '`minConfidence`. Omit `raw`.';
    throw new BuntaiError('INVALID_OPTION', message);
  }
  return {
    beams,
    hypothesisCount: nBest,
    // Older checkpoints store transformers' default of 20 tokens, which truncates most sentences.
    maxTokens: options.maxTokens ?? (options.raw ? modelDefaults.maxTokens : undefined),
    lengthPenalty: options.lengthPenalty ?? modelDefaults.lengthPenalty,
    draft: options.draft,
    bannedIds: options.raw ? undefined : getBannedIds(model),
  };
}

// The scheduler compares `bannedIds` by reference, so calls need the same array to share a batch.
const bannedIdsCache = new WeakMap<Model, Int32Array>();

/** The ids that produce no text: the tokenizer's suppressed ids and the embedding's unused rows. */
function getBannedIds(model: Model): Int32Array | undefined {
  if (!isT5(model)) return undefined;
  if (!bannedIdsCache.has(model)) {
    const { vocabularySize, suppressedIds } = model.tokenizer.info;
    const unusedIds = Array.from(
      { length: model.architecture.vocabularySize - vocabularySize },
      (_, index) => vocabularySize + index,
    );
    bannedIdsCache.set(model, Int32Array.from(suppressedIds.concat(unusedIds)));
  }
  return bannedIdsCache.get(model);
}
