// Text that the trainer rejects: control characters, its meta symbols, special piece names and lone
// surrogates. Byte fallback encodes all of them.
const UNTRAINABLE_PATTERN = /[\p{Cc}\p{Surrogate}\ufffd▁▅]|<(?:pad|\/s|unk|0x[\dA-F]{2})>/u;
// Limits a line to 512 characters: the trainer skips long lines, and its likelihoods lose precision
// with length.
const CHUNK_PATTERN = /.{1,512}/gsu;

const CHARACTER_COVERAGE = 0.9995;
// The maximum fraction of pieces that are single characters, which reserves the rest for subwords.
const MAX_ALPHABET_FRACTION = 0.75;

/**
 * Selects the most frequent characters, until they reach `CHARACTER_COVERAGE` of the text or
 * `MAX_ALPHABET_FRACTION` of `pieceBudget`.
 */
function selectAlphabet(chunks: readonly string[], pieceBudget: number): Set<string> {
  const counts = new Map<string, number>();
  let totalCount = 0;
  for (const chunk of chunks) {
    for (const character of chunk) {
      counts.set(character, (counts.get(character) ?? 0) + 1);
      totalCount++;
    }
  }
  const alphabet = new Set([' ']);
  let coveredCount = 0;
  for (const [character, count] of [...counts].sort((left, right) => right[1] - left[1])) {
    const isFull = alphabet.size >= pieceBudget * MAX_ALPHABET_FRACTION;
    if (isFull || coveredCount >= totalCount * CHARACTER_COVERAGE) break;
    alphabet.add(character);
    coveredCount += count;
  }
  return alphabet;
}

function* splitAtUnknownCharacters(
  alphabet: ReadonlySet<string>,
  chunk: string,
): Generator<string> {
  let start = 0;
  let end = 0;
  for (const character of chunk) {
    if (!alphabet.has(character)) {
      if (end > start) yield chunk.slice(start, end);
      start = end + character.length;
    }
    end += character.length;
  }
  if (end > start) yield chunk.slice(start);
}

/**
 * Splits `sentences` into segments that SentencePiece's trainer accepts, over an alphabet that fits
 * in `pieceBudget` pieces. Returns an empty array if there is no trainable text.
 */
export function prepareTrainingCorpus(sentences: readonly string[], pieceBudget: number): string[] {
  const chunks = sentences
    .flatMap((sentence) => sentence.split(UNTRAINABLE_PATTERN))
    .flatMap((part) => part.match(CHUNK_PATTERN) ?? [])
    .filter((chunk) => /\S/.test(chunk));
  if (chunks.length === 0) return [];
  const alphabet = selectAlphabet(chunks, pieceBudget);
  // The space must be a piece, because its byte-fallback encoding would decode as ▁.
  return [' ', ...chunks.flatMap((chunk) => [...splitAtUnknownCharacters(alphabet, chunk)])];
}
