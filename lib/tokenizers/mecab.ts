import { BuntaiError } from '../core/errors';
import { memoizeAsync } from '../core/memoize';
import { forEachYielding, iterateTextChunks } from '../core/iteration';
import { findDictionary } from '../native/dictionary';
import { awaitJob } from '../native/job';
import { loadTextAddon } from '../native/load';
import type { NativeMecab } from '../native/text-addon';

/** Returns the process-wide MeCab instance, which is opened on first use. */
export const openMecab: () => Promise<NativeMecab> = memoizeAsync(async () => {
  const addon = await loadTextAddon();
  const directory = findDictionary();
  if (directory === undefined) {
    throw new BuntaiError(
      'DICTIONARY_UNUSABLE',
      "MeCab's dictionary is not installed. Run `buntai setup`, or set " +
        'BUNTAI_MECAB_DICTIONARY to the directory of a UTF-8 IPAdic.',
    );
  }
  return awaitJob(addon.openMecab(directory));
});

/** MeCab's version, and the number of entries in its dictionary. */
export async function getMecabInfo(): Promise<{ version: string; entries: number }> {
  return (await openMecab()).getInfo();
}

/** Returns each text as space-separated words, like `mecab -Owakati`. */
export async function tokenizeWithMecab(
  texts: readonly string[],
  signal?: AbortSignal,
): Promise<string[]> {
  const mecab = await openMecab();
  const words: string[] = [];
  for (const chunk of iterateTextChunks(texts, (text) => text.length)) {
    words.push(...(await awaitJob(mecab.tokenize(chunk), signal)));
  }
  return words;
}

/** Splits each text into words and whitespace runs, whose concatenation equals the text. */
export async function splitAtWordBoundaries(
  texts: readonly string[],
  signal?: AbortSignal,
): Promise<string[][]> {
  const segments: string[][] = [];
  await forEachYielding(
    await tokenizeWithMecab(texts, signal),
    (words, index) => segments.push(splitAtWords(texts[index]!, words.split(' '))),
    signal,
  );
  return segments;
}

function splitAtWords(text: string, words: readonly string[]): string[] {
  // MeCab receives a lone surrogate as U+FFFD, which has the same UTF-16 length.
  const wellFormedText = text.toWellFormed();
  const segments: string[] = [];
  let position = 0;
  const splitAt = (end: number): void => {
    if (end > position) segments.push(text.slice(position, end));
    position = end;
  };
  for (const word of words) {
    splitAt(wellFormedText.indexOf(word, position));
    splitAt(position + word.length);
  }
  splitAt(text.length);
  return segments;
}
