import { readFileSync, writeFileSync } from 'node:fs';
import { listSafetensors } from '../../lib/huggingface/checkpoint/safetensors';
import { createRandomInt } from '../../lib/core/random';
import { writeWeights } from '../../lib/model/save';
import { loadEngine } from '../../lib/native/load';
import { joinSequences } from '../../lib/native/sequences';

const [EOS_ID, KEEP, DELETE, ACCEPT, FIRST_INSERTION] = [1, 2, 3, 5, 8];
const [COLUMN_COUNT, FIXED_POINT_SCALE] = [19, 256];
export const NO_DROPOUT = { seed: 0, dropout: 0, weightDecay: 0, emaDecay: 0 };
const CPU = { device: 'cpu', threads: 2 };

/**
 * Creates a batch for the edit family, whose encoder and decoder also have a relative position
 * bias.
 */
export function createEditBatch(lengths: number[], vocabularySize: number) {
  const getTokenId = (index: number) => 3 + (index % (vocabularySize - 3));
  const getInsertAction = (index: number) =>
    FIRST_INSERTION + (index % (vocabularySize - FIRST_INSERTION));
  const padColumns = (columns: number[]) => [
    ...columns,
    ...Array(COLUMN_COUNT - columns.length).fill(0),
  ];
  // The columns are four ids, the removable flag, the token-edit logit, the network weight, and one
  // proposal that spans one subword.
  const createSubwordColumns = (index: number) =>
    padColumns([
      getTokenId(index),
      getTokenId(index * 7),
      3,
      getTokenId(index * 5),
      index % 3 ? 0 : 1,
      -FIXED_POINT_SCALE,
      FIXED_POINT_SCALE,
      1,
      FIXED_POINT_SCALE * ((index % 4) - 2.5),
      getInsertAction(index),
      getInsertAction(index * 3),
    ]);
  const getActions = (index: number) =>
    [[DELETE, getInsertAction(index)], [KEEP], [ACCEPT]][index % 3];
  const rows = lengths.map((length, row) => Array.from({ length }, (_, index) => index + row));
  return {
    sources: joinSequences(
      rows.map((row) => [
        ...row.flatMap(createSubwordColumns),
        ...padColumns([EOS_ID, EOS_ID, EOS_ID, EOS_ID, 0, -FIXED_POINT_SCALE]),
      ]),
      COLUMN_COUNT,
    ),
    targets: joinSequences(rows.map((row) => [...row.flatMap(getActions), EOS_ID])),
  };
}

export function createEditConfig(
  headCount: number,
  headSize: number,
  feedForwardSize: number,
  vocabularySize: number,
) {
  const layers = { encoderLayerCount: 1, decoderLayerCount: 1 };
  const vocabularySizes = {
    sourceVocabularySize: vocabularySize,
    targetVocabularySize: vocabularySize,
  };
  return {
    family: 'edit',
    hiddenSize: headCount * headSize,
    headCount,
    feedForwardSize,
    ...layers,
    ...vocabularySizes,
  };
}

/**
 * Writes a model with a random output head. A new model's head is zero, which blocks all gradients.
 */
export async function writeRandomModel(path: string, config, seed: number) {
  await writeWeights(path, await (await loadEngine()).createModel(config, CPU, seed));
  const randomInt = createRandomInt(seed);
  return modifyWeights(path, ({ name, shape }, weights) => {
    if (!/^(head|proposal_query)\.weight$/.test(name)) return;
    weights.forEach(
      (_, index) => (weights[index] = (randomInt(2001) / 1000 - 1) / Math.sqrt(shape[1])),
    );
  });
}

/**
 * Calls `modify` on the values of each tensor in the file at `path`, in place. Returns the tensors.
 */
export async function modifyWeights(path: string, modify) {
  const tensors = await listSafetensors(path);
  const bytes = new Uint8Array(readFileSync(path));
  for (const tensor of tensors) {
    const length = tensor.shape.reduce((a, b) => a * b, 1);
    modify(tensor, new Float32Array(bytes.buffer, tensor.offset, length));
  }
  writeFileSync(path, bytes);
  return tensors;
}
