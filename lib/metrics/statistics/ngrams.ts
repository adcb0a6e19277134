// Follows each text, so that no n-gram crosses a text boundary.
const SEPARATOR = -1;
const NO_PREFIX = -1;
// A hash table slot is (id + 1, prefix, last symbol). A first field of 0 marks an empty slot.
const FIELDS_PER_SLOT = 3;

/**
 * Counts the n-grams of a few texts in linear time. The texts are concatenated, and an n-gram's ID
 * is the position of its first occurrence. Allocating a typed array costs more than counting a
 * sentence, so one instance is reused across sentences.
 */
export class NgramCounter {
  /** [textCount, maxOrder, idLimit]: the count of each n-gram in each text. */
  counts: Int32Array = new Int32Array(0);
  /** The exclusive upper bound of all n-gram IDs. */
  idLimit = 0;
  private symbols: Int32Array = new Int32Array(0);
  private hashTable: Int32Array = new Int32Array(0);
  private slotCount = 0;
  /** The offset of each text in `symbols`, followed by the total length. */
  private readonly textOffsets = [0];

  constructor(private readonly maxOrder: number) {}

  /** Replaces the counts with those of `texts`, whose symbols are non-negative integers. */
  count(texts: readonly (readonly number[])[]): this {
    const { textOffsets, maxOrder } = this;
    for (let textIndex = 0; textIndex < texts.length; textIndex++) {
      textOffsets[textIndex + 1] = textOffsets[textIndex]! + texts[textIndex]!.length + 1;
    }
    this.idLimit = textOffsets[texts.length]!;
    this.slotCount = 2 << (32 - Math.clz32(this.idLimit));
    this.counts = getZeroedBuffer(this.counts, texts.length * maxOrder * this.idLimit);
    this.hashTable = getZeroedBuffer(this.hashTable, FIELDS_PER_SLOT * this.slotCount);
    if (this.symbols.length < this.idLimit) this.symbols = new Int32Array(2 * this.idLimit);
    for (let textIndex = 0; textIndex < texts.length; textIndex++)
      this.addText(textIndex, texts[textIndex]!);
    return this;
  }

  /** Returns the offset in `counts` of one text's n-grams of `order`, where 0 is unigrams. */
  getRowOffset(textIndex: number, order: number): number {
    return (textIndex * this.maxOrder + order) * this.idLimit;
  }

  /** Returns the exclusive upper bound of the n-gram IDs in one text. */
  getIdLimit(textIndex: number): number {
    return this.textOffsets[textIndex + 1]! - 1;
  }

  /** Returns the number of n-grams of `order` in one text, including repeats. */
  getNgramCount(textIndex: number, order: number): number {
    return Math.max(0, this.getIdLimit(textIndex) - this.textOffsets[textIndex]! - order);
  }

  private addText(textIndex: number, textSymbols: readonly number[]): void {
    const { symbols, counts, idLimit, maxOrder } = this;
    const start = this.textOffsets[textIndex]!;
    const end = start + textSymbols.length;
    for (let position = start; position < end; position++)
      symbols[position] = textSymbols[position - start]!;
    symbols[end] = SEPARATOR;
    const unigramOffset = this.getRowOffset(textIndex, 0);
    for (let position = start; position < end; position++) {
      const orderCount = Math.min(maxOrder, end - position);
      let id = this.findOrInsert(NO_PREFIX, symbols[position]!, position);
      counts[unigramOffset + id]!++;
      for (
        let order = 1, rowOffset = unigramOffset + idLimit;
        order < orderCount;
        order++, rowOffset += idLimit
      ) {
        // Most n-grams continue like their first occurrence, which avoids a hash lookup.
        const lastSymbol = symbols[position + order]!;
        if (symbols[id + order] !== lastSymbol)
          id = this.findOrInsert(id * maxOrder + order, lastSymbol, position);
        counts[rowOffset + id]!++;
      }
    }
  }

  /**
   * Returns the ID of the n-gram (`prefix`, `lastSymbol`), assigning `position` if it is new. Each
   * position is inserted at most once, so the load factor stays below 0.5.
   */
  private findOrInsert(prefix: number, lastSymbol: number, position: number): number {
    const { hashTable, slotCount } = this;
    const hash = Math.imul(Math.imul(prefix, 0x85ebca6b) ^ lastSymbol, 0x9e3779b1);
    for (let slot = hash >>> (Math.clz32(slotCount) + 1); ; slot = (slot + 1) & (slotCount - 1)) {
      const slotOffset = FIELDS_PER_SLOT * slot;
      if (hashTable[slotOffset] === 0) {
        hashTable[slotOffset] = position + 1;
        hashTable[slotOffset + 1] = prefix;
        hashTable[slotOffset + 2] = lastSymbol;
        return position;
      }
      if (hashTable[slotOffset + 1] === prefix && hashTable[slotOffset + 2] === lastSymbol)
        return hashTable[slotOffset]! - 1;
    }
  }
}

/** Returns an array whose first `length` elements are 0, reusing `buffer` if it is large enough. */
function getZeroedBuffer(buffer: Int32Array, length: number): Int32Array {
  return length <= buffer.length ? buffer.fill(0, 0, length) : new Int32Array(length);
}
