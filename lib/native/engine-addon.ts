import type { Addon, Job } from './job';
import type { CycleBatch, EncodedPairs, Sequences } from './sequences';
import type { WordModelFamily, EditCalibration, VocabularySizes } from './text-addon';

/** The dimensions common to all model families. */
export interface ModelDimensions {
  readonly hiddenSize: number;
  readonly headCount: number;
  readonly feedForwardSize: number;
  readonly encoderLayerCount: number;
  readonly decoderLayerCount: number;
}

/** The architecture of a word-level model, without its vocabulary sizes. */
export interface WordArchitecture extends ModelDimensions {
  readonly family: WordModelFamily;
  /** Edit family only. */
  readonly calibration?: EditCalibration;
  /** The number of ids reserved for copying unknown words. Unused by the edit family. Default: 0. */
  readonly placeholderCount?: number;
}

/** The architecture of a T5. */
export interface T5Architecture extends ModelDimensions {
  readonly family: 't5';
  /** The row count of the embedding, which may exceed the tokenizer's vocabulary size. */
  readonly vocabularySize: number;
  /** `headCount * headSize` need not equal `hiddenSize`. */
  readonly headSize: number;
  /** The number of relative position buckets for distances up to `maxDistance`. */
  readonly bucketCount: number;
  readonly maxDistance: number;
  readonly normEpsilon: number;
  readonly activation: 'relu' | 'gelu' | 'gelu-tanh' | 'silu';
  /** Whether the feed-forward layer is a gated linear unit, as in T5 1.1. */
  readonly isGated: boolean;
  /** Whether the LM head shares the weights of the embedding. */
  readonly tieWordEmbeddings: boolean;
  /** Whether the decoder's output is divided by the square root of `hiddenSize` before the LM head. */
  readonly scaleDecoderOutput: boolean;
}

/** The complete configuration from which the engine builds a model. */
export type ModelConfig = (WordArchitecture & VocabularySizes) | T5Architecture;

/** The device and thread count of a model. */
export interface DeviceConfig {
  /** `auto`, `cpu`, `cuda` or `cuda:N`. */
  readonly device: string;
  readonly threads: number;
  /** Uses only ATen operators on the CPU, as on other devices, so that tests cover that path. */
  readonly useAtenOps?: boolean;
}

/** The precision of the weight matrices during decoding. */
export type Precision = 'fp32' | 'bf16' | 'int8';

/** A weight's name and dimensions. */
export interface TensorShape {
  readonly name: string;
  readonly shape: readonly number[];
}

/** A little-endian tensor in a file. Tensors with one name are concatenated along dimension 0. */
export interface StoredTensor extends TensorShape {
  readonly path: string;
  readonly dtype: 'F32' | 'F16' | 'BF16' | 'F64';
  /** Bytes from the start of the file to the first element. */
  readonly offset: number;
  /** In elements. */
  readonly strides: readonly number[];
}

/** The options of greedy and beam search. */
export interface SearchOptions {
  /** Default: a limit computed from the length of each source. */
  readonly maxTokens?: number;
  /** The beam size. Default: 1, which is greedy decoding. */
  readonly beams?: number;
  /** The score is log-probability / length ** `lengthPenalty`. Default: 1. */
  readonly lengthPenalty?: number;
  /** The maximum number of outputs per source, up to `beams`. Default: 1. */
  readonly hypothesisCount?: number;
  /** Enables prompt-lookup speculative decoding for greedy search; same output. Default: true. */
  readonly draft?: boolean;
  /** Whether the result has `logProbabilities`. Default: false. */
  readonly returnLogProbabilities?: boolean;
  /** The token ids that are never generated. */
  readonly bannedIds?: Int32Array;
}

/** The outputs of a search, sorted by source and then best first. */
export interface DecodeResult {
  /** The token ids, without EOS. */
  readonly outputs: Sequences;
  /** The index of each output's source. Every source has an output. */
  readonly sourceIndices: Int32Array;
  readonly scores: Float32Array;
  /** With `returnLogProbabilities`: one per token of each output, including EOS unless truncated. */
  readonly logProbabilities: Float32Array;
  /** Whether each output reached its token limit before EOS. */
  readonly truncated: readonly boolean[];
}

/** Cross-entropy, summed over target tokens. */
export interface Loss {
  readonly sum: number;
  readonly tokenCount: number;
}

/** The hyperparameters that are constant during a training run. */
export interface TrainerOptions {
  readonly seed: number;
  readonly dropout: number;
  /** Decoupled, as in AdamW. */
  readonly weightDecay: number;
  /** Above 0, validation and the saved model use an exponential moving average of the weights. */
  readonly emaDecay: number;
  /** Default: `adamw`. */
  readonly optimizer?: 'adamw' | 'adafactor';
  /** Multiplies each tensor's learning rate by the root mean square of its initial values. */
  readonly scaleParameter?: boolean;
  /** Above 0, the gradients of each step are clipped to this norm. */
  readonly maxGradientNorm?: number;
  /** The probability mass spread uniformly over the vocabulary. Not applied in validation. */
  readonly labelSmoothing?: number;
  /** Above 0, only LoRA adapters of this rank are trained. */
  readonly loraRank?: number;
  /** Rounds the operands and results of matrix multiplications to bfloat16. All else is float32. */
  readonly useBf16?: boolean;
  /**
   * A batch that exceeds `maxPairs`, or `maxTokens` source and target tokens in total, is split into
   * micro-batches whose gradients are accumulated. Default: no limit.
   */
  readonly microBatchLimits?: { readonly maxPairs?: number; readonly maxTokens?: number };
}

/** The scales of the cycle-consistency loss. */
export interface CycleOptions {
  readonly weight: number;
  readonly forwardGradientScale: number;
}

