import { z } from 'zod';
import { createArgumentError, parseOptions } from '../core/options';
import { Rewriter } from '../inference/rewriter';
import { checkReportFile, writePage } from './html/write-page';
import { buildLossSection } from './sections/loss';
import { formatCount } from './sections/section';
import { type Report, type ReportOptions, reportOptionsShape } from './types';

const optionsSchema = z.strictObject(reportOptionsShape);

/**
 * Builds a report with the loss curves of a model that buntai trained, and of its reverse model.
 * @throws {@link BuntaiError} `INVALID_ARGUMENT` for a model with no training record,
 *   `FILE_UNWRITABLE` or `OUTPUT_EXISTS`.
 * @example
 * await reportTraining(await Rewriter.load('polite'), { out: 'training.html', name: 'polite' });
 */
export async function reportTraining(
  rewriter: Rewriter,
  options: ReportOptions = {},
): Promise<Report> {
  const { out, name = 'model', signal } = parseOptions('reportTraining', optionsSchema, options);
  if (!(rewriter instanceof Rewriter) || !rewriter.training) {
    throw createArgumentError('rewriter', 'a Rewriter that buntai trained', rewriter);
  }
  if (out !== undefined) await checkReportFile(out);
  const { preset, seed, history, bestEpoch } = rewriter.training;
  const reverseTraining = rewriter.reverse?.training;
  const runs = [
    { ...rewriter.training, name },
    ...(reverseTraining ? [{ ...reverseTraining, name: `${name}, reverse` }] : []),
  ];
  const table = {
    columns: ['Epoch', 'Step', ...['Training', 'Validation'].map(buildLossColumn)],
    rows: history.map(({ epoch, step, trainLoss, validLoss }) => [
      epoch,
      step,
      trainLoss,
      validLoss,
    ]),
  };
  const page = {
    title: `Training: ${name}`,
    summary: `Recipe ${preset}, seed ${seed}. Of ${formatCount(history.length, 'epoch')}, epoch ${bestEpoch} was kept.`,
    sections: [buildLossSection(runs), { title: 'Epochs', table }],
  };
  return writePage(out, page, signal);
}

function buildLossColumn(name: string): { heading: string; digits: number } {
  return { heading: `${name} loss`, digits: 4 };
}
