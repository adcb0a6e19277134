import { z } from 'zod';
import { BuntaiError } from '../core/errors';
import { sampleEvenly } from '../core/math';
import { parseOptions } from '../core/options';
import { checkPairs, type Pair } from '../data/pair';
import { checkReportFile, writePage } from './html/write-page';
import { buildLengthsSection } from './sections/lengths';
import { SAMPLE_COUNT, buildSamplesSection } from './sections/samples';
import { formatCount } from './sections/section';
import { type Report, type ReportOptions, reportOptionsShape } from './types';

/** The options of {@link reportData}. */
export interface DataReportOptions extends ReportOptions {
  /** Marks the pairs whose lengths differ by more than this many characters. Default: none. */
  readonly maxLengthDifference?: number;
}

const optionsSchema = z.strictObject({
  maxLengthDifference: z.int().min(0).optional(),
  ...reportOptionsShape,
});

/**
 * Builds a report with the length histogram, the length differences and a sample of `pairs`. Pass
 * the pairs before filtering.
 * @throws {@link BuntaiError} `EMPTY_INPUT`, `FILE_UNWRITABLE` or `OUTPUT_EXISTS`.
 * @example
 * const { plots } = await reportData(pairs, { out: 'pairs.html', maxLengthDifference: 13 });
 * plots.map(({ file }) => file); // ['length-histogram.svg', 'length-difference.svg']
 */
export async function reportData(
  pairs: readonly Pair[],
  options: DataReportOptions = {},
): Promise<Report> {
  const settings = parseOptions('reportData', optionsSchema, options);
  const { out, name = 'pairs', signal } = settings;
  const checkedPairs = checkPairs('pairs', pairs).slice();
  if (checkedPairs.length === 0) {
    throw new BuntaiError('EMPTY_INPUT', 'reportData: pairs is empty. Pass at least one pair.');
  }
  if (out !== undefined) await checkReportFile(out);
  const samples = sampleEvenly(checkedPairs, SAMPLE_COUNT).map(({ source, target }) => ({
    source,
    rewrites: [{ name: 'target', text: target }],
  }));
  const sections = [
    await buildLengthsSection(checkedPairs, settings),
    { ...buildSamplesSection(samples), title: 'Sample pairs' },
  ];
  const summary = `${formatCount(checkedPairs.length, 'pair')}.`;
  return writePage(out, { title: `Data: ${name}`, summary, sections }, signal);
}
