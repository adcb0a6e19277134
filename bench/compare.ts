import { setTimeout } from 'node:timers/promises';
import { getErrorMessage } from '../lib/core/errors';
import type { Agreement } from './agreement';
import type { BenchContext } from './bench-context';
import { type WorkloadCost, computeUtilization } from './roofline';
import {
  type Comparison,
  type BackendStatistics,
  isUnavailable,
  type Unavailable,
  type PeerStatistics,
  type Quality,
} from './results';
import { computeMedianAndRange, type Timing } from './timing';

/** One backend of a comparison, loaded and warmed up. Each `run` is one timed round. */
export interface Backend<Result> {
  readonly name: string;
  readonly settings?: string;
  readonly run: () => Promise<Result & Timing>;
  readonly getPeakBytes?: () => Promise<number | undefined>;
  readonly close?: () => Promise<void>;
}

/** A peer library's backend, or the reason why it could not be started. */
export type PeerBackend<Result> = Backend<Result> | Unavailable;

/** The work that every backend of a comparison does. */
export interface Workload<Result> {
  readonly name: string;
  /** The items that one round processes. With it, results are throughputs; without it, seconds. */
  readonly itemCount?: { readonly count: number; readonly unit: string };
  readonly buntai: Backend<Result>;
  readonly peers?: {
    readonly backends: readonly PeerBackend<Result>[];
    readonly checkAgreement: (buntaiResult: Result, peerResult: Result) => Agreement;
  };
  readonly computeQuality?: (result: Result) => Quality | Promise<Quality>;
  /** The theoretical cost of one round, for the utilization. */
  readonly estimateCost?: (buntaiResult: Result) => WorkloadCost | Promise<WorkloadCost>;
}

// OpenMP threads spin-wait after their last task, on the cores that the next backend needs.
const COOLDOWN_MS = 200;

/** Returns the backend that `start` resolves to, or the error message as an `Unavailable` entry. */
export function tryStartPeer<Result>(
  name: string,
  start: () => Promise<Backend<Result>>,
): Promise<PeerBackend<Result>> {
  return start().catch((error: unknown) => ({ name, missing: getErrorMessage(error) }));
}

/**
 * Interleaves the backends' rounds, so that changes in system load affect all of them, then closes
 * the backends.
 */
export async function compareBackends<Result>(
  workload: Workload<Result>,
  { rounds, peakPerformance, onStage }: BenchContext,
): Promise<Comparison> {
  const { name, itemCount, buntai, peers, estimateCost } = workload;
  const peerBackends = peers?.backends ?? [];
  const backends = [buntai, ...peerBackends.flatMap((peer) => (isUnavailable(peer) ? [] : peer))];
  const results = new Map(backends.map((backend) => [backend, [] as (Result & Timing)[]]));
  const getFirstResult = (backend: Backend<Result>): Result => results.get(backend)![0]!;
  const getRoundSeconds = (backend: Backend<Result>): number[] =>
    results.get(backend)!.map(({ seconds }) => seconds);
  const computeStatistics = async (backend: Backend<Result>): Promise<BackendStatistics> => ({
    name: backend.name,
    settings: backend.settings,
    ...computeMedianAndRange(
      getRoundSeconds(backend).map((seconds) => (itemCount ? itemCount.count / seconds : seconds)),
    ),
    peakBytes: await backend.getPeakBytes?.(),
    ...(await workload.computeQuality?.(getFirstResult(backend))),
  });

  try {
    onStage(`  ${name}`);
    for (let round = 0; round < rounds; round++) {
      for (const backend of backends) {
        if (backends.length > 1) await setTimeout(COOLDOWN_MS);
        results.get(backend)!.push(await backend.run());
      }
    }
    const buntaiStatistics = await computeStatistics(buntai);
    const compareWithPeer = async (
      peer: PeerBackend<Result>,
    ): Promise<PeerStatistics | Unavailable> => {
      if (isUnavailable(peer)) return peer;
      const peerStatistics = await computeStatistics(peer);
      return {
        ...peerStatistics,
        ratio: itemCount
          ? buntaiStatistics.median / peerStatistics.median
          : peerStatistics.median / buntaiStatistics.median,
        memoryRatio:
          buntaiStatistics.peakBytes &&
          peerStatistics.peakBytes &&
          buntaiStatistics.peakBytes / peerStatistics.peakBytes,
        agreement: peers!.checkAgreement(getFirstResult(buntai), getFirstResult(peer)),
      };
    };
    const seconds = computeMedianAndRange(getRoundSeconds(buntai)).median;
    return {
      name,
      unit: itemCount ? `${itemCount.unit}/s` : 's',
      rounds,
      buntai: buntaiStatistics,
      peers: await Promise.all(peerBackends.map(compareWithPeer)),
      share:
        estimateCost &&
        peakPerformance &&
        computeUtilization(await estimateCost(getFirstResult(buntai)), seconds, peakPerformance),
    };
  } finally {
    for (const backend of backends) await backend.close?.();
  }
}
