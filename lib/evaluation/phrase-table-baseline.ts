import { forEachYielding, iterateTextChunks } from '../core/iteration';
import type { Pair } from '../data/pair';
import { applyEdits, type Edit, findWordEdits } from '../text/edits';
import { MaskedText } from '../text/masking';
import { TermMatcher } from '../text/protected-spans';
import { splitAtWordBoundaries } from '../tokenizers/mecab';

const MAX_REPLACED_WORDS = 6;
// With SMOOTHING, a rule passes at 1 of 1 or 3 of 6 occurrences, but not at 1 of 2.
const MIN_RULE_PROBABILITY = 0.45;
const SMOOTHING = 0.5;
// Boundary tokens let a rule use the start or end of a text as context. They cannot collide with a
// word, because no word contains both whitespace and other characters.
const BOS_TOKEN = ' start';
const EOS_TOKEN = ' end';
/** The numbers of left and right context words of the rules extracted from each edit. */
const CONTEXT_SIZES = [
  [0, 0],
  [1, 0],
  [0, 1],
  [1, 1],
] as const;

/** One replacement of a phrase. Its context words are matched but not replaced. */
interface Rule {
  readonly leftContextSize: number;
  readonly rightContextSize: number;
  readonly replacement: string;
  count: number;
}

/** A node of a trie over words. The path from the root is its phrase. */
interface PhraseNode {
  /** The occurrences of the phrase in the training sources, replaced or not. */
  occurrenceCount: number;
  children?: Map<string, PhraseNode>;
  /** Keyed by the target phrase, including its context words. */
  rules?: Map<string, Rule>;
  /** The most frequent rule. On a tie, the first to reach that count. */
  bestRule?: Rule;
}

/** An edit proposed by a rule, with `start` and `end` as word indices. */
interface RuleMatch extends Edit {
  /** The number of matched words, including context. */
  readonly wordCount: number;
  /** The rule's smoothed relative frequency among the occurrences of its phrase. */
  readonly probability: number;
}

/**
 * The phrase-table baseline. It replaces, longest match first, each phrase that has the same
 * replacement in more than about half of its training occurrences. Whitespace is tokenized as words,
 * so text that no rule matches is returned unchanged.
 * @example
 * const table = await PhraseTable.train([{ source: '雨だ。', target: '雨です。' }]);
 * await table.rewrite(['明日は 雪だ。']); // ['明日は 雪です。']
 */
export class PhraseTable {
  private readonly root: PhraseNode = { occurrenceCount: 0 };

  private constructor() {}

  /** Extracts the rules from a word-level diff of each pair. */
  static async train(pairs: readonly Pair[], signal?: AbortSignal): Promise<PhraseTable> {
    const table = new PhraseTable();
    const tokenizedSources: string[][] = [];
    const getPairLength = ({ source, target }: Pair): number => source.length + target.length;
    for (const chunk of iterateTextChunks(pairs, getPairLength)) {
      const texts = chunk.flatMap(({ source, target }) => [source, target]);
      const tokenizedTexts = await tokenizeWithBoundaries(texts, signal);
      const addPair = (_: Pair, index: number): void => {
        const sourceWords = tokenizedTexts[2 * index]!;
        const edits = findWordEdits(sourceWords, tokenizedTexts[2 * index + 1]!);
        if (!edits) return;
        tokenizedSources.push(sourceWords);
        for (const edit of edits) table.addRules(sourceWords, edit);
      };
      await forEachYielding(chunk, addPair, signal);
    }
    // Occurrences need a second pass, because a phrase may occur before the first pair that edits it.
    await forEachYielding(
      tokenizedSources,
      (words) => table.forEachPhrase(words, (node) => node.occurrenceCount++),
      signal,
    );
    return table;
  }

