import { getMecabInfo, tokenizeWithMecab } from '../tokenizers/mecab';
import { stripWhitespace } from './whitespace';

/** The sacreBLEU tokenizers that buntai implements. */
export const TOKENIZER_NAMES = ['ja-mecab', 'char', '13a', 'none'] as const;

/** The word tokenizer of BLEU, METEOR and SARI. */
export type TokenizerName = (typeof TOKENIZER_NAMES)[number];

/** A word tokenizer for scoring. */
export interface MetricTokenizer {
  /** Returns each text with whitespace between words. Absent if each character is a word. */
  segment?(texts: readonly string[], signal?: AbortSignal): Promise<readonly string[]>;
  /** Segments for SARI, which EASSE lowercases first. Present only if that order matters. */
  lowercaseAndSegment?(text: string): string;
  /** Returns the `tok` field of a signature. */
  getSignature(): Promise<string>;
}

// PyPI's `ipadic`, which sacreBLEU requires, and Debian's, which adds 令和.
const IPADIC_ENTRY_COUNTS = [392_126, 392_127];

const mecabTokenizer: MetricTokenizer = {
  segment: (texts, signal) => tokenizeWithMecab(texts.map(stripWhitespace), signal),
  async getSignature() {
    const { version, entries } = await getMecabInfo();
    return `ja-mecab-${version}-${IPADIC_ENTRY_COUNTS.includes(entries) ? 'IPA' : 'other'}-${entries}`;
  },
};

const ASCII_PUNCTUATION = /[!-/:-@[-`{-~]/;

/** The rules of WMT's `mteval-v13a`. */
function segment13a(text: string): string {
  if (!ASCII_PUNCTUATION.test(text)) return text;
  const unescaped = stripWhitespace(text)
    .replaceAll('<skipped>', '')
    .replaceAll('-\n', '')
    .replaceAll('\n', ' ')
    .replaceAll('&quot;', '"')
    .replaceAll('&amp;', '&')
    .replaceAll('&lt;', '<')
    .replaceAll('&gt;', '>');
  return ` ${unescaped} `
    .replace(/[ -&(-+/:-@[-`{-~]/gu, ' $& ')
    .replace(/([^0-9])([.,])/gu, '$1 $2 ')
    .replace(/([.,])([^0-9])/gu, ' $1 $2')
    .replace(/([0-9])-/gu, '$1 - ');
}

function createRuleTokenizer(
  name: TokenizerName,
  segmentText: (text: string) => string,
): MetricTokenizer {
  return {
    segment: (texts) => Promise.resolve(texts.map(segmentText)),
    getSignature: () => Promise.resolve(name),
  };
}

/** Every tokenizer, by name. Only `ja-mecab` needs an addon. */
export const TOKENIZERS: Readonly<Record<TokenizerName, MetricTokenizer>> = {
  'ja-mecab': mecabTokenizer,
  char: { getSignature: () => Promise.resolve('char') },
  '13a': {
    ...createRuleTokenizer('13a', segment13a),
    // `&AMP;` is an entity only after lowercasing.
    lowercaseAndSegment: (text) => segment13a(text.toLowerCase()),
  },
  none: createRuleTokenizer('none', (text) => text),
};
