import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { sum } from '../../core/math';
import type { ListedTensor } from './types';
import { createCorruptModelError } from './model-files';
import { withModelFile } from './open-file';
import { readSafetensors } from './safetensors';
import { readTorchLegacy } from './pytorch/legacy';
import { readTorchZip } from './pytorch/zip';
import { isShardIndex, readShardIndex } from './weight-files';

const ZIP_MAGIC = 'PK';
const PICKLE_MAGIC = '\x80';

/** The tensors of a checkpoint, keyed by their `transformers` names. */
export interface Weights {
  /** The weight file, or the shard index. */
  readonly path: string;
  readonly tensors: ReadonlyMap<string, ListedTensor>;
  /** The total size of the weight files. */
  readonly totalBytes: number;
}

/** Lists the tensors in the weight file `name`, or in all shards if `name` is a shard index. */
export async function listWeights(
  directory: string,
  name: string,
  signal?: AbortSignal,
): Promise<Weights> {
  const weightMap = isShardIndex(name) ? await readShardIndex(directory, name) : undefined;
  const tensors = new Map<string, ListedTensor>();
  // Keyed by real path, because several shard names may be symbolic links to one file.
  const fileSizes = new Map<string, number>();
  for (const shard of new Set(weightMap?.values() ?? [name])) {
    const shardTensors = await withModelFile(join(directory, shard), async (file) => {
      fileSizes.set(await realpath(file.path), file.size);
      if (name.includes('.safetensors')) return readSafetensors(file, signal);
      const magic = (await file.read(0, ZIP_MAGIC.length)).toString('latin1');
      if (magic === ZIP_MAGIC) return readTorchZip(file, signal);
      if (magic.startsWith(PICKLE_MAGIC)) return readTorchLegacy(file, signal);
      throw createCorruptModelError(file.path, 'the file is not in a torch.save format');
    });
    for (const tensor of shardTensors) {
      if ((weightMap?.get(tensor.name) ?? shard) === shard) tensors.set(tensor.name, tensor);
    }
  }
  return { path: join(directory, name), tensors, totalBytes: sum([...fileSizes.values()]) };
}
