import { setImmediate } from 'node:timers/promises';
import { type CorruptedExample, corruptSpans, type Objective } from '../../augment/span-corruption';
import { BuntaiError } from '../../core/errors';
import { iterateTextChunks } from '../../core/iteration';
import { createRandomInt, deriveSeed, type RandomInt } from '../../core/random';
import type { TextCorpus } from '../../data/text-corpus';
import { awaitJob } from '../../native/job';
import { getSequence, joinSequences } from '../../native/sequences';
import type { SentencePieceTokenizer } from '../../tokenizers/sentencepiece/open-tokenizer';
import type { DataLoader } from '../trainer';
import { type Batch, splitIntoExamples } from './pair-loader';

/** A random sample of the distinct sentences of a corpus. */
export interface TextSample {
  /** For training a vocabulary, or for checking the coverage of an existing one. */
  readonly sentences: string[];
  /** Excluded from `sentences` and from training, including their duplicates in the corpus. */
  readonly validSentences: ReadonlySet<string>;
}

/** The parameters for turning sentences into batches. */
export interface PackingConfig {
  readonly tokenizer: SentencePieceTokenizer;
  readonly objective: Objective;
  /** Sentences are added to a batch, without padding, until it has at least this many tokens. */
  readonly batchTokens: number;
  readonly seed: number;
  readonly signal?: AbortSignal;
}

/** The position of the next sentence in the stream. It is sufficient to resume the stream. */
export interface TextCursor {
  /** The pass over the corpus, counted from 1. */
  pass: number;
  /** The shuffle buffer within the pass. */
  bufferIndex: number;
  /** The sentence within the shuffle buffer. */
  sentenceIndex: number;
}

/** The range of the stream that the most recently loaded epoch covers. */
export interface SamplerState {
  readonly epoch: number;
  readonly start: Readonly<TextCursor>;
  readonly end: Readonly<TextCursor>;
}

const VALID_FRACTION = 0.05;
const MAX_VALID_SENTENCES = 500;
const INITIAL_CURSOR: Readonly<TextCursor> = { pass: 1, bufferIndex: 0, sentenceIndex: 0 };

/** Divides {@link streamBatches} into epochs of `stepsPerEpoch` batches. */
export class TextLoader implements DataLoader {
  samplerState: SamplerState = { epoch: 0, start: INITIAL_CURSOR, end: INITIAL_CURSOR };
  private readonly cursor = { ...INITIAL_CURSOR };
  private readonly stream: AsyncGenerator<Batch, never>;

  constructor(
    corpus: TextCorpus,
    validSentences: ReadonlySet<string>,
    config: PackingConfig,
    private readonly stepsPerEpoch: number,
  ) {
    this.stream = streamBatches(corpus, validSentences, config, this.cursor);
  }

  async getEpochBatches(epoch: number, remainingSteps: number): Promise<Batch[]> {
    const { samplerState } = this;
    const start = epoch === samplerState.epoch ? samplerState.start : samplerState.end;
    // The cursor differs from `start` only in the first epoch of a resumed run.
    Object.assign(this.cursor, start);
    const batches: Batch[] = [];
    while (batches.length < Math.min(remainingSteps, this.stepsPerEpoch)) {
      batches.push((await this.stream.next()).value);
      await setImmediate();
    }
    this.samplerState = { epoch, start, end: { ...this.cursor } };
    return batches;
  }
}

/**
 * Samples distinct sentences until they total `maxCharacters` or the corpus ends.
 * @throws {@link BuntaiError} `EMPTY_INPUT` for fewer than two distinct sentences.
 */
