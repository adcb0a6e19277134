import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { callOptionsShape, createArgumentError, parseOptions } from '../core/options';
import type { CallOptions } from '../core/progress';
import { createFileError } from '../io/file-errors';
import type { Pair } from '../data/pair';
import { readPairs } from '../data/read-pairs';
import { CORPUS_NAMES, type CorpusName, RELEASES } from './registry';
import { fetchRelease, matchesRelease } from './fetch-release';
import { shuffleLikePython } from './python-shuffle';

/** The options of {@link loadCorpus}. */
export interface CorpusOptions extends CallOptions {
  /**
   * A directory with one subdirectory per corpus, used instead of a download. Default:
   * `BUNTAI_DATA`.
   */
  readonly data?: string;
}

/** A corpus with its training, validation and test splits. */
export interface Corpus {
  readonly name: CorpusName;
  readonly train: Pair[];
  readonly valid: Pair[];
  readonly test: Pair[];
  /**
   * The authors, paper and license. The license requires this attribution wherever the corpus is
   * shown.
   */
  readonly credit: string;
}

/** The splits of a {@link Corpus}. */
export const SPLIT_NAMES = ['train', 'valid', 'test'] as const;

/** One of {@link SPLIT_NAMES}. */
export type SplitName = (typeof SPLIT_NAMES)[number];

// T15 is released without splits. All results in the manual use this split.
const T15_SPLIT = { seed: 20_270_102, heldOutCount: 1000 };

const optionsSchema = z.strictObject({ data: z.string().min(1).optional(), ...callOptionsShape });

/**
 * Reads a corpus from the data directory if one is set, and otherwise from the user's cache, into
 * which it is downloaded once. `snow-t23` uses the `valid` and `test` splits of `snow-t15`, and its
 * `train` split excludes their sources.
 * @throws {@link BuntaiError} `DOWNLOAD_FAILED`, `FILE_UNWRITABLE`, `FILE_NOT_FOUND` if the data
 *   directory lacks the corpus, or any error of `readPairs`.
 * @example
 * const { train, valid, test, credit } = await loadCorpus('snow-t15');
 * [train.length, valid.length, test.length]; // [48000, 1000, 1000]
 */
export async function loadCorpus(name: CorpusName, options: CorpusOptions = {}): Promise<Corpus> {
  if (!CORPUS_NAMES.includes(name))
    throw createArgumentError('name', CORPUS_NAMES.join(' or '), name);
  const parsedOptions = parseOptions('loadCorpus', optionsSchema, options);
  const resolvedOptions = { ...parsedOptions, data: resolveDataDirectory(parsedOptions.data) };
  const { credit } = RELEASES[name];
  const [train, valid, test] = (await readSplits(
    'snow-t15',
    SPLIT_NAMES,
    splitT15,
    resolvedOptions,
  )) as [Pair[], Pair[], Pair[]];
  if (name === 'snow-t15') return { name, train, valid, test, credit };

  const [allPairs] = await readSplits(name, ['pairs'], (pairs) => [pairs], resolvedOptions);
  const heldOutSources = new Set([...valid, ...test].map(({ source }) => source));
  return {
    name,
    train: allPairs!.filter(({ source }) => !heldOutSources.has(source)),
    valid,
    test,
    credit: `${credit}\n${RELEASES['snow-t15'].credit}`,
  };
}

/** Returns `dataOption` if it is defined, and otherwise `BUNTAI_DATA` if that is set. */
export function resolveDataDirectory(dataOption: string | undefined): string | undefined {
  return dataOption ?? (process.env.BUNTAI_DATA || undefined);
}

/**
 * Reads each split from its TSV file in the data directory, or applies `splitPairs` to the
 * workbook.
 */
async function readSplits(
  name: CorpusName,
  splitNames: readonly string[],
  splitPairs: (pairs: Pair[]) => Pair[][],
  { data, ...callOptions }: CorpusOptions,
): Promise<Pair[][]> {
  if (data === undefined)
    return splitPairs(await readRelease(await fetchRelease(name, callOptions), callOptions));
  const directory = join(data, name);
  const files = splitNames.map((splitName) => `${splitName}.tsv`);
  if (files.some((file) => existsSync(join(directory, file)))) {
    return Promise.all(files.map((file) => readPairs(join(directory, file), callOptions)));
  }
  const workbookPath = join(directory, RELEASES[name].file);
  if (await matchesRelease(name, workbookPath))
    return splitPairs(await readRelease(workbookPath, callOptions));
  throw createFileError(
    'FILE_NOT_FOUND',
    { path: directory },
    `the directory contains neither ${files.join(', ')} nor an unmodified ${RELEASES[name].file}. Check ` +
      '`--data` (`data`) and BUNTAI_DATA; with neither, the corpus is downloaded.',
  );
}

async function readRelease(path: string, callOptions: CallOptions): Promise<Pair[]> {
  // Nine cells of T15 contain a stray backspace, line break or leading space.
  const cleanText = (text: string): string => text.replace(/\p{Cc}/gu, '').trim();
  const pairs = await readPairs(path, { ...callOptions, sheet: 1 });
  return pairs.map(({ source, target, english }) => ({
    source: cleanText(source),
    target: cleanText(target),
    ...(english !== undefined && { english: cleanText(english) }),
  }));
}

function splitT15(pairs: Pair[]): Pair[][] {
  const { seed, heldOutCount } = T15_SPLIT;
  const shuffledPairs = shuffleLikePython(pairs, seed);
  return [
    shuffledPairs.slice(2 * heldOutCount),
    shuffledPairs.slice(heldOutCount, 2 * heldOutCount),
    shuffledPairs.slice(0, heldOutCount),
  ];
}
