import type { RandomInt } from '../core/random';

// Deletion, replacement and a swap with the next word each have probability 1 / INVERSE_NOISE_RATE.
const INVERSE_NOISE_RATE = 20;

/**
 * Builds denoising inputs: randomly deletes words, swaps adjacent words, or replaces words with
 * others from `sentences`. A sentence that would become empty is returned unchanged.
 */
export function addWordNoise(
  sentences: readonly (readonly string[])[],
  randomInt: RandomInt,
): string[] {
  const allWords = sentences.flat();
  return sentences.map((sentence) => {
    const words = [...sentence];
    for (let index = 0; index < words.length; index++) {
      const operation = randomInt(INVERSE_NOISE_RATE);
      if (operation === 0) words[index] = '';
      if (operation === 1) words[index] = allWords[randomInt(allWords.length)]!;
      if (operation === 2) words.splice(index, 2, ...words.slice(index, ++index + 1).reverse());
    }
    return words.join('') || sentence.join('');
  });
}