export async function sampleText(
  corpus: TextCorpus,
  maxCharacters: number,
  seed: number,
): Promise<TextSample> {
  const distinctSentences = new Set<string>();
  let characterCount = 0;
  for await (const buffer of corpus.iterateShuffleBuffers(deriveSeed(seed, 'sample'))) {
    for (const sentence of buffer) {
      if (characterCount >= maxCharacters) break;
      if (!distinctSentences.has(sentence)) characterCount += sentence.length;
      distinctSentences.add(sentence);
    }
    if (characterCount >= maxCharacters) break;
  }
  if (distinctSentences.size < 2) {
    throw new BuntaiError(
      'EMPTY_INPUT',
      'pretrain: `files` contain fewer than two distinct sentences, so none can be held out for validation. ' +
        'Provide plain text with one sentence or paragraph per line.',
    );
  }
  const sentences = [...distinctSentences];
  const validCount = Math.min(Math.ceil(sentences.length * VALID_FRACTION), MAX_VALID_SENTENCES);
  return { validSentences: new Set(sentences.splice(0, validCount)), sentences };
}

/**
 * Applies span corruption to the sentences and packs them into batches, in order, advancing `cursor`.
 * The corruption of a batch depends only on `seed` and on the cursor at its start.
 */
export async function* packBatches(
  buffers: AsyncIterable<readonly string[]> | Iterable<readonly string[]>,
  { tokenizer, objective, batchTokens, seed, signal }: PackingConfig,
  cursor: TextCursor = { ...INITIAL_CURSOR },
): AsyncGenerator<Batch, void> {
  const createBatchRandomInt = (): RandomInt =>
    createRandomInt(deriveSeed(seed, `${cursor.bufferIndex} ${cursor.sentenceIndex}`));
  let randomInt = createBatchRandomInt();
  let examples: CorruptedExample[] = [];
  let tokenCount = 0;
  for await (const buffer of buffers) {
    for (const texts of iterateTextChunks(
      buffer.slice(cursor.sentenceIndex),
      ({ length }) => length,
    )) {
      const sequences = await awaitJob(tokenizer.encodeTexts(texts), signal);
      for (let row = 0; row < texts.length; row++) {
        const ids = getSequence(sequences, row);
        // Normalization can reduce a sentence to zero tokens.
        if (ids.length > 0) examples.push(corruptSpans(ids, objective, tokenizer.info, randomInt));
        tokenCount += ids.length + 1;
        cursor.sentenceIndex++;
        if (tokenCount < batchTokens || examples.length === 0) continue;
        yield createBatch(examples);
        [examples, tokenCount, randomInt] = [[], 0, createBatchRandomInt()];
      }
    }
    cursor.bufferIndex++;
    cursor.sentenceIndex = 0;
  }
  if (examples.length > 0) yield createBatch(examples);
}

/** Yields batches indefinitely, in repeated passes over `corpus` that start at `cursor` and advance it. */
export async function* streamBatches(
  corpus: TextCorpus,
  excludedSentences: ReadonlySet<string>,
  config: PackingConfig,
  cursor: TextCursor = { ...INITIAL_CURSOR },
): AsyncGenerator<Batch, never> {
  async function* iterateBuffers(seed: number): AsyncGenerator<string[]> {
    for await (const buffer of corpus.iterateShuffleBuffers(seed, cursor.bufferIndex))
      yield buffer.filter((text) => !excludedSentences.has(text));
  }
  for (; ; Object.assign(cursor, INITIAL_CURSOR, { pass: cursor.pass + 1 })) {
    const seed = deriveSeed(config.seed, `pass ${cursor.pass}`);
    let isPassEmpty = cursor.bufferIndex === 0 && cursor.sentenceIndex === 0;
    for await (const batch of packBatches(iterateBuffers(seed), { ...config, seed }, cursor)) {
      isPassEmpty = false;
      yield batch;
    }
    if (isPassEmpty) {
      throw new BuntaiError(
        'EMPTY_INPUT',
        `pretrain: pass ${cursor.pass} over \`files\` produced 0 training sentences. ` +
          'Do not modify the input files during training.',
      );
    }
  }
}

function createBatch(examples: readonly CorruptedExample[]): Batch {
  return splitIntoExamples({
    sources: joinSequences(examples.map(({ source }) => source)),
    targets: joinSequences(examples.map(({ target }) => target)),
  });
}
