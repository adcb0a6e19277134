import type { BuntaiError } from '../core/errors';
import { isT5, type Model } from '../model/types';
import type { DecodeResult, SearchOptions } from '../native/engine-addon';
import { awaitJob, type Job } from '../native/job';
import { concatSequences, type Sequences } from '../native/sequences';
import type { EditedTexts } from '../native/text-addon';
import type { ScoredEdit } from './assemble';
import { type DetailedOptions, resolveSearchOptions } from './options';

/** The decoding settings of a call. Requests share a batch only if `searchOptions` and `raw` are equal. */
export interface DecodeConfig {
  readonly searchOptions: SearchOptions;
  readonly raw: boolean;
  /** Required for edit confidences. It changes no output, so it may differ within a batch. */
  readonly returnLogProbabilities: boolean;
  /** The maximum size of a batch, which only a single oversized request exceeds. */
  readonly batchCapacity: BatchSize;
}

/** The size of a batch or a request. */
export interface BatchSize {
  readonly sentenceCount: number;
  readonly characterCount: number;
}

/** One detokenized output of the search for a sentence. */
export interface DecodedOutput {
  readonly text: string;
  readonly edits: readonly DecodedEdit[];
  readonly score: number;
  /** Includes the EOS token, unless `isTruncated`. */
  readonly tokenCount: number;
  /** Whether decoding reached the token limit. */
  readonly isTruncated: boolean;
}

/** An edit in the offsets of the model input. */
export interface DecodedEdit extends ScoredEdit {
  /** Whether it deletes an out-of-vocabulary word. */
  readonly deletesUnknownWord: boolean;
}

// A row is one beam of one sentence.
// The batch size bounds the latency of a small call and the interval between progress events. Word
// models spend a third of their time in the tokenizer, which overlaps with decoding only across batches.
const WORD_MODEL_BATCH_ROWS = 512;
const T5_BATCH_ROWS = 1024;
const CHARACTERS_PER_SENTENCE = 100;

/**
 * Dynamic batching of the requests of all calls on one model.
 *
 * The requests of one event loop iteration are tokenized together at its end. Whenever the engine is
 * idle, it decodes all tokenized requests that fit in one batch. The text addon has its own thread,
 * so it tokenizes later batches and detokenizes earlier ones during decoding.
 */
export class BatchScheduler {
  /** Batches that still accept requests. */
  private readonly openBatches: Batch[] = [];
  /** Tokenized batches, oldest first. */
  private readonly decodeQueue: Batch[] = [];
  /** Batches in any stage. */
  private readonly activeBatches = new Set<Batch>();
  private isEngineBusy = false;
  private selectsOldestNext = false;
  private closeError: BuntaiError | undefined;

  constructor(readonly model: Model) {}

  /** @throws {@link BuntaiError} `INVALID_OPTION` if `options` conflict. */
  createDecodeConfig(options: DetailedOptions, returnLogProbabilities = false): DecodeConfig {
    const searchOptions = resolveSearchOptions(this.model, options);
    const rowCount = isT5(this.model) ? T5_BATCH_ROWS : WORD_MODEL_BATCH_ROWS;
    const sentenceCount = Math.ceil(rowCount / (searchOptions.beams ?? 1));
    const batchCapacity = {
      sentenceCount,
      characterCount: sentenceCount * CHARACTERS_PER_SENTENCE,
    };
    return {
      searchOptions,
      raw: options.raw ?? false,
      returnLogProbabilities,
      batchCapacity,
    };
  }

  /** Queues `sources` for decoding. `characterCount` is their total length. */
  submit(sources: readonly string[], characterCount: number, config: DecodeConfig): DecodeRequest {
    this.throwIfClosed();
    const request = new DecodeRequest(sources, characterCount, config.returnLogProbabilities);
    const size = { sentenceCount: sources.length, characterCount };
    const batch = this.openBatches.findLast((openBatch) => openBatch.canAccept(config, size));
    (batch ?? this.addOpenBatch(new Batch(this.model, config))).addRequest(request);
    return request;
  }

  /** Rejects all pending and future requests with `error`. */
  close(error: BuntaiError): void {
    this.closeError = error;
    for (const batch of this.activeBatches)
      for (const request of batch.pendingRequests) request.reject(error);
  }

  throwIfClosed(): void {
    if (this.closeError) throw this.closeError;
  }

  private addOpenBatch(batch: Batch): Batch {
    this.activeBatches.add(batch);
    if (this.openBatches.push(batch) > 1) return batch;
    // A tick scheduled from a microtask runs after all other microtasks, and so after every call
    // that the results of the previous batch trigger. Unlike a timer, it adds no latency.
    queueMicrotask(() =>
      process.nextTick(() => {
        for (const openBatch of this.openBatches.splice(0)) void this.tokenizeBatch(openBatch);
      }),
    );
    return batch;
  }

