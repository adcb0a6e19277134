import { type Command, InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';
import type { CallOptions } from '../../core/progress';
import { TOKENIZER_NAMES, type TokenizerName } from '../../metrics/tokenizers';
import { precisionSchema } from '../../model/load';
import { deviceOptionsShape } from '../../model/device-config';
import {
  decodingOptionsShape,
  editOptionsShape,
  type RewriteOptions,
} from '../../inference/options';
import type { Precision } from '../../native/engine-addon';

/**
 * Validates a flag's value with the API's `schema`, so that an invalid value fails before any work.
 */
function createParser<T>(
  schema: z.ZodType<T>,
  convert: (text: string) => unknown,
): (text: string) => T {
  return (text) => {
    const result = schema.safeParse(convert(text));
    if (result.success) return result.data;
    throw new InvalidArgumentError(`${result.error.issues[0]!.message}.`);
  };
}

/** Creates the parser of a flag that takes a non-negative integer. */
export function createIntegerParser<T>(schema: z.ZodType<T>): (text: string) => T {
  return createParser(schema, (text) => {
    if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a non-negative integer.');
    return Number(text);
  });
}

/** Creates the parser of a flag that takes a finite number, such as 0.5 or 3e-4. */
export function createNumberParser<T>(schema: z.ZodType<T>): (text: string) => T {
  return createParser(schema, (text) => {
    if (!Number.isFinite(Number(text || NaN))) throw new InvalidArgumentError('Expected a number.');
    return Number(text);
  });
}

/** Creates the parser of a flag that takes comma-separated names, or `none` for an empty list. */
export function createListParser<T>(schema: z.ZodType<T>): (text: string) => T {
  return createParser(schema, (text) => (text === 'none' ? [] : text.split(/\s*,\s*/)));
}

/** Parses a flag's value as an integer of at least 1. */
export const parsePositiveInteger: (text: string) => number = createIntegerParser(z.int().min(1));

/** Adds `--threads` and `--device`. */
export function addDeviceOptions(command: Command): Command {
  return command
    .option(
      '--threads <n>',
      'Number of CPU threads, from 1 to 256. Default: the number of cores, up to 8.',
      createIntegerParser(deviceOptionsShape.threads),
    )
    .option(
      '--device <name>',
      'Compute device: auto, cpu, cuda or cuda:N. Default: auto, which selects a GPU if one ' +
        'is usable.',
      createParser(deviceOptionsShape.device, String),
    );
}

/** The flags that {@link addDecodingOptions} adds. */
export interface DecodingFlags extends Omit<RewriteOptions, keyof CallOptions> {
  readonly precision?: Precision;
  readonly prefix?: string;
  readonly reverse?: boolean;
}

/** Adds the flags that configure model loading and decoding. */
export function addDecodingOptions(command: Command): Command {
  command
    .addOption(
      new Option(
        '--precision <name>',
        'Precision of the weights during decoding. Default: fp32.',
      ).choices(precisionSchema.options),
    )
    .option(
      '--no-draft',
      'Disable speculative decoding with drafts from the source. Decoding is slower, and ' +
        'the output is the same. Default: drafts are used.',
    )
    .option(
      '--keep <term>',
      'Term that no edit may change. Repeatable. Default: none.',
      (term, terms?: string[]) => [...(terms ?? []), term],
    )
    .option(
      '--min-confidence <confidence>',
      'Apply only the edits with at least this confidence, from 0 to 1. Default: 0.',
      createNumberParser(editOptionsShape.minConfidence),
    )
    .option(
      '--reverse',
      'Rewrite from the target style to the source style. Requires a model trained with ' +
        'unpaired text. Default: source to target.',
    );
  return addSearchOptions(command).option(
    '--prefix <text>',
    "Task prefix prepended to each sentence, for a T5 only. Default: the model's saved " +
      'prefix.',
  );
}

/** Adds the decoding flags that `augment` shares with `rewrite` and `evaluate`. */
export function addSearchOptions(command: Command): Command {
  return command
    .option(
      '--raw',
      "Return the decoder's output unprocessed: no sentence splitting, no restoration of " +
        "the source's characters and no fallback to the source. Default: off.",
    )
    .option(
      '--max-tokens <n>',
      'Maximum number of generated tokens for each sentence. Default: 3 for each source ' +
        "token, plus 16; with --raw, a checkpoint's own limit if it has one.",
      createIntegerParser(decodingOptionsShape.maxTokens),
    )
    .option(
      '--beams <n>',
      "Beam size, from 1 to 64. Default: a checkpoint's own setting, otherwise 1 (greedy " +
        'decoding).',
      createIntegerParser(decodingOptionsShape.beams),
    )
    .option(
      '--length-penalty <exponent>',
      "Exponent of the length that divides a beam's log-probability, from -10 to 10. Larger " +
        "values favor longer rewrites. Default: a checkpoint's own setting, otherwise 1.",
      createNumberParser(decodingOptionsShape.lengthPenalty),
    );
}

/** The flags that {@link addScoringOptions} adds. */
export interface ScoringFlags {
  readonly tokenizer?: TokenizerName;
  readonly normalize?: boolean;
  readonly perSentence?: boolean;
  readonly json?: boolean;
}

/** Adds the flags that configure the metrics and their output format. */
export function addScoringOptions(command: Command): Command {
  return command
    .addOption(
      new Option(
        '--tokenizer <name>',
        'Word tokenizer for BLEU, METEOR and SARI. Default: ja-mecab.',
      ).choices(TOKENIZER_NAMES),
    )
    .option(
      '--normalize',
      'Apply Unicode NFKC normalization to every text before scoring. Default: off.',
    )
    .option('--json', 'Print the scores as JSON. Default: a table.')
    .addOption(
      new Option(
        '--per-sentence',
        'Also print the BLEU, chrF and METEOR of each sentence. Implies --json. Default: ' +
          'corpus scores only.',
      ).implies({
        json: true,
      }),
    );
}