  /** Rewrites `texts` in order. Like a model, it alters no private text, inline code or `keep` term. */
  async rewrite(
    texts: readonly string[],
    signal?: AbortSignal,
    keep?: readonly string[],
  ): Promise<string[]> {
    const protectedTerms = new TermMatcher(keep);
    const rewrites: string[] = [];
    for (const chunk of iterateTextChunks(texts, (text) => text.length)) {
      const maskedTexts = chunk.map((text) => new MaskedText(text, protectedTerms));
      const rewriteText = (words: string[], index: number): void => {
        const edits = selectEdits(words, this.findMatches(words));
        rewrites.push(applyEdits(chunk[index]!, maskedTexts[index]!.unmaskEdits(edits)));
      };
      const inputs = maskedTexts.map(({ text }) => text);
      await forEachYielding(await tokenizeWithBoundaries(inputs, signal), rewriteText, signal);
    }
    return rewrites;
  }

  private addRules(words: readonly string[], { start, end, replacement }: Edit): void {
    if (end - start > MAX_REPLACED_WORDS) return;
    for (const [leftContextSize, rightContextSize] of CONTEXT_SIZES) {
      const phrase = words.slice(start - leftContextSize, end + rightContextSize);
      // An insertion without context has no phrase to match.
      if (phrase.length === 0) continue;
      const node = phrase.reduce(getOrCreateChild, this.root);
      const targetPhrase =
        (leftContextSize ? words[start - 1]! : '') +
        replacement +
        (rightContextSize ? words[end]! : '');
      const rule = node.rules?.get(targetPhrase) ?? {
        leftContextSize,
        rightContextSize,
        replacement,
        count: 0,
      };
      (node.rules ??= new Map()).set(targetPhrase, rule);
      rule.count++;
      if (rule.count > (node.bestRule?.count ?? 0)) node.bestRule = rule;
    }
  }

  /** Calls `visit` for each span of `words` whose phrase is in the trie. */
  private forEachPhrase(
    words: readonly string[],
    visit: (node: PhraseNode, start: number, end: number) => void,
  ): void {
    for (let start = 0; start < words.length; start++) {
      let node: PhraseNode | undefined = this.root;
      for (let end = start; node && end < words.length; end++) {
        node = node.children?.get(words[end]!);
        if (node) visit(node, start, end + 1);
      }
    }
  }

  private findMatches(words: readonly string[]): RuleMatch[] {
    const matches: RuleMatch[] = [];
    this.forEachPhrase(words, ({ bestRule, occurrenceCount }, start, end) => {
      if (!bestRule) return;
      const probability = bestRule.count / (occurrenceCount + SMOOTHING);
      if (probability <= MIN_RULE_PROBABILITY) return;
      matches.push({
        start: start + bestRule.leftContextSize,
        end: end - bestRule.rightContextSize,
        replacement: bestRule.replacement,
        wordCount: end - start,
        probability,
      });
    });
    return matches;
  }
}

async function tokenizeWithBoundaries(
  texts: readonly string[],
  signal?: AbortSignal,
): Promise<string[][]> {
  const tokenizedTexts = await splitAtWordBoundaries(texts, signal);
  return tokenizedTexts.map((words) => [BOS_TOKEN, ...words, EOS_TOKEN]);
}

function getOrCreateChild(node: PhraseNode, word: string): PhraseNode {
  const child = node.children?.get(word) ?? { occurrenceCount: 0 };
  (node.children ??= new Map()).set(word, child);
  return child;
}

/**
 * Selects `matches` greedily, longest first, so that no two overlap or are adjacent, as in a diff.
 * Returns them as edits in character offsets.
 */
function selectEdits(words: readonly string[], matches: RuleMatch[]): Edit[] {
  matches.sort(
    (left, right) => right.wordCount - left.wordCount || right.probability - left.probability,
  );
  // `offsets` and `isCovered` are indexed by the boundary before each word.
  const offsets = [0, 0];
  for (const word of words.slice(1, -1)) offsets.push(offsets.at(-1)! + word.length);
  const isCovered = new Uint8Array(words.length);
  const edits: Edit[] = [];
  for (const { start, end, replacement } of matches) {
    if (isCovered.subarray(start, end + 1).includes(1)) continue;
    isCovered.fill(1, start, end + 1);
    edits.push({ start: offsets[start]!, end: offsets[end]!, replacement });
  }
  return edits.sort((left, right) => left.start - right.start);
}
