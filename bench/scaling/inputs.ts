import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { iterateChunks } from '../../lib/core/iteration';
import type { Pair } from '../../lib/data/pair';
import { Rewriter } from '../../lib/inference/rewriter';

/** The size of a job's input. */
export interface InputSize {
  readonly lines: number;
  /** Concatenates sentences into one of almost this length on each line. Default: one per line. */
  readonly characters?: number;
}

/** The settings that all measurements of a run share. */
export interface ScalingConfig {
  /** A JSON file of pairs, which each process reads faster than the original corpus. */
  readonly corpusPath: string;
  /** The directory for generated inputs and for outputs. */
  readonly tempDirectory: string;
  readonly model: string;
  readonly threads?: number;
}

const LINES_PER_WRITE = 10_000;
const quoteCsvField = (text: string): string => `"${text.replaceAll('"', '""')}"`;

const LINE_FORMATTERS = {
  tsv: ({ source, target }) => `${source}\t${target}`,
  csv: ({ source, target }) => `${quoteCsvField(source)},${quoteCsvField(target)}`,
  jsonl: (pair) => JSON.stringify(pair),
  sources: ({ source }) => source,
  targets: ({ target }) => target,
} satisfies Record<string, (pair: Pair) => string>;

/** The format of a generated input file. */
export type FileFormat = keyof typeof LINE_FORMATTERS;

/**
 * The inputs of one job. Each is generated on demand, so that peak memory includes no unused one.
 */
export class JobInputs {
  private outputCount = 0;

  private constructor(
    private readonly corpus: readonly Pair[],
    private readonly size: InputSize,
    readonly config: ScalingConfig,
  ) {}

  static async open(size: InputSize, config: ScalingConfig): Promise<JobInputs> {
    return new JobInputs(
      JSON.parse(await readFile(config.corpusPath, 'utf8')) as Pair[],
      size,
      config,
    );
  }

  /** Returns inputs from the same corpus with another `size`. */
  resize(size: InputSize): JobInputs {
    return new JobInputs(this.corpus, size, this.config);
  }

  getPairs(): Pair[] {
    return Array.from({ length: this.size.lines }, (_, lineIndex) => this.getLinePair(lineIndex));
  }

  getTexts(side: 'source' | 'target'): string[] {
    return Array.from(
      { length: this.size.lines },
      (_, lineIndex) => this.getLinePair(lineIndex)[side],
    );
  }

  /** Returns the path of a file with the pairs, or with one side of them, writing it if needed. */
  async getFile(format: FileFormat): Promise<string> {
    const { lines, characters = 0 } = this.size;
    const path = join(this.config.tempDirectory, `${lines}-${characters}.${format}`);
    if (!existsSync(path)) await writeFile(path, this.generateBlocks(format));
    return path;
  }

  /** Returns a new path that does not exist. */
  createOutputPath(extension = ''): string {
    return join(this.config.tempDirectory, `out-${process.pid}-${this.outputCount++}${extension}`);
  }

  loadRewriter(): Promise<Rewriter> {
    return Rewriter.load(this.config.model, { threads: this.config.threads });
  }

  /** Returns the `--threads` flag for a command, if the run sets a thread count. */
  getThreadFlags(): string[] {
    return this.config.threads ? ['--threads', String(this.config.threads)] : [];
  }

  private *generateBlocks(format: FileFormat): Generator<string> {
    const lineIndices = Array.from({ length: this.size.lines }, (_, lineIndex) => lineIndex);
    for (const block of iterateChunks(lineIndices, LINES_PER_WRITE)) {
      yield `${block.map((lineIndex) => LINE_FORMATTERS[format](this.getLinePair(lineIndex))).join('\n')}\n`;
    }
  }

  private getLinePair(lineIndex: number): Pair {
    const { characters } = this.size;
    if (characters === undefined) return this.getCorpusPair(lineIndex);
    const clauses: Pair[] = [];
    // Each clause has at least one character, so the row ranges of two lines do not overlap.
    for (let row = lineIndex * characters, length = 0; ; row++) {
      const clause = this.getCorpusPair(row);
      if ((length += Math.max(clause.source.length, clause.target.length)) >= characters) break;
      clauses.push(clause);
    }
    const joinClauses = (side: 'source' | 'target'): string =>
      `${clauses.map((clause) => clause[side].replace(/[。！？!?.]/g, '、')).join('')}。`;
    return { source: joinClauses('source'), target: joinClauses('target') };
  }

  /** Each repetition of the corpus has a numeric prefix, so that caching gives no speedup. */
  private getCorpusPair(row: number): Pair {
    const { source, target } = this.corpus[row % this.corpus.length]!;
    const repetition = Math.floor(row / this.corpus.length);
    // Unlike `+`, `join` returns a flat V8 string, so the timed job does not have to flatten it.
    const addPrefix = (text: string): string =>
      repetition > 0 ? [repetition, text].join('、') : text;
    return { source: addPrefix(source), target: addPrefix(target) };
  }
}
