import {
  runPairedBootstrap,
  type BootstrapResult,
  drawResamples,
  BOOTSTRAP_CONFIG,
} from './bootstrap';
import type { TestSentence } from './statistics/test-sentences';
import { scoreSystems, type ScoringSettings } from './score-systems';
import { type Signatures, formatSignatures } from './signatures';
import { StatisticsTable } from './statistics/statistics-table';
import type { SystemScores } from './statistics/score-accumulator';

/** The result of {@link compareSystems}. */
export interface ComparedSystems extends BootstrapResult {
  /** In the order of each sentence's outputs. */
  readonly systems: readonly SystemScores[];
  readonly signatures: Signatures;
  readonly warnings?: readonly string[];
}

/**
 * Scores every system with confidence intervals, and tests the first against each of the others.
 * `sentences` must be non-empty, and each must have a `source`.
 */
export async function compareSystems(
  sentences: readonly Required<TestSentence>[],
  settings: ScoringSettings,
): Promise<ComparedSystems> {
  const table = new StatisticsTable(sentences.length, sentences[0]!.outputs.length);
  const { systems, signatureSettings, warnings } = await scoreSystems(
    sentences,
    settings,
    (statistics) => table.addRow(statistics),
  );
  return {
    systems,
    warnings,
    signatures: formatSignatures({ ...signatureSettings, bootstrap: BOOTSTRAP_CONFIG }),
    ...(await runPairedBootstrap(table, drawResamples(sentences.length), settings)),
  };
}
