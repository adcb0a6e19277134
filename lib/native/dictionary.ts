import { existsSync } from 'node:fs';
import { join } from 'node:path';

// MeCab's configured default is not used: on Debian it is the dictionary with the highest priority.
const IPADIC_DIRECTORIES = [
  '/var/lib/mecab/dic/ipadic-utf8',
  '/opt/homebrew/lib/mecab/dic/ipadic',
  '/usr/local/lib/mecab/dic/ipadic',
  '/usr/lib64/mecab/dic/ipadic',
];

/** Returns `BUNTAI_MECAB_DICTIONARY`, or else the directory of an installed UTF-8 IPAdic. */
export function findDictionary(): string | undefined {
  return (
    process.env.BUNTAI_MECAB_DICTIONARY ||
    IPADIC_DIRECTORIES.find((directory) => existsSync(join(directory, 'sys.dic')))
  );
}
