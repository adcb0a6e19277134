import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

/** Returns the download cache directory, which all of a user's installations of buntai share. */
export function getCacheDirectory(): string {
  const cacheHome = process.env.XDG_CACHE_HOME;
  return join(cacheHome && isAbsolute(cacheHome) ? cacheHome : join(homedir(), '.cache'), 'buntai');
}
