import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { BuntaiError, getErrorCode, getErrorMessage } from '../../core/errors';
import { sampleEvenly } from '../../core/math';
import { VERSION } from '../../core/package';
import type { Pair } from '../../data/pair';
import { score, type SystemScores } from '../../metrics/score';
import { mapMetrics } from '../../metrics/statistics/statistics-table';
import { getSiblingCheckpointDirectory } from '../../model/directory';
import { awaitJob } from '../../native/job';
import { loadEngine } from '../../native/load';
import { SAMPLE_COUNT } from '../../report/sections/samples';
import type { TrainingHooks } from '../../training/hooks';
import { trainWithHooks } from '../../training/train';
import {
  createStageCache,
  hashJson,
  createIfMissing,
  writeArtifact,
  readArtifact,
} from '../artifact-cache';
import { type Cell, formatCondition, getTrainOptions } from '../config/cells';
import type { RecipeConfig } from '../config/schema';
import type { BaseModel } from '../data/base-model';
import type { CellData } from '../data/cell-data';
import type { CellResult, CellMeasurement, TestScores } from '../results/results';
import { getRunOptions, type ExperimentContext } from './context';

/** An error that is confined to one cell, and does not stop the others. */
export class CellError extends BuntaiError {}

/** Trains and evaluates one cell, or reads its cached result. */
export class CellRun {
  private readonly recipe: RecipeConfig;
  private readonly dataChecksums: CellResult['data'];
  /** Every option that determines training, except the data and the unpaired stage's options. */
  private readonly hyperparameters: object;
  private readonly resultPath: string;

  constructor(
    readonly cell: Cell,
    readonly data: CellData,
    private readonly context: ExperimentContext,
    private readonly baseModel: BaseModel | undefined,
  ) {
    this.recipe = context.config.recipes[cell.recipe]!;
    const { sourceText, targetText, techniques, ...options } = getTrainOptions(
      this.recipe,
      data,
      baseModel?.record.checksum,
    );
    const toTuples = (pairs: readonly Pair[]): string[][] =>
      pairs.map(({ source, target }) => [source, target]);
    const datasets = {
      train: toTuples(data.train),
      valid: toTuples(data.valid),
      test: toTuples(data.test),
      sourceText,
      targetText,
    };
    this.dataChecksums = Object.fromEntries(
      Object.entries(datasets).flatMap(([name, items]) =>
        items ? [[name, { count: items.length, checksum: hashJson(items) }]] : [],
      ),
    );
    this.hyperparameters = { ...options, seed: cell.seed };
    this.resultPath = context.cache.getCellPath([
      this.hyperparameters,
      techniques,
      this.recipe.rewrite,
      this.dataChecksums,
    ]);
  }

  get isFinished(): boolean {
    return existsSync(this.resultPath);
  }

  /** Returns the cached result, or undefined if the cell is unfinished. */
  async readResult(): Promise<CellResult | undefined> {
    if (!this.isFinished) return undefined;
    const { cell, recipe: settings, dataChecksums: data } = this;
    return {
      ...cell,
      settings,
      data,
      filtering: this.data.filtering,
      ...(await readArtifact<CellMeasurement>(this.resultPath)),
    };
  }

  /**
   * @throws `ArtifactPendingError` if another run has locked this cell, or a stage that it needs.
   */
  runIfMissing(): Promise<void> {
    return createIfMissing(this.resultPath, async () => {
      await writeArtifact(this.resultPath, await this.trainAndEvaluate());
      await this.removeCheckpoints();
    });
  }

  private removeCheckpoints(): Promise<void> {
    return rm(getSiblingCheckpointDirectory(this.resultPath), { recursive: true, force: true });
  }

  private async trainAndEvaluate(): Promise<CellMeasurement> {
    const { cell, data, recipe } = this;
    const { deviceOptions, callOptions, reportTask } = this.context;
    const base = recipe.base ? await this.baseModel!.prepare() : undefined;
    const label = `${formatCondition(cell)}: ${cell.recipe}, seed ${cell.seed}`;
    reportTask(label);
    const startTime = performance.now();
    const skipSupervisedStage = cell.pairs === 0;
    const pairs = skipSupervisedStage
      ? data.sourceText.map((source) => ({ source, target: source }))
      : data.train;
    if (pairs.length === 0) {
      throw new CellError(
        'TOO_FEW_PAIRS',
        `${label}: the cell has 0 training pairs. Relax the filter thresholds, or check the translators.`,
      );
    }
    const options = {
      ...getTrainOptions(recipe, data, base),
      ...getRunOptions(this.context),
      seed: cell.seed,
    };
    const rewriter = await trainWithHooks(
      // A cell trains on exactly its recorded pairs, which may be shuffled or unchanged by design.
      { ...options, pairs, valid: data.valid, diagnose: false },
      {
        skipSupervisedStage,
        getStageCache: this.createStageCacheHook(),
        checkpointDirectory: getSiblingCheckpointDirectory(this.resultPath),
      },
    ).catch(async (cause: unknown) => {
      if (getErrorCode(cause) !== 'NON_FINITE_LOSS') throw cause;
      await this.removeCheckpoints();
      throw new CellError('NON_FINITE_LOSS', `${label}: ${getErrorMessage(cause)}`, { cause });
    });
    const sources = data.test.map(({ source }) => source);
    const rewrites = await rewriter
      .rewrite(sources, { ...recipe.rewrite, ...callOptions })
      .finally(() => rewriter.dispose());
    const scores = await score(
      rewrites,
      data.test.map(({ target }) => target),
      { sources, ...callOptions },
    );
    const { torchVersion } = await awaitJob((await loadEngine()).getEngineInfo());
    const testOutputs = data.test.map(({ source, target }, index) => ({
      source,
      target,
      rewrite: rewrites[index]!,
    }));
    return {
      scores: toTestScores(scores),
      copy: toTestScores(scores.copy!),
      signatures: scores.signatures,
      training: rewriter.training!,
      seconds: Math.round(performance.now() - startTime) / 1000,
      finishedAt: new Date().toISOString(),
      ...deviceOptions,
      versions: { buntai: VERSION, libtorch: torchVersion, node: process.versions.node },
      samples: sampleEvenly(testOutputs, SAMPLE_COUNT),
    };
  }

  /**
   * Returns undefined if no recipe with the same `base` and `preset` uses unpaired text. Only such
   * a recipe continues from another cell's supervised stage, so the cache would never be read.
   */
  private createStageCacheHook(): TrainingHooks['getStageCache'] {
    const { config, cache } = this.context;
    const { base, preset } = this.recipe;
    const continuesWithUnpairedText = (otherRecipe: RecipeConfig): boolean =>
      otherRecipe.text !== undefined && otherRecipe.base === base && otherRecipe.preset === preset;
    if (!Object.values(config.recipes).some(continuesWithUnpairedText)) return undefined;
    return (inputs) =>
      createStageCache(cache.getStagePath('supervised', [this.hyperparameters, inputs]));
  }
}

function toTestScores(scores: SystemScores): TestScores {
  return { ...mapMetrics((metric) => scores[metric]!), meteorSpread: scores.meteorSpread };
}