  private async tokenizeBatch(batch: Batch): Promise<void> {
    try {
      if (batch.hasPendingRequests) await batch.tokenize();
    } catch (error) {
      return this.handleBatchError(batch, error);
    }
    this.decodeQueue.push(batch);
    this.dispatchNextBatch();
  }

  private dispatchNextBatch(): void {
    const batch = this.isEngineBusy ? undefined : this.dequeueBatch();
    if (batch) void this.decodeAndResolveBatch(batch);
  }

  private async decodeAndResolveBatch(batch: Batch): Promise<void> {
    try {
      const result = await this.decodeBatch(batch);
      if (batch.hasPendingRequests) await batch.resolveRequests(result);
      this.activeBatches.delete(batch);
    } catch (error) {
      this.handleBatchError(batch, error);
    }
  }

  private async decodeBatch(batch: Batch): Promise<DecodeResult> {
    this.isEngineBusy = true;
    try {
      return await batch.decode();
    } finally {
      this.isEngineBusy = false;
      this.dispatchNextBatch();
    }
  }

  /**
   * Selects the smallest and the oldest queued batch alternately, so that neither small nor large
   * calls starve, and merges every compatible queued batch into the selected one.
   */
  private dequeueBatch(): Batch | undefined {
    const queuedBatches: Batch[] = [];
    for (const batch of this.decodeQueue.splice(0)) {
      if (batch.hasPendingRequests) queuedBatches.push(batch);
      else this.activeBatches.delete(batch);
    }
    const [oldestBatch] = queuedBatches;
    if (!oldestBatch) return undefined;
    const smallestBatch = queuedBatches.reduce((smallest, batch) =>
      batch.sentenceCount < smallest.sentenceCount ? batch : smallest,
    );
    const selectedBatch = this.selectsOldestNext ? oldestBatch : smallestBatch;
    this.selectsOldestNext = selectedBatch !== oldestBatch;
    for (const batch of queuedBatches) {
      if (batch === selectedBatch) continue;
      if (!batch.isIsolated && selectedBatch.canAccept(batch.config, batch)) {
        selectedBatch.mergeBatch(batch);
        this.activeBatches.delete(batch);
      } else {
        this.decodeQueue.push(batch);
      }
    }
    return selectedBatch;
  }

  /** One request or the total size may have caused `error`, so each request is retried in isolation. */
  private handleBatchError(batch: Batch, error: unknown): void {
    this.activeBatches.delete(batch);
    for (const request of batch.pendingRequests) {
      if (batch.hasMultipleRequests)
        this.addOpenBatch(new Batch(this.model, batch.config, true)).addRequest(request);
      else request.reject(error);
    }
  }
}

/** The sentences of one {@link BatchScheduler.submit} call, and the promise of their outputs. */
export class DecodeRequest {
  /** The outputs of each sentence, best first. */
  readonly outputs: Promise<DecodedOutput[][]>;
  /** The batch that contains the request. Undefined once `outputs` has settled. */
  batch: Batch | undefined;
  private resolveOutputs!: (outputs: DecodedOutput[][]) => void;
  private rejectOutputs!: (error: unknown) => void;

  constructor(
    readonly sources: readonly string[],
    readonly characterCount: number,
    readonly returnLogProbabilities: boolean,
  ) {
    this.outputs = new Promise((resolve, reject) => {
      this.resolveOutputs = resolve;
      this.rejectOutputs = reject;
    });
    // A call awaits its requests in order, so a later one may reject before it has a handler.
    this.outputs.catch(ignoreError);
  }

  resolve(outputs: DecodedOutput[][]): void {
    this.batch = undefined;
    this.resolveOutputs(outputs);
  }

  /** Rejects `outputs` immediately, if it is pending. The other requests of the batch continue. */
  reject(error: unknown): void {
    const { batch } = this;
    this.batch = undefined;
    this.rejectOutputs(error);
    batch?.recordRejection();
  }
}

/** Requests that are processed together: `tokenize`, `decode`, then `resolveRequests`. */
class Batch implements BatchSize {
  sentenceCount = 0;
  characterCount = 0;
  private readonly requests: DecodeRequest[] = [];
  private readonly encodedSources: Sequences[] = [];
  private pendingRequestCount = 0;
  private currentJob: Job<unknown> | undefined;

  /** @param isIsolated Whether the batch is limited to one request. */
  constructor(
    private readonly model: Model,
    readonly config: DecodeConfig,
    readonly isIsolated = false,
  ) {}

  get hasPendingRequests(): boolean {
    return this.pendingRequestCount > 0;
  }

  /** Rejected requests count, because their sentences remain in the batch. */
  get hasMultipleRequests(): boolean {
    return this.requests.length > 1;
  }

  get pendingRequests(): DecodeRequest[] {
    return this.requests.filter(({ batch }) => batch === this);
  }

