import { z } from 'zod';
import { BuntaiError } from '../core/errors';
import { callOptionsShape, checkPath, createArgumentError, parseOptions } from '../core/options';
import type { CallOptions } from '../core/progress';
import { runWithProgressGuard } from '../core/progress-guard';
import { deviceOptionsShape, type PlacementOptions } from '../model/device-config';
import { type Direction, loadModel, precisionSchema, prefixSchema } from '../model/load';
import { saveModel } from '../model/save';
import { type Model, releaseResources, type TrainingRecord } from '../model/types';
import type { Precision } from '../native/engine-addon';
import { TermMatcher } from '../text/protected-spans';
import type { Rewrite } from './assemble';
import {
  decodingOptionsShape,
  type DetailedOptions,
  editOptionsShape,
  type RewriteOptions,
} from './options';
import {
  checkText,
  getDetailedRewrite,
  getRewriteText,
  type ResultMapper,
  rewriteTexts,
} from './pipeline';
import { BatchScheduler } from './scheduler';
import { streamTexts, type TextIterable } from './stream';

/** The options of {@link Rewriter.load}. */
export interface LoadOptions extends PlacementOptions, CallOptions {
  /** T5 only: the task prefix of each sentence. Default: the prefix used in training. */
  readonly prefix?: string;
  /**
   * The precision of the weights in memory. `'bf16'` uses half the memory and `'int8'` a quarter.
   * Both are faster, and may change a few rewrites. Default: `'fp32'`.
   */
  readonly precision?: Precision;
}

/** The options of {@link Rewriter.save}. */
export interface SaveOptions {
  /** Replaces an existing model. A directory with other files is never replaced. Default: false. */
  readonly overwrite?: boolean;
}

const loadSchema = z.strictObject({
  prefix: prefixSchema,
  precision: precisionSchema.default('fp32'),
  ...deviceOptionsShape,
  ...callOptionsShape,
});
const rewriteSchema = z.strictObject({
  ...decodingOptionsShape,
  ...editOptionsShape,
  ...callOptionsShape,
});
const detailedSchema = rewriteSchema.extend({ nBest: decodingOptionsShape.beams });
const SCHEMAS_BY_METHOD = {
  rewrite: rewriteSchema,
  rewriteStream: rewriteSchema,
  rewriteDetailed: detailedSchema,
  rewriteDetailedStream: detailedSchema,
};
const saveSchema = z.strictObject({ overwrite: z.boolean().default(false) });

/**
 * A trained model, from `train` or {@link Rewriter.load}. Concurrent calls share batches.
 * @example
 * const rewriter = await Rewriter.load('polite');
 * await rewriter.rewrite('明日は休む。'); // '明日は休みます。'
 * await rewriter.dispose();
 */
export class Rewriter {
  /** The training record. Undefined unless buntai trained the model. */
  readonly training: TrainingRecord | undefined;
  /** The target-to-source model. Present if the model was trained with unpaired text. */
  readonly reverse: Rewriter | undefined;
  /** The precision of the weights in memory. */
  readonly precision: Precision;
  #model: Model | undefined;
  #scheduler: BatchScheduler | undefined;

  private constructor(model: Model, precision: Precision = 'fp32') {
    this.precision = precision;
    this.#model = model;
    this.#scheduler = new BatchScheduler(model);
    this.training = model.training;
    this.reverse = model.reverse && new Rewriter(model.reverse, precision);
  }

  /** @internal Takes ownership of `model`. */
  static fromModel(model: Model): Rewriter {
    return new Rewriter(model);
  }

  /**
   * Loads a model. No code in its files is executed.
   * @param model A model directory, a T5 checkpoint directory, or a Hugging Face name to download.
   * @throws {@link BuntaiError} `NOT_A_MODEL`, `CORRUPT_MODEL`, `UNSUPPORTED_FORMAT`,
   *   `DOWNLOAD_FAILED` or `DEVICE_UNAVAILABLE`.
   * @example
   * const rewriter = await Rewriter.load('polite', { threads: 2 });
   */
  static load(model: string, options: LoadOptions = {}): Promise<Rewriter> {
    return runWithProgressGuard(options, (guardedOptions) =>
      Rewriter.loadDirection(model, 'both', guardedOptions),
    );
  }

  /** @internal {@link load}, restricted to the models that `direction` selects. */
  static async loadDirection(
    model: string,
    direction: Direction,
    options: LoadOptions,
  ): Promise<Rewriter> {
    checkPath('model', model);
    const { precision, ...loadOptions } = parseOptions('Rewriter.load', loadSchema, options);
    return new Rewriter(
      await loadModel(model, { ...loadOptions, direction, inferencePrecision: precision }),
      precision,
    );
  }

  /**
   * Rewrites a text, or an array of texts in order, sentence by sentence. Whitespace between
   * sentences is preserved. Throughput is highest with many texts per call, or concurrent calls.
   * @example
   * await rewriter.rewrite(['雨だ。傘を買う。', '']); // ['雨です。傘を買います。', '']
   */
  rewrite(text: string, options?: RewriteOptions): Promise<string>;
  rewrite(texts: readonly string[], options?: RewriteOptions): Promise<string[]>;
  rewrite(input: unknown, options?: RewriteOptions): Promise<string | string[]> {
    return this.runPipeline('rewrite', input, options, getRewriteText);
  }

