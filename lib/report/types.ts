// Public types. This file must not import lib/plot, which would add ECharts' declarations to
// consumers' builds.
import { z } from 'zod';
import { callOptionsShape } from '../core/options';
import type { CallOptions } from '../core/progress';

/** The options that every report takes. */
export interface ReportOptions extends CallOptions {
  /** The HTML file to write. The path is validated first. Default: no file is written. */
  readonly out?: string;
  /** The report's label for the model or the pairs. Default: `'model'` or `'pairs'`. */
  readonly name?: string;
}

/** The schema of {@link ReportOptions}, to spread into a function's options schema. */
export const reportOptionsShape = {
  out: z.string().min(1).optional(),
  name: z.string().optional(),
  ...callOptionsShape,
};

/** One plot of a report. */
export interface ReportPlot {
  readonly title: string;
  /** A file name such as `loss.svg`, unique within the report. */
  readonly file: string;
  /** A complete SVG document. */
  readonly svg: string;
}

/** A rendered report. */
export interface Report {
  /** A self-contained HTML document, with no scripts. */
  readonly html: string;
  /** In page order. */
  readonly plots: readonly ReportPlot[];
}

/** A score with its lower and upper bounds. */
export interface ScoreRange {
  readonly mean: number;
  readonly min: number;
  readonly max: number;
}
