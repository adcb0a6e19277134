import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { BuntaiError } from '../core/errors';
import { type CallOptions, reportProgress } from '../core/progress';
import { createWriteError } from '../io/file-errors';
import { releaseResources } from '../model/types';
import type { NativeProcessGroup, DeviceConfig } from '../native/engine-addon';
import { awaitJob } from '../native/job';
import { loadEngine } from '../native/load';
import type { RunAbortController } from './abort-controller';
import { ProcessGroup } from './process-group';
import type { RankInfo } from './rank-info';
import { WorkerProcesses } from './worker-processes';

const RENDEZVOUS_POLL_MS = 10;
const MONITOR_POLL_MS = 250;
const FIRST_WAIT_REPORT_MS = 5000;
const WAIT_REPORT_INTERVAL_MS = 30_000;

/** Creates the process group of a run, monitors its connections, and terminates the workers that it spawned. */
export class DistributedLauncher {
  private workers: WorkerProcesses | undefined;
  private storeDirectory: string | undefined;
  private native: NativeProcessGroup | undefined;
  private monitorTimer: NodeJS.Timeout | undefined;

  /** @param workerModule The entry point of spawned ranks, relative to `lib/`. */
  constructor(
    private readonly abortController: RunAbortController,
    private readonly workerModule: string,
  ) {}

  /**
   * Connects to the other ranks. Without an external launcher, it first spawns them and sends each
   * one `request` with its own `rankInfo` added.
   */
  async initProcessGroup(
    rankInfo: RankInfo,
    settings: DeviceConfig & CallOptions,
    request: object,
  ): Promise<ProcessGroup> {
    const { rank, worldSize } = rankInfo;
    if (worldSize === 1) return ProcessGroup.SINGLE_PROCESS;
    const { signal } = this.abortController;
    const rendezvous = rankInfo.rendezvous ?? (await this.spawnWorkers(rankInfo, request));
    const engine = await loadEngine();
    const native = await awaitJob(
      engine.initProcessGroup({ ...rendezvous, rank, worldSize }, settings),
      signal,
    );
    this.native = native;
    const startMs = performance.now();
    // Spawned ranks need no `rendezvous` event: they have no address, and their failure is reported immediately.
    let nextReportMs = rankInfo.rendezvous ? FIRST_WAIT_REPORT_MS : Infinity;
    while (!(await awaitJob(native.isConnected(), signal))) {
      const elapsedMs = performance.now() - startMs;
      if (elapsedMs >= nextReportMs) {
        const [address, seconds] = [`${rendezvous.host}:${rendezvous.port}`, elapsedMs / 1000];
        reportProgress(settings, { type: 'rendezvous', rank, worldSize, address, seconds });
        nextReportMs = elapsedMs + WAIT_REPORT_INTERVAL_MS;
      }
      await setTimeout(RENDEZVOUS_POLL_MS);
    }
    // A collective detects a lost rank itself. This poll aborts a rank that is outside any collective.
    this.monitorTimer = setInterval(() => {
      awaitJob(native.isConnected()).catch((error: BuntaiError) =>
        this.abortController.reportFailure(error),
      );
    }, MONITOR_POLL_MS);
    return new ProcessGroup(rank, worldSize, native, signal);
  }

  /** Sends `data` to the ranks that this process spawned. */
  broadcastData(data: unknown): void {
    this.workers?.send(() => ({ data }));
  }

  async close(): Promise<void> {
    clearInterval(this.monitorTimer);
    await this.workers?.terminate('SIGKILL');
    await releaseResources(this.native);
    if (this.storeDirectory) await rm(this.storeDirectory, { recursive: true, force: true });
  }

  /** The rendezvous uses a file store in a private temporary directory, so it needs no fixed port. */
  private async spawnWorkers(
    rankInfo: RankInfo,
    request: object,
  ): Promise<NonNullable<RankInfo['rendezvous']>> {
    this.storeDirectory = await mkdtemp(join(tmpdir(), 'buntai-ranks-')).catch((cause: unknown) => {
      throw createWriteError(tmpdir(), cause);
    });
    const rendezvous = { storePath: join(this.storeDirectory, 'store'), isSingleHost: true };
    this.workers = await WorkerProcesses.start(this.workerModule, rankInfo.worldSize, {
      onFailure: (error) => this.abortController.reportFailure(error, true),
    });
    this.workers.send((rank) => ({
      ...request,
      rankInfo: { ...rankInfo, rank, localRank: rank, rendezvous },
    }));
    return rendezvous;
  }
}
