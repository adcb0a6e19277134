import { type CallOptions, reportProgress, throwIfAborted } from '../core/progress';
import { ProgressCallbackGuard } from '../core/progress-guard';

/** A synchronous or asynchronous sequence of texts. */
export type TextIterable = AsyncIterable<string> | Iterable<string>;

/** The operations that {@link streamTexts} applies to its input. */
export interface TextProcessor<Result> {
  /** Throws if `text` is invalid input. */
  checkText(text: unknown, index: number): void;
  /** Returns one result per text. Calls run concurrently. */
  processTexts(texts: readonly string[], signal: AbortSignal): Promise<Result[]>;
}

// The prefetch limits until the first and the second chunk are released. The first text is processed
// alone, so that the first result has low latency even with a slow model.
const INITIAL_PREFETCH_TEXT_COUNTS = [1, 31];
const MAX_CHUNK_TEXTS = 1024;
const MAX_CHUNK_CHARACTERS = 100_000;
// Keeps the model busy while the consumer reads the results of one chunk.
const MAX_PREFETCH_CHUNKS = 3;

/**
 * Processes `texts` as they arrive, reading at most `MAX_PREFETCH_CHUNKS` chunks ahead. If the input
 * throws or a text is invalid, the results of all preceding texts are yielded before the error.
 */
export async function* streamTexts<Result>(
  texts: TextIterable,
  processor: TextProcessor<Result>,
  options: CallOptions,
): AsyncGenerator<Result, void> {
  const { signal } = options;
  throwIfAborted(signal);
  using progressGuard = new ProgressCallbackGuard(options.onProgress);
  const queue = new PrefetchQueue(texts, processor);
  const closeQueue = (): void => queue.close();
  signal?.addEventListener('abort', closeQueue);
  try {
    for (let resultCount = 0, chunk; (chunk = await queue.dequeueChunk());) {
      const results = await chunk.results;
      queue.releaseChunk(chunk);
      resultCount += results.length;
      reportProgress(progressGuard, { type: 'rewrite', done: resultCount, total: Infinity });
      for (const result of results) {
        throwIfAborted(signal);
        yield result;
      }
    }
    throwIfAborted(signal);
    await progressGuard.throwIfRejected();
  } catch (error) {
    // A chunk rejects with the abort reason of the queue's signal, not that of `signal`.
    throwIfAborted(signal);
    throw error;
  } finally {
    signal?.removeEventListener('abort', closeQueue);
    closeQueue();
  }
}

interface Chunk<Result> {
  readonly results: Promise<Result[]>;
  readonly textCount: number;
  readonly characterCount: number;
}

/** Reads ahead with backpressure. Buffered texts become a chunk when it is full or the input stalls. */
class PrefetchQueue<Result> {
  private readonly abortController = new AbortController();
  private readonly chunks: Chunk<Result>[] = [];
  private bufferedTexts: string[] = [];
  private bufferedCharacterCount = 0;
  /** The input that has been read and not yet released. */
  private readonly prefetched = { textCount: 0, characterCount: 0 };
  private releasedChunkCount = 0;
  private hasEnded = false;
  private scheduledFlush: NodeJS.Immediate | undefined;
  private notifyConsumer: (() => void) | undefined;
  private notifyReader: (() => void) | undefined;
  private readonly iterator: AsyncIterator<string> | Iterator<string>;

  constructor(
    texts: TextIterable,
    private readonly processor: TextProcessor<Result>,
  ) {
    this.iterator =
      Symbol.asyncIterator in texts ? texts[Symbol.asyncIterator]() : texts[Symbol.iterator]();
    void this.readInput();
  }

  /** Resolves to undefined if the queue is empty, and closed or at the end of the input. */
  async dequeueChunk(): Promise<Chunk<Result> | undefined> {
    if (this.chunks.length === 0 && !this.hasEnded)
      await new Promise<void>((resolve) => (this.notifyConsumer = resolve));
    return this.chunks.shift();
  }

  releaseChunk({ textCount, characterCount }: Chunk<Result>): void {
    this.prefetched.textCount -= textCount;
    this.prefetched.characterCount -= characterCount;
    this.releasedChunkCount++;
    this.notifyReader?.();
  }

  /** Does not await `iterator.return()`, which blocks for as long as the input is idle. */
  close(): void {
    if (this.abortController.signal.aborted) return;
    this.abortController.abort();
    this.markEnded();
    this.notifyReader?.();
    (async () => this.iterator.return?.())().catch(ignoreError);
  }

  private async readInput(): Promise<void> {
    const { signal } = this.abortController;
    try {
      for (let index = 0; !signal.aborted; index++) {
        const item = await this.iterator.next();
        if (item.done || signal.aborted) break;
        this.processor.checkText(item.value, index);
        this.bufferText(item.value);
        while (this.isFull() && !signal.aborted) {
          this.flush();
          await new Promise<void>((resolve) => (this.notifyReader = resolve));
        }
      }
      this.flush();
    } catch (error) {
      this.flush();
      // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- rethrown unchanged
      this.enqueueChunk({ results: Promise.reject(error), textCount: 0, characterCount: 0 });
    }
    this.markEnded();
  }

  private bufferText(text: string): void {
    this.prefetched.textCount++;
    this.prefetched.characterCount += text.length;
    this.bufferedCharacterCount += text.length;
    const isChunkFull =
      this.bufferedTexts.push(text) >= MAX_CHUNK_TEXTS ||
      this.bufferedCharacterCount >= MAX_CHUNK_CHARACTERS;
    if (isChunkFull) this.flush();
    else this.scheduledFlush ??= setImmediate(() => this.flush());
  }

  private isFull(): boolean {
    const maxTextCount =
      INITIAL_PREFETCH_TEXT_COUNTS[this.releasedChunkCount] ??
      MAX_PREFETCH_CHUNKS * MAX_CHUNK_TEXTS;
    return (
      this.prefetched.textCount >= maxTextCount ||
      this.prefetched.characterCount >= MAX_PREFETCH_CHUNKS * MAX_CHUNK_CHARACTERS
    );
  }

  private flush(): void {
    const [texts, characterCount] = [this.bufferedTexts, this.bufferedCharacterCount];
    clearImmediate(this.scheduledFlush);
    [this.scheduledFlush, this.bufferedTexts, this.bufferedCharacterCount] = [undefined, [], 0];
    if (texts.length === 0) return;
    const results = this.processor.processTexts(texts, this.abortController.signal);
    this.enqueueChunk({ results, textCount: texts.length, characterCount });
  }

  private enqueueChunk(chunk: Chunk<Result>): void {
    // The consumer awaits chunks in order, so this one may reject before it has a handler.
    chunk.results.catch(ignoreError);
    this.chunks.push(chunk);
    this.notifyConsumer?.();
  }

  private markEnded(): void {
    this.hasEnded = true;
    this.notifyConsumer?.();
  }
}

function ignoreError(): void {}
