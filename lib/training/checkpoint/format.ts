// Maps a checkpoint to the keys that checkpoint.json stores, and back.
import type { EpochRecord } from '../../model/types';
import type { SamplerState, TextCursor } from '../data/text-loader';
import type { LoopState, TrainingHistory } from '../trainer';
import type { RunFingerprint } from './fingerprint';

/** An immutable safetensors file with one model's tensors. */
export interface TensorFile {
  readonly name: string;
  readonly checksum: string;
}

/** The state of each stage that a model has started, and its tensors at the last of those states. */
export interface ModelCheckpoint {
  readonly stages: readonly LoopState[];
  readonly tensorFile?: TensorFile;
}

/** The state of a run between two optimizer steps. */
export interface Checkpoint {
  readonly fingerprint: RunFingerprint;
  readonly elapsedMs: number;
  /** The results of `CheckpointManager.getOrCompute`, by key. */
  readonly cachedValues: Readonly<Record<string, unknown>>;
  /** In the order in which the run creates them. */
  readonly models: readonly ModelCheckpoint[];
}

/** The value of `run` in checkpoint.json. */
export interface StoredCheckpoint {
  readonly inputs: RunFingerprint;
  readonly milliseconds: number;
  readonly memos: Readonly<Record<string, unknown>>;
  readonly models: readonly { stages: readonly StoredLoopState[]; state?: TensorFile }[];
}

interface StoredLoopState {
  readonly outcome: StoredHistory;
  readonly step: number;
  readonly loss: { readonly sum: number; readonly tokens: number };
  readonly deadline: number;
  /** A stage has a sampler state (pre-training), a reverse state (joint training), or neither. */
  readonly memory?:
    | { readonly epoch: number; readonly start: StoredCursor; readonly end: StoredCursor }
    | {
        readonly outcome: StoredHistory;
        readonly step: number;
        readonly losses: readonly number[];
      };
  readonly finished?: boolean;
}

interface StoredHistory {
  readonly history: readonly EpochRecord[];
  readonly best?: EpochRecord;
  readonly divergedAt?: number;
}

type StoredCursor = Readonly<Record<'pass' | 'pool' | 'row', number>>;

/** The inverse of {@link deserializeCheckpoint}. */
export function serializeCheckpoint({
  fingerprint,
  elapsedMs,
  cachedValues,
  models,
}: Checkpoint): StoredCheckpoint {
  return {
    inputs: fingerprint,
    milliseconds: elapsedMs,
    memos: cachedValues,
    models: models.map(({ stages, tensorFile }) => ({
      stages: stages.map(serializeLoopState),
      state: tensorFile,
    })),
  };
}

/** The inverse of {@link serializeCheckpoint}. */
export function deserializeCheckpoint({
  inputs,
  milliseconds,
  memos,
  models,
}: StoredCheckpoint): Checkpoint {
  return {
    fingerprint: inputs,
    elapsedMs: milliseconds,
    cachedValues: memos,
    models: models.map(({ stages, state }) => ({
      stages: stages.map(deserializeLoopState),
      tensorFile: state,
    })),
  };
}

function serializeLoopState(state: LoopState): StoredLoopState {
  const { epochLoss, samplerState, reverseState } = state;
  return {
    outcome: serializeHistory(state.history),
    step: state.step,
    loss: { sum: epochLoss.sum, tokens: epochLoss.tokenCount },
    deadline: state.deadlineMs,
    memory: reverseState
      ? {
          outcome: serializeHistory(reverseState.history),
          step: reverseState.step,
          losses: reverseState.stepLosses,
        }
      : samplerState && serializeSamplerState(samplerState),
    finished: state.isFinished,
  };
}

function deserializeLoopState({
  outcome,
  step,
  loss,
  deadline,
  memory,
  finished,
}: StoredLoopState): LoopState {
  const state = {
    history: deserializeHistory(outcome),
    step,
    epochLoss: { sum: loss.sum, tokenCount: loss.tokens },
    deadlineMs: deadline,
    isFinished: finished,
  };
  if (!memory) return state;
  if ('losses' in memory) {
    const history = deserializeHistory(memory.outcome);
    return { ...state, reverseState: { history, step: memory.step, stepLosses: memory.losses } };
  }
  const [start, end] = [deserializeCursor(memory.start), deserializeCursor(memory.end)];
  return { ...state, samplerState: { epoch: memory.epoch, start, end } };
}

function serializeHistory({ epochs, best, divergedAtStep }: TrainingHistory): StoredHistory {
  return { history: epochs, best, divergedAt: divergedAtStep };
}

function deserializeHistory({ history, best, divergedAt }: StoredHistory): TrainingHistory {
  return { epochs: history, best, divergedAtStep: divergedAt };
}

function serializeSamplerState({ epoch, start, end }: SamplerState): StoredLoopState['memory'] {
  return { epoch, start: serializeCursor(start), end: serializeCursor(end) };
}

function serializeCursor({ pass, bufferIndex, sentenceIndex }: TextCursor): StoredCursor {
  return { pass, pool: bufferIndex, row: sentenceIndex };
}

function deserializeCursor({ pass, pool, row }: StoredCursor): TextCursor {
  return { pass, bufferIndex: pool, sentenceIndex: row };
}
