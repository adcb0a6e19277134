import type { CallOptions } from '../core/progress';
import type { TestSentence } from './statistics/test-sentences';
import { extractCorpusStatistics } from './statistics/corpus-statistics';
import { getSegmentationWarnings } from './segmentation-warnings';
import type { SignatureSettings } from './signatures';
import type { SentenceStatistics } from './statistics/sentence-statistics';
import { TOKENIZERS, type TokenizerName } from './tokenizers';
import { type SystemScores, ScoreAccumulator } from './statistics/score-accumulator';

/** The validated scoring options, with defaults applied. */
export interface ScoringSettings extends CallOptions {
  readonly tokenizer: TokenizerName;
  readonly normalize: boolean;
  readonly perSentence: boolean;
}

/** The result of {@link scoreSystems}. */
export interface ScoredSystems {
  /** In the order of each sentence's outputs. */
  readonly systems: readonly SystemScores[];
  /** The settings that the signatures of these scores record. */
  readonly signatureSettings: SignatureSettings;
  readonly warnings?: readonly string[];
}

/**
 * Scores every system in one pass over `sentences`, which must be non-empty.
 * @param onSentence Called with each sentence's statistics, one entry per system.
 */
export async function scoreSystems(
  sentences: readonly TestSentence[],
  settings: ScoringSettings,
  onSentence?: (statistics: readonly SentenceStatistics[]) => void,
): Promise<ScoredSystems> {
  const { outputs, source } = sentences[0]!;
  const tokenizer = TOKENIZERS[settings.tokenizer];
  const accumulators = outputs.map(() => new ScoreAccumulator(settings));
  const referenceCounts = new Set<number>();
  await extractCorpusStatistics(
    sentences,
    { ...settings, tokenizer },
    (statistics, { references }) => {
      accumulators.forEach((accumulator, index) => accumulator.add(statistics[index]!));
      referenceCounts.add(references.length);
      onSentence?.(statistics);
    },
  );
  return {
    systems: accumulators.map((accumulator) => accumulator.computeScores()),
    warnings: getSegmentationWarnings(sentences, settings.tokenizer),
    signatureSettings: {
      referenceCounts,
      tokenizer: await tokenizer.getSignature(),
      normalize: settings.normalize,
      hasSources: source !== undefined,
    },
  };
}
