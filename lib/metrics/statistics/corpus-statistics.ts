import { setImmediate } from 'node:timers/promises';
import { forEachYielding } from '../../core/iteration';
import { reportProgress, throwIfAborted, type CallOptions } from '../../core/progress';
import { type DeduplicatedSentence, deduplicateTexts, type TestSentence } from './test-sentences';
import { StatisticsExtractor, type SentenceStatistics } from './sentence-statistics';
import type { MetricTokenizer } from '../tokenizers';

// Small enough to segment in one event loop iteration.
const BATCH_CHARACTERS = 20_000;
// MeCab segments this many batches on its own thread while the main thread processes one. With
// fewer, that thread would be idle.
const PREFETCH_BATCH_COUNT = 3;

/** The preprocessing options of {@link extractCorpusStatistics}. */
export interface ExtractionOptions extends CallOptions {
  readonly tokenizer: MetricTokenizer;
  /** Whether to apply NFKC to every text first. */
  readonly normalize: boolean;
}

interface Batch {
  readonly sentences: readonly DeduplicatedSentence[];
  /** The segmented texts of all `sentences`, in order. */
  readonly segmented?: Promise<readonly string[]>;
}

/**
 * Calls `onSentence` with each sentence's statistics, in order, one entry per output. Nothing is
 * retained, so a caller that resamples must store the statistics itself.
 */
export async function extractCorpusStatistics(
  sentences: readonly TestSentence[],
  options: ExtractionOptions,
  onSentence: (statistics: readonly SentenceStatistics[], sentence: TestSentence) => void,
): Promise<void> {
  const extractor = new StatisticsExtractor(options.tokenizer);
  let done = 0;
  for (const batch of prefetch(iterateBatches(sentences, options), PREFETCH_BATCH_COUNT)) {
    const segmented = await batch.segmented;
    let textOffset = 0;
    const processSentence = (sentence: DeduplicatedSentence): void => {
      const segmentedTexts = segmented?.slice(textOffset, (textOffset += sentence.texts.length));
      onSentence(extractor.extract(sentence, segmentedTexts), sentences[done++]!);
    };
    await setImmediate();
    await forEachYielding(batch.sentences, processSentence, options.signal);
    reportProgress(options, { type: 'score', done, total: sentences.length });
    throwIfAborted(options.signal);
  }
}

/** Starts segmenting each batch when it is yielded. */
function* iterateBatches(
  allSentences: readonly TestSentence[],
  options: ExtractionOptions,
): Generator<Batch> {
  const { tokenizer, normalize, signal } = options;
  for (let index = 0; index < allSentences.length;) {
    const sentences: DeduplicatedSentence[] = [];
    const texts: string[] = [];
    for (
      let characterCount = 0;
      index < allSentences.length && characterCount < BATCH_CHARACTERS;
      index++
    ) {
      const sentence = deduplicateTexts(
        normalize ? normalizeSentence(allSentences[index]!) : allSentences[index]!,
      );
      sentences.push(sentence);
      for (const text of sentence.texts) {
        texts.push(text);
        // Add 1 because an empty text also has a processing cost.
        characterCount += text.length + 1;
      }
    }
    const segmented = tokenizer.segment?.(texts, signal);
    // Avoid an unhandled rejection. The error is thrown when this batch is awaited, unless an
    // earlier batch has already thrown.
    segmented?.catch(() => undefined);
    yield { sentences, segmented };
  }
}

/** Yields `items` in order, reading `count` items ahead. */
function* prefetch<T>(items: Iterable<T>, count: number): Generator<T> {
  const queue: T[] = [];
  for (const item of items) if (queue.push(item) > count) yield queue.shift()!;
  yield* queue;
}

function normalizeSentence({ outputs, references, source }: TestSentence): TestSentence {
  const toNfkc = (text: string): string => text.normalize('NFKC');
  return {
    outputs: outputs.map(toNfkc),
    references: references.map(toNfkc),
    source: source && toNfkc(source),
  };
}
