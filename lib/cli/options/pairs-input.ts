import type { Command } from 'commander';
import { BuntaiError } from '../../core/errors';
import { formatValue } from '../../core/options';
import type { ProgressEvent } from '../../core/progress';
import type { PairsOrigin } from '../../data/diagnosis/diagnose-pairs';
import type { Pair } from '../../data/pair';
import type { ChosenColumn, PairTable } from '../../data/pair-table';
import { getInputName } from '../../data/encoding/read-bytes';
import { readPairTable } from '../../data/read-pairs';
import { parseCorpusArgument } from '../../corpora/corpus-argument';
import { type SplitName, loadCorpus } from '../../corpora/load-corpus';
import { formatSheetNote, withProgress } from '../output/progress';

/** The flags that {@link addPairsOptions} adds for a command's main file. */
export interface PairsFlags {
  readonly sourceColumn?: string;
  readonly targetColumn?: string;
  readonly sheet?: string;
  readonly targetFile?: string;
}

/** The flags that {@link addPairsOptions} adds for a second file, such as `validSheet`. */
export type SecondFileFlags<Name extends string> = Readonly<
  Partial<Record<`${Name}${'Sheet' | 'TargetFile'}`, string>>
>;

/** A row that the reader skipped, and the reason. */
export interface SkippedRow {
  readonly line: number;
  readonly reason: string;
}

interface ReadOptions {
  /** Receives every skipped row. */
  readonly skipped?: SkippedRow[];
  /** The split to load for a corpus name without a split suffix. Default: `train`. */
  readonly split?: SplitName;
  /** For a command's second file: the flag that names it, without `--`, such as `valid`. */
  readonly fileFlag?: string;
}

/** A command's input pairs and their origin. */
export interface PairsInput extends PairsOrigin, Pick<PairTable, 'pairs' | 'columns'> {
  /** A message that names the source and target columns or files. */
  readonly direction: string;
}

/** The help for `--no-diagnose`. */
export const NO_DIAGNOSE_HELP =
  'Skip the diagnosis of the pairs. Default: defective rows are dropped, and a file ' +
  'with too many of them is rejected.';

/** The help on the accepted formats, for an argument that names pairs. */
export const PAIRS_FORMAT_HELP =
  'A TSV, CSV, xlsx, JSON Lines or JSON file, a corpus name such as snow-t15, or - for ' +
  'standard input.';

const MAX_SKIPPED_ROWS_SHOWN = 5;

/**
 * Adds the flags that locate the pairs in a file.
 * @param fileFlag The flag, without `--`, of a second file of pairs. That file gets its own sheet
 * and target-file flags.
 */
export function addPairsOptions(command: Command, fileFlag?: string): Command {
  command
    .option(
      '--source-column <column>',
      'Column of the sources, by name or 1-based number. Default: detected from the file.',
    )
    .option(
      '--target-column <column>',
      'Column of the targets, by name or 1-based number. Default: detected from the file.',
    )
    .option(
      '--sheet <sheet>',
      'Sheet of an xlsx workbook, by name or 1-based number. Default: the first sheet whose ' +
        'header names a source and a target column.',
    )
    .option(
      '--target-file <file>',
      'Text file of targets, line-aligned with a main file that contains only sources. ' +
        'Default: the main file contains both sides.',
    );
  if (fileFlag === undefined) return command;
  return command
    .option(
      `--${fileFlag}-sheet <sheet>`,
      `Sheet of the --${fileFlag} workbook, by name or 1-based number. Default: as for ` +
        '--sheet, the first sheet with a header of pairs.',
    )
    .option(
      `--${fileFlag}-target-file <file>`,
      `Text file of targets, line-aligned with a --${fileFlag} file that contains only ` +
        'sources. Default: that file contains both sides.',
    )
    .hook('preAction', () => {
      const isFlagSet = (flag: string): boolean =>
        command.options.some(
          (option) => option.long === flag && option.attributeName() in command.opts(),
        );
      const dependentFlag = [`--${fileFlag}-sheet`, `--${fileFlag}-target-file`].find(isFlagSet);
      if (dependentFlag && !isFlagSet(`--${fileFlag}`))
        command.error(`error: ${dependentFlag} needs --${fileFlag}`);
    });
}

