import type { TestSentence } from './statistics/test-sentences';
import type { TokenizerName } from './tokenizers';

const JAPANESE = String.raw`[\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Han}]`;
const ADJACENT_JAPANESE = new RegExp(`${JAPANESE}{2}`, 'u');
const SPACED_JAPANESE = new RegExp(String.raw`${JAPANESE}[ \t]+${JAPANESE}`, 'u');
const MAX_SAMPLE_SENTENCES = 500;
const MAX_SAMPLE_LENGTH = 200;

/**
 * Warns if `tokenizer` splits at whitespace, and most hypotheses or most references are Japanese
 * without spaces between words. The scores still equal sacreBLEU's, so this is not an error.
 */
export function getSegmentationWarnings(
  sentences: readonly TestSentence[],
  tokenizer: TokenizerName,
): string[] | undefined {
  if (tokenizer !== '13a' && tokenizer !== 'none') return undefined;
  const stride = Math.ceil(sentences.length / MAX_SAMPLE_SENTENCES);
  const sample = sentences.filter((_, index) => index % stride === 0);
  const isMostlyUnsegmented = (key: 'outputs' | 'references'): boolean =>
    sample.filter((sentence) => isUnsegmented(sentence[key][0]!)).length > sample.length / 2;
  if (!isMostlyUnsegmented('outputs') && !isMostlyUnsegmented('references')) return undefined;
  return [
    `The tokenizer ${tokenizer} does not segment Japanese, and this text has no spaces between ` +
      'words, so BLEU, METEOR and SARI count a whole sentence as one word. ' +
      'Set --tokenizer (tokenizer) to ja-mecab or char.',
  ];
}

function isUnsegmented(text: string): boolean {
  const prefix = text.slice(0, MAX_SAMPLE_LENGTH);
  return ADJACENT_JAPANESE.test(prefix) && !SPACED_JAPANESE.test(prefix);
}
