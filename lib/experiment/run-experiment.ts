import { join } from 'node:path';
import { z } from 'zod';
import { BuntaiError } from '../core/errors';
import { callOptionsShape, parseOptions } from '../core/options';
import type { CallOptions } from '../core/progress';
import { type PlacementOptions, deviceOptionsShape } from '../model/device-config';
import { writePage } from '../report/html/write-page';
import { runOptionsShape } from '../training/config/options';
import { archiveResults, RESULT_FILES } from './results/archive-results';
import type { Selection } from './config/cells';
import { WorkerPool } from './runner/worker-pool';
import { openGrid } from './runner/grid';
import type { ExperimentResults } from './results/results';
import { buildResultsPage } from './results/results-page';
import type { Experiment } from './config/schema';
import { writeArtifact } from './artifact-cache';
import { summarizeCells } from './results/summarize';

/** The options of {@link runExperiment}. */
export interface ExperimentOptions extends PlacementOptions, CallOptions {
  /**
   * The output directory: a new one, or that of an earlier run. Cells and checkpoints in it are
   * reused if the same implementation of buntai created them.
   */
  readonly out: string;
  /** A directory of corpora to read instead of downloading them. Default: `BUNTAI_DATA`. */
  readonly data?: string;
  /** Applies the experiment's `quick` overrides. Default: false. */
  readonly quick?: boolean;
  /** A T5 model that overrides the experiment's `base`. Default: the experiment's `base`. */
  readonly base?: string;
  /** Runs only the cells with these axis values. Default: all cells. */
  readonly only?: Selection;
  /** The number of processes that run cells. Default: one per GPU on `'cuda'`, otherwise 1. */
  readonly processes?: number;
}

/** The schema of {@link Selection}. */
export const selectionSchema = z
  .strictObject({
    pairs: z.int().array(),
    pairing: z.enum(['true', 'shuffled']).array(),
    extra: z.int().array(),
    augment: z.boolean().array(),
    filter: z.string().array(),
    recipe: z.string().array(),
    seed: z.int().array(),
  })
  .partial();

const optionsSchema = z.strictObject({
  out: z.string().min(1),
  data: z.string().min(1).optional(),
  quick: z.boolean().default(false),
  base: z.string().min(1).optional(),
  only: selectionSchema.default({}),
  processes: runOptionsShape.processes,
  ...deviceOptionsShape,
  ...callOptionsShape,
});

/**
 * Runs the cells of an experiment that are not cached in `out`, and writes `results.json` and
 * `report.html` there. Concurrent runs with the same `out` divide the cells among themselves.
 * @param experiment `'yasuno'`, `'kyogoku'`, `'ablation'`, the path of a JSON file, or the parsed
 *   contents of such a file.
 * @throws {@link BuntaiError} `INVALID_OPTION`, `OUTPUT_EXISTS` or `TOO_FEW_PAIRS` before any
 *   training; later, any error of `train`. If a cell diverges or has no pairs, its error is thrown
 *   after the other cells' results are written.
 * @example
 * const { summaries } = await runExperiment('yasuno', { out: 'yasuno', quick: true });
 * summaries[1].change?.meteor; // the change in METEOR caused by cycle training, in percent
 */
export async function runExperiment(
  experiment: string | Experiment,
  options: ExperimentOptions,
): Promise<ExperimentResults> {
  const { processes, ...settings } = parseOptions('runExperiment', optionsSchema, options);
  const workerPool = await WorkerPool.create({
    experiment,
    settings,
    processes,
    hasExplicitThreads: options.threads !== undefined,
  });
  return runGrid(workerPool, experiment).finally(() => workerPool.close());
}

async function runGrid(
  workerPool: WorkerPool,
  experiment: string | Experiment,
): Promise<ExperimentResults> {
  const { out, signal } = workerPool.settings;
  const { grid, cache, config, splits, baseModel, cells, pendingCells } = await openGrid(
    experiment,
    workerPool.settings,
  );
  const selectedCount = pendingCells.size;
  try {
    await archiveResults(cache, workerPool.settings);
    const cellErrors = await workerPool.runCells(grid, pendingCells);
    const { finished, missing, pairs } = await grid.collectResults(cells);
    const summaries = summarizeCells(finished);
    const results = {
      implementation: cache.implementation,
      experiment: config,
      credit: splits.credit,
      base: baseModel?.record,
      summaries,
      cells: finished,
      missing,
    };
    // Another implementation may have finished a run in `out` since this one started.
    await archiveResults(cache, workerPool.settings);
    await writeArtifact(join(out, RESULT_FILES.results), results);
    if (finished.length > 0) {
      await writePage(
        join(out, RESULT_FILES.report),
        await buildResultsPage(results, pairs, signal),
        signal,
      );
    }
    if (cellErrors.length === 0) return results;
    const [{ code, message }] = cellErrors as [BuntaiError];
    throw new BuntaiError(
      code,
      `${cellErrors.length} of ${selectedCount} cells failed. The other results are in ${out}. ${message}`,
      { path: out },
    );
  } finally {
    await grid.dispose();
  }
}
