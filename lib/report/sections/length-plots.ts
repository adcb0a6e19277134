import type { BarSeriesOption, ScatterSeriesOption } from 'echarts';
import {
  getSeriesColor,
  buildPlot,
  FOREGROUND_COLOR,
  type Plot,
  buildSegmentSeries,
  buildValueAxis,
  PLOT_WIDTH,
} from '../../plot/plot';
import { getAxisLimit, type LengthCount } from './length-counts';

const PLOT_SIZE = { width: PLOT_WIDTH.half, height: 290 };
const MAX_BINS = 50;
// Pairs are aggregated on a GRID_SIZE × GRID_SIZE grid, which bounds the size of the SVG.
const GRID_SIZE = 40;
const MARKER_SIZE = { min: 3, max: 11 };

/** Returns the absolute difference of the source and target lengths. */
export function getLengthDifference({ source, target }: LengthCount): number {
  return Math.abs(target - source);
}

/** Builds a grouped histogram of source and target lengths. */
export function buildHistogramPlot(counts: readonly LengthCount[]): Plot {
  const axisLimit = getAxisLimit(counts, ({ source, target }) => Math.max(source, target));
  const binWidth = Math.ceil((axisLimit + 1) / MAX_BINS);
  const getBinIndex = (length: number): number =>
    Math.floor(Math.min(length, axisLimit) / binWidth);
  const binLabels = Array.from({ length: getBinIndex(axisLimit) + 1 }, (_, bin) =>
    String(bin * binWidth),
  );
  const sides = ['source', 'target'] as const;
  const series = sides.map((name, index): BarSeriesOption => {
    const data = binLabels.map(() => 0);
    for (const lengths of counts) data[getBinIndex(lengths[name])]! += lengths.count;
    return {
      type: 'bar',
      name,
      data,
      color: getSeriesColor(index),
      barGap: 0,
      barCategoryGap: '15%',
    };
  });
  const name = binWidth === 1 ? 'characters' : `characters, in bins of ${binWidth}`;
  return buildPlot(
    { ...PLOT_SIZE, title: 'Length histogram', legend: sides },
    {
      xAxis: { ...buildValueAxis(name), type: 'category', data: binLabels },
      yAxis: { ...buildValueAxis('pairs'), minInterval: 1 },
      series,
    },
  );
}

/**
 * Plots target minus source length against source length. Marker size grows with the pair count.
 */
export function buildDifferencePlot(counts: readonly LengthCount[], threshold?: number): Plot {
  const xLimit = getAxisLimit(counts, ({ source }) => source);
  const yLimit = getAxisLimit(counts, getLengthDifference);
  const [stepX, stepY] = [
    Math.ceil((xLimit + 1) / GRID_SIZE),
    Math.ceil((2 * yLimit + 1) / GRID_SIZE),
  ];
  const binsBySeries = [new Map<number, ScatterBin>(), new Map<number, ScatterBin>()] as const;
  let maxCount = 1;
  for (const lengths of counts) {
    const { source, target, count } = lengths;
    const [x, y] = [Math.min(source, xLimit), Math.max(-yLimit, Math.min(target - source, yLimit))];
    const bins = binsBySeries[getLengthDifference(lengths) > (threshold ?? Infinity) ? 1 : 0];
    const binKey = Math.floor(x / stepX) * GRID_SIZE + Math.floor((y + yLimit) / stepY);
    const bin = bins.get(binKey) ?? { x: 0, y: 0, count: 0 };
    bins.set(binKey, { x: bin.x + x * count, y: bin.y + y * count, count: bin.count + count });
    maxCount = Math.max(maxCount, bin.count + count);
  }
  const names = threshold === undefined ? ['pairs'] : ['kept', 'dropped'];
  const series = names.map((name, index): ScatterSeriesOption => ({
    type: 'scatter',
    name,
    color: getSeriesColor(index),
    itemStyle: { opacity: 0.65 },
    data: [...binsBySeries[index]!.values()].map(({ x, y, count }) => ({
      value: [x / count, y / count],
      symbolSize:
        MARKER_SIZE.min + (MARKER_SIZE.max - MARKER_SIZE.min) * Math.sqrt(count / maxCount),
    })),
  }));
  // Omit a threshold far outside the data range, because it would compress the plot.
  const thresholdSeries = (
    threshold !== undefined && threshold <= 3 * yLimit + 10 ? [threshold] : []
  ).map((limit) => {
    const segments = [limit, -limit].map((y): [number[], number[]] => [
      [0, y],
      [xLimit, y],
    ]);
    return {
      ...buildSegmentSeries(segments, FOREGROUND_COLOR, 'dashed'),
      name: `threshold ±${limit}`,
    };
  });
  return buildPlot(
    {
      ...PLOT_SIZE,
      title: 'Length difference',
      legend: [...names, ...thresholdSeries.map(({ name }) => name)],
    },
    {
      xAxis: {
        ...buildValueAxis("the source's characters"),
        minInterval: 1,
        axisLine: { onZero: false },
      },
      yAxis: { ...buildValueAxis('target minus source'), minInterval: 1 },
      series: [...series, ...thresholdSeries],
    },
  );
}

/** One grid cell: the number of its pairs, and the sums of their coordinates. */
interface ScatterBin {
  readonly x: number;
  readonly y: number;
  readonly count: number;
}
