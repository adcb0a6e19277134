import type { BuntaiError } from '../../core/errors';
import { forEachYielding } from '../../core/iteration';
import {
  type CallOptions,
  type DefectiveRow,
  type DefectKind,
  reportProgress,
} from '../../core/progress';
import { createFileError } from '../../io/file-errors';
import type { Pair } from '../pair';
import { findDefects } from './find-defects';
import { type Finding, MAX_DROPPED_FRACTION } from './finding';

/** Where an array of pairs came from, for messages. */
export interface PairsOrigin {
  /** A file, a corpus or an argument's name. */
  readonly path: string;
  /** The line number of each pair. Default: its index plus 1. */
  readonly lineNumbers?: readonly number[];
}

/** The result of {@link diagnosePairs}. */
export interface Diagnosis {
  /** By the index of the pair, ascending. */
  readonly defects: ReadonlyMap<number, DefectiveRow>;
  /** Present if dropping the defective rows would not repair the table. */
  readonly error?: BuntaiError;
}

interface DiagnosisOptions extends CallOptions {
  /** Set when diagnosing validation pairs, which must have the same direction as these. */
  readonly trainingPairs?: readonly Pair[];
}

// Up to this many rows are dropped even if they exceed MAX_DROPPED_FRACTION.
const MIN_DROPPABLE_ROWS = 2;
// A longer shifted or unrelated range is an error, because one reversible editing mistake caused
// it.
const MAX_DROPPED_RANGE_ROWS = 50;
const MAX_LISTED_RANGES = 4;

const COLUMN_HINT = 'Choose the columns with --source-column and --target-column';
const MESSAGES: Record<DefectKind, readonly [problem: string, hint: string]> = {
  shifted: ['the targets are shifted against the sources', 'Realign the two columns'],
  exchanged: ['targets are exchanged between rows', 'Put each target beside its source'],
  unrelated: [
    'the targets are unrelated to their sources',
    'Check the choice of columns, and that both have the same row order',
  ],
  swapped: ['source and target are swapped', 'Give every row the same direction'],
  contradictory: ['the targets are contradictory', 'Keep one of the two targets of each source'],
  idColumn: ['an ID column is taken as text', COLUMN_HINT],
  nothingToLearn: ['there is nothing to learn', `${COLUMN_HINT}, or add rewritten targets`],
};

/**
 * Finds the defective rows of a table in about linear time, and decides between dropping them and
 * rejecting the table. Rows to drop are reported as one `diagnosis` event. Pairs with an empty side
 * and augmented pairs, whose sources are machine-translated, are not examined.
 */
export async function diagnosePairs(
  pairs: readonly Pair[],
  { path, lineNumbers }: PairsOrigin,
  options: DiagnosisOptions = {},
): Promise<Diagnosis> {
  const { signal, trainingPairs } = options;
  const [examinedPairs, pairIndices]: [Pair[], number[]] = [[], []];
  const selectPair = (pair: Pair, index: number): void => {
    const [source, target] = [pair.source.trim(), pair.target.trim()];
    if (!source || !target || pair.augmentedFrom != null) return;
    examinedPairs.push(
      source === pair.source && target === pair.target ? pair : { source, target },
    );
    pairIndices.push(index);
  };
  await forEachYielding(pairs, selectPair, signal);
  let findings: Finding[] = [];
  const steps = (function* () {
    findings = yield* findDefects(examinedPairs, trainingPairs);
  })();
  await forEachYielding(steps, () => {}, signal);

  const getLine = (row: number): number =>
    lineNumbers?.[pairIndices[row]!] ?? pairIndices[row]! + 1;
  const findingByRow = new Array<Finding | undefined>(examinedPairs.length);
  const registerFinding = (finding: Finding): void =>
    finding.indices.forEach((row) => (findingByRow[row] = finding));
  await forEachYielding(findings, registerFinding, signal);
  const defects = new Map<number, DefectiveRow>();
  const rowsByKind = new Map<DefectKind, number[]>();
  const addDefect = (finding: Finding | undefined, row: number): void => {
    if (!finding) return;
    const { kind, describe } = finding;
    defects.set(pairIndices[row]!, { line: getLine(row), kind, reason: describe(row, getLine) });
    rowsByKind.getOrInsert(kind, []).push(row);
  };
  await forEachYielding(findingByRow, addDefect, signal);
  if (defects.size === 0) return { defects };

  const isRepairable =
    defects.size < examinedPairs.length &&
    defects.size <= Math.max(MAX_DROPPED_FRACTION * examinedPairs.length, MIN_DROPPABLE_ROWS) &&
    !findings.some(isWidespread);
  if (isRepairable) {
    const dropped = [...defects.values()];
    reportProgress(options, { type: 'diagnosis', path, dropped, total: pairs.length });
    return { defects };
  }
  const [kind, rows] = [...rowsByKind].reduce((largest, entry) =>
    entry[1].length > largest[1].length ? entry : largest,
  );
  const { line, reason } = defects.get(pairIndices[rows[0]!]!)!;
  const [problem, hint] = MESSAGES[kind];
  const otherCount = defects.size - rows.length;
  const isLowerBound = kind === 'swapped' || kind === 'exchanged';
  const message =
    `${problem} in ${isLowerBound ? 'at least ' : ''}${rows.length} of ${pairs.length} pairs ` +
    `(${formatLines(rows, getLine)})` +
    `${otherCount > 0 ? `, and other defects are in ${otherCount} more` : ''}. ` +
    `Line ${line}: ${reason}. ${hint}. \`buntai data --json\` lists every row; if the pairs ` +
    'are correct, pass --no-diagnose (diagnose: false).';
  return { defects, error: createFileError('UNUSABLE_PAIRS', { path, line }, message) };
}

function isWidespread({ kind, indices, estimatedFraction = 0 }: Finding): boolean {
  const isRange = kind === 'shifted' || kind === 'unrelated';
  return isRange
    ? indices.length > MAX_DROPPED_RANGE_ROWS
    : estimatedFraction > MAX_DROPPED_FRACTION;
}

/** Formats ascending `rows` as ranges of line numbers: `lines 2-5, 9`. */
function formatLines(rows: readonly number[], getLine: (row: number) => number): string {
  const ranges: string[] = [];
  let end = 0;
  while (end < rows.length && ranges.length < MAX_LISTED_RANGES) {
    const start = end++;
    while (rows[end] === rows[end - 1]! + 1) end++;
    const [firstLine, lastLine] = [getLine(rows[start]!), getLine(rows[end - 1]!)];
    ranges.push(firstLine === lastLine ? `${firstLine}` : `${firstLine}-${lastLine}`);
  }
  return `line${rows.length > 1 ? 's' : ''} ${ranges.join(', ')}${end < rows.length ? ', …' : ''}`;
}
