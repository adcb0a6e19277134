import { toShuffled } from '../../lib/core/random';
import type { Pair } from '../../lib/data/pair';
import type { Corpus } from '../corpus';

/** The task prefix that T5 was trained with for English-to-German translation. */
export const TO_GERMAN_PREFIX = 'translate English to German: ';

// These templates are model-written.
const SUBJECTS = ['My sister', 'The new teacher', 'Our neighbour', 'A tired doctor', 'Nobody'];
const ACTIONS = [
  ['opens', 'opened', 'the window'],
  ['reads', 'read', 'a long letter from the bank'],
  ['carries', 'carried', 'two heavy boxes up the stairs'],
  ['paints', 'painted', 'the old wooden fence behind the station'],
  ['buys', 'bought', 'bread'],
  ['explains', 'explained', 'the rules of the game to the children'],
  ['repairs', 'repaired', 'a broken bicycle'],
];
const ENDINGS = [
  '',
  ' before breakfast',
  ' in a hurry',
  ' on Monday',
  ' without saying a word',
  ' while the others wait',
];

/** Generates present-to-past-tense English pairs, for a T5 whose vocabulary has no Japanese. */
export function generateEnglishPairs(): Pair[] {
  const pairs = SUBJECTS.flatMap((subject) =>
    ACTIONS.flatMap(([present, past, object]) =>
      ENDINGS.map((ending) => ({
        source: `${subject} ${present} ${object}${ending}.`,
        target: `${subject} ${past} ${object}${ending}.`,
      })),
    ),
  );
  return toShuffled(pairs, 0);
}

/** Returns the English translations of the test pairs, or generated sentences if there are none. */
export function getEnglishSentences({ test }: Corpus): string[] {
  const sentences = test.flatMap(({ english }) => (english ? detokenize(english) : []));
  return sentences.length > 0 ? sentences : generateEnglishPairs().map(({ source }) => source);
}

/** Restores the case and the spacing of SNOW T15's English, which is lowercased and tokenized. */
function detokenize(tokenized: string): string {
  return tokenized
    .replace(/ (?=[.,?!;:]|'\w)/g, '')
    .replace(/^[a-z]|(?<=[.?!] )[a-z]|\bi\b/g, (letter) => letter.toUpperCase());
}
