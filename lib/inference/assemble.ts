import { applyEdits, type Edit } from '../text/edits';
import type { Span } from '../text/sentences';

/** An edit produced by a model. It can be applied independently of the other edits. */
export interface ScoredEdit extends Edit {
  /** The model's probability of the tokens that produce the edit, from 0 to 1. */
  readonly confidence: number;
}

/**
 * Why an output is degenerate: it reached the token limit (`'limit'`), repeats itself (`'loop'`),
 * ends prematurely (`'early-end'`), or is empty or invalid text (`'no-text'`).
 */
export type FailureReason = 'limit' | 'loop' | 'early-end' | 'no-text';

/** The source span of a sentence whose output is degenerate. */
export interface Failure extends Span {
  readonly reason: FailureReason;
}

/** One candidate rewrite of a text. */
export interface Candidate {
  readonly text: string;
  /**
   * The mean log-probability of the output tokens, at most 0. With `lengthPenalty`, it is the
   * length-normalized score that ranked the beams.
   */
  readonly score: number;
  /** Sorted by offset. Applying them to the source produces `text`. */
  readonly edits: readonly ScoredEdit[];
  /** Whether any sentence has a degenerate output. Unless `raw` is set, it is left unchanged. */
  readonly truncated: boolean;
  /** Those sentences, sorted by offset. Present if `truncated` is true. */
  readonly failures?: readonly Failure[];
}

/** The best candidate rewrite of a text. */
export interface Rewrite extends Candidate {
  /** With `nBest`: the distinct candidates, best first. The first equals this rewrite. */
  readonly candidates?: readonly Candidate[];
}

/** One candidate rewrite of a sentence. */
export interface SentenceHypothesis {
  readonly score: number;
  readonly tokenCount: number;
  /** In the offsets of the whole text. */
  readonly edits: readonly ScoredEdit[];
  readonly failureReason: FailureReason | undefined;
}

/** A linked list of one hypothesis per sentence, last sentence first. Lists share their tails. */
interface HypothesisNode {
  readonly previous: HypothesisNode | undefined;
  readonly span: Span;
  readonly hypothesis: SentenceHypothesis;
  /** The sum of the list's scores, each times the `tokenCount` of its sentence's best hypothesis. */
  readonly weightedScore: number;
}

/** The `nBest` best lists over the sentences of one text so far. */
interface TextBeam {
  /** Best first. `undefined` is the empty list. */
  readonly nodes: readonly (HypothesisNode | undefined)[];
  /** The sum of the weights in `weightedScore`. */
  readonly tokenCount: number;
}

const EMPTY_BEAM: TextBeam = { nodes: [undefined], tokenCount: 0 };

/** Joins sentence hypotheses into the `nBest` best rewrites of each text, by beam search. */
export class RewriteBuilder {
  private readonly beamsByTextIndex = new Map<number, TextBeam>();

  constructor(
    private readonly texts: readonly string[],
    private readonly nBest: number | undefined,
  ) {}

  /** Appends the next sentence of `texts[textIndex]`. `hypotheses` are sorted best first. */
  addSentence(textIndex: number, span: Span, hypotheses: readonly SentenceHypothesis[]): void {
    const beam = this.beamsByTextIndex.get(textIndex) ?? EMPTY_BEAM;
    const { tokenCount } = hypotheses[0]!;
    const nodes: HypothesisNode[] = [];
    for (const hypothesis of hypotheses) {
      for (const previous of beam.nodes) {
        const weightedScore = (previous?.weightedScore ?? 0) + hypothesis.score * tokenCount;
        nodes.push({ previous, span, hypothesis, weightedScore });
      }
    }
    nodes.sort((left, right) => right.weightedScore - left.weightedScore);
    this.beamsByTextIndex.set(textIndex, {
      nodes: nodes.slice(0, this.nBest ?? 1),
      tokenCount: beam.tokenCount + tokenCount,
    });
  }

  /** Returns the rewrite of `texts[textIndex]` after its last sentence, and frees its beam. */
  buildRewrite(textIndex: number): Rewrite {
    const { nodes, tokenCount } = this.beamsByTextIndex.get(textIndex) ?? EMPTY_BEAM;
    this.beamsByTextIndex.delete(textIndex);
    const candidates = nodes.map((node) =>
      buildCandidate(this.texts[textIndex]!, node, tokenCount),
    );
    return this.nBest === undefined ? candidates[0]! : { ...candidates[0]!, candidates };
  }
}

function buildCandidate(
  source: string,
  lastNode: HypothesisNode | undefined,
  tokenCount: number,
): Candidate {
  const nodes: HypothesisNode[] = [];
  for (let node = lastNode; node; node = node.previous) nodes.push(node);
  const edits: ScoredEdit[] = [];
  const failures: Failure[] = [];
  for (const { span, hypothesis } of nodes.reverse()) {
    edits.push(...hypothesis.edits);
    if (hypothesis.failureReason) failures.push({ ...span, reason: hypothesis.failureReason });
  }
  const text = applyEdits(source, edits);
  const score = lastNode ? lastNode.weightedScore / tokenCount : 0;
  if (failures.length === 0) return { text, score, edits, truncated: false };
  return { text, score, edits, truncated: true, failures };
}
