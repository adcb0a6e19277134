// The result types of `buntai bench`. Their member names are the keys of `--json`.
import type { PeakPerformance } from '../lib/native/engine-addon';
import type { Agreement } from './agreement';

/** A peer library that could not be started. `missing` is the reason. */
export interface Unavailable {
  readonly name: string;
  readonly missing: string;
}

/** The scores of a backend's outputs against the references. */
export interface Quality {
  readonly bleu?: number;
  /** The BLEU of buntai in fp32, minus `bleu`. */
  readonly bleuLoss?: number;
  readonly sari?: number;
}

/** One backend's statistics over the rounds, in the `unit` of its comparison. */
export interface BackendStatistics extends Quality {
  readonly name: string;
  readonly settings?: string;
  readonly median: number;
  readonly minimum: number;
  readonly maximum: number;
  /** The peak resident set size minus that before loading the model. Linux only. */
  readonly peakBytes?: number;
}

/** A peer's statistics, compared with buntai's. */
export interface PeerStatistics extends BackendStatistics {
  /** The speedup of buntai over the peer, computed from the medians. */
  readonly ratio: number;
  /** buntai's peak memory divided by the peer's. */
  readonly memoryRatio?: number;
  readonly agreement: Agreement;
}

/** A workload's theoretical cost per second, as a fraction of the machine's measured peak. */
export interface Utilization {
  readonly of: 'matrix rate' | 'bandwidth';
  readonly value: number;
}

/** One workload, timed for buntai and for its peers. */
export interface Comparison {
  readonly name: string;
  /** A throughput unit such as `sentences/s`, or `s` for elapsed time. */
  readonly unit: string;
  readonly rounds: number;
  readonly buntai: BackendStatistics;
  readonly peers: readonly (PeerStatistics | Unavailable)[];
  readonly share?: Utilization;
}

/** A group of workloads that `--only` selects by name. */
export interface Suite {
  readonly name: string;
  readonly title: string;
  readonly comparisons: readonly Comparison[];
  /** The reason why the suite's model is unavailable. */
  readonly missing?: string;
}

/** The hardware, software and corpus of a run. */
export interface BenchEnvironment {
  readonly version: string;
  readonly cpu: string;
  readonly device: string;
  readonly threads: number;
  readonly libTorch: string;
  readonly matrixKernel: string;
  readonly limits?: PeakPerformance;
  readonly corpus: string;
}

/** The results of a run. */
export interface BenchReport extends BenchEnvironment {
  readonly suites: readonly Suite[];
}

/** Returns whether `entry` could not be run. */
export function isUnavailable(entry: object): entry is Unavailable {
  return 'missing' in entry;
}
