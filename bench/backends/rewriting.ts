import { iterateChunks } from '../../lib/core/iteration';
import type { DeviceConfig, Precision } from '../../lib/native/engine-addon';
import type { Backend } from '../compare';
import { type Timing, measureTime } from '../timing';
import type { BackendProcess } from './backend-process';

/** The parameters of every backend's `load` function. */
export interface LoadRequest extends DeviceConfig {
  readonly modelDirectory: string;
  readonly precision: Precision;
  /** The task prefix, which is prepended to each source. */
  readonly prefix?: string;
}

/** The parameters of every backend's `rewrite` function. */
export interface RewriteRequest {
  readonly sources: readonly string[];
  /** The number of sources in each call. */
  readonly callSize: number;
  /** The number of concurrent calls. Only the buntai backend supports it. Default: 1. */
  readonly concurrency?: number;
  /** The search settings for a T5. With them, buntai returns raw output, as the peers do. */
  readonly search?: { readonly beams: number; readonly maxTokens: number };
}

/** A backend's rewrites, in the order of the sources. */
export interface RewriteResult {
  readonly texts: readonly string[];
}

const WARMUP_CALLS = 2;
const MAX_WARMUP_SOURCES = 16;

/** Times the calls to `rewrite` that `request` describes, including tokenization. */
export function timeCalls(
  { sources, callSize, concurrency = 1 }: RewriteRequest,
  rewrite: (sources: string[]) => Promise<string[]>,
): Promise<RewriteResult & Timing> {
  return measureTime(async () => {
    const texts: string[][] = [];
    for (const callGroup of iterateChunks([...iterateChunks(sources, callSize)], concurrency)) {
      texts.push(...(await Promise.all(callGroup.map(rewrite))));
    }
    return { texts: texts.flat() };
  });
}

/** Loads the model in a started `backend` and warms it up. The result's `run` sends `request`. */
export async function prepareRewriting(
  name: string,
  backend: BackendProcess,
  loadRequest: LoadRequest,
  request: RewriteRequest,
): Promise<Required<Omit<Backend<RewriteResult>, 'settings'>>> {
  await backend.call('load', loadRequest);
  const warmupSourceCount = Math.min(WARMUP_CALLS * request.callSize, MAX_WARMUP_SOURCES);
  await backend.call('rewrite', {
    ...request,
    sources: request.sources.slice(0, warmupSourceCount),
  });
  return {
    name,
    run: () => backend.call('rewrite', request),
    // The resident set size does not include GPU memory.
    getPeakBytes: () =>
      loadRequest.device === 'cpu' ? backend.getPeakBytes() : Promise.resolve(undefined),
    close: () => backend.close(),
  };
}