  canAccept(config: DecodeConfig, { sentenceCount, characterCount }: BatchSize): boolean {
    const { batchCapacity } = this.config;
    return (
      !this.isIsolated &&
      this.sentenceCount + sentenceCount <= batchCapacity.sentenceCount &&
      this.characterCount + characterCount <= batchCapacity.characterCount &&
      areConfigsCompatible(this.config, config)
    );
  }

  addRequest(request: DecodeRequest): void {
    this.appendSentences(request);
    request.batch = this;
    this.pendingRequestCount++;
  }

  /** Moves all requests of `otherBatch` into this batch. Both must be tokenized. */
  mergeBatch(otherBatch: Batch): void {
    for (const request of otherBatch.requests) {
      if (request.batch === otherBatch) this.addRequest(request);
      else this.appendSentences(request);
    }
    otherBatch.pendingRequestCount = 0;
    this.encodedSources.push(...otherBatch.encodedSources);
  }

  /** Records a rejected request, and cancels the native job if no request is pending. */
  recordRejection(): void {
    if (--this.pendingRequestCount === 0) this.currentJob?.cancel();
  }

  async tokenize(): Promise<void> {
    const job = this.model.tokenizer.encodeSources(this.getSources());
    this.encodedSources.push(await this.trackJob(job));
  }

  decode(): Promise<DecodeResult> {
    const returnLogProbabilities = this.requests.some((request) => request.returnLogProbabilities);
    const searchOptions = { ...this.config.searchOptions, returnLogProbabilities };
    return this.trackJob(
      this.model.network.decode(concatSequences(this.encodedSources), searchOptions),
    );
  }

  /** Detokenizes `result`, and resolves each request with the outputs of its sentences. */
  async resolveRequests(result: DecodeResult): Promise<void> {
    const sources = this.getSources();
    const sourcesByOutput = Array.from(result.sourceIndices, (index) => sources[index]!);
    const editedTexts = await this.trackJob(
      this.model.tokenizer.decodeWithEdits(sourcesByOutput, result.outputs, this.config.raw),
    );
    const outputsBySource = sources.map((): DecodedOutput[] => []);
    unpackOutputs(result, editedTexts).forEach((output, index) =>
      outputsBySource[result.sourceIndices[index]!]!.push(output),
    );
    let offset = 0;
    for (const request of this.requests)
      request.resolve(outputsBySource.slice(offset, (offset += request.sources.length)));
    this.pendingRequestCount = 0;
  }

  private appendSentences(request: DecodeRequest): void {
    this.requests.push(request);
    this.sentenceCount += request.sources.length;
    this.characterCount += request.characterCount;
  }

  private getSources(): string[] {
    const sources: string[] = [];
    for (const request of this.requests) sources.push(...request.sources);
    return sources;
  }

  private trackJob<Result>(job: Job<Result>): Promise<Result> {
    this.currentJob = job;
    return awaitJob(job);
  }
}

function areConfigsCompatible(left: DecodeConfig, right: DecodeConfig): boolean {
  if (left === right) return true;
  const keys = Object.keys(left.searchOptions) as (keyof SearchOptions)[];
  return (
    left.raw === right.raw &&
    keys.every((key) => left.searchOptions[key] === right.searchOptions[key])
  );
}

/** One row of `EditedTexts.editSpans`. */
type EditSpanRow = [number, number, number, number, number, number, number];

/**
 * Combines the engine's scores with the tokenizer's texts and edit spans. Without
 * `returnLogProbabilities`, every confidence is 1.
 */
function unpackOutputs(result: DecodeResult, { texts, editSpans }: EditedTexts): DecodedOutput[] {
  const { outputs, scores, logProbabilities } = result;
  let tokenOffset = 0;
  return texts.map((text, index) => {
    const isTruncated = result.truncated[index]!;
    const tokenCount =
      outputs.offsets[index + 1]! - outputs.offsets[index]! + (isTruncated ? 0 : 1);
    const edits: DecodedEdit[] = [];
    for (let row = editSpans.offsets[index]!; row < editSpans.offsets[index + 1]!; row++) {
      const [start, end, textStart, textEnd, tokenStart, tokenEnd, unknownWordFlag] =
        editSpans.values.subarray(row * editSpans.columnCount) as unknown as EditSpanRow;
      let logProbability = 0;
      for (let tokenIndex = tokenStart; tokenIndex < Math.min(tokenEnd, tokenCount); tokenIndex++)
        logProbability += logProbabilities[tokenOffset + tokenIndex] ?? 0;
      edits.push({
        start,
        end,
        replacement: text.slice(textStart, textEnd),
        confidence: Math.min(1, Math.exp(logProbability)),
        deletesUnknownWord: unknownWordFlag > 0,
      });
    }
    tokenOffset += tokenCount;
    return { text, edits, score: scores[index]!, tokenCount, isTruncated };
  });
}

function ignoreError(): void {}
