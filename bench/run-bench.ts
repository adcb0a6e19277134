import { cpus } from 'node:os';
import { VERSION } from '../lib/core/package';
import { type PlacementOptions, deviceOptionsShape } from '../lib/model/device-config';
import { awaitJob } from '../lib/native/job';
import { loadEngine } from '../lib/native/load';
import { resolveDevice } from '../lib/distributed/rank-info';
import type { BenchSettings } from './bench-context';
import { readCorpus } from './corpus';
import type { BenchReport, BenchEnvironment, Suite } from './results';
import { runSuite } from './run-suite';
import { BenchWorkspace } from './workspace';
import { SUITE_NAMES, type SuiteName } from './suite-names';

/** The options of `buntai bench`. */
export interface BenchOptions extends Omit<BenchSettings, 't5'>, PlacementOptions {
  /** Default: T5-small, and on a GPU T5-base. */
  readonly t5?: string;
  /** A directory that contains `snow-t15/`. Default: the embedded sample is the corpus. */
  readonly data?: string;
  /** Default: all. */
  readonly only?: readonly SuiteName[];
  /** A directory that caches converted and trained models for later runs. Default: none. */
  readonly keep?: string;
}

/** The progress callbacks of {@link runBench}. */
export interface BenchCallbacks {
  readonly onStart: (environment: BenchEnvironment) => void;
  /** Called with a description of each stage before it starts. */
  readonly onStage: (stage: string) => void;
  readonly onSuite: (suite: Suite) => void;
}

/** Runs the selected suites, each of which times buntai and its peer libraries. */
export async function runBench(
  { data, only = SUITE_NAMES, keep, device, threads, ...settings }: BenchOptions,
  { onStart, onStage, onSuite }: BenchCallbacks,
): Promise<BenchReport> {
  const deviceConfig = await resolveDevice({
    device: deviceOptionsShape.device.parse(device),
    threads: deviceOptionsShape.threads.parse(threads),
  });
  const corpus = await readCorpus(data);
  const engine = await loadEngine();
  const { torchVersion, matrixKernel } = await awaitJob(engine.getEngineInfo());
  const peakPerformance =
    deviceConfig.device === 'cpu'
      ? await awaitJob(engine.measurePeakPerformance(deviceConfig))
      : undefined;
  const environment = {
    version: VERSION,
    cpu: cpus()[0]?.model ?? process.arch,
    ...deviceConfig,
    libTorch: torchVersion,
    matrixKernel,
    limits: peakPerformance,
    corpus: corpus.name,
  };

  const workspace = await BenchWorkspace.open(keep);
  try {
    onStart(environment);
    const { t5 = `google-t5/t5-${deviceConfig.device === 'cpu' ? 'small' : 'base'}` } = settings;
    const context = { ...settings, t5, corpus, deviceConfig, peakPerformance, workspace, onStage };
    const suites: Suite[] = [];
    for (const name of SUITE_NAMES.filter((suiteName) => only.includes(suiteName))) {
      suites.push(await runSuite(name, context));
      onSuite(suites.at(-1)!);
    }
    return { ...environment, suites };
  } finally {
    await workspace.close();
  }
}
