import porterStem from '@stdlib/nlp-porter-stemmer';
import { splitOnWhitespace } from '../whitespace';

// Every suffix in Porter's rules consists of ASCII letters, so any other word is its own stem.
const ENDS_IN_LETTER = /[a-z]$/;
const CODE_UNIT_COUNT = 0x10000;

/** Maps words to IDs from 0, so that metrics compare integers. Caches lowercase forms and stems. */
export class TokenInterner {
  private readonly idsByWord = new Map<string, number>();
  /** ID + 1 of single-character words, which avoids hashing for over half of Japanese words. */
  private readonly idsByCodeUnit = new Int32Array(CODE_UNIT_COUNT);
  private readonly words: string[] = [];
  private readonly lowercaseIds: number[] = [];
  private readonly stemIds: number[] = [];

  /** The number of distinct words. */
  get size(): number {
    return this.words.length;
  }

  /** Returns the IDs of the whitespace-separated words of `text`. Equal words have equal IDs. */
  internWords(text: string): number[] {
    return splitOnWhitespace(text, this.internSpan);
  }

  /** Returns the ID of the single-character word `codePoint`. */
  internCodePoint(codePoint: number): number {
    if (codePoint >= CODE_UNIT_COUNT) return this.intern(String.fromCodePoint(codePoint));
    return (this.idsByCodeUnit[codePoint] ||= this.intern(String.fromCharCode(codePoint)) + 1) - 1;
  }

  /** Returns the ID of the word's lowercase form. */
  getLowercaseId(id: number): number {
    if (this.lowercaseIds[id]! < 0)
      this.lowercaseIds[id] = this.intern(this.words[id]!.toLowerCase());
    return this.lowercaseIds[id]!;
  }

  /** Returns the ID of a lowercase word's English Porter stem. */
  getStemId(id: number): number {
    if (this.stemIds[id]! < 0) {
      const word = this.words[id]!;
      this.stemIds[id] = ENDS_IN_LETTER.test(word) ? this.intern(porterStem(word)) : id;
    }
    return this.stemIds[id]!;
  }

  private readonly internSpan = (text: string, start: number, end: number): number =>
    end === start + 1
      ? this.internCodePoint(text.charCodeAt(start))
      : this.intern(text.slice(start, end));

  private intern(word: string): number {
    let id = this.idsByWord.get(word);
    if (id === undefined) {
      id = this.words.push(word) - 1;
      this.idsByWord.set(word, id);
      this.lowercaseIds.push(-1);
      this.stemIds.push(-1);
    }
    return id;
  }
}
