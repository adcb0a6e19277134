import type { FilterReport } from '../../data/filters/filter-pairs';
import type { MeteorSpread } from '../../metrics/score';
import type { Signatures } from '../../metrics/signatures';
import type { ByMetric } from '../../metrics/statistics/statistics-table';
import type { TrainingRecord } from '../../model/types';
import type { BaseModelRecord } from '../data/base-model';
import type { Cell } from '../config/cells';
import type { ExperimentConfig, RecipeConfig } from '../config/schema';
import type { Summary } from './summarize';

/** A system's scores on the test set. */
export interface TestScores extends ByMetric<number> {
  readonly meteorSpread: MeteorSpread;
}

/** The contents of a file in `cells/`. Cells with the same data, recipe and seed share one. */
export interface CellMeasurement {
  readonly scores: TestScores;
  /** The scores of the copy baseline. */
  readonly copy: TestScores;
  readonly signatures: Signatures;
  readonly training: TrainingRecord;
  /** The duration of training and scoring, excluding cached stages. */
  readonly seconds: number;
  readonly finishedAt: string;
  readonly device: string;
  readonly threads: number;
  readonly versions: Readonly<Record<'buntai' | 'libtorch' | 'node', string>>;
  /** Evenly spaced test pairs, with their rewrites. */
  readonly samples: readonly Readonly<Record<'source' | 'target' | 'rewrite', string>>[];
}

/** A finished cell. */
export interface CellResult extends Cell, CellMeasurement {
  readonly settings: RecipeConfig;
  /** The size and SHA-256 of `train`, `valid`, `test` and any unpaired text. */
  readonly data: Readonly<Record<string, { readonly count: number; readonly checksum: string }>>;
  readonly filtering?: Omit<FilterReport, 'dropped'>;
}

/** The contents of `results.json`. */
export interface ExperimentResults {
  /** The version of buntai that ran every cell, with a hash of its code: `0.1.0+3fa85f64c2b1`. */
  readonly implementation: string;
  /** The experiment with defaults applied, and with its `quick` overrides if `quick` was set. */
  readonly experiment: ExperimentConfig;
  /** The attribution of a corpus that was loaded by name. */
  readonly credit?: string;
  readonly base?: BaseModelRecord;
  /** One per condition and recipe, aggregated over the seeds. */
  readonly summaries: readonly Summary[];
  readonly cells: readonly CellResult[];
  /** The cells that have not been run. */
  readonly missing: readonly Cell[];
}
