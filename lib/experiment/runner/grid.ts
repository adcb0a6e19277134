import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { deeplTranslator } from '../../augment/round-trip/deepl-translator';
import { BuntaiError } from '../../core/errors';
import { throwIfAborted, type CallOptions, reportProgress } from '../../core/progress';
import { resolveDataDirectory } from '../../corpora/load-corpus';
import type { Pair } from '../../data/pair';
import type { PlacementOptions } from '../../model/device-config';
import { readStoredModel } from '../../model/load';
import { withLock, ArtifactPendingError, ArtifactCache } from '../artifact-cache';
import { type Cell, expandGrids, isSelected, type Selection } from '../config/cells';
import { readConfig } from '../config/read-config';
import { type Experiment, type ExperimentConfig, pretrainingSchema } from '../config/schema';
import { type BaseModel, resolveBaseModel } from '../data/base-model';
import { loadCellData } from '../data/cell-data';
import { excludeAugmented, type CorpusSplits, loadCorpusSplits } from '../data/corpus-splits';
import { TranslatorProvider } from '../data/translators';
import type { CellResult } from '../results/results';
import { type ExperimentContext, resolveModelName } from './context';
import { CellError, CellRun } from './run-cell';

/** The cached results of a grid. */
export interface CollectedResults {
  readonly finished: CellResult[];
  readonly missing: Cell[];
  /**
   * The largest set of unshuffled pairs of any finished cell, before augmentation and filtering.
   */
  readonly pairs: readonly Pair[];
}

const POLL_INTERVAL_MS = 500;

/** Runs the cells of an experiment in this process, and collects their results. */
export class Grid {
  private readonly translators: TranslatorProvider;
  private readonly cellRuns = new Map<Cell, CellRun>();

  constructor(
    private readonly context: ExperimentContext,
    private readonly splits: CorpusSplits,
    private readonly baseModel: BaseModel | undefined,
  ) {
    this.translators = new TranslatorProvider(context, splits);
  }

  /**
   * Runs cells until `pendingCells` is empty. A cell that depends on an artifact locked by another
   * run is deferred until the lock is released. Retrying earlier is expensive, because a cell may
   * build its model before it reaches the lock.
   */
  async runCells(pendingCells: Set<Cell>): Promise<CellError[]> {
    const { config, callOptions } = this.context;
    const cellErrors: CellError[] = [];
    const deferredCells = new Map<Cell, ArtifactPendingError>();
    const runCell = async (cell: Cell): Promise<void> => {
      await (await this.getCellRunWithLock(cell)).runIfMissing().catch((error: unknown) => {
        if (!(error instanceof CellError)) throw error;
        cellErrors.push(error);
      });
      pendingCells.delete(cell);
    };
    while (pendingCells.size > 0) {
      const initialCount = pendingCells.size;
      for (const cell of pendingCells) {
        if (await deferredCells.get(cell)?.isLockHeld()) continue;
        await catchArtifactPending(runCell(cell), (pendingError) =>
          deferredCells.set(cell, pendingError),
        );
      }
      if (pendingCells.size < initialCount) continue;
      if ([...pendingCells].some(({ recipe }) => config.recipes[recipe]!.base))
        await catchArtifactPending(this.baseModel!.prepare());
      await setTimeout(POLL_INTERVAL_MS);
      throwIfAborted(callOptions.signal);
    }
    return cellErrors;
  }

  /** Counts the `pendingCells` that are unfinished, or whose data has not been loaded yet. */
  countUnfinished(pendingCells: ReadonlySet<Cell>): number {
    return [...pendingCells].filter((cell) => !this.cellRuns.get(cell)?.isFinished).length;
  }

  /** Reads the cached results of `cells`, without training or translating. */
  async collectResults(cells: readonly Cell[]): Promise<CollectedResults> {
    this.translators.freeze();
    const finished: CellResult[] = [];
    const missing: Cell[] = [];
    let pairs: readonly Pair[] = [];
    for (const cell of cells) {
      const cellRun = await catchArtifactPending(this.getCellRun(cell));
      const result = await cellRun?.readResult();
      if (!cellRun || !result) {
        missing.push(cell);
        continue;
      }
      finished.push(result);
      const originalPairs = excludeAugmented(cellRun.data.unfiltered);
      if (cell.pairing === 'true' && originalPairs.length > pairs.length) pairs = originalPairs;
    }
    return { finished, missing, pairs };
  }

  dispose(): Promise<void> {
    return this.translators.dispose();
  }

  /** Holds a lock while translating, so that concurrent runs are not billed twice for one text. */
  private async getCellRunWithLock(cell: Cell): Promise<CellRun> {
    const { config, cache } = this.context;
    if (!config.machineTranslate && !cell.augment) return this.getCellRun(cell);
    await this.translators.getTranslator();
    return withLock(join(cache.directory, 'stages', 'translating'), () => this.getCellRun(cell));
  }

