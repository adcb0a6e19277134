import { formatValue } from '../../../core/options';
import { forEachYielding } from '../../../core/iteration';
import { ELEMENT_BYTES, type ListedTensor } from '../types';
import { createCorruptModelError, createUnsupportedFormatError } from '../model-files';
import type { PickleHandlers } from './pickle';
import { countElements, MAX_DIMENSIONS, getStorageSpan } from '../tensor-layout';

class StorageType {
  constructor(
    readonly dtype: string,
    readonly elementBytes: number,
  ) {}
}

/** A flat array that is stored outside the pickle under `key`. Several tensors may share it. */
export class Storage {
  constructor(
    readonly key: string,
    readonly type: StorageType,
    readonly elementCount: number,
  ) {}

  get byteLength(): number {
    return this.elementCount * this.type.elementBytes;
  }
}

class TensorView {
  constructor(
    readonly storage: Storage,
    /** In elements, not bytes. */
    readonly storageOffset: number,
    readonly shape: readonly number[],
    readonly strides: readonly number[],
  ) {}
}

const DICT = Symbol('dict');
const TENSOR = Symbol('tensor');
const PARAMETER = Symbol('parameter');

const ALLOWED_GLOBALS = new Map<string, unknown>([
  ['collections.OrderedDict', DICT],
  ['torch._utils._rebuild_tensor_v2', TENSOR],
  ['torch._utils._rebuild_parameter', PARAMETER],
  ['torch.FloatStorage', new StorageType('F32', ELEMENT_BYTES.F32)],
  ['torch.HalfStorage', new StorageType('F16', ELEMENT_BYTES.F16)],
  ['torch.BFloat16Storage', new StorageType('BF16', ELEMENT_BYTES.BF16)],
  ['torch.DoubleStorage', new StorageType('F64', ELEMENT_BYTES.F64)],
  ['torch.LongStorage', new StorageType('I64', 8)],
]);

function isNonNegativeInteger(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

function isDimensionList(value: unknown): value is number[] {
  return (
    Array.isArray(value) && value.length <= MAX_DIMENSIONS && value.every(isNonNegativeInteger)
  );
}

/** Allows only the objects that `torch.save` writes for a state dict, and collects its storages. */
export class StateDictHandlers implements PickleHandlers {
  readonly storages = new Map<string, Storage>();

  constructor(private readonly path: string) {}

  findClass(name: string): unknown {
    if (ALLOWED_GLOBALS.has(name)) return ALLOWED_GLOBALS.get(name);
    throw createUnsupportedFormatError(
      this.path,
      `the pickle refers to ${formatValue(name)}, which is not allowed in a state dict: buntai ` +
        'executes no code from a checkpoint. If you trust the file, save it as safetensors in Python',
    );
  }

  reduce(callee: unknown, args: readonly unknown[]): unknown {
    const [firstArgument, storageOffset, shape, strides] = args;
    if (callee === DICT && args.length === 0) return new Map();
    if (callee === PARAMETER && firstArgument instanceof TensorView) return firstArgument;
    const isView =
      callee === TENSOR && firstArgument instanceof Storage && isNonNegativeInteger(storageOffset);
    if (
      isView &&
      isDimensionList(shape) &&
      isDimensionList(strides) &&
      shape.length === strides.length
    ) {
      // The arrays are copied because later opcodes can mutate them.
      return new TensorView(firstArgument, storageOffset, [...shape], [...strides]);
    }
    throw createCorruptModelError(this.path, 'the pickled arguments of a tensor are corrupt');
  }

  persistentLoad(id: unknown): Storage {
    // The fourth field is the device that the tensor was saved from.
    const [tag, type, key, , elementCount, view = null] = Array.isArray(id)
      ? (id as unknown[])
      : [];
    const isStorage = tag === 'storage' && type instanceof StorageType && typeof key === 'string';
    if (!isStorage || !isNonNegativeInteger(elementCount))
      throw createCorruptModelError(this.path, 'a storage reference is corrupt');
    if (view !== null) {
      throw createUnsupportedFormatError(
        this.path,
        'the file contains storage views. Save it with a later PyTorch',
      );
    }
    const storage = this.storages.get(key) ?? new Storage(key, type, elementCount);
    if (storage.type !== type || storage.elementCount !== elementCount) {
      throw createCorruptModelError(
        this.path,
        `the storage ${formatValue(key)} is declared with different types or sizes`,
      );
    }
    this.storages.set(key, storage);
    return storage;
  }
}

/**
 * Lists the tensors of a state dict that was unpickled with {@link StateDictHandlers}.
 * @param offsets The byte offset of each storage in the file. The caller has checked that each
 *   storage ends within the file.
 */
export async function listStateDict(
  path: string,
  stateDict: unknown,
  offsets: ReadonlyMap<Storage, number>,
  signal?: AbortSignal,
): Promise<ListedTensor[]> {
  if (!(stateDict instanceof Map))
    throw createCorruptModelError(path, 'the file does not contain a state dict');
  const tensors: ListedTensor[] = [];
  const addTensor = ([name, view]: [unknown, unknown]): void => {
    if (typeof name !== 'string' || !(view instanceof TensorView)) return;
    const { storage, storageOffset, shape, strides } = view;
    const dataOffset = offsets.get(storage);
    if (dataOffset === undefined)
      throw createCorruptModelError(path, `the data of ${name} is missing`);
    // With a stride of 0, a small storage could back a tensor of unbounded size.
    if (
      storageOffset + getStorageSpan(view) > storage.elementCount ||
      countElements(shape) > storage.elementCount
    ) {
      throw createCorruptModelError(path, `${name} is larger than its storage`);
    }
    const { dtype, elementBytes } = storage.type;
    tensors.push({
      name,
      path,
      dtype,
      offset: dataOffset + storageOffset * elementBytes,
      shape,
      strides,
    });
  };
  await forEachYielding(stateDict as Map<unknown, unknown>, addTensor, signal);
  return tensors;
}
