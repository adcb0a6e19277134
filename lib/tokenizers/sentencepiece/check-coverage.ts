import { BuntaiError } from '../../core/errors';
import { iterateTextChunks } from '../../core/iteration';
import { awaitJob } from '../../native/job';
import type { SentencePieceTokenizer } from './open-tokenizer';

// The maximum fraction of characters that encode to `<unk>`. Emoji and rare kanji stay well below
// it, and an unsupported script is far above it.
const MAX_UNKNOWN_CHARACTER_FRACTION = 0.1;
// The maximum fraction of pairs whose target has an unknown character that the source lacks. A
// model can copy an unknown character, but cannot generate one.
const MAX_UNLEARNABLE_PAIR_FRACTION = 0.2;
const EXAMPLE_COUNT = 8;

class CharacterCounter {
  total = 0;
  private readonly counts = new Map<string, number>();

  add(characters: Iterable<string>): void {
    for (const character of characters) {
      this.counts.set(character, (this.counts.get(character) ?? 0) + 1);
      this.total++;
    }
  }

  formatMostFrequent(): string {
    const sorted = [...this.counts].sort((left, right) => right[1] - left[1]);
    return sorted
      .slice(0, EXAMPLE_COUNT)
      .map(([character]) => character)
      .join(' ');
  }
}

/**
 * Checks that a base model's vocabulary covers `pairs`. A few unknown characters are allowed,
 * because decoding restores them from the source.
 * @throws {@link BuntaiError} `UNSUITABLE_BASE`, with the percentage and the most frequent unknown
 *   characters.
 */
export async function checkVocabularyCoverage(
  tokenizer: SentencePieceTokenizer,
  pairs: readonly { readonly source: string; readonly target: string }[],
  baseName: string,
  signal?: AbortSignal,
): Promise<void> {
  if (tokenizer.info.byteFallback) return;
  const unknownCounter = new CharacterCounter();
  const insertedCounter = new CharacterCounter();
  let characterCount = 0;
  let unlearnablePairCount = 0;
  for (const chunk of iterateTextChunks(
    pairs,
    ({ source, target }) => source.length + target.length,
  )) {
    const texts = chunk.flatMap(({ source, target }) => [source, target]);
    const unknownCharacters = await awaitJob(tokenizer.findUnknownCharacters(texts), signal);
    for (const text of texts) characterCount += [...text].length;
    chunk.forEach((_, pairIndex) => {
      const [sourceUnknowns, targetUnknowns] = [
        unknownCharacters[2 * pairIndex]!,
        unknownCharacters[2 * pairIndex + 1]!,
      ];
      const copyable = new Set(sourceUnknowns);
      const inserted = [...targetUnknowns].filter((character) => !copyable.has(character));
      unknownCounter.add(sourceUnknowns + targetUnknowns);
      insertedCounter.add(inserted);
      if (inserted.length > 0) unlearnablePairCount++;
    });
  }
  const createCoverageError = (
    fraction: number,
    subject: string,
    counter: CharacterCounter,
  ): BuntaiError =>
    new BuntaiError(
      'UNSUITABLE_BASE',
      `${baseName}: the vocabulary cannot encode ${Math.min(100, Math.round(100 * fraction))}% of ${subject} such as ` +
        `${counter.formatMostFrequent()}. Choose a base model that was pre-trained on this language, or train ` +
        'a new one with `buntai pretrain` and no base.',
    );
  if (unknownCounter.total > characterCount * MAX_UNKNOWN_CHARACTER_FRACTION) {
    throw createCoverageError(
      unknownCounter.total / characterCount,
      'the characters in the data,',
      unknownCounter,
    );
  }
  if (unlearnablePairCount > pairs.length * MAX_UNLEARNABLE_PAIR_FRACTION) {
    throw createCoverageError(
      unlearnablePairCount / pairs.length,
      'the targets, which add characters',
      insertedCounter,
    );
  }
}
