import { withProgressGuard } from './core/progress-guard';
import * as lines from './data/read-lines';
import * as pairs from './data/read-pairs';

export type { Objective } from './augment/span-corruption';
export type { DeepLOptions } from './augment/round-trip/deepl-translator';
export type { LocalOptions } from './augment/round-trip/local-translator';
export type { Augmented, AugmentOptions } from './augment/round-trip/augment-round-trip';
export type { Language, TranslationRequest, Translator } from './augment/round-trip/translator';
export { BuntaiError, type ErrorCode } from './core/errors';
export type {
  CallOptions,
  DefectiveRow,
  DefectKind,
  FilterName,
  ProgressEvent,
  Stage,
} from './core/progress';
export type { FilterOptions, PairLoss } from './data/filters/filter-options';
export type { DroppedPair, Filtered, FilterReport } from './data/filters/filter-pairs';
export type { Pair } from './data/pair';
export type { ReadPairsOptions } from './data/read-pairs';
export { type Split, type SplitOptions, splitPairs } from './data/split-pairs';
export type { Cell, Selection } from './experiment/config/cells';
export type { CellResult, ExperimentResults } from './experiment/results/results';
export type { ExperimentOptions } from './experiment/run-experiment';
export type { Experiment } from './experiment/config/schema';
export type { Summary } from './experiment/results/summarize';
export type { CorpusName } from './corpora/registry';
export type { Corpus, CorpusOptions } from './corpora/load-corpus';
export type { Comparison, Interval } from './metrics/bootstrap';
export type { ByMetric, MetricName } from './metrics/statistics/statistics-table';
export type {
  BleuDetails,
  MeteorSpread,
  SariParts,
  ScoreOptions,
  Scores,
  SentenceScores,
  Signatures,
  SystemScores,
  TokenizerName,
} from './metrics/score';
export type { Candidate, Failure, FailureReason, Rewrite, ScoredEdit } from './inference/assemble';
export type { ByBaseline, EvaluateOptions, Evaluation } from './evaluation/evaluate';
export type { ExportOptions } from './model/export';
export type { EpochRecord, TrainingRecord, UnpairedRecord, ValidationScores } from './model/types';
export type { PlacementOptions } from './model/device-config';
export type { DetailedOptions, RewriteOptions } from './inference/options';
export type { Precision } from './native/engine-addon';
export { type LoadOptions, Rewriter, type SaveOptions } from './inference/rewriter';
export type { Report, ReportPlot } from './report/types';
export type { DataReportOptions } from './report/report-data';
export type { EvaluationReport, EvaluationReportOptions } from './report/report-evaluation';
export type { ReportOptions } from './report/types';
export type { Edit } from './text/edits';
export type { PresetName } from './training/config/presets';
export type { PretrainOptions } from './training/pretrain';
export type { RunOptions, Technique } from './training/config/options';
export type { SizeName } from './training/config/t5-presets';
export type { TrainOptions } from './training/train';
export * from './lazy-exports';

export const readLines: typeof lines.readLines = withProgressGuard(lines.readLines);
export const readPairs: typeof pairs.readPairs = withProgressGuard(pairs.readPairs);
