import { BuntaiError } from '../core/errors';
import { forEachYielding } from '../core/iteration';
import { createArgumentError } from '../core/options';
import { reportProgress, throwIfAborted } from '../core/progress';
import { isEditModel } from '../model/types';
import { TermMatcher } from '../text/protected-spans';
import { type Rewrite, RewriteBuilder } from './assemble';
import type { DetailedOptions } from './options';
import { postprocessOutputs } from './postprocess';
import type { BatchScheduler, DecodeRequest, DecodedOutput } from './scheduler';
import { segmentTexts, type SentenceChunk } from './segment';

/** Maps the rewrite of one text to the value that the call returns for it. */
export type ResultMapper<Result> = (rewrite: Rewrite) => Result;

/** The result of `rewrite`. It has no confidences, so it needs no token log-probabilities. */
export const getRewriteText: ResultMapper<string> = ({ text }) => text;
/** The result of `rewriteDetailed`. */
export const getDetailedRewrite: ResultMapper<Rewrite> = (rewrite) => rewrite;

const MAX_RAW_LENGTH = 4096;
// Tokenization, decoding and detokenization each work on one chunk concurrently.
const MAX_PENDING_CHUNKS = 3;
// Below this item count, the overhead of `forEachYielding` exceeds the work itself.
const MIN_YIELDING_ITEM_COUNT = 16;

/**
 * Rewrites `texts` in four stages: segment, schedule, postprocess, assemble. The stages run on one
 * chunk of sentences at a time, and concurrent calls on `scheduler` share batches.
 */
export async function rewriteTexts<Result>(
  scheduler: BatchScheduler,
  texts: readonly string[],
  options: DetailedOptions,
  mapResult: ResultMapper<Result>,
  protectedTerms = new TermMatcher(options.keep),
): Promise<Result[]> {
  const { raw = false, minConfidence = 0, nBest, signal } = options;
  const returnLogProbabilities = mapResult !== getRewriteText || minConfidence > 0;
  const decodeConfig = scheduler.createDecodeConfig(options, returnLogProbabilities);
  const postprocessOptions = { raw, minConfidence, canEndEarly: !isEditModel(scheduler.model) };
  await forEachItem(texts, (text, index) => checkText(text, index, raw), signal);

  const pendingChunks: { chunk: SentenceChunk; request: DecodeRequest }[] = [];
  const builder = new RewriteBuilder(texts, nBest);
  const results: Result[] = [];
  const cancelRequests = (): void =>
    pendingChunks.forEach(({ request }) => request.reject(signal?.reason));
  signal?.addEventListener('abort', cancelRequests);
  try {
    // 1. Segment: texts -> chunks of masked sentences, generated on demand.
    const chunks = segmentTexts(texts, decodeConfig, protectedTerms);
    for (;;) {
      throwIfAborted(signal);
      scheduler.throwIfClosed();

      // 2. Schedule: sentences -> decoded outputs, with up to MAX_PENDING_CHUNKS chunks submitted.
      while (pendingChunks.length < MAX_PENDING_CHUNKS) {
        const { done, value: chunk } = chunks.next();
        if (done) break;
        const request = scheduler.submit(chunk.sources, chunk.characterCount, decodeConfig);
        pendingChunks.push({ chunk, request });
      }
      if (pendingChunks.length === 0) return results;
      const { chunk, request } = pendingChunks[0]!;
      const outputsBySentence = await request.outputs;
      pendingChunks.shift();

      // 3. Postprocess: decoded outputs -> hypotheses with the permitted edits, in text offsets.
      const addSentence = (outputs: DecodedOutput[], index: number): void => {
        const [source, location] = [chunk.sources[index]!, chunk.locations[index]!];
        const hypotheses = postprocessOutputs(outputs, source, location, postprocessOptions);
        builder.addSentence(location.textIndex, location.span, hypotheses);
      };
      await forEachItem(outputsBySentence, addSentence, signal);

      // 4. Assemble: hypotheses -> the rewrite of each text that ends in this chunk.
      for (const textIndex of chunk.completedTextIndices)
        results.push(mapResult(builder.buildRewrite(textIndex)));
      reportProgress(options, { type: 'rewrite', done: results.length, total: texts.length });
    }
  } catch (error) {
    cancelRequests();
    throwIfAborted(signal);
    throw error;
  } finally {
    signal?.removeEventListener('abort', cancelRequests);
  }
}

/** @throws {@link BuntaiError} `INVALID_ARGUMENT` or `INPUT_TOO_LARGE`, naming `texts[index]`. */
export function checkText(text: unknown, index: number, raw = false): void {
  if (typeof text !== 'string') throw createArgumentError(`texts[${index}]`, 'a string', text);
  if (raw && text.length > MAX_RAW_LENGTH) {
    throw new BuntaiError(
      'INPUT_TOO_LARGE',
      `Text ${index + 1} has ${text.length} characters, but the limit with \`raw\` is ` +
        `${MAX_RAW_LENGTH}. Omit \`raw\` to rewrite it sentence by sentence.`,
    );
  }
}

/** {@link forEachYielding}, but synchronous below `MIN_YIELDING_ITEM_COUNT` items. */
function forEachItem<Item>(
  items: readonly Item[],
  visit: (item: Item, index: number) => void,
  signal: AbortSignal | undefined,
): Promise<void> | void {
  if (items.length >= MIN_YIELDING_ITEM_COUNT) return forEachYielding(items, visit, signal);
  for (let index = 0; index < items.length; index++) visit(items[index]!, index);
}