/** Like {@link readPairsWithOrigin}, but returns only the pairs. */
export async function readPairsInput(
  path: string,
  flags: PairsFlags,
  readOptions?: ReadOptions,
): Promise<Pair[]> {
  return (await readPairsWithOrigin(path, flags, readOptions)).pairs;
}

/**
 * Reads pairs from a file, from standard input (`-`) or from a named corpus. Reports the first
 * `MAX_SKIPPED_ROWS_SHOWN` skipped rows on standard error.
 */
export async function readPairsWithOrigin(
  path: string,
  flags: PairsFlags,
  { skipped = [], split = 'train', fileFlag }: ReadOptions = {},
): Promise<PairsInput> {
  const qualifyFlagNames = (text: string): string =>
    fileFlag ? text.replace(/--(sheet|target-file)( \(\w+\))?/g, `--${fileFlag}-$1`) : text;
  const corpusArgument = await parseCorpusArgument(path);
  if (corpusArgument) {
    if ((flags.sheet ?? flags.targetFile) !== undefined) {
      const message = `${path} is a corpus, which takes neither --sheet nor --target-file.`;
      throw new BuntaiError('INVALID_OPTION', qualifyFlagNames(message));
    }
    const corpus = await withProgress((onProgress) =>
      loadCorpus(corpusArgument.name, { onProgress }),
    );
    process.stderr.write(`${corpus.credit}\n`);
    const direction = `${path}: the source is the original text, and the target is its easy Japanese.`;
    return { path, pairs: corpus[corpusArgument.split ?? split], direction };
  }
  const notes: string[] = [];
  const onProgress = (event: ProgressEvent): void => {
    if (event.type === 'sheet') notes.push(qualifyFlagNames(formatSheetNote(event)));
    if (event.type !== 'skipped') return;
    const { line, reason } = event;
    if (skipped.push({ line, reason }) > MAX_SKIPPED_ROWS_SHOWN) return;
    notes.push(`${event.path}:${line}: skipped, as ${reason}.`);
  };
  const table = await readPairTable(resolveInputPath(path), {
    sourceColumn: parseNameOrNumber(flags.sourceColumn),
    targetColumn: parseNameOrNumber(flags.targetColumn),
    sheet: parseNameOrNumber(flags.sheet),
    targetFile: flags.targetFile && resolveInputPath(flags.targetFile),
    onProgress,
  }).catch((error: unknown) => {
    if (error instanceof BuntaiError) error.message = qualifyFlagNames(error.message);
    throw error;
  });
  if (skipped.length > MAX_SKIPPED_ROWS_SHOWN) {
    notes.push(
      `${path}: ${skipped.length} rows skipped in all; \`buntai data --json\` lists them.`,
    );
  }
  // The notes are written after a successful read, so that an invalid file produces only its error.
  for (const note of notes) process.stderr.write(`${note}\n`);
  const name = getInputName(resolveInputPath(path));
  const [source, target] = table.columns
    ? [formatColumn(table.columns.source), formatColumn(table.columns.target)]
    : ['this file', getInputName(resolveInputPath(flags.targetFile!))];
  const direction = `${name}: the source is ${source}, and the target is ${target}.`;
  return { ...table, path: name, direction };
}

function formatColumn({ number, name }: ChosenColumn): string {
  return name === undefined ? `column ${number}` : `column ${number} (${formatValue(name)})`;
}

function resolveInputPath(argument: string): string {
  return argument === '-' ? '/dev/stdin' : argument;
}

/**
 * Parses a column or a sheet as a 1-based number or a name. A leading zero (`0401`) means a name.
 */
function parseNameOrNumber(flag: string | undefined): string | number | undefined {
  return flag !== undefined && /^[1-9]\d*$/.test(flag) ? Number(flag) : flag;
}
