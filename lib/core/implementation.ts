import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { glob, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { memoizeAsync } from './memoize';
import { PACKAGE_ROOT, VERSION } from './package';

const CODE_PATTERNS = ['dist/lib/**/*.js', 'native/**/*.*', 'CMakeLists.txt'];
const HASH_DIGIT_COUNT = 12;

/**
 * Returns the package version and a hash of its code, such as `0.1.0+3fa85f64c2b1`, since two Git
 * commits may share a version. The addons' sources are hashed, so the value is
 * platform-independent.
 */
export const getImplementationId: () => Promise<string> = memoizeAsync(async () => {
  const paths = await Array.fromAsync(glob(CODE_PATTERNS, { cwd: PACKAGE_ROOT }));
  const hash = createHash('sha256');
  for (const path of paths.filter((path) => !isStaleOutput(path)).sort()) {
    const bytes = await readFile(join(PACKAGE_ROOT, path));
    hash.update(`${path}\0${bytes.length}\0`).update(bytes);
  }
  return `${VERSION}+${hash.digest('hex').slice(0, HASH_DIGIT_COUNT)}`;
});

/** In a checkout, `tsc` leaves the output of a deleted source file in `dist/`. */
function isStaleOutput(path: string): boolean {
  const sourcePath = join(PACKAGE_ROOT, path.replace(/^dist\/(.*)\.js$/, '$1.ts'));
  return existsSync(join(PACKAGE_ROOT, 'lib')) && !existsSync(sourcePath);
}
