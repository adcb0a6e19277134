import { getErrorCode } from '../core/errors';
import { iterateChunks, forEachYielding } from '../core/iteration';
import { type CallOptions, reportProgress } from '../core/progress';
import { deriveSeed, shuffleIncrementally } from '../core/random';
import { redactPrivateText } from '../text/private-text';
import { findSentenceSpans, type Span } from '../text/sentences';
import { BLOCK_BYTES, type BlockFile, openBlockFile, readBlock } from './encoding/text-blocks';

// A shuffle buffer holds 2 MiB of text, from this many random blocks.
const SHUFFLE_BUFFER_BLOCKS = 128;

const SKIP_REASONS: Partial<Record<string, string>> = {
  UNSUPPORTED_FORMAT: 'they contain control codes or invalid byte sequences',
  INPUT_TOO_LARGE: 'one of them exceeds the line length limit',
};

/** Streams text files of any size as shuffled, redacted sentences, one shuffle buffer at a time. */
export class TextCorpus {
  /** The global index of each file's first block, followed by the total block count. */
  private readonly blockOffsets = [0];
  private readonly corruptBlocks = new Set<number>();

  private constructor(
    private readonly files: readonly BlockFile[],
    private readonly options: CallOptions,
  ) {
    for (const { byteCount } of files) {
      this.blockOffsets.push(this.blockOffsets.at(-1)! + Math.ceil(byteCount / BLOCK_BYTES));
    }
  }

  /** @throws {@link BuntaiError} An error of {@link openBlockFile}. */
  static async open(paths: readonly string[], options: CallOptions): Promise<TextCorpus> {
    const files: BlockFile[] = [];
    for (const path of paths) files.push(await openBlockFile(path));
    return new TextCorpus(files, options);
  }

  /**
   * Yields every sentence once, in shuffle buffers whose order depends only on `seed`. The first
   * `skippedBufferCount` buffers are not read.
   */
  async *iterateShuffleBuffers(seed: number, skippedBufferCount = 0): AsyncGenerator<string[]> {
    const blockOrder = Array.from(
      { length: this.blockOffsets.at(-1)! },
      (_, blockIndex) => blockIndex,
    );
    await this.shuffle(blockOrder, seed);
    for (const blockIndices of iterateChunks(
      blockOrder.slice(skippedBufferCount * SHUFFLE_BUFFER_BLOCKS),
      SHUFFLE_BUFFER_BLOCKS,
    )) {
      const sentences: string[] = [];
      for (const blockIndex of blockIndices) {
        const text = redactPrivateText(await this.readBlockOrSkip(blockIndex));
        const addSentence = ({ start, end }: Span): unknown =>
          sentences.push(text.slice(start, end));
        await forEachYielding(findSentenceSpans(text), addSentence, this.options.signal);
      }
      await this.shuffle(sentences, deriveSeed(seed, `pool ${blockIndices[0]}`));
      yield sentences;
    }
  }

  private shuffle(items: unknown[], seed: number): Promise<void> {
    return forEachYielding(shuffleIncrementally(items, seed), () => {}, this.options.signal);
  }

  /** Reports a corrupt block once and returns '', so that it does not end a long training run. */
  private async readBlockOrSkip(blockIndex: number): Promise<string> {
    const fileIndex = this.blockOffsets.findLastIndex((blockOffset) => blockOffset <= blockIndex);
    const [file, localIndex] = [this.files[fileIndex]!, blockIndex - this.blockOffsets[fileIndex]!];
    try {
      return this.corruptBlocks.has(blockIndex) ? '' : await readBlock(file, localIndex);
    } catch (error) {
      const reason = SKIP_REASONS[getErrorCode(error) ?? ''];
      if (reason === undefined) throw error;
      this.corruptBlocks.add(blockIndex);
      const offset = localIndex * BLOCK_BYTES;
      reportProgress(this.options, {
        type: 'damaged',
        path: file.path,
        offset,
        bytes: BLOCK_BYTES,
        reason,
      });
      return '';
    }
  }
}
