import { releaseResources } from '../../lib/model/types';
import type { ModelConfig, NativeModel } from '../../lib/native/engine-addon';
import { awaitJob } from '../../lib/native/job';
import { splitSequences } from '../../lib/native/sequences';
import { applyOverrides } from '../../lib/training/config/options';
import type { SupervisedConfig } from '../../lib/training/config/presets';
import {
  type Batch,
  collateBatch,
  createBatches,
  type Example,
} from '../../lib/training/data/pair-loader';
import { runSteps } from '../../lib/training/trainer';
import { compareLosses } from '../agreement';
import { type BackendCommand, BackendProcess } from '../backends/backend-process';
import type { BenchContext } from '../bench-context';
import { compareBackends, type Backend, tryStartPeer } from '../compare';
import { countForwardFlops } from '../roofline';
import type { Comparison } from '../results';
import { measureTime } from '../timing';

/** The optimizer steps that both backends run, from the same weights and on the same batches. */
export interface StepWorkload {
  readonly config: ModelConfig;
  readonly examples: readonly Example[];
  readonly trainingConfig: SupervisedConfig;
  readonly useBf16: boolean;
  readonly stepCount: number;
  /** The number of leading batches that are also run, untimed, as warmup. */
  readonly warmupBatchCount: number;
  /** Loads a new model with the initial weights. */
  readonly loadModel: () => Promise<NativeModel>;
  readonly peer: {
    readonly name: string;
    readonly backendCommand: BackendCommand;
    /** The parameters of the peer's `train` function, other than the batches and the device. */
    readonly request: object;
  };
}

interface LossResult {
  readonly loss: number;
}

/** The maximum number of pairs from which the batches are built. */
export const MAX_STEP_PAIRS = 1000;

// The backward pass has two matrix products for each one of the forward pass.
const STEP_TO_FORWARD_FLOPS_RATIO = 3;

/** Times the optimizer steps of `workload` in buntai and in the peer, and compares their losses. */
export async function compareSteps(
  context: BenchContext,
  workload: StepWorkload,
): Promise<Comparison> {
  const { deviceConfig, maxSteps = Infinity } = context;
  const { config, examples, useBf16, warmupBatchCount, peer } = workload;
  const trainingConfig = applyOverrides(workload.trainingConfig, deviceConfig);
  const stepCount = Math.min(workload.stepCount, maxSteps);
  const batches: Batch[] = [];
  for (let epoch = 0; batches.length < stepCount; epoch++) {
    const epochBatches = await createBatches(examples, workload.trainingConfig.batchSize, epoch);
    batches.push(...epochBatches.slice(0, stepCount - batches.length));
  }
  const request = {
    ...peer.request,
    device: deviceConfig.device,
    batches: batches
      .map(collateBatch)
      .map(({ sources, targets }) => [sources, targets].map(splitSequences)),
    warmupBatchCount,
  };
  const run: Backend<LossResult>['run'] = async () => {
    const model = await workload.loadModel();
    const trainer = await awaitJob(
      model.createTrainer({ ...trainingConfig.trainerOptions, useBf16, seed: 0 }),
    );
    const warmupBatches = batches.slice(0, warmupBatchCount);
    await runSteps({ trainer, config: trainingConfig }, warmupBatches, 0);
    return measureTime(async () => ({
      loss: await runSteps({ trainer, config: trainingConfig }, batches, warmupBatches.length),
    })).finally(() => releaseResources(trainer, model));
  };
  const peerBackend = await tryStartPeer<LossResult>(peer.name, async () => {
    const backend = await BackendProcess.start(peer.backendCommand, {
      threads: deviceConfig.threads,
    });
    return {
      name: `${peer.name} ${backend.version}`,
      run: () => backend.call('train', request),
      close: () => backend.close(),
    };
  });
  return compareBackends<LossResult>(
    {
      name: `${stepCount} steps, ${useBf16 ? 'bf16' : 'fp32'}`,
      itemCount: { count: batches.flat().length, unit: 'pairs' },
      buntai: { name: 'buntai', run },
      peers: {
        backends: [peerBackend],
        checkAgreement: (buntaiResult, peerResult) =>
          compareLosses(buntaiResult.loss, peerResult.loss),
      },
      estimateCost: () => ({
        flops:
          STEP_TO_FORWARD_FLOPS_RATIO * countForwardFlops(config, collateBatch(batches.flat())),
      }),
    },
    context,
  );
}
