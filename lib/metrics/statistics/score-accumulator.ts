import {
  BLEU_STATISTIC_COUNT,
  computeBleuDetails,
  computeCorpusBleu,
  computeSentenceBleu,
  type BleuDetails,
} from '../bleu';
import { CHRF_STATISTIC_COUNT, computeChrf } from '../chrf';
import { computeMeteorSpread, type MeteorSpread } from '../meteor';
import { SARI_STATISTIC_COUNT, computeSariParts, computeSari, type SariParts } from '../sari';
import type { SentenceStatistics } from './sentence-statistics';
import { addInPlace, zeros } from '../../core/math';

/** The scores of one sentence. */
export interface SentenceScores {
  /** 0 to 100, with effective order: n-gram orders above the sentence length are omitted. */
  readonly bleu: number;
  /** 0 to 100. */
  readonly chrf: number;
  /** 0 to 1. */
  readonly meteor: number;
}

/** The scores of one system's outputs. */
export interface SystemScores {
  /** Corpus BLEU, 0 to 100. */
  readonly bleu: number;
  /** Corpus chrF2, 0 to 100. */
  readonly chrf: number;
  /** The mean of the sentences' METEOR, 0 to 1. */
  readonly meteor: number;
  /** Corpus SARI, 0 to 100. Absent without sources. */
  readonly sari?: number;
  /** The fraction of outputs that equal their source, 0 to 1. Absent without sources. */
  readonly unchanged?: number;
  /** The fraction of outputs that differ from their source, 0 to 1. Absent without sources. */
  readonly changed?: number;
  readonly bleuDetails: BleuDetails;
  readonly meteorSpread: MeteorSpread;
  /** Absent without sources. */
  readonly sariParts?: SariParts;
  /** In sentence order. Present if the option `perSentence` is true. */
  readonly perSentence?: readonly SentenceScores[];
}

/** Accumulates one system's sentence statistics, and computes corpus scores from the sums. */
export class ScoreAccumulator {
  private readonly bleuSums = zeros(BLEU_STATISTIC_COUNT);
  private readonly chrfSums = zeros(CHRF_STATISTIC_COUNT);
  private readonly meteorScores: number[] = [];
  private readonly perSentence?: SentenceScores[];
  private sariSums?: number[];
  private unchangedCount = 0;

  constructor(options: { readonly perSentence: boolean }) {
    if (options.perSentence) this.perSentence = [];
  }

  /** Adds one sentence's statistics. */
  add({ bleu, chrf, meteor, sari, unchanged }: SentenceStatistics): void {
    addInPlace(this.bleuSums, bleu);
    addInPlace(this.chrfSums, chrf);
    this.meteorScores.push(meteor);
    if (sari) addInPlace((this.sariSums ??= zeros(SARI_STATISTIC_COUNT)), sari);
    if (unchanged) this.unchangedCount++;
    this.perSentence?.push({ bleu: computeSentenceBleu(bleu), chrf: computeChrf(chrf), meteor });
  }

  /** Returns the corpus scores. At least one sentence must have been added. */
  computeScores(): SystemScores {
    const { bleuSums, sariSums, perSentence } = this;
    const sentenceCount = this.meteorScores.length;
    const spread = computeMeteorSpread(this.meteorScores);
    return {
      bleu: computeCorpusBleu(bleuSums),
      chrf: computeChrf(this.chrfSums),
      meteor: spread.mean,
      ...(sariSums && {
        sari: computeSari(sariSums),
        unchanged: this.unchangedCount / sentenceCount,
        changed: (sentenceCount - this.unchangedCount) / sentenceCount,
      }),
      bleuDetails: computeBleuDetails(bleuSums),
      meteorSpread: spread,
      ...(sariSums && { sariParts: computeSariParts(sariSums) }),
      ...(perSentence && { perSentence }),
    };
  }
}
