import { type LossHistory, buildLossPlot } from '../../plot/loss-plot';
import { PLOT_WIDTH } from '../../plot/plot';
import type { Section } from './section';

/** A training run with its label, such as `{ name, ...rewriter.training }`. */
export interface NamedLossHistory extends LossHistory {
  readonly name: string;
}

/** Builds one plot per run, two per row. Axes are not shared, as loss depends on the vocabulary. */
export function buildLossSection(runs: readonly NamedLossHistory[]): Section {
  const width = runs.length === 1 ? PLOT_WIDTH.full : PLOT_WIDTH.half;
  return {
    title: 'Loss curves',
    note:
      'Mean cross-entropy for each target token. Where the validation loss rises while the ' +
      'training loss falls, the model is learning its pairs by heart.',
    plots: runs.map((run) => buildLossPlot(run.name, run, width)),
  };
}
