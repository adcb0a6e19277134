import { availableParallelism } from 'node:os';
import { z } from 'zod';

/** The device and thread count of a model. */
export interface PlacementOptions {
  /** `'cpu'`, `'cuda'` or `'cuda:N'`. Default: `'auto'`, which selects `'cuda'` if it is available. */
  readonly device?: string;
  /** CPU threads, from 1 to 256. Default: one per core, up to 8. */
  readonly threads?: number;
}

// The matrix multiplications of these models are too small to benefit from more threads.
const MAX_DEFAULT_THREADS = 8;

/** The schema of {@link PlacementOptions}, to spread into a call's schema. */
export const deviceOptionsShape = {
  device: z
    .string()
    .regex(/^(auto|cpu|cuda(:(0|[1-9]\d?))?)$/, 'Expected auto, cpu, cuda or cuda:N')
    .default('auto'),
  threads: z
    .int()
    .min(1)
    .max(256)
    .default(() => Math.min(availableParallelism(), MAX_DEFAULT_THREADS)),
};
