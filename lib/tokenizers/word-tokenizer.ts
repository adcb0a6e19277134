import { throwIfAborted } from '../core/progress';
import type { WordArchitecture } from '../native/engine-addon';
import { awaitJob } from '../native/job';
import type { NativeTokenizer, SerializedVocabulary } from '../native/text-addon';
import { openMecab } from './mecab';

/** The serialized state of a tokenizer over MeCab words. */
export interface TokenizerState {
  readonly serializedVocabulary?: SerializedVocabulary;
  /** The contents of `phrases.bin`. Edit family only. */
  readonly serializedCounts?: Uint8Array;
}

/**
 * Opens the tokenizer for `family`. An empty state gives an untrained tokenizer. Its jobs process
 * sentences on `threads` threads, which does not affect results.
 */
export async function openWordTokenizer(
  { family, calibration, placeholderCount = 0 }: WordArchitecture,
  { serializedVocabulary = {}, serializedCounts = new Uint8Array() }: TokenizerState,
  { threads = 1, signal }: { readonly threads?: number; readonly signal?: AbortSignal } = {},
): Promise<NativeTokenizer> {
  const mecab = await openMecab();
  if (family !== 'edit')
    return awaitJob(
      mecab.createWordTokenizer(serializedVocabulary, placeholderCount, threads),
      signal,
    );
  const tokenizer = await awaitJob(
    mecab.createEditProcessor(serializedVocabulary, serializedCounts, threads),
    signal,
  );
  if (calibration) await awaitJob(tokenizer.setCalibration(calibration));
  return tokenizer;
}

/**
 * Fits `tokenizer` to the data added so far. The job runs concurrently with the addon's main queue,
 * so `tokenizer` must have no pending job, and an abort waits until this job has stopped.
 */
export async function fitProposer(tokenizer: NativeTokenizer, signal?: AbortSignal): Promise<void> {
  throwIfAborted(signal);
  const job = tokenizer.fitProposer();
  await awaitJob(job, signal).finally(() => job.catch(() => {}));
}