  private async getCellRun(cell: Cell): Promise<CellRun> {
    const { context, splits, translators, baseModel, cellRuns } = this;
    if (!cellRuns.has(cell)) {
      const data = await loadCellData(cell, context, splits, translators);
      cellRuns.set(cell, new CellRun(cell, data, context, baseModel));
    }
    return cellRuns.get(cell)!;
  }
}

function catchArtifactPending<T>(
  task: Promise<T>,
  onPending?: (pendingError: ArtifactPendingError) => void,
): Promise<T | undefined> {
  return task.catch((error: unknown) => {
    if (!(error instanceof ArtifactPendingError)) throw error;
    onPending?.(error);
    return undefined;
  });
}

/** The options of `runExperiment` for one process, with defaults applied. */
export interface GridSettings extends Required<PlacementOptions>, CallOptions {
  readonly out: string;
  readonly data?: string;
  readonly quick: boolean;
  readonly base?: string;
  readonly only: Selection;
}

/** A validated experiment that is ready to run. */
export interface OpenedGrid {
  readonly grid: Grid;
  readonly cache: ArtifactCache;
  readonly config: ExperimentConfig;
  readonly splits: CorpusSplits;
  readonly baseModel: BaseModel | undefined;
  readonly cells: readonly Cell[];
  /** The cells that `only` selects, to pass to {@link Grid.runCells}. */
  readonly pendingCells: Set<Cell>;
}

/** Reads an experiment and its corpus, without training. The caller must dispose of `grid`. */
export async function openGrid(
  experiment: string | Experiment,
  { out, quick, only, device, threads, signal, onProgress, data, base: baseOverride }: GridSettings,
): Promise<OpenedGrid> {
  const loadedConfig = await readConfig(experiment, quick);
  const config = resolveBaseConfig(loadedConfig.config, baseOverride);
  const cells = expandGrids(config);
  const selectedCells = cells.filter((cell) => isSelected(cell, only));
  const selectedAxes = Object.entries<readonly unknown[] | undefined>(only);
  const unmatchedValues = selectedAxes.flatMap(([axis, values = []]) =>
    values
      .filter((value) => !cells.some((cell) => cell[axis as keyof Cell] === value))
      .map((value) => `${axis}=${String(value)}`),
  );
  if (selectedCells.length === 0 || unmatchedValues.length > 0) {
    const values = unmatchedValues.join(' or ') || 'all of the selected values';
    throw new BuntaiError(
      'INVALID_OPTION',
      `${config.title}: no cell has ${values}. Check the option \`only\`.`,
    );
  }
  const pendingCells = new Set(selectedCells);
  const callOptions = { signal, onProgress };
  const context: ExperimentContext = {
    ...loadedConfig,
    config,
    cache: await ArtifactCache.open(out),
    dataDirectory: resolveDataDirectory(data),
    deviceOptions: { device, threads },
    callOptions,
    reportTask: (task) =>
      reportProgress(callOptions, {
        type: 'task',
        task,
        done: selectedCells.length - grid.countUnfinished(pendingCells),
        total: selectedCells.length,
      }),
  };
  const splits = await loadCorpusSplits(context);
  const baseModel = config.base === undefined ? undefined : await resolveBaseModel(context, splits);
  await checkModels(context);
  const grid: Grid = new Grid(context, splits, baseModel);
  return { grid, cache: context.cache, config, splits, baseModel, cells, pendingCells };
}

/** Returns `config` with `base` defined if and only if a recipe fine-tunes a base model. */
function resolveBaseConfig(
  config: ExperimentConfig,
  baseOverride: string | undefined,
): ExperimentConfig {
  const isBaseRequired = expandGrids(config).some(({ recipe }) => config.recipes[recipe]!.base);
  if (!isBaseRequired && baseOverride !== undefined) {
    throw new BuntaiError(
      'INVALID_OPTION',
      `${config.title}: the option \`base\` is set, but no recipe fine-tunes a base model. Omit the option.`,
    );
  }
  const base =
    baseOverride === undefined
      ? (config.base ?? pretrainingSchema.parse({}))
      : resolveModelName(baseOverride, { configDirectory: resolve() });
  return { ...config, base: isBaseRequired ? base : undefined };
}

/** Validates the translators and loss models before any cell runs. */
async function checkModels(context: ExperimentContext): Promise<void> {
  const { translators, filters } = context.config;
  if (translators === 'deepl') deeplTranslator();
  const translatorModels =
    typeof translators === 'object' && 'toEnglish' in translators ? Object.values(translators) : [];
  const lossModels = Object.values(filters).map(({ lossModel }) => lossModel);
  for (const name of [...translatorModels, ...lossModels]) {
    if (name !== undefined)
      await readStoredModel(resolveModelName(name, context), context.callOptions);
  }
}
