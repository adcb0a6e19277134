import { iterateChunks, forEachYielding } from '../../core/iteration';
import { BLEU_STATISTIC_COUNT, computeCorpusBleu } from '../bleu';
import { CHRF_STATISTIC_COUNT, computeChrf } from '../chrf';
import { SARI_STATISTIC_COUNT, computeSari } from '../sari';
import {
  RESAMPLES_PER_PASS,
  type SparseColumn,
  encodeSparseColumn,
  sumColumn,
} from './sparse-column';
import type { SentenceStatistics } from './sentence-statistics';

/** The metrics, in display order. */
export const METRIC_NAMES = ['bleu', 'chrf', 'meteor', 'sari'] as const;

/** One of the four metrics. */
export type MetricName = (typeof METRIC_NAMES)[number];

/** One value for each metric. */
export type ByMetric<T> = Readonly<Record<MetricName, T>>;

/** Computes one value for each metric. */
export function mapMetrics<T>(getValue: (metric: MetricName) => T): ByMetric<T> {
  return Object.fromEntries(METRIC_NAMES.map((name) => [name, getValue(name)])) as ByMetric<T>;
}

// The layout of one system's columns.
const BLEU_OFFSET = 0;
const CHRF_OFFSET = BLEU_OFFSET + BLEU_STATISTIC_COUNT;
const METEOR_OFFSET = CHRF_OFFSET + CHRF_STATISTIC_COUNT;
const SARI_OFFSET = METEOR_OFFSET + 1;
const COLUMNS_PER_SYSTEM = SARI_OFFSET + SARI_STATISTIC_COUNT;

/** Stores each system's statistics for every sentence, to score arbitrary resamples. */
export class StatisticsTable {
  /** [systemCount * COLUMNS_PER_SYSTEM][sentenceCount] */
  private readonly columns: (Int32Array | Float64Array)[];
  /** The delta-encoded `columns`, built on first use. */
  private readonly sparseColumns: SparseColumn[] = [];
  private rowCount = 0;

  constructor(
    readonly sentenceCount: number,
    systemCount: number,
  ) {
    this.columns = Array.from({ length: systemCount * COLUMNS_PER_SYSTEM }, (_, column) =>
      column % COLUMNS_PER_SYSTEM === METEOR_OFFSET
        ? new Float64Array(sentenceCount)
        : new Int32Array(sentenceCount),
    );
  }

  /** Appends one sentence's statistics, one entry per system. The sentence must have a source. */
  addRow(statistics: readonly SentenceStatistics[]): void {
    let column = 0;
    for (const { bleu, chrf, meteor, sari } of statistics) {
      for (const values of [bleu, chrf, [meteor], sari!]) {
        for (const value of values) this.columns[column++]![this.rowCount] = value;
      }
    }
    this.rowCount++;
  }

  /**
   * Returns each system's scores for each resample. A resample is `sentenceCount` sentence indices,
   * which may repeat. All rows must have been added.
   * @param onProgress Called with the number of resamples scored so far.
   */
  async scoreResamples(
    resamples: Iterable<Int32Array>,
    signal?: AbortSignal,
    onProgress?: (done: number) => void,
  ): Promise<ByMetric<number>[][]> {
    const scores: ByMetric<number>[][] = [];
    let reportedCount = 0;
    const reportIfAdvanced = (): void => {
      if (scores.length > reportedCount) onProgress?.((reportedCount = scores.length));
    };
    await forEachYielding(this.scoreIncrementally(resamples, scores), reportIfAdvanced, signal);
    return scores;
  }

  /** Appends to `scores`, yielding wherever the caller may return to the event loop. */
  private *scoreIncrementally(
    resamples: Iterable<Int32Array>,
    scores: ByMetric<number>[][],
  ): Generator<void> {
    const { columns, sparseColumns } = this;
    while (sparseColumns.length < columns.length) {
      sparseColumns.push(encodeSparseColumn(columns, sparseColumns.length));
      yield;
    }
    // Summing a large table is memory-bound, so each pass sums RESAMPLES_PER_PASS resamples.
    const weights = new Int32Array(this.sentenceCount * RESAMPLES_PER_PASS);
    let queuedCount = 0;
    for (const resample of resamples) {
      addResampleWeights(resample, weights, queuedCount++);
      yield;
      if (queuedCount < RESAMPLES_PER_PASS) continue;
      yield* this.runPass(weights, queuedCount, scores);
      weights.fill(0);
      queuedCount = 0;
    }
    if (queuedCount > 0) yield* this.runPass(weights, queuedCount, scores);
  }

  private *runPass(
    weights: Int32Array,
    resampleCount: number,
    scores: ByMetric<number>[][],
  ): Generator<void> {
    const sums: number[][] = [];
    for (const column of this.sparseColumns) {
      sums.push(sumColumn(column, weights, sums));
      yield;
    }
    for (let index = 0; index < resampleCount; index++)
      scores.push(this.computeSystemScores(sums.map((sum) => sum[index]!)));
    yield;
  }

  private computeSystemScores(sums: readonly number[]): ByMetric<number>[] {
    return Array.from(iterateChunks(sums, COLUMNS_PER_SYSTEM), (systemSums) => ({
      bleu: computeCorpusBleu(systemSums.slice(BLEU_OFFSET, CHRF_OFFSET)),
      chrf: computeChrf(systemSums.slice(CHRF_OFFSET, METEOR_OFFSET)),
      meteor: systemSums[METEOR_OFFSET]! / this.sentenceCount,
      sari: computeSari(systemSums.slice(SARI_OFFSET)),
    }));
  }
}

/**
 * Adds each sentence's multiplicity in `resample` to column `resampleIndex` of `weights`,
 * [sentenceCount, RESAMPLES_PER_PASS].
 */
function addResampleWeights(
  resample: Int32Array,
  weights: Int32Array,
  resampleIndex: number,
): void {
  for (let position = 0; position < resample.length; position++)
    weights[resample[position]! * RESAMPLES_PER_PASS + resampleIndex]!++;
}