/** The rendezvous settings of a process group. */
export interface RendezvousConfig {
  readonly rank: number;
  readonly worldSize: number;
  /** The path of a file store shared by all ranks. Otherwise `host` and `port` give a TCP store. */
  readonly storePath?: string;
  readonly host?: string;
  readonly port?: number;
  /** Whether this process hosts the TCP store. */
  readonly isStoreServer?: boolean;
  /** Whether all ranks are on this host, so that they listen only on the loopback interface. */
  readonly isSingleHost: boolean;
  /** Separates the keys of this group from those of other groups in the same store. */
  readonly keyPrefix?: string;
}

/** The ranks of a run. Every call fails with `RANK_LOST` after a rank exits or times out. */
export interface NativeProcessGroup {
  /** Whether the rendezvous is complete. No other method may be called until it is. */
  isConnected(): Job<boolean>;
  /** The communication backend for gradients. */
  getBackendName(): Job<'gloo' | 'nccl'>;
  /** All ranks must call `allReduceSum` and `allGather` in the same order. */
  allReduceSum(values: readonly number[]): Job<number[]>;
  allGather(text: string): Job<string[]>;
  dispose(): Job<void>;
}

/** A model's optimizer state and best weights. */
export interface NativeTrainer {
  /**
   * Broadcasts the weights of rank 0, and enables data parallelism. Every rank passes the global
   * batches to `step` and `validate`, computes its own shard, and receives the global loss.
   */
  setProcessGroup(processGroup: NativeProcessGroup): Job<void>;
  /**
   * Adds the gradient of the reconstruction loss of `cycle`, times `weight`, to the next step of this
   * trainer and of `reverseTrainer`. `forwardGradientScale` scales this trainer's gradient. At 0,
   * `reverseTrainer` reads the generated tokens, not their soft embeddings, which is back-translation.
   */
  accumulateCycleGradients(
    reverseTrainer: NativeTrainer,
    cycle: CycleBatch,
    options: CycleOptions,
  ): Job<Loss>;
  /** One optimizer step for each batch, which may be empty. */
  step(batches: readonly EncodedPairs[], learningRates: readonly number[]): Job<Loss>;
  validate(batches: readonly EncodedPairs[]): Job<Loss>;
  /** Takes an in-memory snapshot of the weights that `validate` uses. */
  saveBestWeights(): Job<void>;
  /** Moves that snapshot into the model, with any LoRA adapters merged into its weights. */
  restoreBestWeights(): Job<void>;
  /**
   * The shapes of the weights, their EMA, the best weights, the optimizer state and the step count.
   * `includeFrozen` includes the weights that LoRA freezes.
   */
  getStateShapes(includeFrozen: boolean): Job<TensorShape[]>;
  /** Appends those tensors to the file at `path`, in the order of `getStateShapes`. */
  appendState(path: string, includeFrozen: boolean): Job<void>;
  /**
   * Loads the state, or only the weights, of a trainer with the same options and architecture. In a
   * process group, only rank 0 reads the file.
   */
  loadState(tensors: readonly StoredTensor[]): Job<void>;
  /** Runs the forward and backward pass without updating weights, for comparison with an oracle. */
  inspectStep(batch: EncodedPairs): Job<{
    loss: number;
    logits: Float32Array;
    gradients: Record<string, Float32Array>;
  }>;
  dispose(): Job<void>;
}

/** A network whose weights are in native memory. */
export interface NativeModel {
  getWeightShapes(): Job<TensorShape[]>;
  /** Appends the weights to the file at `path`, in the order of `getWeightShapes`. */
  appendWeights(path: string): Job<void>;
  decode(sources: Sequences, options: SearchOptions): Job<DecodeResult>;
  /** The number of encoder and decoder forward passes replayed from a captured graph. */
  getReplayCount(): Job<number>;
  /** Whether the device has instructions for bfloat16 matrix multiplication. */
  supportsBf16(): Job<boolean>;
  createTrainer(options: TrainerOptions): Job<NativeTrainer>;
  dispose(): Job<void>;
}

/** The engine's library version and detected hardware. */
export interface EngineInfo {
  readonly torchVersion: string;
  readonly cpuCapability: string;
  /** The matrix kernel that decoding uses on the CPU. */
  readonly matrixKernel: string;
  readonly cudaDeviceCount: number;
  /** The reason that CUDA is unavailable. Empty if it is available. */
  readonly cudaError: string;
}

/** The measured peak compute rate and memory bandwidth. */
export interface PeakPerformance {
  /** The float32 rate of the matrix kernel, on operands that stay in the cache. */
  readonly flops: number;
  /** The read bandwidth of uncached memory. */
  readonly bytesPerSecond: number;
}

/** The exports of `native/binding/engine_addon.cc`. */
export interface EngineAddon extends Addon {
  getEngineInfo(): Job<EngineInfo>;

  isDeviceAvailable(device: string): Job<boolean>;
  measurePeakPerformance(deviceConfig: DeviceConfig): Job<PeakPerformance>;
  /** Resolves immediately. The rendezvous continues in the background; see `isConnected`. */
  initProcessGroup(
    rendezvousConfig: RendezvousConfig,
    deviceConfig: DeviceConfig,
  ): Job<NativeProcessGroup>;
  createModel(config: ModelConfig, deviceConfig: DeviceConfig, seed: number): Job<NativeModel>;
  /** With `precision`, the weights are read directly into the packed format that decoding uses. */
  loadModel(
    config: ModelConfig,
    deviceConfig: DeviceConfig,
    tensors: readonly StoredTensor[],
    precision?: Precision,
  ): Job<NativeModel>;
}
