import { fromExactJson, toExactJson } from '../core/exact-json';
import type { NativeProcessGroup } from '../native/engine-addon';
import { awaitJob } from '../native/job';

/**
 * Collective operations over the processes of a run. Every rank runs the same program and must call
 * the collectives in the same order, so a rank-local value, such as the elapsed time, must be
 * reduced or gathered before it affects control flow.
 */
export class ProcessGroup {
  /** A group with world size 1, whose collectives return their input. */
  static readonly SINGLE_PROCESS: ProcessGroup = new ProcessGroup(0, 1);

  constructor(
    readonly rank: number,
    readonly worldSize: number,
    readonly native?: NativeProcessGroup,
    private readonly signal?: AbortSignal,
  ) {}

  /** The element-wise sum of `values` over all ranks. */
  async allReduceSum(...values: number[]): Promise<number[]> {
    return this.native ? awaitJob(this.native.allReduceSum(values), this.signal) : values;
  }

  /** The JSON-serializable `value` of every rank, in rank order. */
  async allGather<T>(value: T): Promise<T[]> {
    if (!this.native) return [value];
    const messages = await awaitJob(this.native.allGather(toExactJson({ value })), this.signal);
    return messages.map((json) => fromExactJson<{ value: T }>(json).value);
  }

  /** Runs `compute` only in rank 0, and broadcasts its JSON-serializable result. */
  async runOnRankZero<T>(compute: () => T | Promise<T>): Promise<T> {
    return (await this.allGather(this.rank === 0 ? await compute() : undefined))[0] as T;
  }

  /** This rank's contiguous slice of `items`. */
  getLocalShard<T>(items: readonly T[]): T[] {
    const getShardStart = (rank: number): number =>
      Math.ceil((items.length * rank) / this.worldSize);
    return items.slice(getShardStart(this.rank), getShardStart(this.rank + 1));
  }

  /** Waits for all ranks. It never throws, because a rank that has passed it may already have exited. */
  async barrier(): Promise<void> {
    await this.allReduceSum(0).catch(() => {});
  }
}
