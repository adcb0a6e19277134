import { throwIfAborted } from '../../../core/progress';
import type { ListedTensor } from '../types';
import { createCorruptModelError, createUnsupportedFormatError } from '../model-files';
import { createTruncatedFileError, MAX_INDEX_BYTES, type ModelFile } from '../open-file';
import { PickleReader } from './pickle';
import { listStateDict, StateDictHandlers, type Storage } from './state-dict';

const MAGIC_NUMBER = 0x1950a86a20f9469cfc6cn;
const FORMAT_VERSION = 1001;
const COUNT_BYTES = 8;

/**
 * Lists the tensors of a file in the format of PyTorch before 1.6: five pickles, followed by the
 * element count and the data of each storage.
 */
export async function readTorchLegacy(
  file: ModelFile,
  signal?: AbortSignal,
): Promise<ListedTensor[]> {
  const { path } = file;
  const handlers = new StateDictHandlers(path);
  const header = await file.read(0, Math.min(file.size, MAX_INDEX_BYTES));
  const reader = new PickleReader(path, header, handlers);
  if (
    (await reader.readPickle(signal)) !== MAGIC_NUMBER ||
    (await reader.readPickle(signal)) !== FORMAT_VERSION
  ) {
    throw createCorruptModelError(path, 'the file is a pickle without the header of torch.save');
  }
  const systemInfo = await reader.readPickle(signal);
  if (systemInfo instanceof Map && systemInfo.get('little_endian') === false) {
    throw createUnsupportedFormatError(
      path,
      'the file was saved on a big-endian machine. Save it as safetensors',
    );
  }
  const stateDict = await reader.readPickle(signal);
  const storageKeys = await reader.readPickle(signal);
  if (!Array.isArray(storageKeys))
    throw createCorruptModelError(path, 'the list of storage keys is corrupt');

  const offsets = new Map<Storage, number>();
  let { position } = reader;
  for (const key of storageKeys) {
    throwIfAborted(signal);
    const storage = handlers.storages.get(key as string);
    if (!storage) throw createCorruptModelError(path, 'the list of storage keys is corrupt');
    const dataOffset = position + COUNT_BYTES;
    if (dataOffset + storage.byteLength > file.size)
      throw createTruncatedFileError(file, 'the tensor data');
    const elementCount = (await file.read(position, COUNT_BYTES)).readBigInt64LE();
    if (elementCount !== BigInt(storage.elementCount))
      throw createCorruptModelError(path, `the storage size at byte ${position} is corrupt`);
    offsets.set(storage, dataOffset);
    position = dataOffset + storage.byteLength;
  }
  return listStateDict(path, stateDict, offsets, signal);
}
