import { reportProgress } from '../../core/progress';
import { RunAbortController } from '../../distributed/abort-controller';
import {
  readLauncherRankInfo,
  getRankDeviceConfig,
  type RankInfo,
  getRankInfo,
  resolveDevice,
} from '../../distributed/rank-info';
import { WorkerProcesses } from '../../distributed/worker-processes';
import { awaitJob } from '../../native/job';
import { loadEngine } from '../../native/load';
import type { Cell } from '../config/cells';
import type { Experiment } from '../config/schema';
import type { Grid, GridSettings } from './grid';
import type { CellError } from './run-cell';

/** The request that the parent process sends to each worker process. */
export interface CellWorkerRequest {
  readonly experiment: string | Experiment;
  readonly settings: GridSettings;
}

interface WorkerPoolOptions extends CellWorkerRequest {
  readonly processes: number | undefined;
  readonly hasExplicitThreads: boolean;
}

/**
 * The processes of one run of an experiment, each with its own GPU or fraction of the CPU cores.
 * Each takes the next unlocked cell, using the same file locks as independent runs.
 */
export class WorkerPool {
  /** The settings of this process. */
  readonly settings: GridSettings;
  private readonly abortController: RunAbortController;

  private constructor(
    private readonly options: WorkerPoolOptions,
    private readonly rankInfo: RankInfo,
  ) {
    this.abortController = new RunAbortController(options.settings.signal);
    this.settings = { ...this.getRankSettings(rankInfo), signal: this.abortController.signal };
  }

  /** @throws {@link BuntaiError} `INVALID_OPTION`. */
  static async create(userOptions: WorkerPoolOptions): Promise<WorkerPool> {
    const options = { ...userOptions, settings: await resolveDevice(userOptions.settings) };
    const { device } = options.settings;
    let { processes } = options;
    if (processes === undefined && device === 'cuda' && !readLauncherRankInfo())
      processes = Math.max(
        1,
        (await awaitJob((await loadEngine()).getEngineInfo())).cudaDeviceCount,
      );
    return new WorkerPool(options, getRankInfo('runExperiment', processes, device));
  }

  /**
   * Calls {@link Grid.runCells} in this process and in worker processes. No worker is started if an
   * external launcher has already started the ranks.
   */
  async runCells(grid: Grid, pendingCells: Set<Cell>): Promise<CellError[]> {
    const { options, rankInfo, abortController } = this;
    const processCount = rankInfo.rendezvous ? 1 : Math.min(rankInfo.worldSize, pendingCells.size);
    const workers = await WorkerProcesses.start('experiment/runner/cell-process', processCount, {
      onFailure: (error) => abortController.reportFailure(error),
      // Forward only `task` events: a worker's `step` and `epoch` events would be indistinguishable
      // from this process's.
      onProgress: (event) =>
        void (event.type === 'task' && reportProgress(options.settings, event)),
    });
    workers.send((rank): CellWorkerRequest => {
      const settings = this.getRankSettings({ ...rankInfo, rank, localRank: rank });
      return { ...options, settings: { ...settings, signal: undefined, onProgress: undefined } };
    });
    try {
      return await grid.runCells(pendingCells);
    } catch (error) {
      throw abortController.getRootCause(error);
    } finally {
      await workers.terminate('SIGTERM');
    }
  }

  close(): void {
    this.abortController.close();
  }

  private getRankSettings(rankInfo: RankInfo): GridSettings {
    const { settings, hasExplicitThreads } = this.options;
    return { ...settings, ...getRankDeviceConfig(rankInfo, settings, hasExplicitThreads) };
  }
}
