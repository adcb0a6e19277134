import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BuntaiError, getErrorMessage } from '../../core/errors';
import { createFileError } from '../../io/file-errors';
import { type Checkpoint, ELEMENT_BYTES, type StoredTensor } from './types';
import { CHECKPOINT_FILES, createCorruptModelError, MODEL_FILES } from './model-files';
import { viewAsBytes, readFloats } from './read-floats';
import { buildSafetensorsHeader } from './safetensors';
import {
  getEmbeddingMapping,
  getLmHeadMapping,
  type TensorMapping,
  getStackMappings,
} from './tensor-names';
import { buildConfigJson, buildGenerationConfigJson } from './write-config';

/** The input of {@link writeCheckpoint}. */
export interface CheckpointToWrite extends Checkpoint {
  /** The `dropout_rate` for further training in `transformers`. Default: 0.1. */
  readonly dropout?: number;
  /** The task prefix that is prepended to each source. Default: none. */
  readonly prefix?: string;
}

const FINAL_NORM_NAME = 'decoder.final_layer_norm.weight';

/**
 * Writes `config.json`, `generation_config.json` and a float32 `model.safetensors` for
 * `transformers` 4 and 5 into the existing `directory`. The tensors are streamed from their source
 * files, which must be outside `directory`.
 * @throws {@link BuntaiError} `CORRUPT_MODEL` if the tensors do not match the architecture,
 *   `FILE_UNWRITABLE` or `ABORTED`.
 * @example
 * await writeCheckpoint('exported', await readCheckpoint('t5-small'));
 */
export async function writeCheckpoint(
  directory: string,
  { architecture, tensors, generation, dropout = 0.1, prefix }: CheckpointToWrite,
  signal?: AbortSignal,
): Promise<void> {
  const { tieWordEmbeddings, scaleDecoderOutput, hiddenSize } = architecture;
  const head = getLmHeadMapping(architecture);
  const mappings = [getEmbeddingMapping(architecture), ...getStackMappings(architecture)];
  const outputs = splitFusedWeights(
    directory,
    tensors,
    tieWordEmbeddings ? mappings : [...mappings, head],
  );

  // `transformers` 4 has one flag for both `tieWordEmbeddings` and `scaleDecoderOutput`. If only
  // one is true, both are written as false: the LM head becomes a copy of the embedding, or the
  // scale is folded into the decoder's final norm.
  const isTiedAndScaled = tieWordEmbeddings && scaleDecoderOutput;
  if (tieWordEmbeddings && !isTiedAndScaled)
    outputs.push({ ...outputs[0]!, name: head.transformersName });
  const normScale = scaleDecoderOutput && !isTiedAndScaled ? hiddenSize ** -0.5 : 1;
  const config = buildConfigJson(
    { ...architecture, tieWordEmbeddings: isTiedAndScaled, scaleDecoderOutput: isTiedAndScaled },
    dropout,
    prefix,
  );

  async function* streamSafetensors(): AsyncGenerator<Buffer> {
    yield buildSafetensorsHeader(outputs);
    for (const tensor of outputs) {
      for await (const values of readFloats(tensor, signal)) {
        yield viewAsBytes(
          tensor.name === FINAL_NORM_NAME ? values.map((value) => value * normScale) : values,
        );
      }
    }
  }
  const formatJson = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;
  await writeCheckpointFile(join(directory, MODEL_FILES.weights), streamSafetensors());
  await writeCheckpointFile(
    join(directory, CHECKPOINT_FILES.generationConfig),
    formatJson(buildGenerationConfigJson(generation)),
  );
  await writeCheckpointFile(join(directory, CHECKPOINT_FILES.config), formatJson(config));
}

/**
 * Splits the engine's fused weights along dimension 0 into the tensors that `transformers` uses.
 */
function splitFusedWeights(
  directory: string,
  tensors: readonly StoredTensor[],
  mappings: TensorMapping[],
): StoredTensor[] {
  const sourcePath = tensors[0]?.path ?? directory;
  const remainingTensors = [...tensors];
  const outputs = mappings.map(({ transformersName, engineName, shape }) => {
    const index = remainingTensors.findIndex(({ name }) => name === engineName);
    const tensor = remainingTensors[index];
    if (!tensor)
      throw createCorruptModelError(
        sourcePath,
        `the tensor ${engineName} is missing, or has too few rows`,
      );
    const [rowCount = 0, ...trailingShape] = tensor.shape;
    const sliceRowCount = shape[0]!;
    if (rowCount < sliceRowCount || trailingShape.join() !== shape.slice(1).join()) {
      throw createCorruptModelError(
        tensor.path,
        `the shape of ${engineName} does not match the architecture`,
      );
    }
    const offset = tensor.offset + sliceRowCount * tensor.strides[0]! * ELEMENT_BYTES[tensor.dtype];
    if (rowCount === sliceRowCount) remainingTensors.splice(index, 1);
    else
      remainingTensors[index] = {
        ...tensor,
        offset,
        shape: [rowCount - sliceRowCount, ...trailingShape],
      };
    return { ...tensor, name: transformersName, shape };
  });
  const [unusedTensor] = remainingTensors;
  if (unusedTensor)
    throw createCorruptModelError(
      unusedTensor.path,
      `the tensor ${unusedTensor.name} has rows that the architecture does not use`,
    );
  return outputs;
}

async function writeCheckpointFile(
  path: string,
  data: string | AsyncIterable<Buffer>,
): Promise<void> {
  await writeFile(path, data).catch((cause: unknown) => {
    if (cause instanceof BuntaiError) throw cause;
    const hint = 'Check the free disk space and the permissions.';
    const message = `the file cannot be written (${getErrorMessage(cause)}). ${hint}`;
    throw createFileError('FILE_UNWRITABLE', { path, cause }, message);
  });
}
