import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createRandomInt } from '../../lib/core/random';
import type { Pair } from '../../lib/data/pair';
import { readPairs } from '../../lib/data/read-pairs';
import type { Corpus } from '../corpus';

/**
 * Returns up to `count` pairs with distinct sources, so that caching by line gives no speedup:
 * first the corpus, then SNOW T23 if it is in the same directory, then concatenations of two pairs.
 */
export async function createDistinctPairs(corpus: Corpus, count: number): Promise<Pair[]> {
  const t23Path = corpus.dataDirectory && join(corpus.dataDirectory, 'snow-t23', 'pairs.tsv');
  const t23Pairs = t23Path && existsSync(t23Path) ? await readPairs(t23Path) : [];
  const allPairs = [corpus.train, corpus.valid, corpus.test, t23Pairs].flat();
  const targetsBySource = new Map(allPairs.map(({ source, target }) => [source, target]));
  const randomInt = createRandomInt(0);
  // The attempts are bounded, because a small corpus has fewer than `count` concatenations.
  for (let attempt = 0; targetsBySource.size < count && attempt < 2 * count; attempt++) {
    const [first, second] = [
      allPairs[randomInt(allPairs.length)]!,
      allPairs[randomInt(allPairs.length)]!,
    ];
    targetsBySource.set(first.source + second.source, first.target + second.target);
  }
  return [...targetsBySource].slice(0, count).map(([source, target]) => ({ source, target }));
}
