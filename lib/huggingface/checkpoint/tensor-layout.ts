import { formatValue } from '../../core/options';
import { createUnsupportedFormatError } from './model-files';
import { ELEMENT_BYTES, type ListedTensor, type StoredTensor } from './types';

/** Whether `dtype` is a supported floating-point type. */
export function isFloatDtype(dtype: string): dtype is StoredTensor['dtype'] {
  return Object.hasOwn(ELEMENT_BYTES, dtype);
}

/** @throws {@link BuntaiError} `UNSUPPORTED_FORMAT` unless `tensor.dtype` is floating-point. */
export function requireFloatTensor(tensor: ListedTensor): StoredTensor {
  const { name, path, dtype } = tensor;
  if (isFloatDtype(dtype)) return { ...tensor, dtype };
  throw createUnsupportedFormatError(
    path,
    `${name} has dtype ${formatValue(dtype)}, but buntai supports only ` +
      `${Object.keys(ELEMENT_BYTES).join(', ')}. Use a checkpoint that is not quantized`,
  );
}

type TensorLayout = Pick<StoredTensor, 'shape' | 'strides'>;

/** The limit on a tensor's number of dimensions, which exceeds that of any weight. */
export const MAX_DIMENSIONS = 8;

/** The number of elements in a tensor of this shape. */
export function countElements(shape: readonly number[]): number {
  return shape.includes(0) ? 0 : shape.reduce((count, size) => count * size, 1);
}

/** The strides of a contiguous row-major tensor. */
export function getContiguousStrides(shape: readonly number[]): number[] {
  return shape.map((_, dimension) => countElements(shape.slice(dimension + 1)));
}

/** Whether a tensor is contiguous in row-major order. */
export function isContiguous({ shape, strides }: TensorLayout): boolean {
  return getContiguousStrides(shape).every(
    (stride, dimension) => shape[dimension] === 1 || stride === strides[dimension],
  );
}

/** The number of storage elements from a tensor's first element to its last, including gaps. */
export function getStorageSpan({ shape, strides }: TensorLayout): number {
  if (countElements(shape) === 0) return 0;
  return shape.reduce((span, size, dimension) => span + (size - 1) * strides[dimension]!, 1);
}
