import { join } from 'node:path';
import { PACKAGE_ROOT } from '../lib/core/package';
import type { Pair } from '../lib/data/pair';
import { readPairs } from '../lib/data/read-pairs';
import { splitPairs } from '../lib/data/split-pairs';

/** The training, validation and test splits of a Japanese corpus. */
export interface Corpus {
  readonly name: string;
  /** The directory of corpora. Absent for the embedded sample. */
  readonly dataDirectory?: string;
  readonly train: Pair[];
  readonly valid: Pair[];
  readonly test: Pair[];
}

/** Reads SNOW T15 from `dataDirectory`, or splits the embedded sample if there is none. */
export async function readCorpus(dataDirectory?: string): Promise<Corpus> {
  if (!dataDirectory) {
    const sample = await readPairs(join(PACKAGE_ROOT, 'sample', 'polite.tsv'));
    const { train: trainAndValid, test } = splitPairs(sample, { testShare: 0.25 });
    const { train, test: valid } = splitPairs(trainAndValid);
    return { name: 'the embedded sample', train, valid, test };
  }
  const readSplit = (split: string): Promise<Pair[]> =>
    readPairs(join(dataDirectory, 'snow-t15', `${split}.tsv`));
  const [train, valid, test] = [
    await readSplit('train'),
    await readSplit('valid'),
    await readSplit('test'),
  ];
  return { name: 'SNOW T15', dataDirectory, train, valid, test };
}

/** Returns the source or the target of each pair. */
export function getTexts(pairs: readonly Pair[], side: 'source' | 'target'): string[] {
  return pairs.map((pair) => pair[side]);
}
