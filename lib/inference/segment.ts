import { findContextWindows } from '../text/context-window';
import { MaskedText } from '../text/masking';
import type { TermMatcher } from '../text/protected-spans';
import type { SentenceSpan, Span } from '../text/sentences';
import type { DecodeConfig } from './scheduler';

/** The offsets that map an edit of a model input back to the caller's text. */
export interface SentenceLocation {
  /** The caller's whole text, `texts[textIndex]`. */
  readonly text: string;
  readonly textIndex: number;
  /** The sentence's span in `text`. */
  readonly span: Span;
  /** The masked section of `text` that contains the sentence. Undefined with `raw`. */
  readonly section: MaskedText | undefined;
  /** The offset of `section` in `text`. */
  readonly sectionOffset: number;
  /** The offset of the model input in `section`. */
  readonly inputOffset: number;
  /** The editable span of `section`. The rest of the model input is context from adjacent clauses. */
  readonly clause: SentenceSpan;
}

/** Consecutive sentences of one call, up to the capacity of a batch. */
export interface SentenceChunk {
  /** The model inputs. */
  readonly sources: string[];
  /** The location of each of `sources`. */
  readonly locations: SentenceLocation[];
  /** The indices of the texts that end in this chunk, in order. */
  readonly completedTextIndices: number[];
  characterCount: number;
}

interface Sentence {
  readonly source: string;
  readonly location: SentenceLocation;
}

// A sentence of only emoji and punctuation has no style to change, so it is not decoded.
const WORD_CHARACTER = /[\p{L}\p{N}]/u;
// A long text is masked in sections of whole lines, so that masking does not block the event loop.
const SECTION_LENGTH = 2 ** 15;

/** Splits `texts` into masked sentences, grouped into chunks. With `raw`, each text is one sentence. */
export function* segmentTexts(
  texts: readonly string[],
  { raw, batchCapacity }: DecodeConfig,
  protectedTerms: TermMatcher,
): Generator<SentenceChunk, void> {
  let chunk = createEmptyChunk();
  for (const [textIndex, text] of texts.entries()) {
    const sentences = raw
      ? [createRawSentence(text, textIndex)]
      : iterateSentences(text, textIndex, protectedTerms);
    for (const { source, location } of sentences) {
      if (
        chunk.sources.length >= batchCapacity.sentenceCount ||
        chunk.characterCount >= batchCapacity.characterCount
      ) {
        yield chunk;
        chunk = createEmptyChunk();
      }
      chunk.characterCount += source.length;
      if (!raw && !WORD_CHARACTER.test(source)) continue;
      chunk.sources.push(source);
      chunk.locations.push(location);
    }
    if (chunk.completedTextIndices.push(textIndex) >= batchCapacity.sentenceCount) {
      yield chunk;
      chunk = createEmptyChunk();
    }
  }
  if (chunk.completedTextIndices.length > 0) yield chunk;
}

function* iterateSentences(
  text: string,
  textIndex: number,
  protectedTerms: TermMatcher,
): Generator<Sentence> {
  for (let sectionOffset = 0, sectionEnd; sectionOffset < text.length; sectionOffset = sectionEnd) {
    sectionEnd = text.indexOf('\n', sectionOffset + SECTION_LENGTH) + 1 || text.length;
    const section = new MaskedText(text.slice(sectionOffset, sectionEnd), protectedTerms);
    for (const { clause, window } of findContextWindows(section.text)) {
      const { start, end } = section.toSourceSpan(clause);
      const span = { start: sectionOffset + start, end: sectionOffset + end };
      const inputOffset = window.start;
      yield {
        source: section.text.slice(inputOffset, window.end),
        location: { text, textIndex, span, section, sectionOffset, inputOffset, clause },
      };
    }
  }
}

function createRawSentence(text: string, textIndex: number): Sentence {
  const span = { start: 0, end: text.length };
  return {
    source: text,
    location: {
      text,
      textIndex,
      span,
      section: undefined,
      sectionOffset: 0,
      inputOffset: 0,
      clause: { ...span, isIncomplete: false },
    },
  };
}

function createEmptyChunk(): SentenceChunk {
  return { sources: [], locations: [], completedTextIndices: [], characterCount: 0 };
}
