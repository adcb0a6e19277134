import { createRandomInt } from '../../lib/core/random';

/** Typical learner errors, each as a pattern and its replacement. */
const ERROR_RULES: readonly (readonly [RegExp, string])[] = [
  [/ (?:a|an|the)(?= )/, ''],
  [/\bis\b/, 'are'],
  [/\b(?:are|am)\b/, 'is'],
  [/\bwas\b/, 'were'],
  [/\bhas\b/, 'have'],
  [/\bhave\b/, 'has'],
  [/\b([Dd])oes/, '$1o'],
  [/ to(?= )/, ''],
  [/ (?:in|on)(?= )/, ' at'],
  [/ (?:at|of|for|with)(?= )/, ' to'],
  [/\b(\w{3,})(?:ed|ing)\b/, '$1'],
  [/\b([a-z]{3,}[^\Wsiu])s\b/, '$1'],
];
// The fallback if no pattern matches: swap two adjacent words.
const WORD_SWAP_RULE = [/ ([\w']+) ([\w']+)/, ' $2 $1'] as const;

/** Injects one grammatical error into each sentence, deterministically. */
export function injectGrammarErrors(sentences: readonly string[]): string[] {
  const randomInt = createRandomInt(0);
  return sentences.map((sentence) => {
    const matchingRules = ERROR_RULES.filter(([pattern]) => pattern.test(sentence));
    const [pattern, replacement] =
      matchingRules.length > 0 ? matchingRules[randomInt(matchingRules.length)]! : WORD_SWAP_RULE;
    return sentence.replace(pattern, replacement);
  });
}
