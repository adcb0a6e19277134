import { join } from 'node:path';
import { z } from 'zod';
import { formatValue } from '../../core/options';
import { createFileError } from '../../io/file-errors';
import { createCorruptModelError } from './model-files';
import { readModelJson } from './open-file';

/** The weight files and shard indexes of a checkpoint, in order of preference. */
export const WEIGHT_FILES: readonly string[] = [
  'model.safetensors',
  'model.safetensors.index.json',
  'pytorch_model.bin',
  'pytorch_model.bin.index.json',
];

const UNSUPPORTED_WEIGHT_FORMATS = [
  { pattern: /^tf_model\b.*\.h5$|\.ckpt\b/, framework: 'TensorFlow', flag: 'from_tf' },
  { pattern: /^flax_model\b.*\.msgpack$/, framework: 'Flax', flag: 'from_flax' },
];

const MAX_NAME_BYTES = 255;

const indexSchema = z.object({ weight_map: z.record(z.string(), z.string()) });

/** Whether `name` is a single path component, which cannot escape its directory. */
export function isPlainFileName(name: string): boolean {
  return (
    /^[^/\\:\0]+$/.test(name) &&
    Buffer.byteLength(name) <= MAX_NAME_BYTES &&
    name !== '.' &&
    name !== '..'
  );
}

/** Whether `name`, one of {@link WEIGHT_FILES}, is a shard index. */
export function isShardIndex(name: string): boolean {
  return name.endsWith('.index.json');
}

/**
 * Selects the preferred entry of {@link WEIGHT_FILES} in `fileNames`.
 * @param displayName The directory or repository, for error messages.
 * @throws {@link BuntaiError} `UNSUPPORTED_FORMAT` if there are only another framework's weights,
 *   and `NOT_A_MODEL` if there are none.
 */
export function selectWeightFile(displayName: string, fileNames: readonly string[]): string {
  const weightFile = WEIGHT_FILES.find((name) => fileNames.includes(name));
  if (weightFile) return weightFile;
  for (const { pattern, framework, flag } of UNSUPPORTED_WEIGHT_FORMATS) {
    const unsupportedFile = fileNames.find((name) => pattern.test(name));
    if (!unsupportedFile) continue;
    throw createFileError(
      'UNSUPPORTED_FORMAT',
      { path: displayName },
      `${unsupportedFile} is in ${framework} format, but buntai reads only PyTorch weights. Load the model in ` +
        `transformers 4 with ${flag}=True, and save it again.`,
    );
  }
  const reason = 'it contains no weights, such as model.safetensors or pytorch_model.bin';
  throw createFileError('NOT_A_MODEL', { path: displayName }, `this is not a model: ${reason}.`);
}

/** Reads the shard index `name` in `directory`, which maps tensor names to shard file names. */
export async function readShardIndex(
  directory: string,
  name: string,
): Promise<Map<string, string>> {
  const path = join(directory, name);
  const weightMap = new Map(Object.entries((await readModelJson(path, indexSchema)).weight_map));
  const invalidShard = [...weightMap.values()].find((shard) => !isPlainFileName(shard));
  if (invalidShard !== undefined) {
    throw createCorruptModelError(
      path,
      `the shard ${formatValue(invalidShard)} is not a file name in the directory of the index`,
    );
  }
  return weightMap;
}