  /**
   * {@link rewrite}, returning each text's score, edits and failed sentences too.
   * @example
   * const [{ edits }] = await rewriter.rewriteDetailed(['明日は休む。']);
   * edits; // [{ start: 4, end: 5, replacement: 'みます', confidence: 0.99… }]
   */
  rewriteDetailed(text: string, options?: DetailedOptions): Promise<Rewrite>;
  rewriteDetailed(texts: readonly string[], options?: DetailedOptions): Promise<Rewrite[]>;
  rewriteDetailed(input: unknown, options?: DetailedOptions): Promise<Rewrite | Rewrite[]> {
    return this.runPipeline('rewriteDetailed', input, options, getDetailedRewrite);
  }

  /**
   * {@link rewrite} for any number of texts, in bounded memory. Each item is a complete text, such
   * as a line, and its rewrite is yielded without waiting for the next item. Exiting the loop closes
   * `texts`.
   * @example
   * for await (const line of rewriter.rewriteStream(createInterface(process.stdin))) console.log(line);
   */
  rewriteStream(texts: TextIterable, options?: RewriteOptions): AsyncGenerator<string, void> {
    return this.createStream('rewriteStream', texts, options, getRewriteText);
  }

  /**
   * {@link rewriteStream}, with the results of {@link rewriteDetailed}.
   * @example
   * for await (const { edits } of rewriter.rewriteDetailedStream(lines)) console.log(edits);
   */
  rewriteDetailedStream(
    texts: TextIterable,
    options?: DetailedOptions,
  ): AsyncGenerator<Rewrite, void> {
    return this.createStream('rewriteDetailedStream', texts, options, getDetailedRewrite);
  }

  /**
   * Writes the model atomically to `directory`, which must be new or empty unless `overwrite` is set.
   * @throws {@link BuntaiError} `OUTPUT_EXISTS` or `FILE_UNWRITABLE`; `INVALID_OPTION` unless
   *   `precision` is `'fp32'`.
   * @example
   * await rewriter.save('polite', { overwrite: true });
   */
  async save(directory: string, options: SaveOptions = {}): Promise<void> {
    checkPath('directory', directory);
    if (this.precision !== 'fp32') {
      const message = `save: the weights are rounded to ${this.precision}. Load the model with precision fp32 to save it.`;
      throw new BuntaiError('INVALID_OPTION', message);
    }
    await saveModel(this.getModel(), { directory, ...parseOptions('save', saveSchema, options) });
  }

  /** Frees the model and its reverse model. Pending and later calls reject with `DISPOSED`. */
  async dispose(): Promise<void> {
    const model = this.#model;
    this.#model = undefined;
    this.#scheduler?.close(createDisposedError());
    this.#scheduler = undefined;
    await Promise.all([
      releaseResources(model?.network, model?.tokenizer),
      this.reverse?.dispose(),
    ]);
  }

  /** The same as {@link dispose}, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  /** @internal Throws `DISPOSED` after {@link dispose}. */
  getModel(): Model {
    if (this.#model) return this.#model;
    throw createDisposedError();
  }

  private getScheduler(): BatchScheduler {
    if (this.#scheduler) return this.#scheduler;
    throw createDisposedError();
  }

  private async runPipeline<Result>(
    methodName: 'rewrite' | 'rewriteDetailed',
    input: unknown,
    options: RewriteOptions | undefined,
    mapResult: ResultMapper<Result>,
  ): Promise<Result | Result[]> {
    if (typeof input !== 'string' && !Array.isArray(input)) {
      throw createArgumentError('texts', 'a string or an array of strings', input);
    }
    const parsedOptions =
      options === undefined ? {} : parseOptions(methodName, SCHEMAS_BY_METHOD[methodName], options);
    // Copied because the caller may mutate `input` while the call is pending.
    const texts = typeof input === 'string' ? [input] : (input as string[]).slice();
    const results = await runWithProgressGuard(parsedOptions, (guardedOptions) =>
      rewriteTexts(this.getScheduler(), texts, guardedOptions, mapResult),
    );
    return typeof input === 'string' ? results[0]! : results;
  }

  private createStream<Result>(
    methodName: keyof typeof SCHEMAS_BY_METHOD,
    texts: TextIterable,
    options: RewriteOptions = {},
    mapResult: ResultMapper<Result>,
  ): AsyncGenerator<Result, void> {
    // A string is rejected because it iterates over characters.
    if (
      typeof texts !== 'object' ||
      !texts ||
      !(Symbol.asyncIterator in texts || Symbol.iterator in texts)
    )
      throw createArgumentError('texts', 'an iterable of strings', texts);
    const schema = SCHEMAS_BY_METHOD[methodName];
    const { signal, onProgress, ...rewriteOptions } = parseOptions(methodName, schema, options);
    const scheduler = this.getScheduler();
    // Throws for conflicting options before any input is awaited.
    scheduler.createDecodeConfig(rewriteOptions);
    const protectedTerms = new TermMatcher(rewriteOptions.keep);
    return streamTexts(
      texts,
      {
        checkText: (text, index) => checkText(text, index, rewriteOptions.raw),
        processTexts: (chunk, signal) =>
          rewriteTexts(scheduler, chunk, { ...rewriteOptions, signal }, mapResult, protectedTerms),
      },
      { signal, onProgress },
    );
  }
}

function createDisposedError(): BuntaiError {
  return new BuntaiError('DISPOSED', 'The rewriter is disposed. Load the model again.');
}
