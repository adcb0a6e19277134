import { VERSION } from '../core/package';
import { CHRF_ORDER } from './chrf';

/** Each metric's settings, in sacreBLEU's format. Compare scores only if these are equal. */
export interface Signatures {
  readonly bleu: string;
  readonly chrf: string;
  readonly meteor: string;
  /** Absent without sources. */
  readonly sari?: string;
}

/** The settings that a signature records. */
export interface SignatureSettings {
  /** The distinct numbers of references per sentence. */
  readonly referenceCounts: ReadonlySet<number>;
  /** The value of the `tok` field. */
  readonly tokenizer: string;
  readonly normalize: boolean;
  readonly hasSources: boolean;
  /** Present if the scores include bootstrap intervals. */
  readonly bootstrap?: { readonly resamples: number; readonly seed: number };
}

/** Returns the signature of each computed metric. */
export function formatSignatures(settings: SignatureSettings): Signatures {
  const { referenceCounts, tokenizer, normalize, hasSources, bootstrap } = settings;
  const nrefs = referenceCounts.size === 1 ? [...referenceCounts][0]! : 'var';
  const bootstrapFields = bootstrap ? `|bs:${bootstrap.resamples}|seed:${bootstrap.seed}` : '';
  const formatSignature = (fields: string): string =>
    `nrefs:${nrefs}${bootstrapFields}|${fields}${normalize ? '|norm:nfkc' : ''}|version:buntai-${VERSION}`;
  return {
    bleu: formatSignature(`case:mixed|eff:no|tok:${tokenizer}|smooth:exp`),
    chrf: formatSignature(`case:mixed|eff:yes|nc:${CHRF_ORDER}|nw:0|space:no`),
    meteor: formatSignature(`case:lc|tok:${tokenizer}|stages:exact+porter|wordnet:no`),
    ...(hasSources && { sari: formatSignature(`case:lc|tok:${tokenizer}|del:f1`) }),
  };
}
