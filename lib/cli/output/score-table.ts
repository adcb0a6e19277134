import type { Comparison, Interval } from '../../metrics/bootstrap';
import type { Scores, SystemScores } from '../../metrics/score';
import {
  type ByMetric,
  METRIC_NAMES,
  type MetricName,
} from '../../metrics/statistics/statistics-table';
import type { Evaluation } from '../../evaluation/evaluate';
import { METRIC_LABELS } from '../../report/sections/metric-labels';
import { padColumn, joinColumns } from './table';

/** The scores of one system, which form one column. */
interface SystemColumn extends SystemScores {
  readonly label: string;
  readonly interval?: ByMetric<Interval>;
  /** The paired bootstrap test of the first column's system against this one. */
  readonly comparison?: ByMetric<Comparison>;
}

/**
 * A row's heading and cell formatter, which returns `undefined` for a score that was not computed.
 */
type Row = readonly [string, (system: SystemColumn) => string | undefined];

const createMetricRows = (metric: MetricName): Row[] => [
  [
    METRIC_LABELS[metric].heading,
    (system) => system[metric]?.toFixed(METRIC_LABELS[metric].digits),
  ],
  [
    '  95% interval',
    ({ interval }) =>
      interval && `±${interval[metric].halfWidth.toFixed(METRIC_LABELS[metric].digits)}`,
  ],
];

const SCORE_ROWS: readonly Row[] = [
  ...createMetricRows('bleu'),
  ...createMetricRows('chrf'),
  ...createMetricRows('meteor'),
  ['  minimum', ({ meteorSpread }) => meteorSpread.minimum.toFixed(3)],
  ['  maximum', ({ meteorSpread }) => meteorSpread.maximum.toFixed(3)],
  ['  deviation', ({ meteorSpread }) => meteorSpread.deviation.toFixed(3)],
  ...createMetricRows('sari'),
  ['  add', ({ sariParts }) => sariParts?.add.toFixed(2)],
  ['  keep', ({ sariParts }) => sariParts?.keep.toFixed(2)],
  ['  delete', ({ sariParts }) => sariParts?.delete.toFixed(2)],
  ['Changed', ({ changed }) => (changed === undefined ? undefined : formatPercent(changed))],
];

const COMPARISON_ROWS = METRIC_NAMES.map((metric): Row => [
  METRIC_LABELS[metric].heading,
  ({ comparison }) =>
    comparison && formatComparison(comparison[metric], METRIC_LABELS[metric].digits),
]);

/**
 * Formats `scores` as a table, with a column headed `label` and one for each baseline. The paired
 * tests of an evaluation and the metric signatures follow. The result has no trailing newline.
 */
export function formatScoreTable(
  scores: Scores & Partial<Evaluation>,
  label: string,
  againstLabel = 'other model',
): string {
  const { sentences, intervals, comparisons, signatures } = scores;
  const labels = { copy: 'copy input', phraseTable: 'phrase table', against: againstLabel };
  const baselines = (Object.keys(labels) as (keyof typeof labels)[]).flatMap(
    (key): SystemColumn[] => {
      const column = {
        label: labels[key],
        interval: intervals?.[key],
        comparison: comparisons?.[key],
      };
      return scores[key] ? [{ ...scores[key], ...column }] : [];
    },
  );
  const title = `${sentences.toLocaleString('en')} sentence${sentences === 1 ? '' : 's'}`;
  const metrics = METRIC_NAMES.filter((key) => signatures[key]);
  return [
    formatSection(title, SCORE_ROWS, [
      { ...scores, label, interval: intervals?.model },
      ...baselines,
    ]),
    ...(comparisons ? [formatSection(`${label} minus`, COMPARISON_ROWS, baselines)] : []),
    joinColumns([
      padColumn(
        metrics.map((key) => METRIC_LABELS[key].heading),
        'end',
      ),
      metrics.map((key) => signatures[key]!),
    ]),
  ].join('\n\n');
}

/** Prints each of the scores' `warnings` on standard error. */
export function printWarnings({ warnings = [] }: Scores): void {
  for (const warning of warnings) process.stderr.write(`Warning: ${warning}\n`);
}

/** Formats the rows that have a value for the first system, with one column for each system. */
function formatSection(
  title: string,
  allRows: readonly Row[],
  systems: readonly SystemColumn[],
): string {
  const rows = allRows.filter(([, formatCell]) => formatCell(systems[0]!) !== undefined);
  return joinColumns([
    padColumn([title, ...rows.map(([heading]) => heading)], 'end'),
    ...systems.map((system) =>
      padColumn([system.label, ...rows.map(([, formatCell]) => formatCell(system)!)], 'start'),
    ),
  ]);
}

function formatComparison({ difference, pValue }: Comparison, digits: number): string {
  return `${difference > 0 ? '+' : ''}${difference.toFixed(digits)} (p = ${pValue.toFixed(3)})`;
}

function formatPercent(fraction: number): string {
  return `${(100 * fraction).toFixed(1)}%`;
}
