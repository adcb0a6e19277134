import type { SeriesOption } from 'echarts';
import {
  getSeriesColor,
  makeUniqueLabels,
  buildPlot,
  FOREGROUND_COLOR,
  sanitizeLabel,
  type Plot,
  buildSegmentSeries,
  buildValueAxis,
  PLOT_WIDTH,
} from '../../plot/plot';
import type { ScoreRange } from '../types';
import type { Section } from './section';

/** One recipe's scores. */
export interface ScoreSeries {
  readonly name: string;
  /** One per cell; undefined for a cell that was not run. */
  readonly scores: readonly (ScoreRange | undefined)[];
}

/** One metric over a grid. */
export interface CellScores {
  /** The display name, such as `METEOR`. */
  readonly metric: string;
  readonly cells: readonly string[];
  readonly series: readonly ScoreSeries[];
  /** The score of the copy baseline: one value for all cells, or one per cell. */
  readonly copy: number | readonly (number | undefined)[];
}

/** The label of the copy baseline in reports. */
export const COPY_BASELINE_LABEL = 'copy input';

const ROW_LAYOUT = { seriesHeight: 10, cellGap: 18, axisHeight: 50 };

/**
 * Builds a dot plot with one row per cell, a marker and a whisker per series, and a dashed line for
 * the copy baseline. A bar chart would need an axis from 0, which would hide the small differences
 * between scores.
 */
export function buildScoresPlot(scores: CellScores, width: number = PLOT_WIDTH.full): Plot {
  const { metric, cells, series, copy } = scores;
  const rowHeight = ROW_LAYOUT.cellGap + ROW_LAYOUT.seriesHeight * series.length;
  const [, ...names] = makeUniqueLabels([COPY_BASELINE_LABEL, ...series.map(({ name }) => name)]);
  const markerSeries = series.flatMap(({ scores }, index): SeriesOption[] => {
    const offset = 0.5 + ((index - (series.length - 1) / 2) * ROW_LAYOUT.seriesHeight) / rowHeight;
    const points = scores.flatMap((score, row) => (score ? { ...score, y: row + offset } : []));
    const color = getSeriesColor(index);
    const whiskers = points.map(({ min, max, y }): [number[], number[]] => [
      [min, y],
      [max, y],
    ]);
    const data = points.map(({ mean, y }) => [mean, y]);
    return [
      {
        ...buildSegmentSeries(whiskers, color, 'solid'),
        symbol: 'rect',
        symbolSize: [1.5, 7],
        itemStyle: { color },
      },
      { type: 'scatter', name: names[index], data, itemStyle: { color, opacity: 1 }, z: 4 },
    ];
  });
  const buildVerticalSegment = (score: number, from: number, to: number): [number[], number[]] => [
    [score, from],
    [score, to],
  ];
  const baselineSegments =
    typeof copy === 'number'
      ? [buildVerticalSegment(copy, 0, cells.length)]
      : copy.flatMap((score, row) =>
          score === undefined ? [] : [buildVerticalSegment(score, row, row + 1)],
        );
  return buildPlot(
    {
      title: metric,
      width,
      height: ROW_LAYOUT.axisHeight + rowHeight * cells.length,
      legend: [...names, COPY_BASELINE_LABEL],
    },
    {
      xAxis: { ...buildValueAxis(''), scale: true, axisLine: { onZero: false } },
      // Markers use a hidden numeric axis, so that each series has its own offset within a row.
      yAxis: [
        { type: 'value', min: 0, max: cells.length, inverse: true, show: false },
        {
          type: 'category',
          data: cells.map(sanitizeLabel),
          position: 'left',
          inverse: true,
          axisLine: { show: false },
          axisTick: { show: false },
          axisLabel: {
            interval: 0,
            color: FOREGROUND_COLOR,
            width: width / 3,
            overflow: 'truncate',
          },
          splitLine: { show: true, interval: 0, lineStyle: { color: '#cfd5dd' } },
        },
      ],
      series: [
        ...markerSeries,
        {
          ...buildSegmentSeries(baselineSegments, FOREGROUND_COLOR, 'dashed'),
          name: COPY_BASELINE_LABEL,
        },
      ],
    },
  );
}

/**
 * Builds a section with one plot of scores by cell per metric.
 * @example
 * const series = [{ name: 'default', scores: [{ mean: 75.9, min: 75.5, max: 76.2 }, undefined] }];
 * scoresSection([{ metric: 'BLEU', cells: ['1,000 pairs', '10,000 pairs'], series, copy: 73.3 }]);
 */
export function buildScoresSection(metrics: readonly CellScores[]): Section {
  return {
    title: 'Scores by cell',
    note:
      'A dot is the mean of the runs, and its whisker spans the lowest to the highest. Left of the ' +
      'dashed line, a model does worse than copying its input.',
    plots: metrics.map((scores) => buildScoresPlot(scores)),
  };
}
