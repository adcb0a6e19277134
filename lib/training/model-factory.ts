import { BuntaiError } from '../core/errors';
import { iterateTextChunks } from '../core/iteration';
import type { CallOptions } from '../core/progress';
import type { Pair } from '../data/pair';
import {
  loadT5Model,
  readStoredModel,
  type StoredT5,
  type TokenizerOverrides,
} from '../model/load';
import {
  isEditModel,
  isT5,
  type Model,
  releaseOnFailure,
  type T5Model,
  type WordModel,
} from '../model/types';
import type { DeviceConfig, WordArchitecture } from '../native/engine-addon';
import { awaitJob } from '../native/job';
import { loadEngine } from '../native/load';
import type { SerializedVocabulary } from '../native/text-addon';
import { checkVocabularyCoverage } from '../tokenizers/sentencepiece/check-coverage';
import { fitProposer, openWordTokenizer } from '../tokenizers/word-tokenizer';
import type { RunSettings } from './config/options';
import { iteratePairChunks } from './data/pair-loader';
import type { UnpairedText } from './data/prepare-text';

/** The data that a vocabulary is built from. It contains no validation pair. */
export interface VocabularyCorpus {
  readonly pairs: readonly Pair[];
  readonly text?: UnpairedText;
  /** The initial vocabulary. Default: empty. */
  readonly vocabulary?: SerializedVocabulary;
}

interface CreateModelSettings extends DeviceConfig {
  readonly seed: number;
  readonly signal?: AbortSignal;
}

/** Builds a word vocabulary from the corpus, and initializes a network for it. */
export async function createModel(
  architecture: WordArchitecture,
  { pairs, text, vocabulary }: VocabularyCorpus,
  settings: CreateModelSettings,
): Promise<WordModel> {
  const { seed, signal } = settings;
  const engine = await loadEngine();
  const tokenizer = await openWordTokenizer(
    architecture,
    { serializedVocabulary: vocabulary },
    settings,
  );
  return releaseOnFailure([tokenizer], async () => {
    for (const [sources, targets] of iteratePairChunks(pairs))
      await awaitJob(tokenizer.addTrainingPairs(sources, targets), signal);
    for (const style of ['source', 'target'] as const) {
      for (const chunk of iterateTextChunks(text?.[style] ?? [], ({ length }) => length)) {
        await awaitJob(tokenizer.addUnpairedText(style, chunk), signal);
      }
    }
    await fitProposer(tokenizer, signal);
    const config = { ...architecture, ...(await awaitJob(tokenizer.getVocabularySizes())) };
    const network = await awaitJob(engine.createModel(config, settings, seed), signal);
    return { architecture, tokenizer, network };
  });
}

/**
 * Refits an edit model's proposer with `heldOutPairs` added, and frees its training corpus. Call it
 * after model selection. Other model families are unaffected.
 */
export async function finalizeProposer(
  model: Model,
  heldOutPairs: readonly Pair[],
  { signal }: CallOptions,
): Promise<void> {
  if (!isEditModel(model)) return;
  const { tokenizer } = model;
  if (heldOutPairs.length > 0) {
    for (const [sources, targets] of iteratePairChunks(heldOutPairs))
      await awaitJob(tokenizer.addProposerPairs(sources, targets), signal);
    await fitProposer(tokenizer, signal);
  }
  await awaitJob(tokenizer.releaseCorpus(), signal);
}

/**
 * Loads the T5 `base`, after checking that its vocabulary covers the characters of `pairs`.
 * @throws {@link BuntaiError} `UNSUITABLE_BASE`, or any error of `Rewriter.load`.
 */
export async function loadBaseModel(
  base: string,
  pairs: readonly Pair[],
  settings: RunSettings & TokenizerOverrides,
): Promise<T5Model> {
  // The base's generation config was chosen for another task, so it is discarded.
  const storedModel = { ...(await readBaseModel(base, settings)), generation: {} };
  return loadT5Model(storedModel, settings, (tokenizer) =>
    checkVocabularyCoverage(tokenizer, pairs, base, settings.signal),
  );
}

/**
 * Reads the metadata of the forward model of `base`, without loading its weights.
 * @throws {@link BuntaiError} `UNSUITABLE_BASE`, or any error of `Rewriter.load`.
 */
export async function readBaseModel(base: string, options: CallOptions): Promise<StoredT5> {
  const storedModel = await readStoredModel(base, { ...options, direction: 'forward' });
  if (isT5(storedModel)) return storedModel;
  throw new BuntaiError(
    'UNSUITABLE_BASE',
    `${base}: this model is not a T5. Set \`base\` to a T5 checkpoint or to the output of \`buntai pretrain\`.`,
    { path: base },
  );
}
