import { BLEU_ORDER, computeBleuStatistics } from '../bleu';
import { CHRF_ORDER, computeChrfStatistics } from '../chrf';
import type { DeduplicatedSentence } from './test-sentences';
import { TokenInterner } from './token-interner';
import { MeteorScorer } from '../meteor';
import { NgramCounter } from './ngrams';
import { SARI_ORDER, computeSariStatistics } from '../sari';
import type { MetricTokenizer } from '../tokenizers';
import { getNonWhitespaceCodePoints } from '../whitespace';

// IDs are compared only within a sentence, so the interner is reset before it outgrows the CPU
// cache.
const MAX_INTERNED_WORDS = 50_000;

/**
 * The sufficient statistics of one output. Their sum over any set of sentences gives its scores.
 */
export interface SentenceStatistics {
  readonly bleu: readonly number[];
  readonly chrf: readonly number[];
  readonly meteor: number;
  /** Absent without a source. */
  readonly sari?: readonly number[];
  /** Whether the output equals the source. */
  readonly unchanged: boolean;
}

/** Computes sentence statistics, reusing its buffers across sentences. */
export class StatisticsExtractor {
  private interner = new TokenInterner();
  private readonly meteorScorer = new MeteorScorer();
  private readonly characterNgrams = new NgramCounter(CHRF_ORDER);
  private readonly wordNgrams = new NgramCounter(Math.max(BLEU_ORDER, SARI_ORDER));
  private readonly lowercaseWordNgrams = new NgramCounter(SARI_ORDER);

  constructor(private readonly tokenizer: MetricTokenizer) {}

  /**
   * Returns the statistics of each of the sentence's outputs.
   * @param segmented The result of `tokenizer.segment` for its texts. Absent if the tokenizer has
   *   no `segment`.
   */
  extract(sentence: DeduplicatedSentence, segmented?: readonly string[]): SentenceStatistics[] {
    if (this.interner.size > MAX_INTERNED_WORDS) this.interner = new TokenInterner();
    const { interner } = this;
    const { texts, outputs, references, source } = sentence;
    const codePoints = texts.map(getNonWhitespaceCodePoints);
    const wordIds =
      segmented?.map((text) => interner.internWords(text)) ??
      codePoints.map((text) => text.map((codePoint) => interner.internCodePoint(codePoint)));
    const lowercaseIds = wordIds.map((text) => this.toLowercaseIds(text));

    const characterNgrams = this.characterNgrams.count(codePoints);
    const wordNgrams = segmented ? this.wordNgrams.count(wordIds) : characterNgrams;
    const needsLowercaseCounts =
      source !== undefined && lowercaseIds.some((text, index) => text !== wordIds[index]);
    const sariNgrams = needsLowercaseCounts
      ? this.lowercaseWordNgrams.count(this.getSariIds(texts, lowercaseIds))
      : wordNgrams;
    const lowercaseReferences = references.map((reference) => lowercaseIds[reference]!);

    const statistics: SentenceStatistics[] = [];
    const computeStatistics = (output: number): SentenceStatistics => ({
      bleu: computeBleuStatistics(wordNgrams, output, references),
      chrf: computeChrfStatistics(characterNgrams, output, references),
      meteor: this.meteorScorer.score(lowercaseIds[output]!, lowercaseReferences, interner),
      sari:
        source === undefined
          ? undefined
          : computeSariStatistics(sariNgrams, source, output, references),
      unchanged: output === source,
    });
    for (const output of outputs) {
      statistics.push(statistics[outputs.indexOf(output)] ?? computeStatistics(output));
    }
    return statistics;
  }

  /** Returns the same array instance if lowercasing changes no word, as in most Japanese text. */
  private toLowercaseIds(words: number[]): number[] {
    const { interner } = this;
    for (let index = 0; index < words.length; index++) {
      if (interner.getLowercaseId(words[index]!) !== words[index])
        return words.map((id) => interner.getLowercaseId(id));
    }
    return words;
  }

  private getSariIds(texts: readonly string[], lowercaseIds: number[][]): number[][] {
    const { interner, tokenizer } = this;
    if (!tokenizer.lowercaseAndSegment) return lowercaseIds;
    return texts.map((text) => interner.internWords(tokenizer.lowercaseAndSegment!(text)));
  }
}
