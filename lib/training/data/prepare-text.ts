import { BuntaiError } from '../../core/errors';
import { forEachYielding } from '../../core/iteration';
import { createArgumentError } from '../../core/options';
import type { CallOptions } from '../../core/progress';
import type { Pair } from '../../data/pair';
import { redactPrivateText } from '../../text/private-text';
import { findSentenceSpans, splitSentences } from '../../text/sentences';
import { composeVoicingMarks } from '../../text/voicing-marks';

/** The distinct sentences in each style. At least one of the lists is non-empty. */
export type UnpairedText = Readonly<Record<'source' | 'target', readonly string[]>>;

// The edit model keeps the n-gram counts of the text in memory, and saves them in the model directory.
const MAX_CHARACTERS = 5_000_000;

/**
 * Redacts unpaired text, splits it into sentences, and removes duplicates and the sentences of `validPairs`.
 * @throws {@link BuntaiError} `EMPTY_INPUT`, `INPUT_TOO_LARGE` or `INVALID_ARGUMENT`.
 */
export async function prepareText(
  inputText: Partial<Record<keyof UnpairedText, readonly unknown[]>>,
  validPairs: readonly Pair[],
  { signal }: CallOptions,
): Promise<UnpairedText | undefined> {
  const validSentences = new Set(
    validPairs.flatMap(({ source, target }) => [source, target].flatMap(splitSentences)),
  );
  const prepareSide = async (side: keyof UnpairedText): Promise<string[]> => {
    const texts = inputText[side];
    if (!texts) return [];
    const sentences = new Set<string>();
    const addSentence = (sentence: string): unknown =>
      validSentences.has(sentence) || sentences.add(sentence);
    await forEachYielding(iterateSentences(`${side}Text`, texts), addSentence, signal);
    if (sentences.size > 0) return [...sentences];
    throw new BuntaiError(
      'EMPTY_INPUT',
      `${side}Text: the ${side}-style text has 0 sentences that are not in the validation pairs. Omit it.`,
    );
  };
  const text = { source: await prepareSide('source'), target: await prepareSide('target') };
  return (inputText.source ?? inputText.target) && text;
}

/** Swaps the two styles, for the reverse model. */
export function reverseText({ source, target }: UnpairedText): UnpairedText {
  return { source: target, target: source };
}

function* iterateSentences(optionName: string, texts: readonly unknown[]): Generator<string> {
  let characterCount = 0;
  for (const [index, text] of texts.entries()) {
    if (typeof text !== 'string')
      throw createArgumentError(`${optionName}[${index}]`, 'a string', text);
    if ((characterCount += text.length) > MAX_CHARACTERS) {
      throw new BuntaiError(
        'INPUT_TOO_LARGE',
        `${optionName}: the text exceeds the limit of ${MAX_CHARACTERS.toLocaleString('en')} characters ` +
          `per style at line ${index + 1}. Provide a sample of it.`,
      );
    }
    const redactedText = redactPrivateText(text);
    for (const { start, end } of findSentenceSpans(redactedText))
      yield composeVoicingMarks(redactedText.slice(start, end));
  }
}
