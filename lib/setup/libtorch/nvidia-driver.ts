import { captureCommand, getFailureMessage, findFirstProgram } from '../subprocess';

/** The driver version and GPUs that `nvidia-smi` reports. */
export interface NvidiaDriver {
  /** For example, `580.65.06`. */
  readonly version: string;
  readonly gpus: readonly { readonly name: string; readonly computeCapability: number }[];
}

/** Returns the driver if it is installed and `nvidia-smi` succeeds. */
export async function findWorkingDriver(): Promise<NvidiaDriver | undefined> {
  const driver = await queryNvidiaDriver();
  return driver && 'gpus' in driver ? driver : undefined;
}

/** Queries `nvidia-smi`. Returns `undefined` if it is not installed. */
export async function queryNvidiaDriver(): Promise<
  NvidiaDriver | { readonly errorMessage: string } | undefined
> {
  if (!findFirstProgram('nvidia-smi')) return undefined;
  const result = await captureCommand([
    'nvidia-smi',
    '--query-gpu=driver_version,compute_cap,name',
    '--format=csv,noheader',
  ]);
  const rows = [...result.stdout.matchAll(/^([\d.]+), ([\d.]+), (.+)$/gm)];
  if (!result.ok || !rows[0]) {
    // nvidia-smi prints its errors on standard output.
    const stderr = `${result.stdout}\n${result.stderr}`;
    return { errorMessage: `nvidia-smi lists no GPU: ${getFailureMessage({ ...result, stderr })}` };
  }
  return {
    version: rows[0][1]!,
    gpus: rows.map((row) => ({ name: row[3]!, computeCapability: Number(row[2]) })),
  };
}
