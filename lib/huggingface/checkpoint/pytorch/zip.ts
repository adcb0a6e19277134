import { type Entry, fromRandomAccessReaderPromise, RandomAccessReader, type ZipFile } from 'yauzl';
import { BuntaiError, getErrorMessage } from '../../../core/errors';
import { throwIfAborted } from '../../../core/progress';
import type { ListedTensor } from '../types';
import { createCorruptModelError, createUnsupportedFormatError } from '../model-files';
import { MAX_INDEX_BYTES, type ModelFile } from '../open-file';
import { PickleReader } from './pickle';
import { listStateDict, StateDictHandlers, type Storage } from './state-dict';

const MAX_ENTRIES = 2 ** 14;

class FileReader extends RandomAccessReader {
  constructor(private readonly file: ModelFile) {
    super();
  }

  override read(
    buffer: Buffer,
    offset: number,
    length: number,
    position: number,
    callback: (error: Error | null) => void,
  ): void {
    this.file.read(position, length).then((bytes) => {
      bytes.copy(buffer, offset);
      callback(null);
    }, callback);
  }
}

/**
 * Lists the tensors of a file in the format of PyTorch 1.6 and later: an uncompressed zip archive
 * with `data.pkl` and one `data/<key>` per storage, in a top-level directory of any name.
 */
export async function readTorchZip(file: ModelFile, signal?: AbortSignal): Promise<ListedTensor[]> {
  try {
    const options = { autoClose: false, decodeStrings: false };
    const zip = await fromRandomAccessReaderPromise(new FileReader(file), file.size, options);
    return await readArchive(file, zip, signal);
  } catch (cause) {
    if (cause instanceof BuntaiError) throw cause;
    const detail = getErrorMessage(cause).replace(/\. .*|\.$/, '');
    throw createCorruptModelError(file.path, `the file is truncated or corrupt (${detail})`, cause);
  }
}

async function readArchive(
  file: ModelFile,
  zip: ZipFile,
  signal?: AbortSignal,
): Promise<ListedTensor[]> {
  const { path } = file;
  if (zip.entryCount > MAX_ENTRIES)
    throw createCorruptModelError(path, `the archive has more than ${MAX_ENTRIES} entries`);
  const entries = new Map<string, Entry>();
  for await (const entry of zip.eachEntry()) {
    throwIfAborted(signal);
    entries.set(entry.fileNameRaw.toString().replace(/^[^/]*\//, ''), entry);
  }

  const locateEntry = async (name: string): Promise<{ offset: number; size: number }> => {
    throwIfAborted(signal);
    const entry = entries.get(name);
    if (!entry) throw createCorruptModelError(path, `the archive contains no ${name}`);
    if (entry.compressionMethod !== 0 || entry.isEncrypted()) {
      const reason = `the entry ${name} is compressed or encrypted, which torch.save never does`;
      throw createUnsupportedFormatError(path, `${reason}. Save the model again, as safetensors`);
    }
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    return { offset: fileDataStart, size: entry.compressedSize };
  };
  const readEntry = async (name: string): Promise<Buffer> => {
    const { offset, size } = await locateEntry(name);
    if (size > MAX_INDEX_BYTES)
      throw createCorruptModelError(path, `the entry ${name} exceeds ${MAX_INDEX_BYTES} bytes`);
    return file.read(offset, size);
  };

  if (entries.has('byteorder') && (await readEntry('byteorder')).toString() !== 'little') {
    throw createUnsupportedFormatError(
      path,
      'the file was saved on a big-endian machine. Save it as safetensors',
    );
  }
  const handlers = new StateDictHandlers(path);
  const stateDict = await new PickleReader(path, await readEntry('data.pkl'), handlers).readPickle(
    signal,
  );
  const offsets = new Map<Storage, number>();
  for (const storage of handlers.storages.values()) {
    const name = `data/${storage.key}`;
    const { offset, size } = await locateEntry(name);
    if (size < storage.byteLength)
      throw createCorruptModelError(
        path,
        `the entry ${name} has ${size} bytes, but its storage requires ${storage.byteLength}`,
      );
    offsets.set(storage, offset);
  }
  return listStateDict(path, stateDict, offsets, signal);
}
