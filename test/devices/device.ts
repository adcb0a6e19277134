export const CPU = { device: 'cpu', threads: 1 };

/** The device that `npm run test:gpu` sets, or `undefined` in other runs. */
export const GPU = process.env.BUNTAI_TEST_DEVICE;

/**
 * Without a GPU, the CPU runs the same ATen operators, and replaying a graph calls the function
 * that a GPU would capture.
 */
export const DEVICE = GPU ? { device: GPU, threads: 1 } : { ...CPU, useAtenOps: true };
