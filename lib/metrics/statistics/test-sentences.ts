import { BuntaiError } from '../../core/errors';
import { createArgumentError } from '../../core/options';
import { forEachYielding } from '../../core/iteration';

/** The texts of one sentence of a test set. */
export interface TestSentence {
  /** One output per system. */
  readonly outputs: readonly string[];
  /** One or more. */
  readonly references: readonly string[];
  readonly source?: string;
}

/** A {@link TestSentence} whose parts are indices into `texts`. */
export interface DeduplicatedSentence {
  readonly texts: readonly string[];
  readonly outputs: readonly number[];
  readonly references: readonly number[];
  readonly source?: number;
}

/** Deduplicates a sentence's texts, because outputs often equal the source or a reference. */
export function deduplicateTexts({
  outputs,
  references,
  source,
}: TestSentence): DeduplicatedSentence {
  const texts: string[] = [];
  const getOrAddIndex = (text: string): number => {
    const index = texts.indexOf(text);
    return index < 0 ? texts.push(text) - 1 : index;
  };
  return {
    texts,
    outputs: outputs.map(getOrAddIndex),
    references: references.map(getOrAddIndex),
    source: source === undefined ? undefined : getOrAddIndex(source),
  };
}

/**
 * Validates the arguments of `score`, and groups them by sentence. `outputs` contains the
 * hypothesis and, if `sources` is given, the source as the output of the copy baseline.
 */
export async function collectSentences(
  hypotheses: unknown,
  references: unknown,
  sources: unknown,
  signal?: AbortSignal,
): Promise<TestSentence[]> {
  const allHypotheses = checkArray('hypotheses', hypotheses);
  const sentenceCount = allHypotheses.length;
  if (sentenceCount === 0) {
    throw new BuntaiError('EMPTY_INPUT', 'score: hypotheses is empty. Pass at least one sentence.');
  }
  const allReferences = checkAlignedArray('references', references, sentenceCount);
  const allSources =
    sources === undefined ? undefined : checkAlignedArray('sources', sources, sentenceCount);
  const sentences: TestSentence[] = [];
  await forEachYielding(
    allHypotheses,
    (value, index) => {
      const hypothesis = checkText('hypotheses', index, value);
      const source = allSources && checkText('sources', index, allSources[index]);
      sentences.push({
        outputs: source === undefined ? [hypothesis] : [hypothesis, source],
        references: checkReferences(index, allReferences[index]),
        source,
      });
    },
    signal,
  );
  return sentences;
}

function checkArray(name: string, value: unknown): readonly unknown[] {
  if (Array.isArray(value)) return value;
  throw createArgumentError(`score: ${name}`, 'an array with one entry for each sentence', value);
}

function checkAlignedArray(
  name: string,
  value: unknown,
  sentenceCount: number,
): readonly unknown[] {
  const entries = checkArray(name, value);
  if (entries.length === sentenceCount) return entries;
  throw new BuntaiError(
    'COUNT_MISMATCH',
    `score: hypotheses has length ${sentenceCount}, but ${name} has length ${entries.length}. ` +
      `${name}[i] must correspond to hypotheses[i].`,
  );
}

function checkText(name: string, index: number, value: unknown): string {
  if (typeof value === 'string') return value;
  throw createArgumentError(`score: ${name}[${index}]`, 'a string', value);
}

function checkReferences(index: number, value: unknown): string[] {
  if (typeof value === 'string') return [value];
  if (!Array.isArray(value) || value.length === 0) {
    const expected = 'a string or an array of one or more strings';
    throw createArgumentError(`score: references[${index}]`, expected, value);
  }
  const invalidIndex = value.findIndex((text) => typeof text !== 'string');
  if (invalidIndex >= 0) checkText(`references[${index}]`, invalidIndex, value[invalidIndex]);
  return (value as string[]).slice();
}
