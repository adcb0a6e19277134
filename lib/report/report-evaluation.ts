import { z } from 'zod';
import { sampleEvenly } from '../core/math';
import { parseOptions } from '../core/options';
import type { Pair } from '../data/pair';
import {
  type EvaluateOptions,
  evaluateSchema,
  type Evaluation,
  evaluateWithTexts,
  type EvaluationWithTexts,
} from '../evaluation/evaluate';
import type { Rewriter } from '../inference/rewriter';
import type { Interval } from '../metrics/bootstrap';
import type { SystemScores } from '../metrics/score';
import { type ByMetric, METRIC_NAMES } from '../metrics/statistics/statistics-table';
import { PLOT_WIDTH } from '../plot/plot';
import { checkReportFile, writePage } from './html/write-page';
import { buildBleuGuideSection } from './sections/bleu-guide';
import { buildLossSection } from './sections/loss';
import { METRIC_LABELS } from './sections/metric-labels';
import { SAMPLE_COUNT, buildSamplesSection } from './sections/samples';
import { COPY_BASELINE_LABEL, buildScoresPlot } from './sections/scores';
import { formatCount, type Section } from './sections/section';
import { type Report, type ReportOptions, reportOptionsShape } from './types';

/** The options of {@link reportEvaluation}: those of `evaluate`, and those of a report. */
export interface EvaluationReportOptions extends EvaluateOptions, ReportOptions {
  /** The report's label for the model `against`. Default: `'other model'`. */
  readonly againstName?: string;
}

/** A report, with the scores that it shows. */
export interface EvaluationReport extends Report {
  readonly evaluation: Evaluation;
}

interface EvaluatedSystem {
  readonly name: string;
  readonly scores: SystemScores;
  readonly intervals: ByMetric<Interval>;
  readonly texts: readonly string[];
  /** The paired bootstrap of the model against this system. */
  readonly comparison?: Evaluation['comparisons']['copy'];
}

const optionsSchema = evaluateSchema.extend({
  againstName: z.string().default('other model'),
  ...reportOptionsShape,
});

/**
 * Runs `evaluate`, and builds a report with the scores and their baselines, the BLEU guide, sample
 * rewrites and the loss curves. Each source is rewritten once.
 * @throws {@link BuntaiError} `FILE_UNWRITABLE`, `OUTPUT_EXISTS`, or any error of `evaluate`.
 * @example
 * const { evaluation } = await reportEvaluation(rewriter, test, { out: 'polite.html' });
 * evaluation.bleu - evaluation.copy.bleu; // above 0 if the model beats the copy baseline
 */
export async function reportEvaluation(
  rewriter: Rewriter,
  pairs: readonly Pair[],
  options: EvaluationReportOptions = {},
): Promise<EvaluationReport> {
  const parsedOptions = parseOptions('reportEvaluation', optionsSchema, options);
  const { out, name = 'model', againstName, ...settings } = parsedOptions;
  if (out !== undefined) await checkReportFile(out);
  const evaluationWithTexts = await evaluateWithTexts(rewriter, pairs, settings);
  const { evaluation } = evaluationWithTexts;
  const systems = listSystems(evaluationWithTexts, name, againstName);
  const samples = sampleEvenly([...evaluationWithTexts.pairs.entries()], SAMPLE_COUNT).map(
    ([index, pair]) => ({
      ...pair,
      rewrites: systems.slice(0, -1).map(({ name, texts }) => ({ name, text: texts[index]! })),
    }),
  );
  const runs = [rewriter, settings.against].flatMap((model, index) =>
    model?.training ? { ...model.training, name: [name, againstName][index]! } : [],
  );
  const sections = [
    buildOverviewSection(systems),
    buildComparisonSection(systems),
    buildBleuGuideSection(systems.map(({ name, scores }) => ({ name, bleu: scores.bleu }))),
    buildSamplesSection(samples),
    ...(runs.length > 0 ? [buildLossSection(runs)] : []),
    buildSignatureSection(evaluation),
  ];
  const summary = `Scored on ${formatCount(evaluation.sentences, 'pair')}, beside copying the input.`;
  const page = { title: `Evaluation: ${name}`, summary, sections };
  return { ...(await writePage(out, page, settings.signal)), evaluation };
}

/** Returns the model first, and the copy baseline last. */
function listSystems(
  evaluationWithTexts: EvaluationWithTexts,
  name: string,
  againstName: string,
): EvaluatedSystem[] {
  const { evaluation, rewrites, baselines } = evaluationWithTexts;
  const names = { against: againstName, phraseTable: 'phrase table', copy: COPY_BASELINE_LABEL };
  const baselineSystems = (Object.keys(names) as (keyof typeof names)[])
    .filter((key) => baselines[key])
    .map((key) => ({
      name: names[key],
      scores: evaluation[key]!,
      intervals: evaluation.intervals[key]!,
      texts: baselines[key]!,
      comparison: evaluation.comparisons[key],
    }));
  const intervals = evaluation.intervals.model;
  return [{ name, scores: evaluation, intervals, texts: rewrites }, ...baselineSystems];
}

function buildOverviewSection(systems: readonly EvaluatedSystem[]): Section {
  const plottedSystems = systems.slice(0, -1);
  const plots = METRIC_NAMES.map((metric) => {
    const scores = plottedSystems.map(({ scores, intervals: { [metric]: interval } }) => ({
      mean: scores[metric]!,
      min: interval.low,
      max: interval.high,
    }));
    const metricScores = {
      metric: METRIC_LABELS[metric].heading,
      cells: plottedSystems.map(({ name }) => name),
      series: [{ name: 'score and 95% interval', scores }],
      copy: systems.at(-1)!.scores[metric]!,
    };
    return buildScoresPlot(metricScores, PLOT_WIDTH.half);
  });
  const columns = METRIC_NAMES.map((metric) => METRIC_LABELS[metric]);
  const rows = systems.map(({ name, scores }) => [
    name,
    ...METRIC_NAMES.map((metric) => scores[metric]),
    100 * scores.changed!,
  ]);
  return {
    title: 'Scores',
    note: 'BLEU and METEOR reward doing nothing, and SARI alone rewards garbage: judge by all three.',
    plots,
    table: { columns: ['System', ...columns, { heading: 'Changed, %', digits: 1 }], rows },
  };
}

function buildComparisonSection([model, ...baselines]: readonly EvaluatedSystem[]): Section {
  const columns = METRIC_NAMES.flatMap((metric) => [
    { ...METRIC_LABELS[metric], signed: true },
    { heading: 'p', digits: 3 },
  ]);
  const rows = baselines.map(({ name, comparison }) => [
    name,
    ...METRIC_NAMES.flatMap((metric) => [
      comparison![metric].difference,
      comparison![metric].pValue,
    ]),
  ]);
  return {
    title: 'Lead over the baselines',
    note: 'p is how often chance alone gives so large a difference, by a paired bootstrap.',
    table: { columns: [`${model!.name} minus`, ...columns], rows },
  };
}

function buildSignatureSection({ signatures }: Evaluation): Section {
  const rows = METRIC_NAMES.map((metric) => [METRIC_LABELS[metric].heading, signatures[metric]]);
  return { title: 'Signatures', table: { columns: ['Metric', 'Settings'], rows } };
}
