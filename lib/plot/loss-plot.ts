import type { LineSeriesOption, ScatterSeriesOption } from 'echarts';
import { getSeriesColor, buildPlot, FOREGROUND_COLOR, type Plot, buildValueAxis } from './plot';

/** The fields of a `TrainingRecord` that a loss plot uses. */
export interface LossHistory {
  readonly history: readonly {
    readonly epoch: number;
    readonly step: number;
    readonly trainLoss: number;
    readonly validLoss: number;
  }[];
  readonly bestEpoch?: number;
  /** The validation loss before the first step. */
  readonly startLoss?: number;
}

const HEIGHT = 240;
const MAX_MARKED_EPOCHS = 30;

/** Plots training and validation loss by step, with a marker at `bestEpoch`. */
export function buildLossPlot(title: string, lossHistory: LossHistory, width: number): Plot {
  const { history, bestEpoch, startLoss } = lossHistory;
  const buildCurve = (name: string, index: number, data: number[][]): LineSeriesOption => ({
    type: 'line',
    name,
    data,
    color: getSeriesColor(index),
    symbol: 'circle',
    symbolSize: 5,
    showSymbol: history.length <= MAX_MARKED_EPOCHS,
  });
  const trainPoints = history.map(({ step, trainLoss }) => [step, trainLoss]);
  const validPoints = history.map(({ step, validLoss }) => [step, validLoss]);
  if (startLoss !== undefined) validPoints.unshift([0, startLoss]);
  const bestEpochMarkers = history
    .filter(({ epoch }) => epoch === bestEpoch)
    .map(({ epoch, step, validLoss }): ScatterSeriesOption => ({
      type: 'scatter',
      name: `kept: epoch ${epoch}`,
      data: [[step, validLoss]],
      symbolSize: 12,
      itemStyle: {
        color: 'transparent',
        borderColor: FOREGROUND_COLOR,
        borderWidth: 1.5,
        opacity: 1,
      },
    }));
  const series = [
    buildCurve('training', 0, trainPoints),
    buildCurve('validation', 1, validPoints),
    ...bestEpochMarkers,
  ];
  return buildPlot(
    { title, width, height: HEIGHT, legend: series.map(({ name }) => String(name)) },
    { xAxis: { ...buildValueAxis('step'), minInterval: 1 }, yAxis: buildValueAxis('loss'), series },
  );
}
