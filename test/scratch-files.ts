import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A temporary directory that is removed after the test file that imports it. */
export const tempDirectory = mkdtempSync(join(tmpdir(), 'buntai-test-'));
afterAll(() => rmSync(tempDirectory, { recursive: true }));

/** Writes a file into {@link tempDirectory}, and returns its path. */
export function writeTempFile(content: string | Uint8Array, name = 'input.txt'): string {
  const path = join(tempDirectory, name);
  writeFileSync(path, content);
  return path;
}
