import { dirname } from 'node:path';

const manifestPath = require.resolve('buntai/package.json');

/** The directory of `package.json`, whether this file runs from `lib/` or from `dist/`. */
export const PACKAGE_ROOT: string = dirname(manifestPath);

/** The version in `package.json`. */
// eslint-disable-next-line @typescript-eslint/no-require-imports -- resolved at run time
export const VERSION: string = (require(manifestPath) as { version: string }).version;
