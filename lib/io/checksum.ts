import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';

/** Returns the SHA-256 of a file, in hexadecimal. */
export async function computeFileChecksum(path: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  // One buffer is reused: a stream's chunks stay allocated until the next garbage collection, and
  // can exceed the size of a small model.
  const buffer = Buffer.allocUnsafe(2 ** 19);
  const file = await open(path);
  try {
    for (
      let byteCount;
      (byteCount = (await file.read(buffer)).bytesRead) > 0;
      signal?.throwIfAborted()
    )
      hash.update(buffer.subarray(0, byteCount));
  } finally {
    await file.close();
  }
  return hash.digest('hex');
}
