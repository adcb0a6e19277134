/** The result of checking that buntai and a peer computed the same thing. */
export interface Agreement {
  readonly agrees: boolean;
  readonly detail: string;
}

// The other 1% may be floating-point ties, which different summation orders break differently.
const MIN_MATCH_RATE = 0.99;
// Quantization changes different sentences in each backend. Two match rates over n sentences differ
// by chance by up to this value / sqrt(n), which is about three standard deviations.
const MATCH_RATE_TOLERANCE = 2;
// The backends draw different dropout masks, or round to bfloat16 at different operations.
const MAX_RELATIVE_LOSS_DIFFERENCE = 0.02;
// Half a unit in the second decimal, which is the precision of sacreBLEU's reported scores.
const MAX_SCORE_DIFFERENCE = 0.005;

type Texts = readonly string[];

/** Ignores leading spaces: SentencePiece strips all of them, and transformers only the first. */
function countMatches(texts: Texts, otherTexts: Texts): number {
  return texts.filter((text, index) => text.trimStart() === otherTexts[index]?.trimStart()).length;
}

/** Checks that at least `MIN_MATCH_RATE` of the two backends' rewrites are equal. */
export function compareTexts(buntaiTexts: Texts, peerTexts: Texts): Agreement {
  const matchCount = countMatches(buntaiTexts, peerTexts);
  const detail = `${matchCount} of ${buntaiTexts.length} outputs are the same`;
  return { agrees: matchCount >= MIN_MATCH_RATE * buntaiTexts.length, detail };
}

/**
 * For quantized weights: checks that buntai matches `fp32Texts` about as often as the peer does.
 */
export function compareQuantizedTexts(
  buntaiTexts: Texts,
  peerTexts: Texts,
  fp32Texts: Texts,
): Agreement {
  const [buntaiMatchCount, peerMatchCount] = [
    countMatches(buntaiTexts, fp32Texts),
    countMatches(peerTexts, fp32Texts),
  ];
  const detail = `equal to the fp32 output: buntai ${buntaiMatchCount}, peer ${peerMatchCount} of ${buntaiTexts.length}`;
  return {
    agrees:
      buntaiMatchCount >= peerMatchCount - MATCH_RATE_TOLERANCE * Math.sqrt(buntaiTexts.length),
    detail,
  };
}

/** Checks that the two backends' mean losses are equal within `MAX_RELATIVE_LOSS_DIFFERENCE`. */
export function compareLosses(buntaiLoss: number, peerLoss: number): Agreement {
  const detail = `mean loss ${buntaiLoss.toFixed(3)} and ${peerLoss.toFixed(3)}`;
  return { agrees: Math.abs(buntaiLoss / peerLoss - 1) < MAX_RELATIVE_LOSS_DIFFERENCE, detail };
}

/** Checks that the two backends' values of each named metric are equal within rounding. */
export function compareScores(
  scores: Readonly<Record<string, readonly [buntaiScore: number, peerScore: number]>>,
): Agreement {
  const entries = Object.entries(scores);
  return {
    agrees: entries.every(
      ([, [buntaiScore, peerScore]]) => Math.abs(buntaiScore - peerScore) < MAX_SCORE_DIFFERENCE,
    ),
    detail: entries
      .map(([name, values]) => `${name} ${values.map((value) => value.toFixed(3)).join(' and ')}`)
      .join(', '),
  };
}
